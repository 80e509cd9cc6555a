"""Choosing frames from a moving picture: one for each step of travel, and the sharpest near that step."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from av import VideoFrame

from crackscout_edge.geometry.arrays import Floats, Image
from crackscout_edge.ingest.capture import Capture, travel_m
from crackscout_edge.ingest.pixels import encode_jpeg
from crackscout_edge.ingest.zones import Zones, zone_mask
from crackscout_edge.system.settings import VideoSettings

_SMALL_PX = 320
_NEARBY = 0.25  # of a step
_OPENING_S = 0.5
_GRID = 8
_FEWEST_POINTS = 8
_ROUND_TRIP_PX = 1.5
_JPEG_QUALITY = 95
_ROLLING = 0.02  # of the picture: the road has moved, so a change of position is no drift of the fixes
_SURELY_MOVED_M = 12.0
_QUICKEST_S = 0.13  # 3 m at 80 km/h; at speed the road is a blur, and would seem new in every picture


@dataclass(frozen=True)
class TimedPicture:
    second: float
    picture: VideoFrame
    capture: Capture
    pixel_aspect: float = 1.0  # width over height; anamorphic video is stored squeezed

    def upright(self, pixels: Image) -> Image:
        return np.ascontiguousarray(np.rot90(pixels, round(self.picture.rotation / 90)))

    def as_jpeg(self) -> bytes:
        pixels: Image = self.picture.to_ndarray(format="rgb24")
        if (aspect := self.pixel_aspect) != 1:
            pixels = cv2.resize(pixels, None, fx=max(aspect, 1), fy=max(1 / aspect, 1), interpolation=cv2.INTER_CUBIC)
        return encode_jpeg(self.upright(pixels), _JPEG_QUALITY)


class _Motion:
    """How far the view has moved since it was anchored. As a displacement, a hover's jitter adds up to nothing."""

    def __init__(self, zones: Zones, quantile: float) -> None:
        self._zones, self._quantile = zones, quantile
        self._grey: Image | None = None
        self._start = self._now = np.zeros((0, 2), np.float32)
        self._count = 0

    def anchor(self, grey: Image) -> None:
        """Anchors on the best corner in each cell of a grid, so that passing traffic cannot hold most of the points."""
        self._grey, (height, width) = grey, grey.shape
        corners = cv2.cornerMinEigenVal(grey, 7) * ~_grown(zone_mask(self._zones, width, height))
        rows, columns = height // _GRID, width // _GRID
        blocks = corners[: rows * _GRID, : columns * _GRID].reshape(_GRID, rows, _GRID, columns)
        cells = blocks.swapaxes(1, 2).reshape(_GRID**2, -1)
        origins = np.argwhere(np.ones((_GRID, _GRID))) * [rows, columns]
        places = origins + np.column_stack(np.divmod(cells.argmax(axis=1), columns))
        self._start = self._now = places[cells.max(axis=1) > 1e-6, ::-1].astype(np.float32)
        self._count = len(self._start)

    def follow(self, grey: Image) -> float:
        """Returns how far the view has moved, in shares of the picture.

        A point that is lost has moved beyond measure.
        """
        before, self._grey = self._grey, grey
        if before is None or before.shape != grey.shape or self._count < _FEWEST_POINTS:
            self.anchor(grey)  # after a blank picture, whatever appears is new
            return math.inf if before is not None and self._count >= _FEWEST_POINTS else 0.0
        if not len(self._now):
            return math.inf
        there, found, _ = cv2.calcOpticalFlowPyrLK(before, grey, self._now, np.empty(0), winSize=(15, 15))
        back, _, _ = cv2.calcOpticalFlowPyrLK(grey, before, there, np.empty(0), winSize=(15, 15))
        kept = (found.ravel() > 0) & (np.abs(back - self._now).max(axis=1) < _ROUND_TRIP_PX)
        self._start, self._now = self._start[kept], there[kept]
        if len(self._now) < self._count / 5:
            return math.inf
        return float(np.quantile((np.abs(self._now - self._start) / grey.shape[::-1]).sum(axis=1), self._quantile))


def _grown(mask: Floats) -> Floats:
    return cv2.dilate(mask.view(np.uint8), np.ones((15, 15), np.uint8)) > 0


class Sampler:
    def __init__(self, settings: VideoSettings, zones: Zones = (), road_step_m: float | None = None) -> None:
        """`road_step_m` is for a vehicle's camera, whose scenery stands nearly still while the road streams past."""
        self._settings, self._road_step_m, self._is_rolling = settings, road_step_m, False
        self._motion = _Motion((*zones, (0, 0, 1, 0.5)), 0.85) if road_step_m else _Motion(zones, 0.5)
        self._anchor: TimedPicture | None = None
        self._is_opening = True
        self._best: tuple[float, TimedPicture] | None = None
        self._last: tuple[float, TimedPicture] | None = None  # with its progress

    def take(self, timed: TimedPicture) -> list[TimedPicture]:
        """Looks at the next picture, and returns those that are now chosen."""
        progress, chosen = self._progress(timed), []
        self._anchor = self._anchor or timed
        if self._is_opening and (progress > _NEARBY or timed.second - self._anchor.second > _OPENING_S):
            chosen, self._is_opening = self._release(), False
        if self._is_opening or progress >= 1 - _NEARBY:
            # After a cut or a jump, what came before is another view and no rival.
            chosen += self._release() if math.isinf(progress) else []
            sharpness = _sharpness(timed.picture)
            if self._best is None or sharpness > self._best[0]:
                self._best = sharpness, timed
        self._last = progress, timed
        if progress >= 1:
            chosen += self._release()
            self._anchor, self._last, self._is_rolling = timed, None, False
            self._motion.anchor(_small(timed))
        return chosen

    def finish(self) -> list[TimedPicture]:
        """Returns a picture of the last stretch, unless the frame before shows nearly all of it."""
        last, self._last = self._last, None
        return self._release() or ([last[1]] if last and last[0] > _NEARBY else [])

    def _release(self) -> list[TimedPicture]:
        best, self._best = self._best, None
        return [best[1]] if best else []

    def _progress(self, timed: TimedPicture) -> float:
        """Returns the steps travelled since the anchor."""
        step_m = self._settings.every_m or self._road_step_m
        if not (step_m and self._anchor and (travel := travel_m(self._anchor.capture, timed.capture))):
            steps = self._motion.follow(_small(timed)) / (1 - self._settings.overlap)
            if self._road_step_m and self._anchor:
                return min(steps, (timed.second - self._anchor.second) / _QUICKEST_S)
            return steps
        if self._road_step_m and not self._is_rolling:
            self._is_rolling = self._motion.follow(_small(timed)) > _ROLLING or math.hypot(*travel) > _SURELY_MOVED_M
        return math.hypot(*travel) / step_m if self._is_rolling or not self._road_step_m else 0.0


def _small(timed: TimedPicture) -> Image:
    picture, zoom = timed.picture, _SMALL_PX / max(timed.picture.width, timed.picture.height, _SMALL_PX)
    width, height = (max(_GRID, round(side * zoom)) for side in (picture.width, picture.height))
    return timed.upright(picture.reformat(width, height, "gray", interpolation="AREA").to_ndarray())


def _sharpness(picture: VideoFrame) -> float:
    """Measures it at full resolution, in the middle, and in the worse direction, since motion smears only one."""
    grey = picture.to_ndarray(format="gray")
    middle = grey[grey.shape[0] // 4 : -grey.shape[0] // 4, grey.shape[1] // 4 : -grey.shape[1] // 4]
    return min(cv2.norm(cv2.Sobel(middle, cv2.CV_16S, *order), cv2.NORM_L2) for order in ((1, 0), (0, 1)))
