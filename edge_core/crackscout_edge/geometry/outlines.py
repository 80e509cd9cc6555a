"""A mask as one polygon that covers exactly its pixels."""

import cv2
import numpy as np

from crackscout_edge.geometry.arrays import Ints
from crackscout_edge.geometry.masks import Mask


def trace_outline(mask: Mask) -> Ints:
    """Returns (n, 2) pixel corners.

    Holes and further parts hang on it by bridges of no width, walked there and back.
    """
    # Contours run through pixel centres. At twice the size, each of those is next to one corner of the true pixels.
    doubled = mask.pixels().view(np.uint8).repeat(2, axis=0).repeat(2, axis=1)
    contours, _ = cv2.findContours(doubled, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    corners = [(np.asarray(contour, np.int64)[:, 0] + 1) // 2 for contour in contours]
    outline, *others = (loop[(loop != np.roll(loop, 1, axis=0)).any(axis=1)] for loop in corners)
    for loop in others:
        loop = np.roll(loop, -_nearest(loop, outline[_nearest(outline, loop[0])]), axis=0)
        pier = _nearest(outline, loop[0])
        outline = np.vstack([outline[: pier + 1], loop, loop[:1], outline[pier:]])
    return outline + np.array([mask.left, mask.top])


def _nearest(points: Ints, target: Ints) -> int:
    return int(np.square(points - target).sum(axis=1).argmin())
