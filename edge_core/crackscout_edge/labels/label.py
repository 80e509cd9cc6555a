"""What a person accepted for a frame."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict

from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.geometry.arrays import Box, Image
from crackscout_edge.inference.classes import Classes
from crackscout_edge.inference.prediction import Prediction
from crackscout_edge.ingest.pixels import decode
from crackscout_edge.ingest.sources import read_file
from crackscout_edge.system.errors import BadContentError

Route = Literal["box", "mask", "dual"]
Split = Literal["train", "val", "test"]


class Label(BaseModel):
    """What some pixels of an upright frame show. It is silent outside its `checked` regions and its `classes`.

    With no annotation it says "none of those here".
    """

    model_config = ConfigDict(frozen=True)

    route: Route
    annotations: tuple[Annotation, ...] = ()
    checked: tuple[Box, ...] | None = None  # None: the whole frame
    classes: tuple[str, ...] | None = None  # those that were looked for. None: all, until it is saved

    @classmethod
    def of_shapes(cls, annotations: tuple[Annotation, ...], classes: tuple[str, ...] | None) -> Label:
        """Returns a label of the whole frame, which teaches masks if it has any."""
        route: Route = "dual" if any(item.mask for item in annotations) else "box"
        return cls(route=route, annotations=annotations, classes=classes)

    def checks(self, name: str) -> bool:
        """Whether it shows every defect of this class, or segment class, that lies in its checked regions."""
        return self.classes is None or name in self.classes

    def checked_detections(self, prediction: Prediction) -> Prediction:
        """Returns the part of a prediction that this label can call right or wrong."""
        kept = [self.checks(item.name) for item in prediction.detections + prediction.rejected]
        if all(kept):
            return prediction
        return replace(
            prediction,
            detections=tuple(item for item in prediction.detections if self.checks(item.name)),
            rejected=tuple(item for item in prediction.rejected if self.checks(item.name)),
            instance_embeddings=prediction.instance_embeddings[kept],
        )

    @property
    def teaches_segmenter(self) -> bool:
        return self.route != "box" or not self.annotations

    def teaches_detector(self, classes: Classes) -> bool:
        return all(self.route != "mask" and classes.defect_id(item.name) for item in self.annotations)

    def checked_pixels(self, width: int, height: int) -> Image:
        checked = np.full((height, width), self.checked is None, np.uint8)
        for xyxy in self.checked or ():
            checked[boxes.window(xyxy)] = 1
        return checked

    def only(self, route: Route) -> Label:
        """Returns as much of it as a label of that route holds."""
        if "box" in (route, self.route):
            boxed = tuple(Annotation(name=item.name, xyxy=item.xyxy) for item in self.annotations)
            return self.model_copy(update={"route": "box", "annotations": boxed})
        return self.model_copy(update={"route": route})

    def in_terms_of(self, classes: Classes) -> Label:
        """Returns it with the family's own names. A class that it shows is one that was looked for."""
        renamed = tuple(item.model_copy(update={"name": classes.canonical(item.name)}) for item in self.annotations)
        label = self.model_copy(update={"annotations": renamed})
        return label if self.classes is None else label.checking(self.classes, classes)

    def checking(self, names: Iterable[str], classes: Classes) -> Label:
        """Returns it as checking these classes and those that it shows. Names that the family lacks are left out."""
        given = {item.name for item in self.annotations}
        for name in names:
            with suppress(BadContentError):
                given.add(classes.canonical(name))
        # A segment class, as "crack" on a road, stands for all the classes that it draws, and they for it.
        defects = [kind for kind in classes.defects if kind.name in given or kind.segment in given]
        silent = {kind.segment for kind in classes.defects if kind not in defects}
        checked = [*(kind.name for kind in defects), *(name for name in classes.segments if name not in silent)]
        checked += [name for name in classes.areas if name in given]
        return self.model_copy(update={"classes": tuple(dict.fromkeys(checked))})

    def without_areas(self, classes: Classes) -> Label:
        """Returns what it says of the classes that the network learns."""
        shown = tuple(item for item in self.annotations if item.name not in classes.areas)
        checked = self.classes and tuple(name for name in self.classes if name not in classes.areas)
        return self.model_copy(update={"annotations": shown, "classes": checked})

    def checking_all(self, classes: Classes, areas: Iterable[str] = ()) -> Label:
        """Returns it as checking all that the network learns, and of the area classes these and those that it shows."""
        return self.checking([*(kind.name for kind in classes.defects), *areas], classes)


@dataclass(frozen=True)
class LabelledFile:
    """One image of a dataset. Most formats need the upright (width, height) to give its label."""

    path: Path
    read_label: Callable[[int, int], Label]

    def read_image(self) -> bytes:
        return read_file(self.path)

    def label_for(self, classes: Classes, width: int, height: int) -> Label:
        return self.read_label(width, height).in_terms_of(classes)

    def load(self, classes: Classes) -> LabelledImage:
        try:
            image = decode(self.read_image())
        except BadContentError as error:
            raise BadContentError(f"{self.path}: {error}") from error
        return LabelledImage(image, self.label_for(classes, image.shape[1], image.shape[0]))


class LabelledImage(NamedTuple):
    image: Image
    label: Label
