"""Each frame's chainage: the satellites say where a pass lies, and the pictures how its frames lie to each other."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
from scipy.linalg import solveh_banded

from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.geometry.centre_lines import distances_along
from crackscout_edge.roads.alignment import Alignment, unit
from crackscout_edge.roads.drive import positions_of, seconds_of, smoothed, steps_by_position
from crackscout_edge.selection.passes import Shot

Direction = Literal["increasing", "decreasing"]

_FIX_ERROR_M, _SEEN_STEP_ERROR_M = 2.5, 0.12
_STRAIGHT_M = 16.0  # a road keeps its heading better than the fixes do over this long
_ASIDE_M = 25.0  # a frame further from the alignment is on another road
_BEFORE_START_M = 15.0


@dataclass(frozen=True)
class Course:
    """A run of frames that have positions, and the path that it most likely took."""

    frame_ids: list[str]
    fixes: Floats
    fix_weights: Floats
    steps_m: Floats
    step_errors_m: Floats
    path: Floats

    @classmethod
    def of(cls, shots: Sequence[Shot], seen_steps_m: Floats) -> Course:
        """Fits a run's path. `seen_steps_m` are from each frame's picture to the next, or NaN."""
        by_position, seconds = steps_by_position(shots), seconds_of(shots)
        assert by_position is not None
        steps, errors = by_position
        is_seen = ~np.isnan(seen_steps_m)
        # The rig's figures may be a tenth out, and every step with them. Over a long way the satellites are not.
        sure = is_seen & (errors < 0.5 * steps)
        stretch = steps[sure].sum() / np.abs(seen_steps_m[sure]).sum() if steps[sure].sum() > 100 else 1
        steps = np.where(is_seen, seen_steps_m * np.clip(stretch, 0.5, 2), steps)
        fixes, weights = positions_of([shot.capture for shot in shots]), np.ones(len(shots))
        odometer = np.r_[0, np.cumsum(np.abs(steps))]
        for _ in range(4):  # a street corner is sharper than the smoothing allows, until its fixes weigh more
            path = smoothed(odometer, fixes, _STRAIGHT_M, weights)
            weights *= (np.linalg.norm(path - fixes, axis=1) / (2 * _FIX_ERROR_M)).clip(1, 3) ** 3
        # Frames between two fixes only repeat them.
        shares = np.gradient(seconds).clip(0.02, 1) if seconds is not None and len(shots) > 1 else np.ones(len(shots))
        errors = np.where(is_seen, _SEEN_STEP_ERROR_M, errors / 2)
        return cls([shot.frame_id for shot in shots], fixes, shares / _FIX_ERROR_M**2, steps, errors, path)

    @property
    def headings(self) -> Floats:
        """Returns each frame's heading over a few metres each way, so that frames taken at a stop have one too."""
        along = distances_along(self.path)
        ends = [np.column_stack([np.interp(along + reach, along, axis) for axis in self.path.T]) for reach in (-4, 4)]
        return unit(ends[1] - ends[0])

    def fused(self, chainages: Floats, frames: slice, sign: int) -> Floats:
        """Returns the chainages of these frames that best fit both those of their fixes and the steps between."""
        steps = slice(frames.start, frames.stop - 1)
        ties = 1 / self.step_errors_m[steps] ** 2
        pulls, weights = ties * sign * self.steps_m[steps], self.fix_weights[frames]
        if not len(ties):
            return chainages
        matrix = np.array([np.r_[0, -ties], weights + np.r_[ties, 0] + np.r_[0, ties]])
        return solveh_banded(matrix, weights * chainages + np.r_[0, pulls] - np.r_[pulls, 0])


class Pass(NamedTuple):
    """Frames that follow one another along the alignment in one direction."""

    frame_ids: list[str]
    chainages_m: Floats
    direction: Direction
    offset_m: float  # of its lane, to the right of the alignment


def along_drive(courses: Sequence[Course], start_m: float, ahead_m: float) -> tuple[Alignment, list[Pass]] | None:
    """Returns the drive as its own alignment, which runs on by `ahead_m`, as far as the last frame sees."""
    courses = [course for course in courses if distances_along(course.path)[-1] > 1]
    if not courses:
        return None
    points = np.vstack(
        [*(course.path for course in courses), courses[-1].path[-1] + ahead_m * courses[-1].headings[-1]]
    )
    own = np.split(start_m + distances_along(points), np.cumsum([len(course.path) for course in courses]))
    passes = [
        Pass(course.frame_ids, course.fused(chainages, slice(0, len(chainages)), 1), "increasing", 0.0)
        for course, chainages in zip(courses, own, strict=False)
    ]
    return Alignment(points, start_m, is_one_way=True), passes


def along_alignment(courses: Sequence[Course], alignment: Alignment) -> list[Pass]:
    """Returns the passes over an alignment. Frames that lie aside from it, or cross it, are in none."""
    passes = []
    for course in courses:
        headings = course.headings
        smooth, raw = alignment.locate(course.path, headings), alignment.locate(course.fixes, headings)
        # Where the road runs beside itself, a fix may lie nearer to the wrong arm.
        chainages = np.where(np.abs(raw.chainage_m - smooth.chainage_m) < 15, raw.chainage_m, smooth.chainage_m)
        is_along = (np.abs(smooth.offset_m) < _ASIDE_M) & (np.abs(smooth.agreement) > 0.5)
        is_along &= (chainages > alignment.start_m - _BEFORE_START_M) & (chainages < alignment.end_m + _BEFORE_START_M)
        leaps = np.abs(np.diff(chainages)) > np.abs(course.steps_m) + 2 * _ASIDE_M  # as where a ring road closes
        signs = np.sign(smooth.agreement).astype(int) * is_along
        for start, end in pairwise([0, *np.flatnonzero(leaps | (np.diff(signs) != 0)) + 1, len(signs)]):
            frames, sign = slice(start, end), int(signs[start])
            if sign:
                direction: Direction = "increasing" if sign > 0 else "decreasing"
                fused = course.fused(chainages[frames], frames, sign)
                passes.append(Pass(course.frame_ids[frames], fused, direction, float(np.median(raw.offset_m[frames]))))
    return passes
