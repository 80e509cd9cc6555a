"""One frame's label: where to look, what to start from, and saving it. Also the classes that labels may use."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from crackscout_edge.geometry.annotation import Annotation as Annotation
from crackscout_edge.geometry.arrays import Box as Box
from crackscout_edge.geometry.arrays import Image
from crackscout_edge.geometry.masks import Mask as Mask
from crackscout_edge.inference.classes import Classes as Classes
from crackscout_edge.labels.corrections import Prelabel as Prelabel
from crackscout_edge.labels.corrections import prelabels_of
from crackscout_edge.labels.label import Label as Label
from crackscout_edge.labels.label import Route as Route
from crackscout_edge.labels.label import Split as Split
from crackscout_edge.selection.label_regions import informative_regions
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_edge.workspace import added_classes, bundles, queue, revisions
from crackscout_edge.workspace.drafts import drop_draft
from crackscout_edge.workspace.drafts import load_draft as load_draft
from crackscout_edge.workspace.drafts import save_draft as save_draft
from crackscout_edge.workspace.frames import StoredFrame
from crackscout_edge.workspace.predictions import current_detections, load_prediction
from crackscout_edge.workspace.validation import split_for
from crackscout_edge.workspace.workspace import Workspace
from crackscout_models.families import DEFAULT_FAMILY, current_manifest

_bundle = lru_cache(maxsize=2)(bundles.load_bundle)  # a batch asks for the same one frame after frame


def prelabels_for(
    workspace: Workspace, stored: StoredFrame, *, corrected: bool = True, progress: Progress = no_progress
) -> list[Prelabel]:
    """Returns the shapes that a label starts from, by the round's frozen bundle or else the current one.

    What people have rejected or the second look doubts is left out. What either has added is there.
    """
    # With scipy, which listing classes or rounds does without.
    from crackscout_edge.pipeline.reviewed_shapes import reviewed_in, second_look_in

    family, settings = stored.inspection.family, workspace.settings
    current = queue.current_round(workspace, family)
    if not corrected:
        settings = settings.model_copy(update={"craac": settings.craac.model_copy(update={"correct": False})})
    offered = []
    for bundle_id in filter(
        None, [current.bundle_id if current else None, bundles.current_bundle_ids(workspace).get(family)]
    ):
        if prediction := load_prediction(workspace, stored.frame, bundle_id):
            offered = prelabels_of(prediction, _bundle(workspace, bundle_id), settings)
            break
    for read in second_look_in, reviewed_in:
        reviewed = read(workspace, [stored], progress)[stored.frame.id]
        kept = [
            replace(item, annotation=left) for item in offered if (left := reviewed.without_rejected(item.annotation))
        ]
        added = reviewed.missing_from([item.annotation for item in kept])
        offered = kept + [Prelabel(Annotation(name=item.name, xyxy=item.xyxy, mask=item.mask)) for item in added]
    return offered


def save_label(workspace: Workspace, stored: StoredFrame, label: Label, author: str | None = None) -> None:
    """Stores a frame's label. Unless it lists its `classes`, it checks those it shows and all that the network learns.

    A frame that has a label keeps its split, and one from a group set aside validates.
    """
    _save_label(workspace, stored, label, author, ())


def _save_label(
    workspace: Workspace, stored: StoredFrame, label: Label, author: str | None, shown_areas: Sequence[str]
) -> None:
    classes = list_classes(workspace, stored.inspection.family)
    frame, label = stored.frame, label.in_terms_of(classes)
    if not all(item.lies_within(frame.stats.width, frame.stats.height) for item in label.annotations):
        raise CrackscoutError("a box or mask of the label lies outside its frame")
    with workspace.writing():
        earlier = revisions.current_label(workspace, frame.id)
        if label.classes is None:
            # Regions that were done earlier are not looked at again when one is added.
            keeps_regions = earlier and set(earlier.label.checked or ()) < set(label.checked or ())
            names = earlier.label.classes if earlier and earlier.label.checked and keeps_regions else None
            label = label.checking_all(classes, shown_areas) if names is None else label.checking(names, classes)
        split = earlier.split if earlier else split_for(workspace, frame.id)
        revisions.save_label(workspace, frame.id, revisions.Labelling(split=split, label=label), author)


def label_of(workspace: Workspace, frame_id: str) -> Label | None:
    """Returns the frame's current label."""
    labelling = revisions.current_label(workspace, frame_id)
    return labelling.label if labelling else None


def regions_to_label(workspace: Workspace, stored: StoredFrame) -> list[Box]:
    """Returns the parts of a large frame that are worth checking, best first, or none if it is labelled whole."""
    frame, current = stored.frame, current_detections(workspace, stored.frame.id)
    prediction = None
    # What validates a model must not be where that model chose to look.
    if current and split_for(workspace, frame.id) == "train":
        prediction = load_prediction(workspace, frame, current.bundle_id)
    rng = np.random.default_rng(int(frame.id[:8], 16))
    return informative_regions(frame.stats.width, frame.stats.height, prediction, workspace.settings.score, rng)


def accept_draft(
    workspace: Workspace, stored: StoredFrame, label: Label, *, route: Route, seconds: float, clicks: int
) -> None:
    """Saves an editor's label in place of its draft. The effort, on the `route` asked for, prices later batches.

    The label also checks the area classes of what the editor started from: the pre-labels, or the earlier label.
    """
    with workspace.writing():
        earlier, family = label_of(workspace, stored.frame.id), stored.inspection.family
        areas = (
            [*filter(earlier.checks, list_classes(workspace, family).areas)]
            if earlier
            else learnt_classes(workspace, family).areas
        )
        _save_label(workspace, stored, label, None, areas)
        queue.record_effort(workspace, stored.frame.id, route, seconds, clicks)
        drop_draft(workspace, stored.frame.id)


def trace_crack(image: Image, start: tuple[float, float], end: tuple[float, float]) -> Mask | None:
    """Follows a crack between two points of an image, and returns its pixels."""
    from crackscout_edge.labels import tracer  # scikit-image would slow the app's start

    return tracer.trace_crack(image, start, end)


def learnt_classes(workspace: Workspace, family: str = DEFAULT_FAMILY) -> Classes:
    """Returns the classes that the family's current model can find, with its second look."""
    classes, heads = current_manifest(workspace, family).design.classes, bundles.current_heads(workspace, family)
    found = heads.areas.patches if heads and heads.areas else {}
    return classes.model_copy(
        update={"areas": tuple(name for name in list_classes(workspace, family).areas if name in found)}
    )


def list_classes(workspace: Workspace, family: str = DEFAULT_FAMILY) -> Classes:
    """Returns the classes that labels may use: the model's, those added since, and the area classes."""
    return added_classes.with_all_classes(workspace, current_manifest(workspace, family)).design.classes


def add_class(workspace: Workspace, name: str, family: str = DEFAULT_FAMILY, *, has_masks: bool = True) -> None:
    """Adds a class, which labels may use at once and the next training teaches."""
    added_classes.add_class(workspace, current_manifest(workspace, family), name, has_masks=has_masks)
