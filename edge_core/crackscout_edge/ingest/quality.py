"""Frames that are uncertain for the wrong reason, and should be taken again."""

import cv2
import numpy as np

from crackscout_edge.geometry.arrays import Image

_PATCH_PX = 128
_SHARP_FROM = 0.135  # 98% of sharp survey photos measure 0.17 or more; a 3.5 px blur typically 0.11
_FLAT_BELOW = 0.6


def find_problems(image: Image, preview_grey: Image) -> list[str]:
    if preview_grey.mean() < 25:
        return ["too dark"]
    if np.count_nonzero(preview_grey >= 250) > 0.6 * preview_grey.size:
        return ["overexposed"]
    if _dark_flat_share(preview_grey) >= 0.5:
        return ["blocked"]
    return ["blurred"] if sharpness(image) < _SHARP_FROM else []


def sharpness(image: Image) -> float:
    """Measures how much of the change over 8 px already shows over 2 px, at native resolution.

    A ratio, so that smooth concrete is not called blurred. The sharpest of nine patches counts, since part of a frame
    may be out of focus on purpose, and its worst direction, since motion smears only one.
    """
    height, width = image.shape[:2]
    if min(height, width) < 32:
        return 1.0
    tops, lefts = (
        np.linspace(0.1, 0.9, 3 if side > 4 * _PATCH_PX else 2) * max(0, side - _PATCH_PX) for side in (height, width)
    )
    ratios = []
    for top in tops.astype(int):
        for left in lefts.astype(int):
            grey = cv2.cvtColor(image[top : top + _PATCH_PX, left : left + _PATCH_PX], cv2.COLOR_RGB2GRAY)
            patch = cv2.blur(grey.astype(np.float32), (3, 3))  # or sensor noise would pass for detail
            changes = [(_change(patch, 2 * x, 2 * y), _change(patch, 8 * x, 8 * y)) for x, y in ((1, 0), (0, 1))]
            if max(far for _, far in changes) > _FLAT_BELOW:
                ratios.append(min(near / max(far, 1e-6) for near, far in changes))
    return max(ratios, default=0.0)


def _change(patch: Image, across: int, down: int) -> float:
    """Measures how much a shift changes a patch.

    It is the squared mean, not the mean square, or one wide crack would outweigh all the fine texture.
    """
    height, width = patch.shape
    shifted = patch[down:, across:]
    return (cv2.norm(shifted, patch[: height - down, : width - across], cv2.NORM_L1) / shifted.size) ** 2


def _dark_flat_share(grey: Image) -> float:
    """Returns the share that is dark and shows nothing, as behind a finger, a strap or a lens cap."""
    values = grey.astype(np.float32)
    mean, square = (cv2.resize(plane, (8, 8), interpolation=cv2.INTER_AREA) for plane in (values, values * values))
    return float(((mean < 30) & (square - mean**2 < 9)).mean())
