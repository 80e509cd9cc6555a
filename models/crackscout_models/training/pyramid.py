"""A labelled frame at each scale of inference, so that labels also teach wide cracks and their look-alikes."""

from dataclasses import replace

import cv2
import numpy as np

from crackscout_edge.geometry.arrays import Bools
from crackscout_edge.inference.regions import CELL
from crackscout_edge.inference.scales import coarser_views
from crackscout_models.training.samples import UNKNOWN, Scene, is_defect

_NARROWEST_PX, _WIDEST_PX = 5, 45  # the cracks' masks that one scale is asked to find
_CRACK = 1  # a class that people add may be an area, which is as wide as it likes


def pyramid(scene: Scene, coarse_scales: int) -> list[Scene]:
    """Returns the scene and its coarser views. In each, a defect that is left to another scale is unknown."""
    levels, segments = [scene], scene.segments
    for view in coarser_views(scene.image, coarse_scales):
        too_wide = _at_least(levels[-1].segments == _CRACK, _WIDEST_PX)
        levels[-1] = replace(levels[-1], segments=np.where(too_wide, UNKNOWN, levels[-1].segments))
        # UNKNOWN is the greatest id, so a cell is background only if all of its pixels are.
        segments = cv2.dilate(segments, np.ones((CELL, CELL), np.uint8), anchor=(0, 0))
        segments = np.ascontiguousarray(segments[::CELL, ::CELL][: view.shape[0], : view.shape[1]])
        taught = np.where(is_defect(segments) & ~_at_least(is_defect(segments), _NARROWEST_PX), UNKNOWN, segments)
        # The detector's boxes are read at the finest scale alone.
        unboxed = replace(scene, boxed=np.zeros_like(taught), xyxy=scene.xyxy[:0], class_ids=scene.class_ids[:0])
        levels.append(replace(unboxed, image=view, segments=taught, outlines=[]))
    return levels


def _at_least(pixels: Bools, width_px: int) -> Bools:
    """Returns the pixels in stretches that are at least this wide."""
    square = np.ones((width_px,) * 2, np.uint8)
    return cv2.morphologyEx(pixels.view(np.uint8), cv2.MORPH_OPEN, square) > 0
