"""From a mask's pixels to ordered paths along its middle."""

from collections import defaultdict

import numpy as np

from crackscout_edge.arrays import Floats, Ints
from crackscout_edge.skeleton import skeleton_of

Point = tuple[int, int]
_BLOCK_PX, _MARGIN_PX = 384, 48
_STRAIGHT, _DIAGONAL = ((1, 0), (-1, 0), (0, 1), (0, -1)), ((1, 1), (1, -1), (-1, 1), (-1, -1))
_SHORTEST_BRANCH_PX = 10


def centre_lines(points: Ints) -> tuple[list[Floats], float]:
    """The paths between ends and forks, as pixel (x, y), and the mask's mean width."""
    line = _thin(points)
    mask_width = len(points) / max(len(line), 1)
    spurs = [
        path[:-1] for path in _paths(line, from_ends_only=True) if len(path) < max(_SHORTEST_BRANCH_PX, 2 * mask_width)
    ]
    pruned = line - {point for spur in spurs for point in spur}
    paths = _paths(pruned if len(pruned) > _SHORTEST_BRANCH_PX else line)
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


def _paths(line: set[Point], *, from_ends_only: bool = False) -> list[list[Point]]:
    """With `from_ends_only`, just the paths that lead from a free end to a fork."""
    links: defaultdict[Point, list[Point]] = defaultdict(list)
    for x, y in sorted(line):
        links[x, y] += [(x + dx, y + dy) for dx, dy in _STRAIGHT if (x + dx, y + dy) in line]
        # A diagonal beside a corner would make every step of a staircase a fork.
        links[x, y] += [
            (x + dx, y + dy)
            for dx, dy in _DIAGONAL
            if (x + dx, y + dy) in line and not {(x + dx, y), (x, y + dy)} & line
        ]
    walked: set[tuple[Point, Point]] = set()
    paths = []
    for start in sorted(links, key=lambda point: (len(links[point]) != 1, len(links[point]) == 2)):  # loops last
        for step in links[start]:
            path = [start]
            while (path[-1], step) not in walked:
                walked |= {(path[-1], step), (step, path[-1])}
                path.append(step)
                if len(links[step]) == 2:
                    step = links[step][links[step][0] == path[-2]]
                else:
                    break
            if len(path) > 1:
                paths.append(path)
    if from_ends_only:
        return [path for path in paths if len(links[path[0]]) == 1 and len(links[path[-1]]) > 2]
    return paths
