"""Which frames show a frame's surface too, and how it lies in each."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.geometry.homography import move

_CENTRE = np.array([[0.5, 0.5]])
_CORNERS = np.array([[0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]], float)


class Registration(NamedTuple):
    """How one frame lies on another."""

    transform: Floats  # in shares of each frame
    working_px: int  # the size of the copies that were registered, which sets its error


class OverlapGraph:
    """Registered pairs, and those one step further, since most overlapping frames were never tried as a pair."""

    def __init__(self, registered: Mapping[tuple[str, str], Registration]) -> None:
        self._direct: defaultdict[str, dict[str, Registration]] = defaultdict(dict)
        self._shift: dict[tuple[str, str], float] = {}
        for (first, second), found in registered.items():
            self._direct[first][second] = found
            self._direct[second][first] = Registration(np.linalg.inv(found.transform), found.working_px)
            shift = float(np.square(move(_CENTRE, found.transform) - _CENTRE).sum())
            self._shift[first, second] = self._shift[second, first] = shift

    def of(self, frame_id: str) -> dict[str, Registration]:
        """Returns the map from this frame to each other one that overlaps it."""
        direct = self._direct.get(frame_id, {})
        # Through the frame that lies most nearly between, which is the same one from either end.
        routes: dict[str, tuple[float, str]] = {}
        for middle in direct:
            for last in self._direct[middle].keys() - direct.keys() - {frame_id}:
                route = self._shift[frame_id, middle] + self._shift[middle, last], middle
                routes[last] = min(route, routes.get(last, route))
        views = dict(direct)
        for last, (_, middle) in routes.items():
            first, second = direct[middle], self._direct[middle][last]
            if _overlaps(transform := second.transform @ first.transform):
                views[last] = Registration(transform, min(first.working_px, second.working_px))
        return dict(sorted(views.items()))

    def towards(self, frame_id: str) -> dict[str, Floats]:
        """Returns the map to this frame from every frame that any chain of matches reaches, by the shortest."""
        routes, reached = {frame_id: np.eye(3)}, [frame_id]
        for middle in reached:
            for other in sorted(self._direct.get(middle, {}).keys() - routes.keys()):
                routes[other] = routes[middle] @ self._direct[other][middle].transform
                reached.append(other)
        return routes

    def around(self, frame_ids: Iterable[str]) -> set[str]:
        """Returns these frames and all that can have a view of one of them."""
        near = {other for frame_id in frame_ids for other in (frame_id, *self._direct.get(frame_id, ()))}
        return near | {other for frame_id in near for other in self._direct.get(frame_id, ())}


def off_centre_of(pixels: Floats, size: tuple[int, int]) -> Floats:
    """Returns 0 for a frame's central pixel, 1 on its edge and more beyond."""
    return np.maximum(np.abs(pixels[:, 0] * (2 / size[0]) - 1), np.abs(pixels[:, 1] * (2 / size[1]) - 1))


def _overlaps(transform: Floats) -> bool:
    corners = _CORNERS @ transform.T
    if abs(np.sign(corners[:, 2]).sum()) < 4:  # the chain has put part of the frame behind the camera
        return False
    corners = corners[:, :2] / corners[:, 2:]
    return bool((corners.min(axis=0) < 1).all() and (corners.max(axis=0) > 0).all())
