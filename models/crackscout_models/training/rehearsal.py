"""Rehearsing what the parent is sure of, on unlabelled frames.

The frames chosen for labelling are those it is unsure of. Trained on them alone, it forgets the plain, wide cracks.
"""

from collections.abc import Iterable
from dataclasses import replace

import cv2
import numpy as np

from crackscout_edge.geometry.arrays import Image
from crackscout_edge.inference.model import Model
from crackscout_edge.inference.regions import CELL
from crackscout_models.training.samples import UNKNOWN, Scene, is_defect

_SURE, _UNSURE = 0.9, 0.7  # a seed's masks are too wide, so their unsure rim counts as background
_AROUND = np.ones((25, 25), np.uint8)


def pseudo_labelled(parent: Model, scene: Scene) -> Scene:
    """Labels only the parent's sure pixels and their surroundings, so that a crack that it misses is not unlearnt."""
    segments = _guess(parent, scene.image)
    segments[~_near(is_defect(segments))] = UNKNOWN
    return replace(scene, segments=segments, boxed=np.zeros_like(scene.boxed))


def trust_in(parent: Model, labelled: Iterable[Scene]) -> float:
    """Returns the share of its sure pixels that the labels bear out, so that it does not rehearse joints."""
    right = judged = 0
    for scene in labelled:
        true = is_defect(scene.segments)
        for left, top, right_edge, bottom in np.rint(scene.xyxy).astype(int).clip(0).tolist():
            window = slice(top, bottom), slice(left, right_edge)
            true[window] |= scene.segments[window] == UNKNOWN
        guess = _guess(parent, scene.image)
        guess[np.isin(guess, scene.unchecked_segments)] = UNKNOWN
        sure = is_defect(guess) & ((scene.segments != UNKNOWN) | (scene.boxed > 0))
        right += int(np.count_nonzero(sure & _near(true)))
        judged += int(np.count_nonzero(sure))
    return right / judged if judged else 1.0


def _guess(parent: Model, image: Image) -> Image:
    cells = parent.map_frame(image).cells
    best = cells.probability.max(axis=1)
    ids = np.select([best > _SURE, best > _UNSURE], [cells.probability.argmax(axis=1) + 1, UNKNOWN])
    cell, offset = np.nonzero(ids)
    segments = np.zeros(image.shape[:2], np.uint8)
    segments[cells.rows[cell] * CELL + offset // CELL, cells.columns[cell] * CELL + offset % CELL] = ids[cell, offset]
    return segments


def _near(pixels: Image) -> Image:
    return cv2.dilate(pixels.view(np.uint8), _AROUND) > 0
