"""What a round reads from the workspace: labelled, reviewed and unlabelled frames, and reviewers' corrections."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

from crackscout_edge.geometry.arrays import Image
from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.inference.manifest import Design, Manifest, Template
from crackscout_edge.inference.model import Model
from crackscout_edge.ingest.pixels import decode
from crackscout_edge.labels.corrections import templates_of
from crackscout_edge.labels.label import Label, LabelledImage
from crackscout_edge.pipeline.training_verdicts import TrainingVerdicts
from crackscout_edge.system.errors import BadContentError, CrackscoutError
from crackscout_edge.system.settings import TrainingSettings
from crackscout_edge.workspace import bundles, queue
from crackscout_edge.workspace.added_classes import classes_of
from crackscout_edge.workspace.frames import StoredFrame, read_original, resolve_frame, unlabelled_sample
from crackscout_edge.workspace.predictions import load_prediction
from crackscout_edge.workspace.revisions import current_label
from crackscout_edge.workspace.workspace import Workspace
from crackscout_models.checkpoint import load_checkpoint
from crackscout_models.network import with_classes
from crackscout_models.schedule import is_refinement, worth_in_masks
from crackscout_models.training.fine_tuning import (
    FineTuneJob,
    excerpts_of,
    labelled_excerpts,
    parent_share_for,
    reviewed_excerpts,
    scene_of,
)
from crackscout_models.training.rehearsal import pseudo_labelled, trust_in
from crackscout_models.training.samples import Scene

_EXCERPTS_IN_MEMORY = 1000  # about 2 GB
_UNLABELLED_FRAMES = 200
_PSEUDO_LABELS, _ENOUGH_PSEUDO_LABELS = 150, 20  # excerpts; with fewer, each would be seen far more often than a label
_REVIEWED_FRAMES = 500
_MOST_FOR_VERDICTS = 0.5  # of what people taught, where there are labels too
_FEW_MASKS = 40
_TEMPLATE_FRAMES = 200  # the latest ones


@dataclass(frozen=True)
class LabelledFrames:
    """Yields labelled images, decoded each time they are needed, since a few hundred would not fit in memory."""

    workspace: Workspace
    labels: Mapping[str, Label]
    design: Design

    def __iter__(self) -> Iterator[LabelledImage]:
        for stored, label in zip(self.stored(), self.labels.values(), strict=True):
            try:
                yield LabelledImage(_pixels(self.workspace, stored), label.in_terms_of(self.design.classes))
            except BadContentError as error:
                raise BadContentError(f"the labelled frame {stored.frame.path}: {error}") from error

    def stored(self) -> list[StoredFrame]:
        return [resolve_frame(self.workspace, frame_id) for frame_id in self.labels]


def prepare_job(
    workspace: Workspace,
    parent: Bundle,
    manifest: Manifest,
    training: LabelledFrames,
    verdicts: TrainingVerdicts,
    settings: TrainingSettings,
) -> FineTuneJob:
    design, beta, steps = manifest.design, float(manifest.training["beta"]), int(manifest.training["steps"])
    labelled, coarse = labelled_excerpts(training, design, max(1, _EXCERPTS_IN_MEMORY // max(len(training.labels), 1)))
    reviewed = list(_reviewed_excerpts(workspace, verdicts, design))
    if not labelled and not reviewed:
        raise CrackscoutError("no training label or verdict covers any pixel")
    masks, of_verdicts = (
        worth_in_masks(training.labels.values(), verdicts.findings),
        worth_in_masks((), verdicts.findings),
    )
    keeps_parent = is_refinement(parent.manifest, design)
    reliance = min(1, _FEW_MASKS / masks) ** 0.5  # on the parent: many labels are no skewed sample, and know better
    pseudo_labels, rehearsal_share = [], 0.0
    if keeps_parent and design.regions_absorb_boxes and settings.rehearsal_share:
        model = Model(parent, workspace.settings.inference)
        scenes = (pseudo_labelled(model, scene) for scene in _unlabelled_scenes(workspace, design, with_detection=True))
        pseudo_labels = list(
            islice((part for part in excerpts_of(scenes, 6) if len(part.defect_points)), _PSEUDO_LABELS)
        )
        if pseudo_labels:
            known = labelled + reviewed
            trust = reliance * trust_in(model, known[:: 1 + len(known) // _PSEUDO_LABELS])
            rehearsal_share = settings.rehearsal_share * trust * min(1, len(pseudo_labels) / _ENOUGH_PSEUDO_LABELS)
    label_count = len(training.labels) + verdicts.findings / 4
    parent_share = parent_share_for(label_count, steps, settings.parent_share * (1 + reliance) / 2, rehearsal_share)
    network = load_checkpoint(bundles.checkpoint_path(workspace, parent.id).read_bytes(), parent.manifest.design)
    return FineTuneJob(
        parent=with_classes(network, design.classes),
        design=design,
        labelled=labelled,
        coarse=coarse,
        reviewed=reviewed,
        reviewed_share=1 if not labelled else min(of_verdicts / masks, _MOST_FOR_VERDICTS) if reviewed else 0,
        unlabelled=list(excerpts_of(_unlabelled_scenes(workspace, design), 2)) if beta else [],
        pseudo_labelled=pseudo_labels,
        rehearsal_share=rehearsal_share,
        settings=settings,
        steps=steps,
        is_refinement=keeps_parent,
        from_seed=manifest.from_seed,
        parent_share=parent_share if keeps_parent else 0.0,
        beta=beta,
        seed=1000 * workspace.settings.rounds.seed + manifest.release,
    )


def _reviewed_excerpts(workspace: Workspace, verdicts: TrainingVerdicts, design: Design) -> Iterator[Scene]:
    """Yields windows around the verdicts of the first reviewed frames, a random sample since ids are hashes."""
    frames = list(islice(verdicts.frames.items(), _REVIEWED_FRAMES))
    for frame_id, own in frames:
        try:
            image = _pixels(workspace, resolve_frame(workspace, frame_id))
        except BadContentError:  # an old inspection's archive may be unplugged, which must not stop every training
            continue
        each = min(2 * sum(map(len, own)), 2 * _REVIEWED_FRAMES // len(frames))
        yield from reviewed_excerpts(image, own, design, each)


def _unlabelled_scenes(workspace: Workspace, design: Design, *, with_detection: bool = False) -> Iterator[Scene]:
    """Yields unlabelled frames as clean scenes, so that any part may be cropped. Only their pixels may be used."""
    for image in unlabelled_images(workspace, design.family, _UNLABELLED_FRAMES, with_detection=with_detection):
        yield scene_of(image, Label(route="box"), design)


def unlabelled_images(
    workspace: Workspace, family: str, count: int, *, with_detection: bool = False
) -> Iterator[Image]:
    """Yields the pixels of a random sample of the pool. Held-out groups stay unseen."""
    for stored in unlabelled_sample(workspace, family, count, with_detection=with_detection):
        try:
            yield _pixels(workspace, stored)
        except BadContentError:  # an archive scanned in place may be unplugged, and a sample can do without it
            continue


def reviewed_frames(workspace: Workspace, family: str) -> Iterator[tuple[Image, list[Template]]]:
    """Yields what reviewers changed on the most certain frames, against the pre-labels of each one's own round."""
    manifests, classes = bundles.manifests(workspace), classes_of(workspace, family)
    for frame_id, bundle_id in queue.certain_frames(workspace, family, _TEMPLATE_FRAMES):
        stored, labelling = (
            resolve_frame(workspace, frame_id),
            current_label(workspace, frame_id),
        )
        prediction = load_prediction(workspace, stored.frame, bundle_id)
        if labelling and prediction and labelling.label.checked is None:
            label, objectness = labelling.label.without_areas(classes), workspace.settings.craac.objectness
            yield (
                _pixels(workspace, stored),
                list(templates_of(frame_id, prediction, label, manifests[bundle_id], objectness)),
            )


def _pixels(workspace: Workspace, stored: StoredFrame) -> Image:
    return decode(read_original(workspace, stored))
