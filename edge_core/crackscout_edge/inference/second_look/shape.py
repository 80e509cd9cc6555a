"""What a line's mask, and the pixels under it, say without the backbone: size, width, straightness and colour."""

import cv2
import numpy as np

from crackscout_edge.geometry.arrays import Floats, Image, Ints

_LONGEST = 60  # mask widths; the training crops show nothing longer
_COLOUR_SAMPLES, _WANDER_SAMPLES = 400, 20_000


def mask_width(points: Ints) -> float:
    """Returns the mean width of a set of pixels, as its area over half its perimeter."""
    sides = 0
    for along, across in (points.T, points.T[::-1]):
        places = np.sort(across * (along.max() + 2) + along)
        sides += 2 * (1 + int(np.count_nonzero(np.diff(places) > 1)))
    return 2 * len(points) / (sides * np.pi / 4)  # pixels' sides overstate a slanted edge by 4 / pi on average


def shape_features(image: Image, points: Ints, width: float) -> Floats:
    slenderness = min(len(points) / width**2, _LONGEST)
    sampled = points[:: 1 + len(points) // _WANDER_SAMPLES]
    wander = [_wander(sampled, width, cell * width) for cell in (6, 16, 48)]
    return np.array([np.log(slenderness), np.log(min(width, 12)), *wander, *_colour(image, points, width)])


def _wander(points: Ints, width: float, cell_px: float) -> float:
    """Returns the log of how far the line typically strays from straight within square cells, in mask widths."""
    offsets = (points - points.min(axis=0)).astype(float)
    column, row = (offsets // cell_px).astype(int).T
    cell, (x, y) = row * (column.max() + 1) + column, offsets.T
    count = np.bincount(cell)
    mx, my, xx, xy, yy = (np.bincount(cell, values) / count.clip(1) for values in (x, y, x * x, x * y, y * y))
    xx, xy, yy = xx - mx * mx, xy - mx * my, yy - my * my
    across = (xx + yy) / 2 - np.hypot((xx - yy) / 2, xy)  # the lesser eigenvalue of each cell's covariance
    return float(np.log(np.median(across[count >= count.max() / 2]) / width**2 + 0.02) / 2)


def _colour(image: Image, points: Ints, width: float) -> list[float]:
    """Compares the line's darkest pixels with the surface around it, and that surface's two sides with each other."""
    spots = points[:: max(1, len(points) // _COLOUR_SAMPLES)]
    turns = np.arange(8) * np.pi / 4
    ring = np.vstack([[0, 0], 1.5 * width * np.column_stack([np.cos(turns), np.sin(turns)])])
    xs, ys = (spots[:, None] + ring).astype(int).clip(0, np.array(image.shape[1::-1]) - 1).transpose(2, 0, 1)
    lab = cv2.cvtColor(image[ys, xs], cv2.COLOR_RGB2LAB).astype(float)
    light, surface = np.log(lab[..., 0] + 10), np.median(lab[:, 1:], axis=1)
    contrast = light[:, 0] - np.log(surface[:, 0] + 10)
    core = contrast <= np.quantile(contrast, 0.3)
    return [
        np.log(0.02 + max(0, -contrast[core].mean())),
        np.log(0.02 + max(0, np.quantile(contrast, 0.85))),
        np.log(0.02 + np.median(np.abs(light[:, 1:5] - light[:, 5:]))),
        np.log(0.02 + np.abs((light[:, 1:5] - light[:, 5:]).mean(axis=0)).max()),
        np.log(2 + np.hypot(*(lab[core, 0, 1:] - surface[core, 1:]).mean(axis=0))),
        np.log(0.02 + contrast[core].std()),
    ]
