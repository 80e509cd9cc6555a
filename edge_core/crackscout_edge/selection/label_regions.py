"""Where to look in a frame that is too large to label whole."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from crackscout_edge.geometry.arrays import Box
from crackscout_edge.inference.prediction import Detection
from crackscout_edge.inference.uncertainty import entropy

_SIDE_PX = 1024
_MOST_REGIONS, _FEWEST_REGIONS = 4, 2


def informative_regions(width: int, height: int, detections: Sequence[Detection], rng: Generator) -> list[Box]:
    """The cells of a grid with the most uncertainty, best first, or else random ones. None for a small frame."""
    columns, rows = (max(1, round(side / _SIDE_PX)) for side in (width, height))
    if columns * rows <= _MOST_REGIONS:
        return []
    cell, uncertainty = np.array([width / columns, height / rows]), np.zeros(columns * rows)
    for item in detections:
        points = item.mask.points() if item.mask else np.reshape(item.xyxy, (1, 2, 2)).mean(axis=1)
        column, row = np.minimum(points // cell, [columns - 1, rows - 1]).astype(int).T
        # By the root of its size, or one wide crack would outweigh every hairline.
        uncertainty += np.sqrt(np.bincount(row * columns + column, minlength=len(uncertainty))) * entropy(
            np.array(item.probability)
        )
    order = np.lexsort((rng.random(len(uncertainty)), -uncertainty))[
        : np.clip(np.count_nonzero(uncertainty), _FEWEST_REGIONS, _MOST_REGIONS)
    ]
    corners = (np.array(divmod(index, columns))[::-1] for index in order)
    return [tuple(np.rint(np.r_[corner * cell, (corner + 1) * cell]).tolist()) for corner in corners]
