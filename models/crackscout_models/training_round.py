"""A round's last steps: fine-tune on the workspace's labels, then release only what beats the current bundle."""

import time
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.inference.manifest import Manifest
from crackscout_edge.inference.model import Model
from crackscout_edge.pipeline.rank import rank
from crackscout_edge.pipeline.rounds import hold_out_groups, labels_to_verdict
from crackscout_edge.selection.categories import categorise
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.system.files import sha256
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_edge.system.settings import TrainingSettings
from crackscout_edge.workspace import bundles, queue
from crackscout_edge.workspace.added_classes import with_added_classes
from crackscout_edge.workspace.training_lock import training_lock
from crackscout_edge.workspace.validation import LabelSets
from crackscout_edge.workspace.workspace import Workspace
from crackscout_models import release
from crackscout_models.checkpoint import dump_checkpoint
from crackscout_models.evaluation import evaluate, judge_all, summarise
from crackscout_models.gate import RoundReport, judge_release, validation_score
from crackscout_models.training import processes
from crackscout_models.training.fine_tuning import learn
from crackscout_models.training_data import LabelledFrames, prepare_job, reviewed_frames, unlabelled_images

_QUANTISING_SAMPLES = 64
_POOL_SAMPLE = 60
_NOTE_PROGRESS_EVERY_S = 1.0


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
        labels = _labels_for_a_verdict(workspace, parent)  # asking too early leaves the round as it is
        round_id = _begin(workspace, parent, round_id)
        try:
            noting = _noting(workspace, round_id, progress)
            report, published = _train_and_judge(workspace, parent, labels, settings, noting, gated)
            # All in one transaction: a cancel or rollback comes either before it, and holds, or after it.
            with workspace.writing():
                if not queue.change_state(workspace, round_id, ["training"], "closed", report=asdict(report)):
                    raise _stopped(workspace, round_id)
                if bundles.current_bundle_ids(workspace).get(family) != in_use:
                    raise CrackscoutError(f"another {family} model was put in use during the training")
                if published:
                    bundles.add_bundle(workspace, *published)
                    bundles.activate(workspace, published[0].id)
        except Exception as error:
            queue.change_state(workspace, round_id, ["training"], "stopped", str(error))
            raise
        for state_file in (workspace.root / "training").glob(f"{family}.*.state"):
            state_file.unlink()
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
    return round_id


def _stopped(workspace: Workspace, round_id: int) -> CrackscoutError:
    return CrackscoutError(queue.note_of(workspace, round_id) or "the next round has begun")


def _labels_for_a_verdict(workspace: Workspace, parent: Bundle) -> LabelSets:
    family, needed = parent.family, workspace.settings.rounds.verdict_labels
    if not bundles.checkpoint_path(workspace, parent.id).exists():
        raise CrackscoutError(f"the current {family} model was trained elsewhere, and only that workspace can train it")
    if has_labels := bool(LabelSets.of(workspace, family).training):
        rank(workspace, parent)
    with workspace.writing():  # an error undoes it, so groups are set aside only if that lets the gate judge
        if has_labels:
            hold_out_groups(workspace, parent)
        labels = LabelSets.of(workspace, family)
        if not labels.training:
            raise CrackscoutError(f"there are no training labels for {family}; `crackscout queue` says what to label")
        if labels.validating_defects < needed:
            raise CrackscoutError(
                f"the gate needs {needed} validation labels of {family} that show a defect, and has "
                f"{labels.validating_defects}; label about {labels_to_verdict(workspace, family)} more "
                "validation frames from `crackscout queue`, or add your own with `crackscout import --split val`"
            )
    return labels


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
    workspace: Workspace, parent: Bundle, labels: LabelSets, settings: TrainingSettings, progress: Progress, gated: bool
) -> tuple[RoundReport, tuple[Bundle, bytes] | None]:
    """Returns the report, and the bundle and checkpoint to publish."""
    manifest = _next_manifest(workspace, parent, labels, settings)
    design, inference = manifest.design, workspace.settings.inference
    training, validation = (LabelledFrames(workspace, part, design) for part in (labels.training, labels.validation))
    progress("Reading the labels", 0, 1)
    job = processes.from_first(prepare_job(workspace, parent, manifest, training, settings))
    network = learn(job, _state_file(workspace, manifest), lambda step: progress("Training", step, settings.steps))

    progress("Quantising and validating", 0, 1)
    rng, source = np.random.default_rng(0), job.source
    samples = [source(rng, job.schedule.side).image for _ in range(_QUANTISING_SAMPLES)]
    candidate = release.calibrated(release.export_bundle(network, manifest, samples), validation, parent.manifest)
    outcomes = list(judge_all(Model(candidate, inference), validation))
    before, after = evaluate(Model(parent, inference), validation, design.classes), summarise(outcomes, design.classes)
    verdict, bundle_id, published = judge_release(before, after, parent.manifest.design.classes), None, None
    if verdict.passed or not gated:
        progress("Publishing", 0, 1)
        measured = {"scores": after, "prelabel_threshold": release.prelabel_threshold(outcomes, design)}
        bundle = _described(
            workspace, replace(candidate, manifest=candidate.manifest.model_copy(update=measured)), training
        )
        bundle = Bundle.pack(bundle.manifest, bundle.graphs, bundle.arrays, parent.heads)
        bundle_id, published = bundle.id, (bundle, dump_checkpoint(network))
    counts = {"train": len(labels.training), "val": len(labels.validation)}
    gain = validation_score(after) - validation_score(before) if bundle_id else 0.0
    report = RoundReport(parent.family, bool(bundle_id), *verdict, bundle_id, counts, before, after, round(gain, 4))
    return report, published


def _next_manifest(workspace: Workspace, parent: Bundle, labels: LabelSets, settings: TrainingSettings) -> Manifest:
    manifest, craac = with_added_classes(workspace, parent.manifest), workspace.settings.craac
    releases = [
        known.release for known in bundles.manifests(workspace).values() if known.design.family == parent.family
    ]
    policy = workspace.settings.rounds.policy_of(parent.family)
    beta = (craac.beta if parent.manifest.release else craac.first_beta) if policy == "craac" else 0.0
    annotations = [
        item for label in labels.training.values() for item in label.in_terms_of(manifest.design.classes).annotations
    ]
    lineage = {
        "parent": parent.id,
        "release": 1 + max(releases),
        "training": settings.model_dump() | {"policy": policy, "beta": beta, "seed": workspace.settings.rounds.seed},
        "labelled_frames": tuple(labels.training),
        "label_revisions": tuple(labels.revisions[frame_id] for frame_id in labels.training),
        "labelled_instances": dict(Counter(item.name for item in annotations)),
        "knows_masks": manifest.knows_masks or any(item.mask for item in annotations),
    }
    return manifest.model_copy(update=lineage)


def _state_file(workspace: Workspace, manifest: Manifest) -> Path:
    """Named by the parent, labels and settings, so that only the same training resumes from it."""
    name = f"{manifest.design.family}.{sha256(manifest.model_dump_json().encode())[:16]}.state"
    return workspace.root / "training" / name


def _described(workspace: Workspace, candidate: Bundle, training: LabelledFrames) -> Bundle:
    """With all that selection needs to know of its labelled set."""
    frames = [stored.frame for stored in training.stored()]
    categories = [categorise(frame.capture, frame.tags, frame.stats.brightness) for frame in frames]
    others = unlabelled_images(workspace, candidate.family, _POOL_SAMPLE)
    bundle = release.with_statistics(candidate, (frame.image for frame in training), categories, others)
    return release.with_templates(bundle, reviewed_frames(workspace, candidate.family))
