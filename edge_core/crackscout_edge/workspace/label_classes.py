"""Which classes were checked by a label of release 0.1.0, which listed none."""

from datetime import datetime

from crackscout_edge.labels.label import Label
from crackscout_edge.workspace.workspace import Workspace

_ROAD_CRACKS = ("longitudinal crack", "transverse crack", "alligator crack")
_SEED_CLASSES = {"bridge": ("crack",), "road": (*_ROAD_CRACKS, "pothole", "patch", "crack")}  # in that release


def lists_no_classes(label: Label) -> bool:
    """Whether a label that was read from text comes from that release. A later one has the field, even if null."""
    return "classes" not in label.model_fields_set


def with_classes_of_its_day(
    workspace: Workspace, label: Label, frame_id: str, origin: str, written_at: datetime
) -> Label:
    """Returns the label as checking its family's first classes, and those that its machine had used by then.

    Nothing recorded when a class was added. Its first use needs only the revisions and one machine's clock, so a
    device and its station come to the same answer.
    """
    query = """select family from frames join inspections on inspections.id = inspection_id
        join sites on sites.name = site where frames.id = ?"""
    if (family := workspace.value(query, frame_id)) not in _SEED_CLASSES:
        return label
    query = """select name from first_class_uses
        where (family, origin) = (?, ?) and julianday(written_at) <= julianday(?) order by name"""
    used = workspace.column(query, family, origin, written_at.isoformat())
    names = dict.fromkeys([*_SEED_CLASSES[family], *used, *(item.name for item in label.annotations)])
    return label.model_copy(update={"classes": tuple(names)})
