"""What a person accepted for a frame."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict

from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.geometry.arrays import Box, Image
from crackscout_edge.inference.classes import Classes
from crackscout_edge.ingest.pixels import decode
from crackscout_edge.ingest.sources import read_file
from crackscout_edge.system.errors import BadContentError

Route = Literal["box", "mask", "dual"]
Split = Literal["train", "val", "test"]


class Label(BaseModel):
    """In upright frame pixels. With no annotation it says "nothing here"."""

    model_config = ConfigDict(frozen=True)

    route: Route
    annotations: tuple[Annotation, ...] = ()
    checked: tuple[Box, ...] | None = None  # None: the whole frame

    @property
    def teaches_segmenter(self) -> bool:
        return self.route != "box" or not self.annotations

    def teaches_detector(self, classes: Classes) -> bool:
        return all(self.route != "mask" and classes.defect_id(item.name) for item in self.annotations)

    def checked_pixels(self, width: int, height: int) -> Image:
        checked = np.full((height, width), self.checked is None, np.uint8)
        for left, top, right, bottom in np.rint(self.checked or ()).astype(int).clip(0).tolist():
            checked[top:bottom, left:right] = 1
        return checked

    def only(self, route: Route) -> Label:
        """As much of it as a label of that route holds."""
        if "box" in (route, self.route):
            boxes = tuple(Annotation(name=item.name, xyxy=item.xyxy) for item in self.annotations)
            return Label(route="box", annotations=boxes, checked=self.checked)
        return self.model_copy(update={"route": route})

    def in_terms_of(self, classes: Classes) -> Label:
        renamed = tuple(item.model_copy(update={"name": classes.canonical(item.name)}) for item in self.annotations)
        return self.model_copy(update={"annotations": renamed})


@dataclass(frozen=True)
class LabelledFile:
    """One image of a dataset. Most formats need the upright (width, height) to give its label."""

    path: Path
    read_label: Callable[[int, int], Label]

    def load(self, classes: Classes) -> LabelledImage:
        try:
            image = decode(read_file(self.path))
        except BadContentError as error:
            raise BadContentError(f"{self.path}: {error}") from error
        return LabelledImage(image, self.read_label(image.shape[1], image.shape[0]).in_terms_of(classes))


class LabelledImage(NamedTuple):
    image: Image
    label: Label
