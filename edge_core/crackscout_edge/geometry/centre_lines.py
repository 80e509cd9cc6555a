"""From a mask's pixels to ordered paths along its middle."""

from collections import Counter
from itertools import pairwise

import numpy as np

from crackscout_edge.geometry.arrays import Floats, Ints
from crackscout_edge.geometry.skeleton import skeleton_of

Point = tuple[int, int]
_BLOCK_PX, _MARGIN_PX = 384, 48
_STRAIGHT, _DIAGONAL = ((1, 0), (-1, 0), (0, 1), (0, -1)), ((1, 1), (1, -1), (-1, 1), (-1, -1))
_SHORTEST_BRANCH_PX = 10


def centre_lines(points: Ints) -> tuple[list[Floats], float]:
    """The paths between ends and forks, as pixel (x, y), and the mask's mean width."""
    line = _thin(points)
    mask_width = len(points) / max(len(line), 1)
    paths = _paths(line)
    meeting = Counter(path[end] for path in paths for end in (0, -1))
    spurs = {
        point
        for path in paths
        if len(path) < max(_SHORTEST_BRANCH_PX, 2 * mask_width) and meeting[path[0]] == 1 and meeting[path[-1]] > 2
        for point in path[:-1]
    }
    if spurs and len(line) - len(spurs) > _SHORTEST_BRANCH_PX:
        paths = _paths(line - spurs)
    return [np.array(path, float) for path in paths if len(path) >= 3], mask_width


def _thin(points: Ints) -> set[Point]:
    """Block by block, because the window around a long diagonal crack is nearly all empty."""
    line: set[Point] = set()
    for block in np.unique(points // _BLOCK_PX, axis=0) * _BLOCK_PX:
        near = points[((points >= block - _MARGIN_PX) & (points < block + _BLOCK_PX + _MARGIN_PX)).all(axis=1)]
        corner = near.min(axis=0) - 1
        window = np.zeros((near.max(axis=0) - corner + 2)[::-1], bool)
        window[near[:, 1] - corner[1], near[:, 0] - corner[0]] = True
        thinned = np.argwhere(skeleton_of(window))[:, ::-1] + corner
        line.update(
            (x, y) for x, y in thinned[((thinned >= block) & (thinned < block + _BLOCK_PX)).all(axis=1)].tolist()
        )
    return line


def _paths(line: set[Point]) -> list[list[Point]]:
    """A path that has a free end starts there."""
    links = {point: _neighbours(point, line) for point in sorted(line)}
    ends_and_forks = sorted((point for point, near in links.items() if len(near) != 2), key=lambda at: len(links[at]))
    walked: set[tuple[Point, Point]] = set()
    paths = []
    for start in (*ends_and_forks, *links):  # what is left after the ends and forks are closed loops
        for step in links[start]:
            if (start, step) in walked:
                continue
            path = [start, step]
            while len(near := links[path[-1]]) == 2 and path[-1] != start:
                path.append(near[near[0] == path[-2]])
            walked.update(pairwise(path), pairwise(reversed(path)))
            paths.append(path)
    return paths


def _neighbours(point: Point, line: set[Point]) -> list[Point]:
    """A diagonal beside a corner is left out, or every step of a staircase would be a fork."""
    x, y = point
    straight = [(x + dx, y + dy) for dx, dy in _STRAIGHT if (x + dx, y + dy) in line]
    diagonal = [(x + dx, y + dy) for dx, dy in _DIAGONAL if (x + dx, y + dy) in line]
    return straight + [near for near in diagonal if (near[0], y) not in line and (x, near[1]) not in line]
