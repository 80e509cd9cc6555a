"""What a frame's label becomes when a dataset offers one, given what the workspace and the export know."""

from datetime import datetime
from typing import NamedTuple

from crackscout_edge.inference.classes import Classes
from crackscout_edge.ingest.frame import Frame
from crackscout_edge.labels.dataset_file import DatasetFile
from crackscout_edge.labels.label import Label
from crackscout_edge.labels.round_trip import overlay, restore_lost_parts
from crackscout_edge.pipeline.label_export import detections_as_label
from crackscout_edge.workspace.label_classes import lists_no_classes, with_classes_of_its_day
from crackscout_edge.workspace.revisions import Labelling, find_entries
from crackscout_edge.workspace.workspace import Workspace


class MergedLabel(NamedTuple):
    label: Label | None  # None: the dataset says nothing of this frame
    from_model: bool = False  # it is the model's detections, with no edit
    has_ignore_regions: bool = False  # the dataset itself leaves regions unchecked


def merge_label(
    workspace: Workspace, file: DatasetFile, frame: Frame, stored: Label | None, classes: Classes, *, replace: bool
) -> MergedLabel:
    returned = file.checked_label(classes, frame.stats.width, frame.stats.height)
    merged = _merge(workspace, file, returned, frame, stored, classes, replace)
    return merged._replace(has_ignore_regions=returned.checked is not None)


def _merge(
    workspace: Workspace,
    file: DatasetFile,
    returned: Label,
    frame: Frame,
    stored: Label | None,
    classes: Classes,
    replace: bool,
) -> MergedLabel:
    size = frame.stats.width, frame.stats.height
    sent = file.exported_label(classes, *size)
    returned = returned.checking_all(classes) if returned.classes is None else returned
    if sent and file.record and file.was_exported_labelled and lists_no_classes(file.record.label):
        first = stored or with_classes_of_its_day(workspace, sent, frame.id, "", datetime.min)
        sent = sent if first.classes is None else sent.checking(first.classes, classes)
    if replace:
        return MergedLabel(file.as_drawn(returned, original) if (original := sent or stored) else returned)

    def restored(original: Label) -> Label:
        return restore_lost_parts(file.as_drawn(returned, original), original, classes, *size)

    if file.source is None and (stored or sent):  # a missing file is too weak a "nothing here" to erase anything
        return MergedLabel(stored or (sent if file.was_exported_labelled else None))
    if sent and file.was_exported_labelled:
        label = restored(sent)
        outdated = stored and label == sent and _was_stored(workspace, frame.id, sent)
        return MergedLabel(stored if outdated else label)
    detections = sent or detections_as_label(workspace, frame.id)
    # With no record of the export, an empty file may as well be a person's "nothing here".
    from_model = bool(detections and (sent or returned.annotations) and restored(detections) == detections)
    if stored and from_model:
        return MergedLabel(stored)
    if stored and not sent:
        return MergedLabel(overlay(file.as_drawn(returned, stored), stored, classes, *size))
    # Detections are never restored: a mask that the format hid from the labeller is not one that they accepted.
    return MergedLabel(file.as_drawn(returned, detections) if detections else returned, from_model)


def _was_stored(workspace: Workspace, frame_id: str, label: Label) -> bool:
    bodies = (entry.revision.body for entry in find_entries(workspace, "label", frame_id=frame_id))
    return any(isinstance(body, Labelling) and _is_drawn_alike(body.label, label) for body in bodies)


def _is_drawn_alike(one: Label, other: Label) -> bool:
    return one.model_copy(update={"classes": other.classes}) == other
