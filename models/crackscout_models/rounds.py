"""A round's last steps: fine-tune on the workspace's labels, then release only what beats the current bundle."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from crackscout_edge.errors import BadContentError, CrackscoutError
from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.inference.manifest import Design
from crackscout_edge.inference.model import Model
from crackscout_edge.ingest.pixels import decode
from crackscout_edge.labels.label import Label, LabelledImage, Split
from crackscout_edge.progress import Progress, no_progress
from crackscout_edge.selection.categories import categorise
from crackscout_edge.settings import TrainingSettings
from crackscout_edge.workspace import bundles
from crackscout_edge.workspace.frames import StoredFrame, find_frames, read_original
from crackscout_edge.workspace.revisions import current_labels
from crackscout_edge.workspace.workspace import Workspace
from crackscout_models import release
from crackscout_models.checkpoint import dump_checkpoint, load_checkpoint
from crackscout_models.evaluation import evaluate, merit
from crackscout_models.network import Network
from crackscout_models.training.drawn import replay
from crackscout_models.training.loop import Schedule, fit
from crackscout_models.training.samples import Scene, Source, crops_of, mixture

_EXCERPT_PX = 640
_EXCERPTS_IN_MEMORY = 1000  # about 2 GB
_QUANTISING_SAMPLES = 64
_POOL_SAMPLE = 60


@dataclass(frozen=True)
class RoundReport:
    family: str
    published: bool
    reason: str
    bundle_id: str | None
    labels: dict[str, int]
    before: dict[str, float]
    after: dict[str, float]


@dataclass(frozen=True)
class _LabelledSet:
    """Frames are decoded each time they are needed, since a few hundred would not fit in memory."""

    workspace: Workspace
    members: Sequence[tuple[StoredFrame, Label]]

    def __iter__(self) -> Iterator[LabelledImage]:
        for stored, label in self.members:
            try:
                yield LabelledImage(decode(read_original(self.workspace, stored)), label)
            except BadContentError as error:
                raise BadContentError(f"the labelled frame {stored.frame.path}: {error}") from error


def run_round(
    workspace: Workspace, parent: Bundle, settings: TrainingSettings, progress: Progress = no_progress
) -> RoundReport:
    family, design = parent.family, parent.manifest.design
    training, validation = _labelled(workspace, family, "train"), _labelled(workspace, family, "val")
    if not training.members:
        raise CrackscoutError(f"there are no training labels for {family}; add some with `crackscout import`")
    progress("Scoring the current model", 0, 1)
    before = evaluate(Model(parent, workspace.settings.inference), validation)
    if (merit_before := merit(before)) is None:
        raise CrackscoutError(
            f"no validation label of {family} shows a defect; add some with `crackscout import --split val`"
        )
    checkpoint = bundles.checkpoint_path(workspace, parent.id)
    if not checkpoint.exists():
        raise CrackscoutError(f"the current {family} model was trained elsewhere, and only that workspace can train it")

    network, source = load_checkpoint(checkpoint.read_bytes(), design), _source(training, design, settings)
    schedule = Schedule(
        settings.steps,
        settings.learning_rate,
        batch_size=8,
        detector_weight=0.3,
        freeze_statistics=True,
        seed=parent.manifest.release + 1,
    )
    fit(
        network,
        source,
        schedule,
        absorb=design.regions_absorb_boxes,
        on_step=lambda step, _: progress("Training", step, schedule.steps),
    )

    _blend(network, load_checkpoint(checkpoint.read_bytes(), design), settings.parent_share)

    progress("Quantising and validating", 0, 1)
    rng = np.random.default_rng(0)
    lineage = {
        "parent": parent.id,
        "release": 1
        + max(known.release for known in bundles.manifests(workspace).values() if known.design.family == family),
        "training": settings.model_dump(),
        "labelled_frames": tuple(stored.frame.id for stored, _ in training.members),
    }
    samples = [source(rng, schedule.side).image for _ in range(_QUANTISING_SAMPLES)]
    candidate = release.export_bundle(network, parent.manifest.model_copy(update=lineage), samples)
    candidate = release.calibrated(candidate, validation, parent.manifest)
    after = evaluate(Model(candidate, workspace.settings.inference), validation)
    merit_after = merit(after) or 0.0

    better = merit_after > merit_before
    reason = f"its validation score is {merit_after:.3f}, against the current model's {merit_before:.3f}"
    bundle_id = _publish(workspace, candidate, after, training, dump_checkpoint(network)) if better else None
    counts = {"train": len(training.members), "val": len(validation.members)}
    return RoundReport(family, better, reason, bundle_id, counts, before, after)


def _blend(network: Network, parent: Network, parent_share: float) -> None:
    """The frames chosen for labelling are the odd ones, so weights fitted to them alone overshoot on the rest."""
    for weights, parent_weights in zip(network.parameters(), parent.parameters(), strict=True):
        weights.data.lerp_(parent_weights.data, parent_share)


def _labelled(workspace: Workspace, family: str, split: Split) -> _LabelledSet:
    labels = {frame_id: item.label for frame_id, item in current_labels(workspace).items() if item.split == split}
    pool = find_frames(
        workspace,
        "family = ? and storage != 'none' and frames.id in (select frame_id from revisions) order by frames.id",
        family,
    )
    return _LabelledSet(workspace, [(stored, labels[stored.frame.id]) for stored in pool if stored.frame.id in labels])


def _source(training: _LabelledSet, design: Design, settings: TrainingSettings) -> Source:
    rng, per_frame, scenes = np.random.default_rng(0), max(1, _EXCERPTS_IN_MEMORY // len(training.members)), []
    for image, label in training:
        scene = Scene.from_label(image, label.in_terms_of(design.classes), design.classes)
        if design.short_side_px and design.short_side_px < min(image.shape[:2]):
            scene = scene.resized(design.short_side_px / min(image.shape[:2]))
        scenes += scene.excerpts(rng, _EXCERPT_PX, per_frame)
    if not scenes:
        raise CrackscoutError("no training label covers any pixel")
    labelled = crops_of(scenes, (0.85, 1.2), strength=0.5)
    return mixture([(labelled, 1 - settings.replay_share), (replay(design.classes), settings.replay_share)])


def _publish(
    workspace: Workspace, candidate: Bundle, scores: dict[str, float], training: _LabelledSet, checkpoint: bytes
) -> str:
    frames = [stored.frame for stored, _ in training.members]
    categories = [categorise(frame.capture, frame.tags, frame.looks.brightness) for frame in frames]
    # Ids are hashes, so the first few are a random sample of the pool.
    pool = find_frames(
        workspace, "family = ? and storage = 'copy' order by frames.id limit ?", candidate.family, _POOL_SAMPLE
    )
    others = (decode(read_original(workspace, stored)) for stored in pool)
    scored = replace(candidate, manifest=candidate.manifest.model_copy(update={"scores": scores}))
    bundle = release.with_statistics(scored, (frame.image for frame in training), categories, others)
    bundles.add_bundle(workspace, bundle, checkpoint)
    bundles.activate(workspace, bundle.id)
    return bundle.id
