"""Where to cut a finding out of its photo, so that a small picture shows what it is."""

import numpy as np

from crackscout import Annotation, Box

_LEAST_PX, _MOST_LINE_PX = 170, 420  # a hairline is lost in a wider view, so only a stretch of a long one is shown
_THIN = 0.1  # of its box


def crop_of(shape: Annotation, width: int, height: int) -> Box:
    """Returns a square around a shape, or around the middle of a long line, inside a frame of that size."""
    corners, size = np.reshape(shape.xyxy, (2, 2)), np.array([width, height])
    centre, side = corners.mean(axis=0), max(_LEAST_PX, 1.15 * float(np.ptp(corners, axis=0).max()))
    if shape.mask and shape.mask.area < _THIN * side**2:
        most = max(_MOST_LINE_PX, 12 * shape.mask.area / side)
        if side > most:
            spans = shape.mask.spans()
            points = np.column_stack([spans[:, 0], spans[:, 1:].mean(axis=1)])
            centre, side = points[np.hypot(*(points - centre).T).argmin()], most
    sides = np.minimum(side, size)
    corner = (centre - sides / 2).clip(0, size - sides)
    return tuple(np.r_[corner, corner + sides].tolist())
