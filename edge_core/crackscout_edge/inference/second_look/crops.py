"""The backbone's features under a detection, from a square crop around one spot of it."""

import numpy as np

from crackscout_edge.geometry.arrays import Box, Floats, Image, Ints
from crackscout_edge.inference.second_look.backbone import patch_features

_GRID = 8  # patches along a crop's side
_BOX_POINTS = 24  # along a side


def points_in_box(image: Image, xyxy: Box) -> Ints:
    """Returns a grid of points that stands in for a mask."""
    corners = np.reshape(xyxy, (2, 2)).clip(0, np.array(image.shape[1::-1]) - 1)
    return np.dstack(np.meshgrid(*np.linspace(corners[0], corners[1], _BOX_POINTS).T)).reshape(-1, 2).astype(int)


def spots_along(points: Ints, count: int) -> list[Ints]:
    """Returns points of the mask, spread evenly along its longer side."""
    parts = np.array_split(points[np.argsort(points[:, np.ptp(points, axis=0).argmax()], kind="stable")], count)
    return [part[np.square(part - part.mean(axis=0)).sum(axis=1).argmin()] for part in parts]


def features_under(image: Image, points: Ints, centre: Ints, side_px: float) -> Floats:
    """Returns the mean of a crop's patch features, each weighted by how many of the points it holds."""
    size = np.array(image.shape[1::-1])
    side = int(min(side_px, *size))
    left, top = corner = (centre - side // 2).clip(0, size - side)
    patches = (points - corner) * _GRID // side
    weights = np.bincount(patches[((patches >= 0) & (patches < _GRID)).all(axis=1)] @ [1, _GRID], minlength=_GRID**2)
    features = patch_features(image[top : top + side, left : left + side], _GRID, _GRID)
    return weights @ features.reshape(_GRID**2, -1) / weights.sum()
