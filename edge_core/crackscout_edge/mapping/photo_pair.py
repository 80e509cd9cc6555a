"""One place in two visits' photos, laid on each other and made equally sharp. No model has a say here.

A crack counts as missing from the other photo only if that photo shows the surface's own grain beside it well enough
to have shown the crack too.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import median_filter, uniform_filter1d

from crackscout_edge.geometry.arrays import Bools, Floats, Image
from crackscout_edge.geometry.homography import area_ratio, sampled_at
from crackscout_edge.survey.profiles import parabolic_minimum

MARGIN, SEARCH = 28, 24  # in cells: around the defect, and how far the other photo may be off
_BLURS = (0.6, 0.9, 1.25, 1.7, 2.3, 3.1, 4)  # a photo that is as much softer as the last shows nothing
_LEAST_LIKENESS = 0.4
OFFSETS = np.arange(-24, 25)  # across a crack, in cells
_MIDDLE, _CLEAR = 24, 8  # the index of offset 0, and where the grain is clear of the crack
_ALONG = 5  # stations that are judged together
_FAINTER, _SURE = 0.45, 4.0  # the share of its contrast under which a crack is gone, and by how many deviations


class StationEvidence(NamedTuple):
    """What the other photo shows at each station of a crack."""

    is_gone: Bools
    is_there: Bools  # neither: it cannot tell
    is_shown: Bools
    light: Floats  # 2 photos x station x `OFFSETS`


class PhotoPair:
    """One place in two photos, as logarithms of the grey values on a grid of cells in the first."""

    def __init__(self, own: Image, other: Image, to_other: Floats, box: Floats, cell_px: float) -> None:
        """Aligns the photos around `box`, two corners in `own`. `to_other` is a rough map to the other's pixels."""
        self.cell_px, self._origin = cell_px, box[0] - MARGIN * cell_px
        self._shape = np.ceil((box[1] - box[0]) / cell_px).astype(int) + 2 * MARGIN
        self.own, own_shown = self._window(own, np.eye(3), 0)
        around = _bands(self._window(other, to_other, SEARCH)[0], 1.5, 6)
        scores = cv2.matchTemplate(around, _bands(self.own, 1.5, 6) * own_shown, cv2.TM_CCORR_NORMED)
        x, y = (_peak(scores) - SEARCH) * cell_px
        self.to_other = to_other @ np.array([[1, 0, x], [0, 1, y], [0, 0, 1]])
        self.other, other_shown = self._window(other, self.to_other, 0)
        self._shown = own_shown & other_shown
        self._grain = np.zeros_like(self._shown)

    def _window(self, image: Image, to_image: Floats, spare: int) -> tuple[Floats, Bools]:
        cells = np.dstack(np.meshgrid(*(np.arange(-spare, side + spare, dtype=np.float32) for side in self._shape)))
        to_pixels = to_image @ np.array(
            [[self.cell_px, 0, self._origin[0]], [0, self.cell_px, self._origin[1]], [0, 0, 1]]
        )
        pixels, size = cv2.perspectiveTransform(cells + 0.5, to_pixels), np.array(image.shape[::-1])
        corners = pixels[[0, 0, -1, -1], [0, -1, 0, -1]]
        low = (corners.min(axis=0) - 8).clip(0, size - 2).astype(int)
        high = (corners.max(axis=0) + 8).clip(low + 2, size).astype(int)
        part: Floats = image[low[1] : high[1], low[0] : high[0]].astype(np.float32)
        if (step := math.sqrt(area_ratio(self._shape[None] / 2, to_pixels)[0])) > 1.1:
            part = cv2.GaussianBlur(part, (0, 0), 0.5 * math.sqrt(step**2 - 1))
        shown = cv2.inRange(pixels, np.zeros(2) + 2 * step, size - 2.0 * step) > 0
        return np.log(sampled_at(part, pixels - low.astype(np.float32)) + 4), shown

    def _cells(self, pixels: Floats) -> Floats:
        return (pixels - self._origin) / self.cell_px

    def _even_out(self, ink: Image) -> bool:
        """Blurs the sharper photo, and matches their contrast, by the grain outside `ink`. False if they are unlike."""
        self._grain = self._shown & (cv2.dilate(ink, np.ones((2 * _CLEAR + 1,) * 2, np.uint8)) == 0)
        if self._grain.sum() < 4 * MARGIN**2 / 10:
            return False
        own, other = self._grain_of(self.own, 0.8, 5), self._grain_of(self.other, 0.8, 5)
        likeness = {0.0: self._likeness(own, other)}
        for sign, sharper, softer in (1, own, other), (-1, other, own):
            for blur in _BLURS:
                best, likeness[sign * blur] = max(likeness.values()), self._likeness(_blurred(sharper, blur), softer)
                if likeness[sign * blur] < best:
                    break
        blur = max(likeness, key=likeness.__getitem__)
        # A lens blurs the light, and not its logarithm.
        self.own, self.other = (
            np.log(_blurred(np.exp(each), max(by, 0))) for each, by in ((self.own, blur), (self.other, -blur))
        )
        # By the median, which another crack nearby, or a change to it, does not move.
        own_spread, other_spread = (
            np.median(np.abs(self._grain_of(each, 2, 6)[self._grain])) for each in (self.own, self.other)
        )
        self.other = self.other * (own_spread / max(other_spread, 1e-6))
        return likeness[blur] >= _LEAST_LIKENESS and abs(blur) < _BLURS[-1]

    def _grain_of(self, image: Floats, finest: float, coarsest: float) -> Floats:
        """Returns a band of the surface's own texture, into which the defect does not spill."""
        weight = self._grain.astype(np.float32)
        fine, coarse = (_blurred(image * weight, by) / (_blurred(weight, by) + 1e-6) for by in (finest, coarsest))
        return (fine - coarse) * weight

    def _likeness(self, first: Floats, second: Floats, where: Bools | None = None) -> float:
        one, other = (each[self._grain if where is None else where] for each in (first, second))
        return float(one @ other / max(np.linalg.norm(one) * np.linalg.norm(other), 1e-9))

    def along(self, line: Floats) -> StationEvidence | None:
        """Compares the stations between these points of `own`. None if the photos do not show the same surface."""
        points = self._cells(line)
        reach = min(6, len(points) - 1)  # the crack may well run on beyond both ends
        onwards = points[[0, -1]] + (points[[0, -1]] - points[[reach, -1 - reach]]) * 3
        path = np.vstack([onwards[0], points, onwards[1]]).astype(np.int32)
        if not self._even_out(cv2.polylines(np.zeros(self.own.shape, np.uint8), [path], False, 1)):
            return None
        own, other = (-_bands(each, 1.1, 4) for each in (self.own, self.other))
        steps = uniform_filter1d(np.diff(points, axis=0), 3, axis=0)
        normals = steps[:, ::-1] * [-1, 1] / np.maximum(np.hypot(*steps.T), 1e-6)[:, None]

        def strip(image: Floats, shifts: Floats) -> Floats:
            across = (shifts[:, None] + OFFSETS)[..., None] * normals[:, None]
            first, second = (sampled_at(image, (points[:-1] + at * steps)[:, None] + across) for at in (0.25, 0.75))
            return (first + second) / 2

        def onto_dark_line(ridges: Floats) -> Floats:
            near = uniform_filter1d(strip(ridges, np.zeros(len(steps))), 3, axis=0)[:, _MIDDLE - 4 : _MIDDLE + 5]
            return median_filter(near.argmax(axis=1) - 4, 3)

        shifts = onto_dark_line(own)  # a mask's middle is only near it
        gain = float(own[self._grain] @ other[self._grain] / (own[self._grain] @ own[self._grain]))
        expected, found = (uniform_filter1d(strip(each, shifts), _ALONG, axis=0) for each in (gain * own, other))
        noise = 1.48 * np.median(np.abs(found - expected)[:, np.abs(OFFSETS) > _CLEAR]) + 1e-4
        expected, found = (each[:, _MIDDLE - 1 : _MIDDLE + 2].max(axis=1) for each in (expected, found))
        is_shown = strip(self._shown.astype(np.float32), shifts)[:, np.abs(OFFSETS) <= _CLEAR].min(axis=1) > 0.99
        is_gone = is_shown & (found < _FAINTER * expected) & (expected - found > _SURE * noise)
        is_there = is_shown & (found >= _FAINTER * expected) & (found > _SURE * noise / 2)
        shifts = onto_dark_line(_blurred(own + other, 1))  # so that neither photo's line is straightened better
        strips = np.array([strip(each, shifts) for each in (self.own, self.other)])
        return StationEvidence(is_gone, is_there, is_shown, np.exp(strips - strips.mean(axis=(1, 2), keepdims=True)))

    def differs_in(self, region: list[Floats], whole: list[Floats]) -> bool | None:
        """Whether these outlines in `own` hold something else in the other photo. None if that cannot be told.

        The photos are evened out on what lies outside the `whole` defect.
        """
        inside, ink = (
            cv2.fillPoly(np.zeros(self.own.shape, np.uint8), [self._cells(ring).astype(np.int32) for ring in rings], 1)
            for rings in (region, whole)
        )
        if not inside.any() or self._shown[inside > 0].mean() < 0.7 or not self._even_out(ink):
            return None
        own, other, where = _bands(self.own, 1, 5), _bands(self.other, 1, 5), (inside > 0) & self._shown
        step = np.median((self.own - self.other)[where]) - np.median((self.own - self.other)[self._grain])
        roughness = np.log(own[where].std() / max(other[where].std(), 1e-6) + 1e-6)
        # Another light alone makes a hollow look unlike itself, and leaves it about as rough and as dark.
        is_unlike = self._likeness(own, other, where) < 0.5 * self._likeness(own, other)
        return bool((is_unlike and (abs(step) > 0.08 or abs(roughness) > 0.3)) or abs(step) > 0.3)


def _blurred(image: Floats, sigma: float) -> Floats:
    return cv2.GaussianBlur(image, (0, 0), sigma) if sigma else image


def _bands(image: Floats, finest: float, coarsest: float) -> Floats:
    return _blurred(image, finest) - _blurred(image, coarsest)


def _peak(scores: Floats) -> Floats:
    """Returns the (x, y) of the greatest score, between cells."""
    x, y = np.clip(cv2.minMaxLoc(scores)[3], 1, len(scores) - 2)
    return np.array([x, y]) + parabolic_minimum(*-np.array([scores[y, x - 1 : x + 2], scores[y - 1 : y + 2, x]]).T)
