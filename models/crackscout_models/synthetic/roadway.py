"""A drawn road with known defects, as seen from above, and its centre line."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from crackscout_edge.geometry.arrays import Floats, Image
from crackscout_edge.geometry.geodesy import moved_by
from crackscout_models.synthetic import pavement
from crackscout_models.synthetic.cracks import draw_crack
from crackscout_models.synthetic.noise import field, ragged_path
from crackscout_models.synthetic.potholes import draw_pothole

ORIGIN = 52.2, 0.12
LANE_M, HALF_WIDTH_M, BEND_RADIUS_M, MARGIN_M = 3.6, 4.0, 250.0, 30.0


@dataclass(frozen=True)
class Defect:
    name: str
    from_m: float
    to_m: float
    left_m: float  # of the lane's centre line
    right_m: float


def place_of(chainage_m: float, right_m: float = 0.0) -> Floats:
    """Returns metres east and north of `ORIGIN`. The road starts northwards, and bends to the right."""
    angle, radius = chainage_m / BEND_RADIUS_M, BEND_RADIUS_M - right_m
    return np.array([BEND_RADIUS_M - radius * np.cos(angle), radius * np.sin(angle)])


def write_alignment(path: Path, length_m: float) -> Path:
    line = [moved_by(ORIGIN, *place_of(at_m))[::-1] for at_m in np.linspace(0, length_m, 1 + int(length_m / 5))]
    path.write_text(json.dumps({"type": "Feature", "geometry": {"type": "LineString", "coordinates": line}}))
    return path


def draw_road(rng: Generator, length_m: float, pixel_m: float, defects: Sequence[Defect]) -> Image:
    """Returns the road as if it were straight, with `MARGIN_M` more at each end. Its rows run against the chainage."""
    rows, columns = round((length_m + 2 * MARGIN_M) / pixel_m), round(2 * HALF_WIDTH_M / pixel_m)
    grain = 125 + np.sum(
        [depth * field(rng, rows, columns, max(1, size / pixel_m)) for size, depth in ((0.02, 6), (0.2, 1.5), (2, 2))],
        axis=0,
    )
    road = np.repeat(grain[..., None], 3, axis=2).astype(np.float32)
    stones = np.clip(128 + 35 * field(rng, 90, 90, 3), 0, 255).astype(np.uint8)[..., None].repeat(3, axis=2)

    def window(item: Defect, along_m: float = 0, across_m: float = 0) -> Floats:
        top, bottom = (round((length_m + MARGIN_M - m) / pixel_m) for m in (item.to_m + along_m, item.from_m - along_m))
        left, right = (round((HALF_WIDTH_M + m) / pixel_m) for m in (item.left_m - across_m, item.right_m + across_m))
        return road[top:bottom, left:right]

    edge_line = Defect("", -MARGIN_M, length_m + MARGIN_M, 2.0, 2.12)
    window(edge_line)[:] = 215
    window(replace(edge_line, left_m=3.0, right_m=4.0))[:] *= np.array([0.6, 0.85, 0.4], np.float32)
    for at_m in np.arange(-20, length_m + 20, 9).tolist():
        window(Defect("", at_m, at_m + 3, -2.12, -2.0))[:] = 215
    for item in defects:
        if item.name == "pothole":
            around = window(item, 0.24 * (item.to_m - item.from_m), 0.24 * (item.right_m - item.left_m))
            draw_pothole(rng, around, stones, stones)
        elif item.name == "patch":
            window(item)[:] *= 0.72
        elif item.name == "alligator crack":
            window(item)[:] *= (1 - 0.55 * pavement.crack_network(rng, window(item), 0.2 / pixel_m, 1))[..., None]
        else:
            is_along = item.name == "longitudinal crack"
            part = window(item, across_m=0.2) if is_along else window(item, along_m=0.2)
            start = np.array([part.shape[1] / 2, 0] if is_along else [0, len(part) / 2])
            path = ragged_path(rng, start, is_along * np.pi / 2, max(part.shape[:2]), 0.35)
            draw_crack(rng, part, width_px=0.022 / pixel_m, contrast=0.7, paths=[(path, 1.0)])
    return road.clip(0, 255).astype(np.uint8)
