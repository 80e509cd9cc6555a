"""Following defects from frame to frame on the ground."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.roads.ground import Ground
from crackscout_edge.survey.sightings import Sighting

LONGITUDINAL, TRANSVERSE, POTHOLE, PATCH = "longitudinal crack", "transverse crack", "pothole", "patch"
_SHORT = (TRANSVERSE, POTHOLE)  # along the road, so that one frame shows the whole of one
_SAME_LINE_M = 0.25
_SHARED_WIDTH = 0.4
_BORDER = 0.01
_TRACED = 0.8


class Shift(NamedTuple):
    """Where another frame was taken: to the right of this one, and ahead of it."""

    right_m: float
    ahead_m: float
    is_seen: bool  # in the pictures; otherwise it comes from the positions, and is rough

    @property
    def error_m(self) -> float:
        return 0.1 if self.is_seen else 0.5 + 0.2 * abs(self.ahead_m)

    @property
    def drift_m(self) -> float:
        """Returns how far a bend or a swerve may move things sideways."""
        return abs(self.ahead_m) * (0.02 if self.is_seen else 0.06)

    def then(self, step: Shift) -> Shift:
        return Shift(self.right_m + step.right_m, self.ahead_m + step.ahead_m, self.is_seen and step.is_seen)

    def reversed(self) -> Shift:
        return Shift(-self.right_m, -self.ahead_m, self.is_seen)


NO_SHIFT = Shift(0, 0, True)


class Footprint(NamedTuple):
    """The ground that a sighting covers, by its sides at its near end and its far end."""

    sighting: Sighting
    ahead_m: tuple[float, float]
    left_m: tuple[float, float]
    right_m: tuple[float, float]

    @classmethod
    def of(cls, sighting: Sighting, ground: Ground, skew: float = 0.0) -> Footprint | None:
        """Returns None for what does not lie on the road in sight. The road runs `skew` to the right for each metre."""

        def place(pixels: Floats) -> Floats:
            return ground.place(pixels) @ [[1, 0], [-skew, 1]]

        left, top, right, bottom = sighting.xyxy
        if bottom <= ground.top_row or (top + bottom) / 2 < ground.top_row - 0.05 * ground.size[1]:
            return None
        corners = place(np.array([[left, bottom], [left, top], [right, bottom], [right, top]]))
        ahead = float(corners[::2, 1].mean()), float(corners[1::2, 1].mean())
        if sighting.name in _SHORT:
            sides = place(np.array([[left, (top + bottom) / 2], [right, (top + bottom) / 2]]))[:, 0]
            if sighting.name == POTHOLE:  # the box of an oval to one side slants across it, and so is wider
                width, slant = np.diff(sides)[0], np.diff(corners[:, 0].reshape(2, 2)).mean()
                sides = sides.mean() + np.array([-0.5, 0.5]) * np.sqrt(max(width**2 - slant**2, width**2 / 2))
            return cls(sighting, ahead, (sides[0],) * 2, (sides[1],) * 2)
        # A box is upright in the picture, so it is wider on the ground than a thing that lies along the road.
        sides = np.array([corners[:2, 0].max(), corners[2:, 0].min()])
        if sighting.name != LONGITUDINAL:
            sides = sides if sides[1] - sides[0] > 0.2 else sides.mean() + np.array([-0.1, 0.1])
            return cls(sighting, ahead, (sides[0],) * 2, (sides[1],) * 2)
        ends = np.full(2, sides.mean())
        if sighting.stations > 3:
            across, along = place(sighting.trace.xy).T
            if np.ptp(along) > 0.4 * (ahead[1] - ahead[0]) > 0:
                if np.ptp(sighting.trace.xy[:, 1]) > _TRACED * (bottom - top):  # then the rest is the box's margin
                    ahead = float(along.min()), float(along.max())
                ends = np.polyval(np.polyfit(along, across, 1), ahead).clip(across.min(), across.max())
        return cls(sighting, ahead, (ends[0], ends[1]), (ends[0], ends[1]))

    @property
    def is_short(self) -> bool:
        return self.sighting.name in _SHORT

    @property
    def middle_m(self) -> tuple[float, float]:
        return sum(self.left_m + self.right_m) / 4, sum(self.ahead_m) / 2

    def is_cut(self, ground: Ground) -> bool:
        """Whether it runs out of the side of the picture."""
        return min(self.sighting.xyxy[0], ground.size[0] - self.sighting.xyxy[2]) < _BORDER * ground.size[0]

    def sides_at(self, ahead_m: Floats) -> Floats:
        return np.array([np.interp(ahead_m, self.ahead_m, side) for side in (self.left_m, self.right_m)])

    def share_on(self, other: Footprint) -> float:
        """Returns how much of it lies on another that shows the same defect."""
        shared_m = min(self.ahead_m[1], other.ahead_m[1]) - max(self.ahead_m[0], other.ahead_m[0])
        return 1.0 if self.is_short else max(shared_m, 0) / max(self.ahead_m[1] - self.ahead_m[0], 1e-6)

    def moved(self, shift: Shift) -> Footprint:
        """Returns it as a frame sees it from which its own frame lies at `shift`."""
        return Footprint(
            self.sighting,
            (self.ahead_m[0] + shift.ahead_m, self.ahead_m[1] + shift.ahead_m),
            (self.left_m[0] + shift.right_m, self.left_m[1] + shift.right_m),
            (self.right_m[0] + shift.right_m, self.right_m[1] + shift.right_m),
        )


def matching(
    own: Sequence[Footprint], others: Sequence[Footprint], shift: Shift, ground: Ground
) -> list[tuple[int, int]]:
    """Returns the pairs that show one defect, of a frame's footprints and those of a frame at `shift` from it.

    A long defect may be in any number of parts. A short one is paired only with its nearest, if that agrees.
    """
    misfits = np.array([[_misfit(one, other, shift, ground) for other in others] for one in own])
    return [
        (first, second)
        for first, second in np.argwhere(misfits.reshape(len(own), len(others)) < 1).tolist()
        if not own[first].is_short
        or (misfits[first].argmin() == second and misfits[:, second].argmin() == first)
        or (own[first].sighting.name == TRANSVERSE and misfits[first, second] < 0.3)
    ]


def overlapping(own: Sequence[Footprint]) -> list[tuple[int, int]]:
    """Returns the pairs of one frame's footprints that are parts or repeats of one defect."""
    return [
        (first, second)
        for first, one in enumerate(own)
        for second, other in enumerate(own)
        if first != second and one.sighting.name == other.sighting.name
        for gap, apart in [_gaps(one, other)]
        if gap < (0 if one.sighting.name == POTHOLE else 0.15) and apart < 0
    ]


def _gaps(one: Footprint, other: Footprint) -> tuple[float, float]:
    """Returns the gap along the road, and by how much they lie too far apart across it. Overlaps are negative."""
    start, end = max(one.ahead_m[0], other.ahead_m[0]), min(one.ahead_m[1], other.ahead_m[1])
    (left, right), (other_left, other_right) = (item.sides_at(np.array((start + end) / 2)) for item in (one, other))
    shared = min(right, other_right) - max(left, other_left)
    if one.sighting.name in (LONGITUDINAL, TRANSVERSE):
        return start - end, -shared - _SAME_LINE_M
    return start - end, _SHARED_WIDTH * min(right - left, other_right - other_left) - shared


def _misfit(one: Footprint, other: Footprint, shift: Shift, ground: Ground) -> float:
    """Returns 0 for the same place, and 1 at the limit of what the errors allow."""
    if one.sighting.name != other.sighting.name:
        return np.inf
    moved, error = other.moved(shift), shift.error_m + ground.error_m(max(one.ahead_m[0], other.ahead_m[0]))
    if max(one.ahead_m[0], moved.ahead_m[0]) - min(one.ahead_m[1], moved.ahead_m[1]) > error:
        return np.inf
    if _gaps(one, moved)[1] > shift.drift_m + 0.03:
        return np.inf
    if not one.is_short:
        return 0.0
    along, across = (np.mean(getattr(one, side)) - np.mean(getattr(moved, side)) for side in ("ahead_m", "left_m"))
    reach = error + max(np.diff(one.ahead_m)[0], np.diff(other.ahead_m)[0])
    return float(np.hypot(along / reach, across / 2 * (one.sighting.name == POTHOLE)))
