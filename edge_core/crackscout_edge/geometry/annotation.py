"""A named box, with or without a mask: the shape of a detection and of a label's part alike."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict

from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.arrays import Box, Floats, Image
from crackscout_edge.geometry.masks import Mask

_DRAWN_WIDTH_PX = 7


class Annotation(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    name: str
    xyxy: Box
    mask: Mask | None = None

    @classmethod
    def of_mask(cls, name: str, mask: Mask) -> Annotation:
        return cls(name=name, xyxy=mask.xyxy, mask=mask)

    def lies_within(self, width: int, height: int) -> bool:
        """Whether it fits a frame of that size.

        A box may overhang, as labelling tools allow, but not by more than the frame's own size.
        """
        left, top, right, bottom = self.xyxy
        box_fits = -width <= left <= right <= 2 * width and -height <= top <= bottom <= 2 * height
        return box_fits and (self.mask is None or self.mask.lies_within(width, height))


def joined(parts: Sequence[Annotation]) -> Annotation:
    """Returns the parts as one shape of the first one's class: their masks if any has one, or else a box round all."""
    if masks := [part.mask for part in parts if part.mask]:
        return Annotation.of_mask(parts[0].name, Mask.union(masks))
    return Annotation(name=parts[0].name, xyxy=boxes.around([part.xyxy for part in parts]))


def split_instances(name: str, pixels: Image) -> list[Annotation]:
    """Returns one annotation for each connected run of set pixels."""
    _, numbered, stats, _ = cv2.connectedComponentsWithStats(pixels.astype(np.uint8))
    masks = (
        Mask.from_pixels(numbered[top : top + height, left : left + width] == number, left, top)
        for number, (left, top, width, height, _) in enumerate(stats[1:].tolist(), 1)
    )
    return [Annotation.of_mask(name, mask) for mask in masks if mask]


def drawn_along(name: str, paths: Sequence[Floats], width: int, height: int) -> Annotation | None:
    """Returns a line as wide as a crack's mask along these paths of (x, y), in a frame of that size."""
    ink = np.zeros((height, width), np.uint8)
    cv2.polylines(ink, [path.astype(np.int32) for path in paths], False, 1, _DRAWN_WIDTH_PX)
    return Annotation.of_mask(name, mask) if (mask := Mask.from_pixels(ink)) else None
