"""Rotated boxes, which become the upright box round their corners. They say where a defect is, not its outline."""

import math

import numpy as np

from crackscout_edge.geometry.arrays import Box, Floats


def bounds_of(corners: Floats, width: int, height: int) -> Box:
    left, top, right, bottom = np.r_[corners.min(axis=0), corners.max(axis=0)].clip(0, [width, height] * 2).tolist()
    return round(left, 3), round(top, 3), round(right, 3), round(bottom, 3)


def bounds_of_rotated(xyxy: Box, degrees: float, width: int, height: int) -> Box:
    """Returns the box round one that is turned about its centre."""
    low, high = np.reshape(xyxy, (2, 2))
    cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
    reach = np.array([[cos, sin], [sin, cos]]) @ (high - low) / 2
    return bounds_of((low + high) / 2 + np.array([-reach, reach]), width, height)


def is_parallelogram(corners: Floats) -> bool:
    """Whether four corners make one, as a rotated box does even in shares of the image."""
    return len(corners) == 4 and bool(
        np.abs(corners[0] + corners[2] - corners[1] - corners[3]).max() <= 0.01 * np.ptp(corners, axis=0).max()
    )


def is_upright_box(corners: Floats) -> bool:
    return len(corners) in (4, 5) and all(len(set(values)) <= 2 for values in corners.T.tolist())
