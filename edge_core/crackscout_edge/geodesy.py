"""Distances between nearby positions."""

import math

from crackscout_edge.ingest.capture import Capture

_METRES_PER_DEGREE = math.radians(6_371_000)


def east_north_m(origin: tuple[float, float], place: tuple[float, float]) -> tuple[float, float]:
    """Between two (lat, lon). On the tangent plane, which over a site is right to within a percent."""
    east = ((place[1] - origin[1] + 180) % 360 - 180) * math.cos(math.radians(origin[0]))
    return east * _METRES_PER_DEGREE, (place[0] - origin[0]) * _METRES_PER_DEGREE


def moved_by(origin: tuple[float, float], east_m: float, north_m: float) -> tuple[float, float]:
    lon = origin[1] + east_m / _METRES_PER_DEGREE / max(math.cos(math.radians(origin[0])), 1e-6)
    return float(origin[0] + north_m / _METRES_PER_DEGREE), float((lon + 180) % 360 - 180)


def travel_m(start: Capture, end: Capture) -> tuple[float, float, float] | None:
    """East, north and up; None unless both have a position."""
    if start.lat is None or start.lon is None or end.lat is None or end.lon is None:
        return None
    up = 0.0 if start.height_m is None or end.height_m is None else end.height_m - start.height_m
    return *east_north_m((start.lat, start.lon), (end.lat, end.lon)), up
