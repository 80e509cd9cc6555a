"""Telling a joint from a crack by a coarser view, in which the network sees four times as far along it."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from crackscout_edge.geometry.arrays import Floats, Image
from crackscout_edge.inference.regions import CELL, CellMap, Region

_SMALLEST_SIDE_PX = 100  # a smaller view shows little more than the finer one did
_PLAIN_CONTRAST = 2.3  # a line this much darker than the texture around it is plain to see
_SURELY_NOT = 0.03
_LINE, _AROUND, _TEXTURE_PX = np.ones((7, 7), np.uint8), np.ones((3, 3), np.uint8), (41, 41)


@dataclass(frozen=True)
class CoarseView:
    """The frame at 1 / CELL of its working resolution, and what the segmenter made of it."""

    image: Image
    cells: CellMap

    def refutes(self, region: Region) -> bool:
        """Returns whether a finer region is plain to see here, yet no defect. A hairline is too faint to be refuted."""
        height, width = self.image.shape[:2]
        if min(height, width) < _SMALLEST_SIDE_PX:
            return False
        at = np.minimum(region.ys // CELL, height - 1), np.minimum(region.xs // CELL, width - 1)
        return bool(self._probability[at].mean() < _SURELY_NOT and np.median(self._contrast[at]) > _PLAIN_CONTRAST)

    @cached_property
    def _probability(self) -> Floats:
        return cv2.dilate(self.cells.to_dense().max(axis=0), _AROUND)

    @cached_property
    def _contrast(self) -> Floats:
        darkness = cv2.dilate(cv2.morphologyEx(self.image[..., 1], cv2.MORPH_BLACKHAT, _LINE), _AROUND)
        return darkness / (cv2.blur(darkness, _TEXTURE_PX) + np.float32(2))
