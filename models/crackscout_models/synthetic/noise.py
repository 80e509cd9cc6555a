"""Smooth random fields and curves, the raw material of everything drawn."""

from collections.abc import Sequence
from typing import TypeVar

import cv2
import numpy as np
from numpy.random import Generator

from crackscout_edge.geometry.arrays import Floats

Item = TypeVar("Item")


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def pick(rng: Generator, items: Sequence[Item]) -> Item:
    return items[int(rng.integers(len(items)))]


def field(rng: Generator, height: int, width: int, grain_x: float, grain_y: float | None = None) -> Floats:
    """Returns noise of about unit spread whose blobs are `grain` pixels across."""
    coarse = rng.standard_normal((int(height / (grain_y or grain_x)) + 2, int(width / grain_x) + 2), np.float32)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def wave(rng: Generator, count: int, period: float) -> Floats:
    """Returns noise along a line, with corners where its slope changes."""
    knots = np.cumsum(rng.uniform(0.3, 1.7, int(2 * count / period) + 4)) * period - period
    return np.interp(np.arange(count), knots, rng.standard_normal(len(knots)))


def ragged_path(rng: Generator, start: Floats, heading: float, length: float, roughness: float) -> Floats:
    """Points one pixel apart along a heading, pushed sideways at every scale as a fracture is."""
    count = max(int(length), 4)
    periods = (3, 7, 17, 45, 130)
    sideways = roughness * sum(wave(rng, count, period) * period * rng.uniform(0.04, 0.17) for period in periods)
    offsets = np.asarray(sideways)
    forward, normal = np.array([np.cos(heading), np.sin(heading)]), np.array([-np.sin(heading), np.cos(heading)])
    return start + np.arange(count)[:, None] * forward + (offsets - offsets[0])[:, None] * normal


def crossing(rng: Generator, height: int, width: int, roughness: float, heading: float | None = None) -> Floats:
    """Returns a path right across a canvas."""
    heading = rng.uniform(0, 2 * np.pi) if heading is None else heading
    reach = float(np.hypot(height, width))
    path = ragged_path(rng, np.zeros(2), heading, 2 * reach, roughness)
    return path - path[len(path) // 2] + rng.uniform(0.05, 0.95, 2) * [width, height]
