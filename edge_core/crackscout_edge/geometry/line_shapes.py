"""The ruled lines and circles in a traced line. Joints and tie holes have such shapes; cracks wander."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from crackscout_edge.geometry.arrays import Bools, Floats

_RULED_PX, _RULED_WIDTHS = 170, 20  # the longer of these is more than a crack keeps straight for
_WOBBLE_PX, _WOBBLE_WIDTHS = 2.5, 0.25
_ARC_POINTS, _ARC_CHORD = (10, 14, 20, 28, 40, 56), 0.83
_SECTORS, _MOSTLY = 24, 0.75
_BAND, _SCATTER, _SCATTER_PX = 0.2, 0.03, 1  # about the circle, over its radius; a crack that loops is less round


class Ruled(NamedTuple):
    start: Floats
    end: Floats
    wobble: float

    def holds(self, xy: Floats) -> Bools:
        """Tells which points lie on the line, however far beyond its ends."""
        x, y = (self.end - self.start) / np.hypot(*(self.end - self.start))
        return np.abs((xy - self.start) @ [-y, x]) <= 2 * self.wobble


class Circle(NamedTuple):
    centre: Floats
    radius: float

    def holds(self, xy: Floats) -> Bools:
        """Tells which points lie inside, or on a rim that a slanted view has made oval."""
        return np.hypot(*(xy - self.centre).T) <= 1.2 * self.radius + 2


def ruled_stretches(xy: Floats, width: float = 0) -> list[Ruled]:
    """Returns the long straight stretches of a smooth line that is this wide."""
    wobble = max(_WOBBLE_PX, _WOBBLE_WIDTHS * width)
    corners = cv2.approxPolyDP(xy.astype(np.float32), wobble, closed=False).reshape(-1, 2)
    long = np.hypot(*np.diff(corners, axis=0).T) >= max(_RULED_PX, _RULED_WIDTHS * width)
    return [Ruled(corners[index], corners[index + 1], wobble) for index in np.flatnonzero(long)]


def rims(lines: Sequence[Floats]) -> list[Circle]:
    """Returns the circles that these lines of evenly spaced points go most of the way round."""
    xy, circles = np.vstack(lines), list[Circle]()
    for arc in (arc for line in lines for arc in _bends(line)):
        if any(circle.holds(arc).all() for circle in circles):
            continue
        circle = _fit_circle(arc)
        for _ in range(2):  # a short arc only tells roughly where the rest of its circle is
            near = xy[np.abs(np.hypot(*(xy - circle.centre).T) - circle.radius) < _BAND * circle.radius]
            circle = _fit_circle(np.vstack([arc, near]))
        offsets = near - circle.centre
        close = np.abs(np.hypot(*offsets.T) - circle.radius) < _SCATTER_PX + _SCATTER * circle.radius
        sectors = np.unique(np.arctan2(*offsets[close].T) // (2 * np.pi / _SECTORS))
        if len(sectors) >= _MOSTLY * _SECTORS and close.mean() >= _MOSTLY:
            circles.append(circle)
    return circles


def _bends(line: Floats) -> Iterator[Floats]:
    """Yields stretches of a line that turn as much as a third of a circle does."""
    spacing = np.hypot(*np.diff(line, axis=0).T).sum() / max(len(line) - 1, 1)
    for count in (count for count in _ARC_POINTS if count < len(line)):
        chords = np.hypot(*(line[count:] - line[:-count]).T)
        for start in np.flatnonzero(chords < _ARC_CHORD * count * spacing)[:: count // 2]:
            yield line[start : start + count + 1]


def _fit_circle(xy: Floats) -> Circle:
    """Fits a circle by Kasa's least squares."""
    centre = np.linalg.lstsq(np.column_stack([2 * xy, np.ones(len(xy))]), (xy**2).sum(axis=1), rcond=None)[0][:2]
    return Circle(centre, float(np.hypot(*(xy - centre).T).mean()))
