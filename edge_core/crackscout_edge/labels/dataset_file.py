"""One image of a dataset, with what the dataset says of it beside its label."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from crackscout_edge.inference.classes import Classes
from crackscout_edge.labels.ignore_regions import without_ignore_regions
from crackscout_edge.labels.label import Label, LabelledFile, Split
from crackscout_edge.labels.round_trip import rectangles_as_boxes, restore_lost_parts
from crackscout_edge.labels.sidecar import ExportRecord
from crackscout_edge.system.errors import BadContentError


@dataclass(frozen=True, kw_only=True)
class DatasetFile(LabelledFile):
    source: Path | None  # the file that holds the label; None where its absence says "nothing here"
    stem: str  # what the dataset calls the image, in lower case
    split: Split | None = None  # where a list or a file's name says, and not a folder
    record: ExportRecord | None = None
    boxes_as_polygons: bool = False
    read_embedded: Callable[[], bytes] | None = None  # for an image that lies inside its label's file
    notes: tuple[str, ...] = ()  # what was assumed or passed over in reading its dataset

    @property
    def was_exported_labelled(self) -> bool:
        return self.record is not None and self.record.split is not None

    def read_image(self) -> bytes:
        return self.read_embedded() if self.read_embedded else super().read_image()

    def checked_label(self, classes: Classes, width: int, height: int) -> Label:
        label = self.read_label(width, height)
        if not all(item.lies_within(width, height) for item in label.annotations):
            raise BadContentError(f"{self.source}: a box of {self.stem} is inside out or lies far outside the image")
        return self._in_terms_of(without_ignore_regions(label, classes, width, height), classes)

    def exported_label(self, classes: Classes, width: int, height: int) -> Label | None:
        """Returns the label as it was exported, unless the image was resized or replaced since."""
        return (
            self._in_terms_of(self.record.label, classes)
            if self.record and self.record.size == (width, height)
            else None
        )

    def as_drawn(self, label: Label, sent: Label) -> Label:
        return rectangles_as_boxes(label, sent) if self.boxes_as_polygons else label

    def label_for(self, classes: Classes, width: int, height: int) -> Label:
        """Returns its label, with what the export's record restores."""
        label = self.checked_label(classes, width, height)
        if sent := self.exported_label(classes, width, height):
            label = self.as_drawn(label, sent)
            label = restore_lost_parts(label, sent, classes, width, height) if self.was_exported_labelled else label
        return label

    def _in_terms_of(self, label: Label, classes: Classes) -> Label:
        try:
            return label.in_terms_of(classes)
        except BadContentError as error:
            raise BadContentError(f"{self.source}: {error}") from error


def check_size(what: object, stated: tuple[float, float], width: int, height: int) -> None:
    """Refuses a label that states another size than its image has. Tools that do not know a side write 0."""
    if (stated[0] or width, stated[1] or height) == (width, height):
        return
    problem = f"{what} is {stated[0]:g}x{stated[1]:g}, but its image is {width}x{height}"
    if stated == (height, width):
        # Such coordinates may be on the unturned pixels, or upright but scaled by the wrong sides.
        problem += " upright: the tool ignored the EXIF orientation, so where these labels belong cannot be told"
    raise BadContentError(problem)
