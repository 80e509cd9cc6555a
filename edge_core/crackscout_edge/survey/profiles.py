"""Sampling an image across a crack, centred on its dark line."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d, map_coordinates, median_filter, uniform_filter1d

from crackscout_edge.geometry.arrays import Floats, Image
from crackscout_edge.geometry.centre_lines import distances_along, resampled, smoothed

# Lengths here are in units: pixels for a thin crack, and as many pixels as make a wide crack fit the profile.
OFFSETS = np.arange(-12, 12.01, 0.5, dtype=np.float32)  # where a profile is sampled, from the centre line
_SEARCHED = OFFSETS[::2]
_SURFACE_FROM = 8
_AVERAGED, _SPACING = 24, 10  # along the crack: the stretch that makes one profile, and from one profile to the next
_LEAST_REACH = 3
_LENS_BLUR = 0.6
_REMAP_LIMIT = 32_000


class Profiles(NamedTuple):
    darkness: Floats  # profile x offset
    unit_px: Floats
    at: Floats  # the index of the line's point at which each was taken
    xy: Floats  # the middle of the dark line there


def profiles_along(grey: Image, xy: Floats, unit_px: Floats, expected_px: Floats) -> Profiles:
    """Returns the profiles along a line, given at each point the unit and how wide the crack may be."""
    distances = np.concatenate([[0], np.cumsum(np.diff(distances_along(xy)) / unit_px[1:])])
    rows = resampled(np.column_stack([xy, unit_px, expected_px / unit_px, np.arange(len(xy))]), distances)
    path, units, expected = smoothed(rows[:, :2], 1.5), rows[:, 2], float(np.median(rows[:, 3]))
    for reach in (max(_LEAST_REACH, expected / 2), 1.5):
        path = _onto_dark_line(grey, path, units, reach, expected)
    some = np.linspace(0, len(path) - 1, len(path) // _SPACING + 2).round().astype(int)
    values = uniform_filter1d(_sample(grey, path, units, OFFSETS, cv2.INTER_CUBIC), _AVERAGED, axis=0)[some]
    # In large units the lens blurs nothing, and the profile would be sharper than any that a camera takes.
    values += (gaussian_filter1d(values, 2 * _LENS_BLUR, axis=1) - values) * (1 - units[some, None] ** -2)
    return Profiles(darkness_of(values), units[some], rows[some, 4], path[some])


def darkness_of(values: Floats) -> Floats:
    """Turns profiles of grey values into 0 at the surface beside the crack and 1 at black."""
    surface = np.median(values[:, np.abs(OFFSETS) >= _SURFACE_FROM], axis=1, keepdims=True)
    return 1 - values / np.maximum(surface, 1)


def is_pale(grey: Image, xy: Floats, unit_px: Floats, mask_width: Floats) -> bool:
    """Tells whether efflorescence or sealant hides the opening. The dark grain beside it is then not the crack."""
    every = max(1, len(xy) // 64)
    values = _sample(grey, xy[::every], unit_px[::every], OFFSETS, cv2.INTER_LINEAR)
    under_mask = darkness_of(values).mean(axis=0)[np.abs(OFFSETS) <= max(2, np.median(mask_width / unit_px) / 2)]
    return bool(-under_mask.min() > 2 * under_mask.max())


def _onto_dark_line(grey: Image, path: Floats, units: Floats, reach: float, expected: float) -> Floats:
    """Moves each point across to the middle of the dark line, by at most `reach`."""
    values = _sample(grey, path, units, _SEARCHED, cv2.INTER_LINEAR)
    values = cv2.GaussianBlur(values, (0, 0), sigmaX=max(0.8, 0.3 * (expected - 2)), sigmaY=1.2)
    darkest = np.where(np.abs(_SEARCHED) <= reach, values, np.inf).argmin(axis=1).clip(1, len(_SEARCHED) - 2)
    between = parabolic_minimum(*(values[np.arange(len(path)), darkest + side] for side in (-1, 0, 1)))
    shift = median_filter(_SEARCHED[darkest] + between, 5)  # a pore beside a faint stretch must not pull it away
    return smoothed(path + _normals(path) * (shift * units)[:, None], 1)


def parabolic_minimum(before: Floats, at: Floats, after: Floats) -> Floats:
    """Returns where the parabola through three samples is least, in samples from the middle one."""
    return (0.5 * (before - after) / np.maximum(before + after - 2 * at, 1e-6)).clip(-0.5, 0.5)


def _normals(path: Floats) -> Floats:
    index = np.arange(len(path))
    tangent = path.take(index + 2, axis=0, mode="clip") - path.take(index - 2, axis=0, mode="clip")
    return tangent[:, ::-1] * [-1, 1] / np.maximum(np.hypot(*tangent.T), 1e-9)[:, None]


def _sample(grey: Image, path: Floats, units: Floats, offsets: Floats, interpolation: int) -> Floats:
    """Returns grey values, point x offset."""
    across = (_normals(path) * units[:, None]).astype(np.float32)
    xs, ys = (path[:, axis, None].astype(np.float32) + across[:, axis, None] * offsets for axis in (0, 1))
    if max(*grey.shape, len(path)) < _REMAP_LIMIT:
        return cv2.remap(grey, xs, ys, interpolation, borderMode=cv2.BORDER_REPLICATE).astype(np.float32)
    return map_coordinates(grey, [ys, xs], np.float32, order=1, mode="nearest")
