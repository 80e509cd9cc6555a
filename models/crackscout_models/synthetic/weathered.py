"""Cracks that time has changed. Each function draws on a float RGB surface and returns the crack's mask."""

import cv2
import numpy as np
from numpy.random import Generator

from crackscout_edge.geometry.arrays import Floats, Image
from crackscout_models.synthetic.cracks import Paths, crack_paths, draw_crack, with_label_margin
from crackscout_models.synthetic.ink import blank, noise_over, overlay, ramp, shifted
from crackscout_models.synthetic.noise import log_uniform


def _distance_to(surface: Floats, paths: Paths) -> Floats:
    lines = cv2.polylines(blank(surface) + 1, [np.rint(path).astype(np.int32) for path, _ in paths], False, 0)
    return cv2.GaussianBlur(cv2.distanceTransform(lines, cv2.DIST_L2, 3).clip(max=100), (3, 3), 0)


def draw_broken_crack(rng: Generator, surface: Floats, paths: Paths | None = None) -> Image:
    """Draws a wide crack whose lips have broken away, with one wall lit and grit in it."""
    half = log_uniform(rng, 1.2, 11)
    paths = paths or crack_paths(rng, surface.shape[0], surface.shape[1])[:2]
    lips = 0.22 * noise_over(rng, surface, 2 * half + 2) + 0.25 * noise_over(rng, surface, 40)
    depth = half * np.exp(lips + 0.08 * noise_over(rng, surface, 3)) - _distance_to(surface, paths)
    gap = ramp(depth, rng.uniform(1, 2.5))
    floor = gap * shifted(rng, gap, half * rng.uniform(0, 1.2))
    grit = np.clip(1 - rng.uniform(0, 0.5) * (noise_over(rng, surface, half + 2) + 0.5), 0.2, 1)
    shade = (1 - rng.uniform(0.15, 0.55) * gap) * (1 - rng.uniform(0.4, 0.9) * floor * grit)
    if rng.random() < 0.4:  # fresh concrete shows where the lips broke
        shade *= 1 + rng.uniform(-0.2, 0.3) * ramp(depth + half * (0.5 + noise_over(rng, surface, 15))) * (1 - gap)
    surface *= shade[..., None]
    return with_label_margin(gap > 0.5)


def draw_filled_crack(rng: Generator, surface: Floats) -> Image:
    """Draws a crack under an uneven crust of lime, or a band of damp or rust, through which it shows in places."""
    paths = crack_paths(rng, surface.shape[0], surface.shape[1])
    reach = log_uniform(rng, 2.5, 12) * np.exp(0.4 * noise_over(rng, surface, 25) + 0.25 * noise_over(rng, surface, 5))
    crust = ramp(reach - _distance_to(surface, paths), log_uniform(rng, 1.5, 10))
    colour = rng.choice(np.array([[240, 238, 230], [60, 58, 52], [140, 85, 45]]), p=[0.7, 0.2, 0.1])
    overlay(surface, colour, crust * rng.uniform(0.25, 0.85 if colour[0] > 200 else 0.5))
    return draw_crack(rng, surface, width_px=log_uniform(rng, 0.8, 3), contrast=log_uniform(rng, 0.1, 0.6), paths=paths)
