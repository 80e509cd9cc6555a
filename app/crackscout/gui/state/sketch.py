"""A label in the making. Every edit gives a new sketch, so undoing is only going back."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache, reduce

import numpy as np
from pydantic import BaseModel, ConfigDict

from crackscout import Annotation, Box, Label, Mask, Route
from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.arrays import Ints
from crackscout_edge.geometry.mask_parts import outside

_PICK_PX = 6


@lru_cache(maxsize=4096)
def spans_of(mask: Mask) -> Ints:
    return mask.spans()


class SketchShape(BaseModel):
    model_config = ConfigDict(frozen=True)

    annotation: Annotation
    correction: str | None = None  # what automatic correction did to it
    by_hand: bool = False
    is_area: bool = False  # it is accepted whole, since a part of it would become the finding's size


class Sketch(BaseModel):
    model_config = ConfigDict(frozen=True)

    items: tuple[SketchShape, ...] = ()
    checked: tuple[Box, ...] = ()  # the regions of a large frame that are done

    def _with(self, items: Iterable[SketchShape | None]) -> Sketch:
        return Sketch(items=tuple(item for item in items if item), checked=self.checked)

    def with_box(self, name: str, xyxy: Box) -> Sketch:
        return self._with([*self.items, SketchShape(annotation=Annotation(name=name, xyxy=xyxy), by_hand=True)])

    def with_mask(self, name: str, mask: Mask) -> Sketch:
        """Adds a mask. It joins those of its class that it touches, and replaces a bare box that it lies in."""
        touched, others, own_box = [], [], np.array(mask.xyxy)
        for item in self.items:
            old = item.annotation
            shared = boxes.intersection(np.array(old.xyxy), own_box) if old.name == name else 0
            if shared and old.mask and _area(mask.without(old.mask)) < mask.area:
                touched.append(old.mask)
            elif old.mask or item.by_hand or shared < 0.8 * boxes.area(own_box):
                others.append(item)
        joined = Annotation.of_mask(name, Mask.union([mask, *touched]))
        return self._with([*others, SketchShape(annotation=joined, by_hand=True)])

    def erased(self, stroke: Mask) -> Sketch:
        def erase(item: SketchShape) -> SketchShape | None:
            mask = item.annotation.mask
            if not mask or not boxes.intersection(np.array(mask.xyxy), np.array(stroke.xyxy)):
                return item
            return _keeping(item, mask.without(stroke), by_hand=True)

        return self._with(map(erase, self.items))

    def renamed(self, name: str) -> Sketch:
        """Gives every item this class."""
        return reduce(lambda sketch, index: sketch.changed(index, name=name), range(len(self.items)), self)

    def changed(self, index: int, **changes: object) -> Sketch:
        """Gives one item another `name` or `xyxy`."""
        new = SketchShape(annotation=self.items[index].annotation.model_copy(update=changes), by_hand=True)
        return self._with(new if place == index else item for place, item in enumerate(self.items))

    def without(self, index: int) -> Sketch:
        return self._with(item for place, item in enumerate(self.items) if place != index)

    def cleared(self, region: Box | None) -> Sketch:
        return self._with(_part(item, [region], inside=False) for item in self.items if region)

    def with_checked(self, region: Box) -> Sketch:
        return Sketch(items=self.items, checked=tuple(dict.fromkeys([*self.checked, region])))

    def as_label(self, route: Route, *, whole_frame: bool) -> Label:
        """Returns the label. Pre-labels outside the checked regions were never looked at, and are left out."""
        items = (item if whole_frame or item.by_hand else _part(item, self.checked, inside=True) for item in self.items)
        annotations = tuple(item.annotation for item in items if item)
        drawn = [annotation.mask is not None for annotation in annotations]
        if any(drawn) != (route != "box") or (
            route == "mask" and not all(drawn)
        ):  # it gave more or less than was asked
            route = "dual" if any(drawn) else "box"
        return Label(route=route, annotations=annotations, checked=None if whole_frame else self.checked)


def index_at(
    annotations: Iterable[Annotation], point: tuple[float, float], frame_px_per_screen_px: float
) -> int | None:
    """Finds the mask under the pointer, or else the smallest box around it."""
    reach, offers = _PICK_PX * frame_px_per_screen_px, []
    for index, item in enumerate(annotations):
        xyxy = np.array(item.xyxy)
        if boxes.contain((xyxy + np.repeat([-reach, reach], 2))[None], np.array([point]))[0, 0]:
            on_mask = item.mask is not None and _distance(spans_of(item.mask), point) <= reach
            offers.append((not on_mask, float(boxes.area(xyxy)), index))
    return min(offers)[2] if offers else None


def _distance(spans: Ints, point: tuple[float, float]) -> float:
    xs, tops, bottoms = spans.T
    return float(np.max([xs - point[0], point[0] - xs - 1, tops - point[1], point[1] - bottoms], axis=0).min())


def _area(mask: Mask | None) -> int:
    return mask.area if mask else 0


def _keeping(item: SketchShape, rest: Mask | None, *, by_hand: bool) -> SketchShape | None:
    if not rest or rest.area == _area(item.annotation.mask):
        return item if rest else None
    return SketchShape(annotation=Annotation.of_mask(item.annotation.name, rest), by_hand=by_hand, is_area=item.is_area)


def _part(item: SketchShape, regions: Iterable[Box], *, inside: bool) -> SketchShape | None:
    """Returns the part of a shape inside or outside the regions. A bare box goes whole, by its middle."""
    windows = np.array(list(regions), float).reshape(-1, 4)
    if not (mask := item.annotation.mask):
        middle = np.reshape(item.annotation.xyxy, (1, 2, 2)).mean(axis=1)
        return item if boxes.contain(windows, middle).any() == inside else None
    rest = outside(mask, windows.tolist())
    if not inside:
        return _keeping(item, rest, by_hand=item.by_hand)
    part = mask.without(rest) if rest else mask
    return item if part and item.is_area else _keeping(item, part, by_hand=item.by_hand)
