"""Concrete and asphalt without defects, as float RGB in 0-255."""

import cv2
import numpy as np
from numpy.random import Generator

from crackscout_edge.geometry.arrays import Floats
from crackscout_models.synthetic.noise import field, log_uniform


def concrete(rng: Generator, height: int, width: int) -> Floats:
    strength = log_uniform(rng, 0.008, 0.03)
    shade = np.ones((height, width), np.float32)
    for grain in (1.3, 3, 8, 25, 90):
        shade += strength * rng.uniform(0.4, 1.6) * field(rng, height, width, grain)
    pores = field(rng, height, width, rng.uniform(2, 6)) + 0.4 * field(rng, height, width, 40)
    shade *= 1 - rng.uniform(0.2, 0.7) * np.clip(2 * (pores - rng.uniform(2.2, 3.2)), 0, 1)
    return _tinted(rng, shade, rng.uniform(110, 200))


def aggregate(rng: Generator, height: int, width: int) -> Floats:
    """Draws asphalt or worn concrete, where the gaps between stones look like short cracks."""
    grain = log_uniform(rng, 1.8, 7)
    stones = np.tanh(1.5 * (field(rng, height, width, grain) - rng.uniform(-0.3, 1.2)))
    shade = 1 + log_uniform(rng, 0.04, 0.3) * (stones - stones.mean() + 0.5 * field(rng, height, width, 1.4))
    return _tinted(rng, shade + 0.04 * field(rng, height, width, 50), rng.uniform(60, 170))


def _tinted(rng: Generator, shade: Floats, level: float) -> Floats:
    warmth = rng.normal(0.01, 0.03)
    return cv2.merge([(shade * (level * (1 + tint))).astype(np.float32) for tint in (warmth, 0, -warmth)])
