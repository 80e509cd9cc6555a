"""Joining frames that have too few keypoints, such as thermal ones, by sliding one over the other.

It needs positions and a gimbal that points one way. A shift counts only if the flight bears it out, and either a
third frame does too or the match is beyond doubt.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from functools import cache, lru_cache

import cv2
import numpy as np
from scipy.fft import irfft2, rfft2

from crackscout_edge.geometry.arrays import Floats, Image
from crackscout_edge.geometry.homography import sampled_at
from crackscout_edge.ingest.capture import Capture, travel_m
from crackscout_edge.mapping.links import POSITION_ERROR_M, Pair, TiePoints, fit_steps
from crackscout_edge.mapping.placement import Placement
from crackscout_edge.survey.gimbal import camera_axes
from crackscout_edge.survey.registration import TIES

_RADIUS_PX = 100  # frames are compared at this half diagonal
_CANVAS_PX = 192
_DISTORTIONS = (0, -0.06, -0.12, -0.17, -0.23)
_PAIRS_FOR_A_LENS, _FEWEST_SURE = 24, 4
_LEAST_OVERLAP = 0.13
_NARROWINGS = 3
_LIKELY, _SURE = 3.3, 7.0  # peaks, in standard deviations of what unrelated frames give
_CLOSES_PX, _PATCH_PX, _SEARCH_PX = 7, 14, 5
_MOST_TURN_DEG = 10
_HEIGHT_ERROR_M = 0.45
_TIE_ERROR = 0.012


class _Textures:
    """One lens's frames with their bend taken out, and only their texture left, equally strong everywhere."""

    def __init__(self, size: tuple[int, int], distortion: float, read: Callable[[str], Image]) -> None:
        self._size = tuple(round(side * 2 * _RADIUS_PX / math.hypot(*size)) for side in size)
        to_canvas = np.array([[_RADIUS_PX, 0, _CANVAS_PX / 2], [0, _RADIUS_PX, _CANVAS_PX / 2], [0, 0, 1]])
        self._lens, self._read = Placement((self._size[0], self._size[1]), to_canvas, distortion, 1), read
        middles = np.indices((_CANVAS_PX, _CANVAS_PX))[::-1].reshape(2, -1).T + 0.5
        self._map = self._lens.to_frame(middles).reshape(_CANVAS_PX, _CANVAS_PX, 2)
        self._shown: Floats = np.asarray(((self._map > 0) & (self._map < self._size)).all(axis=2), np.float32)
        overlap = _correlate(*[_spectrum(self._shown)] * 2)
        self._weight = np.where(overlap > _LEAST_OVERLAP * overlap.max(), 0.2 / np.sqrt(overlap.clip(1)), 0)
        self.texture = lru_cache(256)(self._texture)

    def _texture(self, frame_id: str) -> tuple[Floats, Floats]:
        grey = cv2.resize(self._read(frame_id), self._size, interpolation=cv2.INTER_AREA).astype(np.float32)
        band = cv2.GaussianBlur(grey, (0, 0), 1) - cv2.GaussianBlur(grey, (0, 0), 4)
        band /= np.sqrt(cv2.GaussianBlur(band * band, (0, 0), 4)) + 0.3  # or a window's edges would outweigh the wall
        sheet = sampled_at(band, self._map) * self._shown
        return sheet, _spectrum(sheet)

    def peak(self, pair: Pair, near: Floats | None = None, within: Floats | float = 0) -> tuple[Floats, float]:
        """Returns the best shift from the first frame to the second, and its score."""
        scores = _correlate(*(self.texture(end)[1] for end in pair)) * self._weight
        if near is not None:
            (left, top), (right, bottom) = (np.array([near - within, near + within]) + _CANVAS_PX).clip(0).astype(int)
            scores[:top] = scores[bottom:] = scores[:, :left] = scores[:, right:] = 0
        _, best, _, (x, y) = cv2.minMaxLoc(scores)
        return np.array([x, y], float) - _CANVAS_PX, best

    def ties(self, pair: Pair, shift: Floats) -> Floats | None:
        """Returns ties in shares of each frame. Each is shifted a little further, as the frames differ in size."""
        reach = _PATCH_PX + _SEARCH_PX
        first, second = (np.pad(self.texture(end)[0], reach) for end in pair)
        moved = cv2.warpAffine(self._shown, np.column_stack([np.eye(2), shift]), self._shown.shape)
        shared = np.argwhere(cv2.erode(self._shown * moved, np.ones((13, 13), np.uint8)))[:, ::-1]
        if len(shared) < 10 * TIES:
            return None
        starts = np.array(
            [
                cell.mean(axis=0)
                for band in np.array_split(shared, 4)
                for cell in np.array_split(band[np.argsort(band[:, 0], kind="stable")], TIES // 4)
            ]
        ).astype(int)
        ends = (starts - shift).astype(int)
        offsets = np.square(np.indices((2 * _SEARCH_PX + 1,) * 2) - _SEARCH_PX).sum(axis=0)
        for start, end in zip(starts + _SEARCH_PX, ends, strict=True):
            patch = first[start[1] : start[1] + 2 * _PATCH_PX, start[0] : start[0] + 2 * _PATCH_PX]
            around = second[end[1] : end[1] + 2 * reach, end[0] : end[0] + 2 * reach]
            scores = cv2.matchTemplate(around, patch, cv2.TM_CCORR_NORMED) - 0.02 * offsets  # an edge alone says little
            end += np.array(cv2.minMaxLoc(scores)[3]) - _SEARCH_PX
        return np.stack([self._lens.to_frame(points + 0.5) / self._size for points in (starts, ends)])


def correlated_links(
    pairs: Collection[Pair], captures: Mapping[str, Capture], size: tuple[int, int], read: Callable[[str], Image]
) -> dict[Pair, TiePoints]:
    """Returns links for those of these pairs that can be joined. All share a lens; `read` gives one in grey."""
    moves = {pair: move for pair in pairs if (move := _sideways_move(*(captures[end] for end in pair))) is not None}
    if len(moves) < _FEWEST_SURE:
        return {}
    read, nearest = cache(read), sorted(moves, key=lambda pair: (abs(np.hypot(*moves[pair]) - 1), pair))
    lenses = [_Textures(size, distortion, read) for distortion in _DISTORTIONS]
    sheets = max(lenses, key=lambda lens: sum(lens.peak(pair)[1] for pair in nearest[:_PAIRS_FOR_A_LENS]))
    free = {pair: sheets.peak(pair) for pair in nearest[: 4 * _PAIRS_FOR_A_LENS] if moves[pair].any()}
    rates = [
        shift @ moves[pair] / (moves[pair] @ moves[pair]) for pair, (shift, score) in free.items() if score > _SURE
    ]
    if len(rates) < _FEWEST_SURE or (px_per_m := float(np.median(rates))) <= 0:
        return {}
    pitch = math.radians(captures[nearest[0][0]].pitch_deg or 0)
    errors = np.array([POSITION_ERROR_M, math.hypot(POSITION_ERROR_M * math.sin(pitch), _HEIGHT_ERROR_M)])
    flown = np.array(list(moves.values())) * px_per_m
    expected, within = flown, errors * px_per_m
    for _ in range(_NARROWINGS):  # a row of like windows matches at several shifts, and only one suits all the frames
        peaks = {pair: sheets.peak(pair, near, within) for pair, near in zip(moves, expected, strict=True)}
        expected, within = _reconciled(peaks, flown, errors * px_per_m), np.maximum(within / 3, _CLOSES_PX)
    fitting = {
        pair: peak
        for (pair, peak), near in zip(peaks.items(), expected, strict=True)
        if peak[1] > _LIKELY and np.hypot(*(peak[0] - near)) < _CLOSES_PX
    }
    closing = _in_triangles({pair: shift for pair, (shift, _) in fitting.items()})
    return {
        pair: TiePoints(ties, round(score), _TIE_ERROR)
        for pair, (shift, score) in fitting.items()
        if (pair in closing or score > _SURE) and (ties := sheets.ties(pair, shift)) is not None
    }


def _reconciled(peaks: Mapping[Pair, tuple[Floats, float]], flown: Floats, errors: Floats) -> Floats:
    """Returns the shifts between the frames' places that agree best with these peaks and with the flight."""
    ends = np.unique(list(peaks), return_inverse=True)[1].reshape(-1, 2)
    shifts, scores = map(np.array, zip(*peaks.values(), strict=True))
    expected, strengths = flown, (scores - _LIKELY + 1).clip(0) ** 2
    for tolerance in np.geomspace(errors.max(), _CLOSES_PX / 2, 8):
        trust = strengths / (tolerance**2 + np.square(shifts - expected).sum(axis=1))
        weights = trust[:, None] + (2 / errors) ** 2
        targets = (trust[:, None] * shifts + (2 / errors) ** 2 * flown) / weights
        expected = np.column_stack(
            [np.diff(fit_steps(ends, targets[:, axis], weights[:, axis], 1e-9)[ends])[:, 0] for axis in (0, 1)]
        )
    return expected


def _sideways_move(start: Capture, end: Capture) -> Floats | None:
    """Returns the metres that the camera moved to its right and down, if it is known to have kept its direction."""
    travel, angles = travel_m(start, end), np.array([[each.yaw_deg, each.pitch_deg] for each in (start, end)], float)
    if not travel or (axes := camera_axes(start)) is None:
        return None
    if not (np.abs((angles[1] - angles[0] + 180) % 360 - 180) <= _MOST_TURN_DEG).all():
        return None
    return axes[:2] @ travel


def _in_triangles(shifts: Mapping[Pair, Floats]) -> set[Pair]:
    """Returns the pairs whose shift is the sum of those through some third frame."""
    from_frame: defaultdict[str, dict[str, Floats]] = defaultdict(dict)
    for (first, second), shift in shifts.items():
        from_frame[first][second], from_frame[second][first] = shift, -shift
    return {
        (first, second)
        for (first, second), shift in shifts.items()
        for third in from_frame[first].keys() & from_frame[second].keys()
        if np.hypot(*(from_frame[first][third] - from_frame[second][third] - shift)) < _CLOSES_PX
    }


def _spectrum(sheet: Floats) -> Floats:
    return rfft2(sheet, (2 * _CANVAS_PX, 2 * _CANVAS_PX))


def _correlate(first: Floats, second: Floats) -> Floats:
    return np.fft.fftshift(irfft2(first * second.conj()))
