"""A named box, with or without a mask: the shape of a detection and of a label's part alike."""

from __future__ import annotations

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict

from crackscout_edge.geometry.arrays import Box, Image
from crackscout_edge.geometry.masks import Mask


class Annotation(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    name: str
    xyxy: Box
    mask: Mask | None = None

    @classmethod
    def of_mask(cls, name: str, mask: Mask) -> Annotation:
        return cls(name=name, xyxy=mask.xyxy, mask=mask)

    def lies_within(self, width: int, height: int) -> bool:
        """A box may overhang, as labelling tools allow, but not by more than the frame's own size."""
        left, top, right, bottom = self.xyxy
        box_fits = -width <= left <= right <= 2 * width and -height <= top <= bottom <= 2 * height
        return box_fits and (self.mask is None or self.mask.lies_within(width, height))


def split_instances(name: str, pixels: Image) -> list[Annotation]:
    """One annotation for each connected run of set pixels."""
    _, numbered, stats, _ = cv2.connectedComponentsWithStats(pixels.astype(np.uint8))
    masks = (
        Mask.from_pixels(numbered[top : top + height, left : left + width] == number, left, top)
        for number, (left, top, width, height, _) in enumerate(stats[1:].tolist(), 1)
    )
    return [Annotation.of_mask(name, mask) for mask in masks if mask]
