"""Distances between nearby positions, on the WGS84 ellipsoid."""

import math
from functools import cache

from geographiclib.geodesic import Geodesic

_STEP_DEG = 0.001


def east_north_m(origin: tuple[float, float], place: tuple[float, float]) -> tuple[float, float]:
    """Returns the metres from one (lat, lon) to another, on the plane at `origin`: right to 0.1% within a kilometre.

    Ranking and the maps ask this of every frame, and a geodesic for each took 53 us against 0.5 us.
    """
    east_scale, north_scale = _metres_per_degree(round(origin[0] / _STEP_DEG))
    return ((place[1] - origin[1] + 180) % 360 - 180) * east_scale, (place[0] - origin[0]) * north_scale


@cache
def _metres_per_degree(latitude_steps: int) -> tuple[float, float]:
    lat = abs(latitude_steps) * _STEP_DEG
    east, north = (Geodesic.WGS84.Inverse(lat, 0, *end)["s12"] for end in ((lat, _STEP_DEG), (lat - _STEP_DEG, 0)))
    return east / _STEP_DEG, north / _STEP_DEG


def moved_by(origin: tuple[float, float], east_m: float, north_m: float) -> tuple[float, float]:
    end = Geodesic.WGS84.Direct(*origin, math.degrees(math.atan2(east_m, north_m)), math.hypot(east_m, north_m))
    return float(end["lat2"]), float(end["lon2"])
