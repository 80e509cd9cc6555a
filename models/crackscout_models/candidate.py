"""A round's candidate: the network fine-tuned on labels and verdicts, as a bundle, with the gate's word on it."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.inference.manifest import Manifest
from crackscout_edge.inference.model import Model
from crackscout_edge.pipeline.rounds import favour_a_model
from crackscout_edge.pipeline.training_verdicts import TrainingVerdicts
from crackscout_edge.selection.categories import categorise
from crackscout_edge.system.files import sha256
from crackscout_edge.system.progress import Progress
from crackscout_edge.system.settings import TrainingSettings
from crackscout_edge.workspace import queue
from crackscout_edge.workspace.added_classes import with_added_classes
from crackscout_edge.workspace.validation import LabelSets
from crackscout_edge.workspace.workspace import Workspace
from crackscout_models import publishing, release
from crackscout_models.checkpoint import dump_checkpoint
from crackscout_models.contest import find_disputes, judged_by_labels
from crackscout_models.evaluation import Outcome, judge_all, summarise
from crackscout_models.gate import MORE_LABELS, RoundReport, explain_refusal, judge_release, validation_score
from crackscout_models.network import Network
from crackscout_models.publishing import RoundResult
from crackscout_models.schedule import is_refinement, steps_for, worth_in_masks
from crackscout_models.training import processes
from crackscout_models.training.fine_tuning import FineTuneJob, learn
from crackscout_models.training_data import LabelledFrames, prepare_job, reviewed_frames, unlabelled_images

_QUANTISING_SAMPLES = 64
_POOL_SAMPLE = 60


def train_candidate(
    workspace: Workspace,
    parent: Bundle,
    labels: LabelSets,
    verdicts: TrainingVerdicts,
    settings: TrainingSettings,
    progress: Progress,
    gated: bool,
    report: RoundReport,
) -> RoundResult:
    """Returns the candidate, and the `report` with how it fared."""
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
        return RoundResult(report)

    progress("Publishing", 0, 1)
    measured = {"scores": report.after, "prelabel_threshold": release.prelabel_threshold(outcomes, design)}
    bundle = _described(
        workspace, replace(candidate, manifest=candidate.manifest.model_copy(update=measured)), training
    )
    return RoundResult(report, (bundle, dump_checkpoint(network)), disputes)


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
    """Returns a file named by the parent, labels, verdicts and settings, so that only the same training resumes."""
    name = f"{manifest.design.family}.{sha256(manifest.model_dump_json().encode())[:16]}.state"
    return workspace.root / "training" / name


def _described(workspace: Workspace, candidate: Bundle, training: LabelledFrames) -> Bundle:
    """Returns the bundle with all that selection needs to know of its labelled set."""
    frames = [stored.frame for stored in training.stored()]
    categories = [categorise(frame.capture, frame.tags, frame.stats.brightness) for frame in frames]
    others = unlabelled_images(workspace, candidate.family, _POOL_SAMPLE)
    bundle = release.with_statistics(candidate, (frame.image for frame in training), categories, others)
    return release.with_templates(bundle, reviewed_frames(workspace, candidate.family))
