"""Following a masked crack through the image, and measuring it at stations a few pixels apart."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy.ndimage import binary_dilation, median_filter

from crackscout_edge.geometry.arrays import Bools, Floats, Image
from crackscout_edge.geometry.centre_lines import CentreLine, centre_lines, distances_along, resampled, smoothed
from crackscout_edge.geometry.masks import Mask
from crackscout_edge.survey.profiles import is_pale, profiles_along
from crackscout_edge.survey.widths import WidthModel, shipped_model

STATION_PX = 4
_TAPE_PX = 5  # a tape laid along a crack does not follow finer wiggles than this, nor than half the mask's width
_MASK_UNITS, _CRACK_UNITS = 10, 7  # a profile's unit grows until a mask, and then the crack itself, spans only so many
_MOST_PASSES, _UNIT_TOLERANCE = 4, 0.25
_HELD_PX, _HELD_WIDTHS = 200, 5  # a station's width is the median over the longer of these
_BRANCH_PX = 25
_LEAST_SLENDERNESS = 3  # length over width; anything stubbier is a pit


@dataclass(frozen=True)
class Trace:
    """A crack's course and widths in frame pixels, with a row for each station."""

    xy: Floats
    step: Floats  # the stretch of crack that the station stands for, as a vector along it
    widths: Floats  # low, best, high; NaN at a chip or hole, and where the image shows no dark line
    branches: int  # side branches; 0 for a single line

    @property
    def half_width(self) -> float:
        """Returns half its mean width, or 0 if it has none."""
        known = self.widths[~np.isnan(self.widths[:, 1]), 1]
        return float(known.sum() / max(2 * len(known), 1))

    @classmethod
    def empty(cls) -> Trace:
        return cls(np.zeros((0, 2)), np.zeros((0, 2)), np.zeros((0, 3)), 0)


def trace_crack(mask: Mask, grey: Image | None, model: WidthModel | None = None) -> Trace:
    """Measures a crack's course from its mask, and its widths from the image, if there is one.

    The course never depends on the image, so a frame's card and its original give the same lengths and joins.
    """
    lines = centre_lines(mask)
    if not lines:
        return Trace.empty()
    xy, steps, points = zip(*map(stations_of, lines), strict=True)
    widths = [np.full((len(at), 3), np.nan) for at in points]
    if grey is not None:
        widths = [_widths_at(grey, line, at, model or shipped_model()) for line, at in zip(lines, points, strict=True)]
    branches = sum(line.is_branch and len(line.xy) >= _BRANCH_PX for line in lines)
    return Trace(np.vstack(xy) + 0.5, np.vstack(steps), _joined(widths), branches)


def stations_of(line: CentreLine) -> tuple[Floats, Floats, Floats]:
    """Returns each station's place, its step, and the index of the line's point there."""
    tape = smoothed(line.xy, max(_TAPE_PX, float(np.median(line.mask_width)) / 2))
    marks = resampled(np.column_stack([tape, np.arange(len(tape))]), distances_along(tape) / STATION_PX)
    middles = (marks[:-1] + marks[1:]) / 2
    return middles[:, :2], np.diff(marks[:, :2], axis=0), middles[:, 2]


def _widths_at(grey: Image, line: CentreLine, points: Floats, model: WidthModel) -> Floats:
    """Returns the widths at these points of a line. A crack that does not suit its profiles' unit is measured again."""
    every, xy = np.arange(len(line.xy)), line.xy
    expected = np.interp(every, points, _held(np.interp(points, every, line.mask_width)))
    unit_px, unknown = np.maximum(1, expected / _MASK_UNITS), np.full((len(points), 3), np.nan)
    if is_pale(grey, xy, unit_px, expected):
        return unknown
    for _ in range(_MOST_PASSES):
        profiles = profiles_along(grey, xy, unit_px, expected)
        estimates = model.estimate(profiles.darkness) * profiles.unit_px[:, None]
        if np.isnan(estimates).any():
            return unknown
        local = np.column_stack([np.interp(points, profiles.at, column) for column in estimates.T])
        widths = _held(local)
        centred_for, expected = expected, np.interp(every, points, widths[:, 1])
        suited = np.maximum(1, expected / _CRACK_UNITS)
        if np.abs(np.log(suited / unit_px)).max() < _UNIT_TOLERANCE and np.median(expected / centred_for) < 1.1:
            break
        unit_px, xy = suited, np.column_stack([np.interp(every, profiles.at, axis) for axis in profiles.xy.T])
    # The running median peaks around a chip, but that is not where to put a gauge.
    widths[binary_dilation((local[:, 1] < widths[:, 0]) | (local[:, 1] > widths[:, 2]))] = np.nan
    return widths


def _held(widths: Floats) -> Floats:
    """Returns the running median down stations' widths, which a pore, a chipped edge or a hole cannot set."""
    half = int(max(_HELD_PX, _HELD_WIDTHS * float(np.median(widths))) / STATION_PX / 2)
    if len(widths) <= 2 * half:
        return np.full_like(widths, np.median(widths, axis=0))
    whole_windows = np.arange(len(widths)).clip(half, len(widths) - half - 1)
    return np.apply_along_axis(median_filter, 0, widths, 2 * half + 1)[whole_windows]


def may_be_widest(station_counts: Sequence[int]) -> Bools:
    """Tells which lines of one crack may set its greatest width. A short one may be only the rim of a chip."""
    return np.array(station_counts) >= min(_HELD_PX / STATION_PX, max(station_counts) / 2)


def _joined(widths: list[Floats]) -> Floats:
    """Joins the lines' widths. A pit has none, nor has a short line where it is wider than all the long ones."""
    known = sorted((part for part in widths if not np.isnan(part).all()), key=len, reverse=True)
    joined = np.vstack(widths)
    if not known or len(known[0]) * STATION_PX < _LEAST_SLENDERNESS * np.nanmin(known[0][:, 1]):
        return np.full_like(joined, np.nan)
    long = compress(known, may_be_widest([len(part) for part in known]))
    greatest = np.nanmax(np.vstack(list(long)), axis=0)
    return np.where(joined[:, 1:2] > greatest[1], np.nan, np.minimum(joined, greatest))
