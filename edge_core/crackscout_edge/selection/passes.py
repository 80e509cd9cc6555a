"""Splitting an inspection into passes: runs from one camera, along one line or from one hover point."""

import math
from collections import deque
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

import numpy as np

from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.ingest.capture import Capture, travel_m

_PAUSE_S = 120
_MOVED_M = 2.5  # over less, a direction would be the noise of the satellite fix
_TURN_DEG = 50
_GIMBAL_TURN_DEG = 40
_LEVEL_M, _LEVEL_CHANGE_M = 0.4, 0.7


class Shot(NamedTuple):
    """Sorts into the order taken."""

    stream: tuple[str, str, str]
    clock: datetime
    path: str
    frame_id: str
    capture: Capture

    @classmethod
    def of(cls, frame_id: str, path: str, device: str, capture: Capture) -> "Shot":
        # Frames with no time keep to their folder, the only hint of what belongs together.
        folder = "" if capture.captured_at else path.replace("\\", "/").rpartition("/")[0]
        clock = (capture.captured_at or datetime.min).replace(tzinfo=None)
        return cls((device, capture.camera or "", folder), clock, path, frame_id, capture)


def split_into_passes(shots: Iterable[Shot]) -> list[list[Shot]]:
    """Returns the passes, each in the order taken. The order of `shots` does not matter."""
    passes: list[list[Shot]] = []
    run = None
    for shot in sorted(shots):
        if run is None or not run.extend(shot):
            run = _Run(shot)
            passes.append([])
        passes[-1].append(shot)
    return passes


class _Run:
    def __init__(self, first: Shot) -> None:
        self._last, self._anchor = first, first.capture
        self._heading: Floats | None = None
        self._heights: deque[float | None] = deque([first.capture.relative_alt_m], maxlen=3)

    def extend(self, shot: Shot) -> bool:
        """Takes the next shot, unless it starts a new pass."""
        last = self._last
        if shot.stream != last.stream or (shot.clock - last.clock).total_seconds() > _PAUSE_S:
            return False
        if _gimbal_turned(last.capture, shot.capture) or self._leaves_level(shot.capture.relative_alt_m):
            return False
        travel = travel_m(self._anchor, shot.capture)
        if travel is None:
            self._anchor = self._anchor if shot.capture.lat is None else shot.capture
        elif (distance := math.hypot(*travel)) >= _MOVED_M:
            heading = np.array(travel) / distance
            if self._heading is not None and self._heading @ heading < math.cos(math.radians(_TURN_DEG)):
                return False
            self._anchor, self._heading = shot.capture, heading
        self._last = shot
        self._heights.append(shot.capture.relative_alt_m)
        return True

    def _leaves_level(self, height_m: float | None) -> bool:
        """Rows of a facade lie a metre apart, which only the barometer resolves."""
        heights = [height for height in self._heights if height is not None]
        if height_m is None or len(heights) < 3 or max(heights) - min(heights) > _LEVEL_M:
            return False
        return abs(height_m - heights[-1]) > _LEVEL_CHANGE_M


def _gimbal_turned(before: Capture, now: Capture) -> bool:
    angles = (before.yaw_deg, now.yaw_deg), (before.pitch_deg, now.pitch_deg)
    return any(a is not None and b is not None and abs((b - a + 180) % 360 - 180) > _GIMBAL_TURN_DEG for a, b in angles)
