"""Where to look in a frame that is too large to label whole."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from crackscout_edge.geometry.arrays import Box, Floats
from crackscout_edge.inference.expected_error import grid_of
from crackscout_edge.inference.prediction import Detection, Prediction
from crackscout_edge.inference.uncertainty import entropy
from crackscout_edge.system.settings import ScoreSettings

_MOST_REGIONS, _FEWEST_REGIONS = 4, 2
_WORTH_A_LOOK = 0.25  # of the best part's uncertainty


def informative_regions(
    width: int, height: int, prediction: Prediction | None, settings: ScoreSettings, rng: Generator
) -> list[Box]:
    """Returns a frame's most uncertain parts, best first, or else random ones. None for a small frame."""
    rows, columns = grid_of(width, height)
    if columns * rows <= _MOST_REGIONS:
        return []
    part, errors = np.array([width / columns, height / rows]), prediction and prediction.uncertainty.expected_errors
    if errors and settings.uncertainty == "error" and np.shape(errors) == (rows, columns):
        uncertainty = np.ravel(errors)
    else:
        uncertainty = _entropies(prediction.detections if prediction else (), part, rows, columns)
    count = np.count_nonzero(uncertainty > _WORTH_A_LOOK * uncertainty.max())
    order = np.lexsort((rng.random(len(uncertainty)), -uncertainty))[: np.clip(count, _FEWEST_REGIONS, _MOST_REGIONS)]
    corners = (np.array(divmod(index, columns))[::-1] for index in order)
    return [tuple(np.rint(np.r_[corner * part, (corner + 1) * part]).tolist()) for corner in corners]


def _entropies(detections: Sequence[Detection], part: Floats, rows: int, columns: int) -> Floats:
    total = np.zeros(rows * columns)
    for item in detections:
        points = item.mask.points() if item.mask else np.reshape(item.xyxy, (1, 2, 2)).mean(axis=1)
        column, row = np.minimum(points // part, [columns - 1, rows - 1]).astype(int).T
        # By the root of its size, or one wide crack would outweigh every hairline.
        sizes = np.sqrt(np.bincount(row * columns + column, minlength=len(total)))
        total += sizes * entropy(np.array(item.probability))
    return total
