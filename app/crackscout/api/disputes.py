"""Judging a new model by the places where it disagrees with the current one."""

from collections.abc import Mapping
from typing import NamedTuple

from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.geometry.arrays import Image
from crackscout_edge.ingest.pixels import decode
from crackscout_edge.reports.close_ups import draw_close_up
from crackscout_edge.workspace import queue, trials
from crackscout_edge.workspace.frames import find_frames, read_original, resolve_frame
from crackscout_edge.workspace.trials import Answer as Answer
from crackscout_edge.workspace.workspace import Workspace
from crackscout_models import publishing
from crackscout_models.disputes import Disagreement
from crackscout_models.families import DEFAULT_FAMILY, current_manifest
from crackscout_models.gate import RoundReport

_FAULTS = {"missed": "The new model misses this {}.", "false": "The new model takes this for a {}."}


class Dispute(NamedTuple):
    """A place that only one of two models marks. While it awaits an answer, nothing in it says which."""

    number: int
    frame_id: str
    path: str
    shape: Annotation
    words: str  # the question, or what the new model has wrong
    answer: Answer | None = None


def list_disputes(workspace: Workspace, family: str = DEFAULT_FAMILY) -> list[Dispute]:
    """Lists the places by which people are to judge the family's new model, answered or not."""
    trial, disputes = trials.current_trial(workspace, current_manifest(workspace, family).design.family), []
    for number, record, answer in trials.disputes_of(workspace, trial) if trial else ():
        found = Disagreement.model_validate_json(record)
        path, question = resolve_frame(workspace, found.frame_id).frame.path, f"Is this a {found.shape.name}?"
        disputes.append(Dispute(number, found.frame_id, path, found.shape, question, answer))
    return disputes


def judge_disputes(workspace: Workspace, answers: Mapping[int, Answer], family: str = DEFAULT_FAMILY) -> RoundReport:
    """Records answers by the disputes' numbers. With the last one, the gate decides, and may publish the model."""
    return publishing.judge_trial(workspace, current_manifest(workspace, family).design.family, answers)


def refusal_examples(workspace: Workspace, family: str = DEFAULT_FAMILY) -> list[Dispute]:
    """Lists the worst places of the last model trained, if the gate refused it."""
    rounds, examples = queue.list_rounds(workspace, current_manifest(workspace, family).design.family), []
    last = next((item.report for item in reversed(rounds) if item.report), {})
    for number, example in enumerate(last.get("examples", ()), 1):
        shape = Annotation.model_validate(example["shape"])
        words = _FAULTS[example["fault"]].format(shape.name)
        frames = find_frames(workspace, frame_id=example["frame_id"])  # none, once its inspection is forgotten
        examples += [Dispute(number, stored.frame.id, stored.frame.path, shape, words) for stored in frames]
    return examples


def dispute_picture(workspace: Workspace, dispute: Dispute) -> Image:
    """Returns an RGB close-up of the place, twice side by side: as it is, and outlined."""
    return draw_close_up(decode(read_original(workspace, resolve_frame(workspace, dispute.frame_id))), dispute.shape)
