"""A round's last steps: fine-tune on labels and verdicts, then release only what beats the current bundle."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.inference.manifest import Manifest
from crackscout_edge.inference.model import Model
from crackscout_edge.pipeline.rank import rank
from crackscout_edge.pipeline.rounds import favour_a_model, hold_out_groups
from crackscout_edge.pipeline.training_verdicts import TrainingVerdicts
from crackscout_edge.selection.categories import categorise
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.system.files import sha256
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_edge.system.settings import TrainingSettings
from crackscout_edge.workspace import bundles, queue
from crackscout_edge.workspace.added_classes import with_added_classes
from crackscout_edge.workspace.training_lock import training_lock
from crackscout_edge.workspace.validation import LabelSets, reviewed_findings
from crackscout_edge.workspace.workspace import Workspace
from crackscout_models import publishing, release
from crackscout_models.checkpoint import dump_checkpoint
from crackscout_models.contest import Disputes, find_disputes, judged_by_labels
from crackscout_models.evaluation import Outcome, judge_all, summarise
from crackscout_models.gate import MORE_LABELS, RoundReport, explain_refusal, judge_release, validation_score
from crackscout_models.network import Network
from crackscout_models.schedule import is_refinement, steps_for, worth_in_masks
from crackscout_models.training import processes
from crackscout_models.training.fine_tuning import FineTuneJob, learn
from crackscout_models.training_data import LabelledFrames, prepare_job, reviewed_frames, unlabelled_images

_QUANTISING_SAMPLES = 64
_POOL_SAMPLE = 60
_NOTE_PROGRESS_EVERY_S = 1.0


class _Result(NamedTuple):
    report: RoundReport
    candidate: tuple[Bundle, bytes] | None = None  # with its checkpoint; None if it is refused
    disputes: Disputes | None = None  # if people must judge it first


def run_round(
    workspace: Workspace,
    parent: Bundle,
    settings: TrainingSettings,
    progress: Progress = no_progress,
    *,
    gated: bool = True,
    round_id: int | None = None,
) -> RoundReport:
    """Closes the current round. After an interruption it stays in training, and the next call goes on from there.

    With a `round_id` it trains only that round, and only if nobody has stopped or closed it.
    """
    family = parent.family
    in_use = bundles.current_bundle_ids(workspace).get(family)
    with training_lock(workspace, family):
        labels, verdicts = _training_data(workspace, parent)  # asking too early leaves the round as it is
        round_id = _begin(workspace, parent, round_id)
        try:
            noting = _noting(workspace, round_id, progress)
            result = _train_and_judge(workspace, parent, labels, verdicts, settings, noting, gated)
            # All in one transaction: a cancel or rollback comes either before it, and holds, or after it.
            with workspace.writing():
                if not queue.change_state(workspace, round_id, ["training"], "closed"):
                    raise _stopped(workspace, round_id)
                if bundles.current_bundle_ids(workspace).get(family) != in_use:
                    raise CrackscoutError(f"another {family} model was put in use during the training")
                report = _release(workspace, round_id, result)
        except Exception as error:
            queue.change_state(workspace, round_id, ["training"], "stopped", str(error))
            raise
        for state_file in (workspace.root / "training").glob(f"{family}.*.state"):
            state_file.unlink()
        return report


def _release(workspace: Workspace, round_id: int, result: _Result) -> RoundReport:
    """Publishes the new network or puts it on trial. What the second look was taught goes out in any case."""
    report, candidate, disputes = result
    if candidate and not disputes:
        report = replace(report, published=True, bundle_id=publishing.publish(workspace, *candidate))
    else:
        report = replace(report, second_look_id=publishing.publish_second_look(workspace, report.family))
    if candidate and disputes:
        publishing.open_trial(workspace, round_id, *candidate, *disputes)
    queue.set_report(workspace, round_id, asdict(report))
    return report


def _begin(workspace: Workspace, parent: Bundle, round_id: int | None) -> int:
    expected: list[queue.State] = ["labelling", "training"]
    with workspace.writing():
        if round_id is None:
            current = queue.current_round(workspace, parent.family)
            round_id = (current or queue.add_round(workspace, parent.family, parent.id, "imported", [])).id
            expected.append("stopped")
        if not queue.change_state(workspace, round_id, expected, "training"):
            raise _stopped(workspace, round_id)
        publishing.abandon_trial(workspace, parent.family, "the next training began before it was judged")
    return round_id


def _stopped(workspace: Workspace, round_id: int) -> CrackscoutError:
    return CrackscoutError(queue.note_of(workspace, round_id) or "the next round has begun")


def _training_data(workspace: Workspace, parent: Bundle) -> tuple[LabelSets, TrainingVerdicts]:
    family = parent.family
    if not bundles.checkpoint_path(workspace, parent.id).exists():
        raise CrackscoutError(f"the current {family} model was trained elsewhere, and only that workspace can train it")
    if has_any := bool(LabelSets.of(workspace, family).training or reviewed_findings(workspace, family)):
        rank(workspace, parent)
    with workspace.writing():  # an error undoes it, so groups are set aside only for a training that takes place
        if has_any:
            hold_out_groups(workspace, parent)
        labels, verdicts = LabelSets.of(workspace, family), TrainingVerdicts.of(workspace, family)
        if not (labels.training or verdicts.frames or publishing.has_taught(workspace, family)):
            raise CrackscoutError(
                f"there are no training labels or verdicts for {family}; review some findings, "
                "or let `crackscout queue` say what to label"
            )
    return labels, verdicts


def _noting(workspace: Workspace, round_id: int, progress: Progress) -> Progress:
    """Other processes follow and cancel a training through the workspace."""
    noted_at = 0.0

    def note(stage: str, done: int, total: int) -> None:
        nonlocal noted_at
        if done == 0 or time.monotonic() - noted_at > _NOTE_PROGRESS_EVERY_S:
            noted_at = time.monotonic()
            if not queue.set_progress(workspace, round_id, stage, done, total):
                raise _stopped(workspace, round_id)
        progress(stage, done, total)

    return note


def _train_and_judge(
    workspace: Workspace,
    parent: Bundle,
    labels: LabelSets,
    verdicts: TrainingVerdicts,
    settings: TrainingSettings,
    progress: Progress,
    gated: bool,
) -> _Result:
    counts = {"train": len(labels.training), "val": len(labels.validation), "verdicts": verdicts.findings}
    report = RoundReport(
        parent.family, False, False, "only the second look had anything to learn", None, counts, {}, {}, 0
    )
    if not (labels.training or verdicts.frames):
        return _Result(report)
    manifest = _next_manifest(workspace, parent, labels, verdicts, settings)
    design, inference = manifest.design, workspace.settings.inference
    training, validation = (LabelledFrames(workspace, part, design) for part in (labels.training, labels.validation))
    progress("Reading the labels", 0, 1)
    job = processes.from_first(prepare_job(workspace, parent, manifest, training, verdicts, settings))
    network = _learn(workspace, job, manifest, progress)

    progress("Quantising and validating", 0, 1)
    rng, source = np.random.default_rng(0), job.source
    samples = [source(rng, job.schedule.side).image for _ in range(_QUANTISING_SAMPLES)]
    candidate = release.calibrated(release.export_bundle(network, manifest, samples), validation, parent.manifest)
    current, new, disputes = Model(parent, inference), Model(candidate, inference), None
    outcomes = list(judge_all(new, validation))
    is_enough = labels.validating_defects >= workspace.settings.rounds.verdict_labels
    if not gated or (is_enough and not favour_a_model(workspace, labels.validation)):
        report = _judge_by_labels(report, current, validation, outcomes, gated)
    else:
        disputes = find_disputes(workspace, current, new, progress)
        report = _await_people(report, len(disputes.sample))
    if gated and not (report.passed or report.disputes):
        return _Result(report)

    progress("Publishing", 0, 1)
    measured = {"scores": report.after, "prelabel_threshold": release.prelabel_threshold(outcomes, design)}
    bundle = _described(
        workspace, replace(candidate, manifest=candidate.manifest.model_copy(update=measured)), training
    )
    return _Result(report, (bundle, dump_checkpoint(network)), disputes)


def _learn(workspace: Workspace, job: FineTuneJob, manifest: Manifest, progress: Progress) -> Network:
    """Trains, and notes how long a step takes here, so that the next round can say how long it will need."""
    moments = []

    def on_step(step: int) -> None:
        moments.append(time.monotonic())
        progress("Training", step, job.steps)

    network = learn(job, _state_file(workspace, manifest), on_step)
    if len(moments) > 1:
        queue.record_seconds_per_step(workspace, manifest.design.family, float(np.median(np.diff(moments))))
    return network


def _judge_by_labels(
    report: RoundReport, current: Model, validation: LabelledFrames, outcomes: Sequence[Outcome], gated: bool
) -> RoundReport:
    design = validation.design
    earlier = list(judge_all(current, validation, design.classes))
    before, after = summarise(earlier, design.classes), summarise(outcomes, design.classes)
    passed, reason = judge_release(before, after, current.design.classes)
    report = replace(report, passed=passed, reason=reason, before=before, after=after)
    if passed or not gated:
        return replace(report, gain=round(validation_score(after) - validation_score(before), 4))
    examples, next_step = explain_refusal(judged_by_labels(list(validation.labels), earlier, outcomes, design))
    return replace(report, examples=examples, next_step=next_step)


def _await_people(report: RoundReport, count: int) -> RoundReport:
    if not count:
        return replace(report, reason="it marks just what the current model marks", next_step=MORE_LABELS)
    next_step = "Say what is at each place, on the app's Models screen or with `crackscout judge`."
    reason = "people must first judge the places where it disagrees with the current model"
    return replace(report, reason=reason, disputes=count, next_step=next_step)


def _next_manifest(
    workspace: Workspace, parent: Bundle, labels: LabelSets, verdicts: TrainingVerdicts, settings: TrainingSettings
) -> Manifest:
    manifest, craac = with_added_classes(workspace, parent.manifest), workspace.settings.craac
    policy = workspace.settings.rounds.policy_of(parent.family)
    beta = (craac.beta if parent.manifest.release else craac.first_beta) if policy == "craac" else 0.0
    annotations = [
        item for label in labels.training.values() for item in label.in_terms_of(manifest.design.classes).annotations
    ]
    refines_lines = is_refinement(parent.manifest, manifest.design) and manifest.design.regions_absorb_boxes
    steps = steps_for(
        worth_in_masks(labels.training.values(), verdicts.findings), settings, refines_lines=refines_lines
    )
    how = {"steps": steps, "policy": policy, "beta": beta, "seed": workspace.settings.rounds.seed}
    lineage = {
        "parent": parent.id,
        "release": publishing.next_release(workspace, parent.family),
        "training": settings.model_dump() | how | {"verdicts": sha256(repr(verdicts).encode())},
        "reviewed_frames": tuple(verdicts.frames),
        "labelled_frames": tuple(labels.training),
        "label_revisions": tuple(labels.revisions[frame_id] for frame_id in labels.training),
        "labelled_instances": dict(Counter(item.name for item in annotations)),
        "knows_masks": manifest.knows_masks or any(item.mask for item in annotations),
    }
    return manifest.model_copy(update=lineage)


def _state_file(workspace: Workspace, manifest: Manifest) -> Path:
    """Named by the parent, labels, verdicts and settings, so that only the same training resumes from it."""
    name = f"{manifest.design.family}.{sha256(manifest.model_dump_json().encode())[:16]}.state"
    return workspace.root / "training" / name


def _described(workspace: Workspace, candidate: Bundle, training: LabelledFrames) -> Bundle:
    """With all that selection needs to know of its labelled set."""
    frames = [stored.frame for stored in training.stored()]
    categories = [categorise(frame.capture, frame.tags, frame.stats.brightness) for frame in frames]
    others = unlabelled_images(workspace, candidate.family, _POOL_SAMPLE)
    bundle = release.with_statistics(candidate, (frame.image for frame in training), categories, others)
    return release.with_templates(bundle, reviewed_frames(workspace, candidate.family))
