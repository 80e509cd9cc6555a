"""Distances between nearby positions."""

import math

_METRES_PER_DEGREE = math.radians(6_371_000)


def east_north_m(origin: tuple[float, float], place: tuple[float, float]) -> tuple[float, float]:
    """Between two (lat, lon). On the tangent plane, which over a site is right to within a percent."""
    east = ((place[1] - origin[1] + 180) % 360 - 180) * math.cos(math.radians(origin[0]))
    return east * _METRES_PER_DEGREE, (place[0] - origin[0]) * _METRES_PER_DEGREE


def moved_by(origin: tuple[float, float], east_m: float, north_m: float) -> tuple[float, float]:
    lon = origin[1] + east_m / _METRES_PER_DEGREE / max(math.cos(math.radians(origin[0])), 1e-6)
    return float(origin[0] + north_m / _METRES_PER_DEGREE), float((lon + 180) % 360 - 180)
