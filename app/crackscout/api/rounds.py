"""Rounds: choosing the frames to label, and following each round to its training."""

from dataclasses import asdict, dataclass
from typing import Literal, NamedTuple, cast

from typing_extensions import NotRequired, TypedDict

from crackscout.api.labels import list_classes
from crackscout.api.scans import catch_up
from crackscout_edge.inference.model import Model
from crackscout_edge.labels.label import Route
from crackscout_edge.pipeline.rounds import is_ready_to_train, label_costs, labels_to_verdict, largest_batch, open_round
from crackscout_edge.selection.stopping_rule import reason_to_stop
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_edge.workspace import bundles, queue
from crackscout_edge.workspace.frames import resolve_frame
from crackscout_edge.workspace.queue import Round as Round
from crackscout_edge.workspace.queue import Task as Task
from crackscout_edge.workspace.training_lock import is_training
from crackscout_edge.workspace.validation import LabelSets, held_out_counts, reviewed_findings
from crackscout_edge.workspace.workspace import Workspace
from crackscout_models.families import DEFAULT_FAMILY, current_manifest, find_bundle
from crackscout_models.gate import Example as Example
from crackscout_models.schedule import steps_for, worth_in_masks

_USUAL_STEP_S = {False: 0.12, True: 0.6}  # of the shallow network and the deep one, until a training has been timed
_AROUND_TRAINING_S, _DISPUTE_S = 60, 4


class RoundOutcome(TypedDict):
    """A `RoundReport` as it is kept."""

    family: str
    published: bool
    passed: bool
    reason: str
    bundle_id: str | None
    labels: dict[str, int]
    before: dict[str, float]
    after: dict[str, float]
    gain: float
    # Release 0.1.0 kept none of these.
    disputes: NotRequired[int]
    examples: NotRequired[list[Example]]
    next_step: NotRequired[str | None]
    second_look_id: NotRequired[str | None]


class RoundRow(TypedDict):
    id: int
    family: str
    number: int
    bundle_id: str
    policy: str
    state: queue.State | Literal["interrupted"]
    note: str | None
    progress: tuple[str, int, int] | None  # stage, done and total
    report: RoundOutcome | None
    waiting: int
    labelled: int
    skipped: int
    cost: float
    advice: str | None  # the stopping rule's, as it stood after this round


class RoundMinutes(NamedTuple):
    """What is left of the current round, or about what the next would take."""

    labelling: float
    training: float  # nobody need wait for it
    judging: float  # at most


@dataclass(frozen=True)
class RoundStatus:
    round: Round | None
    tasks: list[Task]
    minutes: dict[Route, float]  # that one label takes
    classes: list[str]
    needed_for_verdict: int  # about how many more validation labels would let the gate judge without people
    ready_to_train: bool
    advice: str | None  # why more labels may no longer pay
    minutes_needed: RoundMinutes
    held_out: dict[str, tuple[int, int]]  # by site: the frames that only validate, and all of its frames


def next_batch(
    workspace: Workspace,
    family: str = DEFAULT_FAMILY,
    *,
    new: bool = False,
    budget: float | None = None,
    progress: Progress = no_progress,
) -> tuple[Round, list[Task]]:
    """Returns the current round and its frames. It opens one if there is none, if that is spent, or if `new`."""
    bundle = find_bundle(workspace, family)
    current = queue.current_round(workspace, bundle.family)
    if current is None or new or budget or _is_spent(workspace, current, bundle.id):
        catch_up(workspace, Model(bundle, workspace.settings.inference), progress)
        current = open_round(workspace, bundle, budget, progress)
    return current, queue.tasks_of(workspace, current.id)


def _is_spent(workspace: Workspace, current: Round, bundle_id: str) -> bool:
    if current.state == "training" or any(task.status == "waiting" for task in queue.tasks_of(workspace, current.id)):
        return False
    return current.bundle_id != bundle_id or not is_ready_to_train(workspace, current)


def round_status(workspace: Workspace, family: str = DEFAULT_FAMILY) -> RoundStatus:
    """Says where the family's current round stands, without opening one."""
    family = current_manifest(workspace, family).design.family
    current, rounds = queue.current_round(workspace, family), list_rounds(workspace, family)
    tasks = queue.tasks_of(workspace, current.id) if current else []
    return RoundStatus(
        round=current,
        tasks=tasks,
        minutes=queue.minutes_per_label(workspace),
        classes=list_classes(workspace, family).names,
        needed_for_verdict=labels_to_verdict(workspace, family),
        ready_to_train=current is not None and is_ready_to_train(workspace, current),
        advice=rounds[-1]["advice"] if rounds else None,
        minutes_needed=_minutes_needed(workspace, family, tasks if current else None),
        held_out=held_out_counts(workspace, family),
    )


def _minutes_needed(workspace: Workspace, family: str, tasks: list[Task] | None) -> RoundMinutes:
    settings, minutes = workspace.settings.rounds, queue.minutes_per_label(workspace)
    routes = [task.route for task in tasks or () if task.status == "waiting"]
    if tasks is None:  # the dearest batch that could come
        route, costs = settings.only_route or "dual", label_costs(workspace)
        most = largest_batch(workspace, bundles.current_bundle_ids(workspace)[family])
        routes = [route] * min(int(settings.budget / costs[route]), most)
    known = worth_in_masks(LabelSets.of(workspace, family).training.values(), len(reviewed_findings(workspace, family)))
    masks, design = known + sum(route != "box" for route in routes), current_manifest(workspace, family).design
    steps = steps_for(masks, workspace.settings.training, refines_lines=design.regions_absorb_boxes)
    usual = _USUAL_STEP_S[design.deep]
    training = steps * (queue.seconds_per_step(workspace, family) or usual) + _AROUND_TRAINING_S
    return RoundMinutes(sum(minutes[route] for route in routes), training / 60, settings.disputes * _DISPUTE_S / 60)


def skip_frame(workspace: Workspace, frame: str) -> None:
    """Leaves a queued frame out of this batch and of later ones."""
    if not queue.skip(workspace, resolve_frame(workspace, frame).frame.id):
        raise CrackscoutError(f"the frame {frame} is in no batch")


def cancel_training(workspace: Workspace, family: str = DEFAULT_FAMILY) -> None:
    """Stops the training, whichever process runs it. What it has learnt is kept for the next on the same labels."""
    if not queue.stop_training(
        workspace, current_manifest(workspace, family).design.family, "the training was cancelled"
    ):
        raise CrackscoutError(f"{family} is not training")


def list_rounds(workspace: Workspace, family: str = DEFAULT_FAMILY) -> list[RoundRow]:
    """Lists the family's rounds, oldest first, with what each cost and gained."""
    family = current_manifest(workspace, family).design.family
    rows, gains, spent = [], [], 0.0
    for item in queue.list_rounds(workspace, family):
        tasks = queue.tasks_of(workspace, item.id)
        cost = sum(task.cost for task in tasks if task.status == "labelled")
        spent += cost
        gains += [item.report["gain"]] if item.report and item.report["after"] else []
        interrupted = item.state == "training" and not is_training(workspace, family)
        counts = {status: sum(task.status == status for task in tasks) for status in ("waiting", "labelled", "skipped")}
        advice = reason_to_stop(gains, spent, workspace.settings.rounds)
        state = "interrupted" if interrupted else item.state
        rows.append(cast(RoundRow, asdict(item) | counts | {"state": state, "cost": cost, "advice": advice}))
    return rows
