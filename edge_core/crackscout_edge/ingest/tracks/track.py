"""Positions and attitudes over time."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import Literal, TypeAlias

from crackscout_edge.ingest.capture import Capture, is_position
from crackscout_edge.system.errors import BadContentError

Telemetry: TypeAlias = dict[str, float]  # fields of a Capture
# What its seconds count from: the video's start, or 1970 by an unzoned clock such as the camera's own, or by UTC.
Clock: TypeAlias = Literal["video", "camera", "utc"]

POSITION = ("lat", "lon", "alt_m")
HIGHEST_M = 1e5
_EPOCH = datetime(1970, 1, 1)
_LONGEST_GAP_S = 30.0  # over a longer one, such as under a deck, a straight line would be a guess
_HOLDS_S = 1.5
_LATEST_S = 7e9  # the year 2191
_ANGLES = {"yaw_deg": 0, "lon": -180}  # each with the low end of its range


def telemetry_at(lat: float, lon: float, alt_m: float = math.nan) -> Telemetry:
    """Returns a position's values: none without a fix, and no altitude where that is NaN or a receiver's filler."""
    if not is_position(lat, lon):
        return {}
    return {"lat": lat, "lon": lon} | ({"alt_m": alt_m} if abs(alt_m) < HIGHEST_M else {})


def seconds_of(moment: datetime) -> float:
    return moment.timestamp() if moment.tzinfo else (moment - _EPOCH).total_seconds()


def moment_of(seconds: float, clock: Clock) -> datetime:
    return (_EPOCH + timedelta(seconds=seconds)).replace(tzinfo=timezone.utc if clock == "utc" else None)


@dataclass(frozen=True)
class Track:
    clock: Clock
    seconds: list[float]
    values: list[Telemetry]
    started_at: datetime | None = None  # of the video, where a track on its clock says so
    zone_s: float | None = None  # of local time, where a track in UTC says so
    notes: tuple[str, ...] = ()  # how it was read, for its user to check

    @classmethod
    def of(cls, clock: Clock, fixes: Iterable[tuple[float, Telemetry]], started_at: datetime | None = None) -> Track:
        merged: dict[float, Telemetry] = {}
        for second, values in fixes:
            if abs(second) < _LATEST_S:
                merged.setdefault(second, {}).update(values)
        if not merged:
            raise BadContentError("it holds no timed position")
        return cls(clock, sorted(merged), [merged[second] for second in sorted(merged)], started_at)

    @property
    def span_s(self) -> float:
        return self.seconds[-1] - self.seconds[0]

    def covers(self, second: float) -> bool:
        return self.seconds[0] - _HOLDS_S <= second <= self.seconds[-1] + _HOLDS_S

    def at(self, second: float) -> Telemetry:
        """Returns the values at that second, interpolated. It is empty where the track has nothing to say."""
        after = min(bisect_left(self.seconds, second), len(self.seconds) - 1)
        before = max(after - 1, 0)
        start, gap = self.seconds[before], self.seconds[after] - self.seconds[before]
        nearest = min((before, after), key=lambda index: abs(self.seconds[index] - second))
        found = dict(self.values[nearest]) if abs(self.seconds[nearest] - second) <= _HOLDS_S else {}
        if 0 < second - start < gap <= _LONGEST_GAP_S:
            first, last, share = self.values[before], self.values[after], (second - start) / gap
            found |= {name: _between(name, first[name], last[name], share) for name in first.keys() & last.keys()}
        return found


def _between(name: str, first: float, last: float, share: float) -> float:
    if name not in _ANGLES:
        return first + share * (last - first)
    return (first + share * ((last - first + 180) % 360 - 180) - _ANGLES[name]) % 360 + _ANGLES[name]


def with_telemetry(capture: Capture, values: Telemetry) -> Capture:
    """Returns the capture with these values. A camera's own position stays, since two sources differ by metres."""
    if capture.lat is not None and not capture.from_track:
        return capture
    position = dict.fromkeys(POSITION) if capture.from_track else {}
    return capture.model_copy(update=position | values | {"from_track": "lat" in values})
