"""The metadata dimensions over which coverage is counted."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta

import numpy as np

from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.ingest.capture import Capture

CLUSTER = "cluster"
ILLUMINATION = "illumination"
Counts = dict[str, dict[str, int]]


def categorise(capture: Capture, tags: Mapping[str, str], brightness: float) -> dict[str, str]:
    """Returns a frame's category in each metadata dimension that is known."""
    light = "dim" if brightness < 80 else "bright" if brightness > 175 else "even"
    if (elevation := sun_elevation_deg(capture)) is not None:
        light += ", night" if elevation < 0 else ", low sun" if elevation < 25 else ", high sun"
    categories = {ILLUMINATION: light}
    if capture.range_m:
        categories["distance"] = "near" if capture.range_m < 3 else "middle" if capture.range_m < 10 else "far"
    if capture.camera:
        categories["source"] = capture.camera
    return categories | {name: tags[name].casefold() for name in ("component", "surface") if tags.get(name)}


def sun_elevation_deg(capture: Capture) -> float | None:
    """Returns the sun's height, to a few degrees. A clock without a zone is taken to show the sun's own time."""
    if capture.captured_at is None or capture.lat is None or capture.lon is None:
        return None
    moment, offset = capture.captured_at, capture.captured_at.utcoffset()
    hours = moment.hour + moment.minute / 60 + (0 if offset is None else capture.lon / 15 - offset / timedelta(hours=1))
    declination = math.radians(-23.44) * math.cos(2 * math.pi * (moment.timetuple().tm_yday + 10) / 365)
    latitude, hour_angle = math.radians(capture.lat), math.radians(15 * (hours - 12))
    sine = math.sin(latitude) * math.sin(declination) + math.cos(latitude) * math.cos(declination) * math.cos(
        hour_angle
    )
    return math.degrees(math.asin(max(-1, min(1, sine))))


def with_clusters(categories: Sequence[Mapping[str, str]], embeddings: Floats, centres: Floats) -> list[dict[str, str]]:
    nearest = np.argmin((centres**2).sum(axis=1) - 2 * embeddings @ centres.T, axis=1)
    return [{**known, CLUSTER: str(cluster)} for known, cluster in zip(categories, nearest.tolist(), strict=True)]


def count_categories(frames: Iterable[Mapping[str, str]], earlier: Counts | None = None) -> Counts:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for dimension, known in (earlier or {}).items():
        counts[dimension].update(known)
    for categories in frames:
        for dimension, category in categories.items():
            counts[dimension][category] += 1
    return {dimension: dict(counter) for dimension, counter in counts.items()}
