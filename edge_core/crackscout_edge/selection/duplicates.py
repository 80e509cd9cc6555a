"""Repeats: the embedding nominates, geometry confirms, the higher score stays."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from crackscout_edge.geometry.arrays import Floats, Ints, unit_length
from crackscout_edge.geometry.homography import move
from crackscout_edge.selection.morphology import Morphology, differs
from crackscout_edge.selection.score import BLOCK_ROWS
from crackscout_edge.system.settings import DuplicateSettings

Pair = tuple[int, int]
_FRAME = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)
_SAME_VIEW = 0.88
_EDGE_MARGIN = 0.05  # of the frame: a hover's wander always shows a sliver more of a crack that crosses the edge


class Content(NamedTuple):
    """What a frame shows, as far as this filter cares."""

    morphology: Morphology | None
    hull: Sequence[tuple[float, float]]  # around all detections, in shares of the frame


def nominate(embeddings: Floats, settings: DuplicateSettings) -> set[Pair]:
    """Pairs each frame of a pass, in the order taken, with its nearest and the next. The lower index comes first.

    On uniform concrete all embeddings are close, and a hover's next frame need not be among the nearest.
    """
    unit = unit_length(embeddings)
    steady = 1 - (unit[:-1] * unit[1:]).sum(axis=1) <= settings.max_cosine_distance
    pairs = {(index, index + 1) for index in np.flatnonzero(steady).tolist()}
    return pairs | _nearest(unit, np.arange(len(unit)), settings)


def nominate_across(embeddings: Floats, devices: Ints, settings: DuplicateSettings) -> set[Pair]:
    """Pairs each frame of an inspection with its nearest from other devices, as two crews may fly the same wall."""
    return _nearest(unit_length(embeddings), devices, settings)


def _nearest(unit: Floats, groups: Ints, settings: DuplicateSettings) -> set[Pair]:
    pairs: set[Pair] = set()
    count = min(settings.nominees, len(unit))
    for start in range(0, len(unit), BLOCK_ROWS):
        distance = 1 - unit[start : start + BLOCK_ROWS] @ unit.T
        distance[groups[start : start + BLOCK_ROWS, None] == groups] = np.inf
        nearest = np.argpartition(distance, count - 1, axis=1)[:, :count]
        rows, places = np.nonzero(np.take_along_axis(distance, nearest, axis=1) <= settings.max_cosine_distance)
        both = np.sort(np.column_stack([rows + start, nearest[rows, places]]), axis=1)
        pairs.update((first, second) for first, second in both.tolist())
    return pairs


def overlap(to_keeper: Floats) -> float:
    """Returns the share of a frame that its keeper also shows."""
    keeper_outline = move(_FRAME, np.linalg.inv(to_keeper)).astype(np.float32)
    return float(cv2.intersectConvexConvex(_FRAME, keeper_outline)[0]) if cv2.isContourConvex(keeper_outline) else 0.0


def is_duplicate(frame: Content, keeper: Content, to_keeper: Floats, settings: DuplicateSettings) -> bool:
    if (shared := overlap(to_keeper)) < settings.min_overlap:
        return False
    # Two views of the very same surface cannot show different cracks, however differently the model cuts them up.
    is_same_view = settings.rule == "geometry" and shared >= _SAME_VIEW
    if not is_same_view and differs(frame.morphology, keeper.morphology, settings):
        return False
    return not frame.hull or bool(np.abs(move(np.array(frame.hull), to_keeper) - 0.5).max() <= 0.5 + _EDGE_MARGIN)


def find_keepers(
    best_first: Sequence[int], contents: Sequence[Content], matches: Mapping[Pair, Floats], settings: DuplicateSettings
) -> dict[int, int]:
    """Returns each duplicate's keeper. A duplicate keeps nothing itself, so they do not chain along a slow flight."""
    neighbours: defaultdict[int, dict[int, Floats]] = defaultdict(dict)
    inverses = np.linalg.inv(np.array(list(matches.values())).reshape(-1, 3, 3))
    for ((first, second), transform), inverse in zip(matches.items(), inverses, strict=True):
        neighbours[first][second], neighbours[second][first] = transform, inverse
    kept: dict[int, int] = {}
    keepers = {}
    for place, frame in enumerate(best_first):
        for other in sorted(filter(kept.__contains__, neighbours.get(frame, ())), key=kept.__getitem__):
            if is_duplicate(contents[frame], contents[other], neighbours[frame][other], settings):
                keepers[frame] = other
                break
        else:
            kept[frame] = place
    return keepers
