"""Following a masked crack through the image, and measuring it at stations a few pixels apart."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d, map_coordinates, median_filter

from crackscout_edge.geometry.arrays import Floats, Image, Ints
from crackscout_edge.geometry.centre_lines import centre_lines
from crackscout_edge.geometry.masks import Mask
from crackscout_edge.survey.widths import OFFSETS, WIDEST, estimate_widths

METHOD = 2  # stored traces of another method are measured again
STATION_PX = 4
_PROFILE_PX = 24  # the stretch that is averaged into one profile
_WIDEST_MASK_PX = 13  # beyond this, profiles are taken at a coarser step
_BRANCH_PX = 25
_LEAST_SLENDERNESS = 3  # length over width; anything stubbier is a pit


@dataclass(frozen=True)
class Trace:
    """One row for each station, in frame pixels."""

    xy: Floats
    step: Floats  # the stretch of crack that the station stands for, as a vector along it
    widths: Floats  # low, best, high; NaN where the image shows no dark line
    branches: int  # side branches; 0 for a single line

    @classmethod
    def empty(cls) -> Trace:
        return cls(np.zeros((0, 2)), np.zeros((0, 2)), np.zeros((0, 3)), 0)


def trace_crack(mask: Mask, grey: Image | None) -> Trace:
    """Masks are wider than cracks, so the mask only says where to look. With no image there are no widths."""
    paths, mask_width = centre_lines(mask.points())
    if not paths:
        return Trace.empty()
    branches = _count_branches(paths)
    paths = [_even(path, 2.0) for path in paths]
    widths = [np.full((len(path), 3), np.nan) for path in paths]
    if grey is not None and not _is_pale(grey, paths, mask_width, _magnification(mask_width)):
        centred, widths = _measure(grey, paths, mask_width)
        if (width := np.median(np.vstack(widths)[:, 1])) > max(mask_width, WIDEST):  # a thin line drawn in a wide crack
            centred, widths = _measure(grey, paths, 1.3 * width)
        paths = centred
    stations = [_stations(path, width) for path, width in zip(paths, widths, strict=True)]
    xy, step, width = (np.vstack(part) for part in zip(*stations, strict=True))
    return Trace(xy + 0.5, step, width, branches)


def _magnification(mask_width: float) -> float:
    return max(1.0, mask_width / _WIDEST_MASK_PX)


def _measure(grey: Image, paths: list[Floats], mask_width: float) -> tuple[list[Floats], list[Floats]]:
    """The paths moved onto the dark line, and the widths along them."""
    magnification = _magnification(mask_width)
    for reach in (max(3.0, mask_width / 2), 1.5 * magnification):
        paths = [_even(_onto_dark_line(grey, path, reach, mask_width, magnification), magnification) for path in paths]
    return paths, _widths_along(grey, paths, magnification)


def _count_branches(paths: list[Floats]) -> int:
    """A fork is where three paths meet, of which none is a mere bump."""
    ends = np.array([path[end] for path in paths if len(path) >= _BRANCH_PX for end in (0, -1)]).reshape(-1, 2)
    return int(np.count_nonzero(np.unique(ends, axis=0, return_counts=True)[1] >= 3))


def _even(path: Floats, smoothing: float) -> Floats:
    """Smoothed, with points one pixel apart and the ends left where they are."""
    pad = int(4 * smoothing) + 1
    smooth = gaussian_filter1d(np.pad(path, ((pad, pad), (0, 0)), "reflect", reflect_type="odd"), smoothing, axis=0)[
        pad:-pad
    ]
    along = np.r_[0, np.cumsum(np.hypot(*np.diff(smooth, axis=0).T))]
    places = np.linspace(0, along[-1], max(3, round(along[-1]) + 1))
    return np.column_stack([np.interp(places, along, smooth[:, axis]) for axis in (0, 1)])


def _normals(path: Floats) -> Floats:
    tangent = gaussian_filter1d(np.gradient(path, axis=0), 1.5, axis=0)
    return tangent[:, ::-1] * [-1, 1] / np.maximum(np.hypot(*tangent.T), 1e-9)[:, None]


def _darkness(grey: Image, path: Floats, magnification: float) -> Floats:
    """point x offset, from 0 at the surface beside the crack to 1 at black."""
    places = path[:, None] + _normals(path)[:, None] * (OFFSETS * magnification)[:, None]
    if max(*grey.shape, len(path)) < 32_000:  # OpenCV's limit
        values = cv2.remap(
            grey, places.astype(np.float32), np.empty(0), cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
        )
    else:
        values = map_coordinates(grey, places.transpose(2, 0, 1)[::-1], order=1, mode="nearest")
    surface = gaussian_filter1d(np.median(values[:, np.abs(OFFSETS) >= 8], axis=1).astype(float), 4)
    return 1 - values / np.maximum(surface, 1)[:, None]


def _is_pale(grey: Image, paths: list[Floats], mask_width: float, magnification: float) -> bool:
    """Efflorescence or sealant hides the opening, and the dark grain beside it must not be measured instead."""
    across = np.vstack([_darkness(grey, path, magnification) for path in paths]).mean(axis=0)
    under_mask = across[np.abs(OFFSETS * magnification) <= max(2, mask_width / 2)]
    return bool(-under_mask.min() > 2 * under_mask.max())


def _onto_dark_line(grey: Image, path: Floats, reach: float, mask_width: float, magnification: float) -> Floats:
    """Move each point across to the middle of the dark line, by at most `reach`."""
    darkness = gaussian_filter1d(_darkness(grey, path, magnification), 0.8, axis=0)
    darkness = gaussian_filter1d(darkness, max(1.4, 0.5 * (mask_width - 3) / magnification), axis=1)
    offsets = OFFSETS * magnification
    peak = np.where(np.abs(offsets) <= reach, darkness, -np.inf).argmax(axis=1).clip(1, len(OFFSETS) - 2)
    before, at, after = (darkness[np.arange(len(path)), peak + side] for side in (-1, 0, 1))
    between = (0.5 * (after - before) / np.maximum(2 * at - before - after, 1e-6)).clip(-0.5, 0.5)
    shift = offsets[peak] + between * (offsets[1] - offsets[0])
    # A pore beside a faint stretch must not pull the line off the crack, and so lengthen it.
    clear = (at > 4 * darkness[:, np.abs(OFFSETS) >= 8].std()) & (np.abs(shift - median_filter(shift, 7)) < 1.5)
    trend = gaussian_filter1d(shift * clear, 4) / (gaussian_filter1d(clear.astype(float), 4) + 0.1)
    return path + _normals(path) * np.where(clear, shift, trend)[:, None]


def _widths_along(grey: Image, paths: list[Floats], magnification: float) -> list[Floats]:
    stretches = [np.array_split(np.arange(len(path)), max(1, len(path) // _PROFILE_PX)) for path in paths]
    lengths, counts = np.array([len(part) for parts in stretches for part in parts]), list(map(len, stretches))
    widths, too_wide = np.zeros((len(lengths), 3)), np.ones(len(lengths), bool)
    for step in magnification * 2.0 ** np.arange(3):  # a stretch that fills its profile is measured again, coarser
        profiles = [
            _trimmed_mean(darkness[part])
            for path, parts in zip(paths, stretches, strict=True)
            for darkness in [_darkness(grey, path, step)]
            for part in parts
        ]
        widths[too_wide] = estimate_widths(np.array(profiles)[too_wide], step)
        if not (too_wide := widths[:, 1] > step * WIDEST).any():
            break
    widths[too_wide] = np.nan
    widths = _without_chips(widths, lengths, counts)
    return np.split(np.repeat(widths, lengths, axis=0), np.cumsum([len(path) for path in paths])[:-1])


def _without_chips(widths: Floats, lengths: Ints, counts: list[int]) -> Floats:
    """A pore or a chipped edge must not set a crack's greatest width. `counts` are each path's stretches."""
    known = np.flatnonzero(~np.isnan(widths[:, 1]))
    if not len(known):
        return widths
    by_width = known[np.argsort(widths[known, 1])]
    typical = widths[by_width[np.searchsorted(np.cumsum(lengths[by_width]), lengths[known].sum() / 2)]]
    if lengths.sum() < _LEAST_SLENDERNESS * typical[1]:
        return np.full_like(widths, np.nan)
    widths = np.where(np.isnan(widths), typical, widths)
    parts, greatest = np.split(widths, np.cumsum(counts)[:-1]), typical
    # A chip breaks the centre line into loops and spurs, which are too short for a median of their own.
    for part in (part for part in parts if len(part) >= 3):
        part[:] = np.pad(median_filter(part, (3, 1))[1:-1], ((1, 1), (0, 0)), "edge")
        greatest = np.maximum(greatest, part.max(axis=0))
    return np.minimum(widths, greatest)


def _trimmed_mean(rows: Floats) -> Floats:
    quarter = len(rows) // 4
    return np.sort(rows, axis=0)[quarter : len(rows) - quarter].mean(axis=0)


def _stations(path: Floats, widths: Floats) -> tuple[Floats, Floats, Floats]:
    marks = np.linspace(0, len(path) - 1, max(2, len(path) // STATION_PX + 1)).round().astype(int)
    middles, chords = (marks[:-1] + marks[1:]) // 2, np.diff(path[marks], axis=0)
    arcs = np.diff(np.r_[0, np.cumsum(np.hypot(*np.diff(path, axis=0).T))][marks])
    return path[middles], chords * (arcs / np.maximum(np.hypot(*chords.T), 1e-9))[:, None], widths[middles]
