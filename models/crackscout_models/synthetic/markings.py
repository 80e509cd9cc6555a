"""Paint, writing and stains. Each function changes a float RGB surface in place and returns what it hides."""

import cv2
import numpy as np
from numpy.random import Generator

from crackscout_edge.geometry.arrays import Floats
from crackscout_models.synthetic.ink import blank, noise_over, overlay, paint_colour, ramp, shifted, soften, stroke
from crackscout_models.synthetic.noise import field, log_uniform


def _scribble(rng: Generator, start: Floats, size_px: float) -> Floats:
    """Returns the path of a pen: loops and sharp turns that drift in one direction."""
    knots = rng.normal(0, size_px / 2, (rng.integers(3, 12), 2))
    knots += start + np.arange(len(knots))[:, None] * rng.normal(0, size_px / 4, 2)
    path = cv2.resize(knots, (2, 30 * len(knots)), interpolation=cv2.INTER_CUBIC)
    return path if rng.random() < 0.7 else cv2.resize(knots, (2, 30 * len(knots)))


def handwriting(rng: Generator, surface: Floats) -> Floats:
    """Draws an inspector's notes in pencil, marker, crayon or chalk."""
    ink, size, thickness = blank(surface), log_uniform(rng, 10, 90), int(log_uniform(rng, 1, 6))
    for _ in range(rng.integers(1, 5)):
        stroke(ink, _scribble(rng, rng.uniform(0, surface.shape[1::-1]), size), thickness)
    grain = np.clip(1 + rng.uniform(0, 0.7) * noise_over(rng, surface, rng.uniform(1.5, 4)), 0, 1)
    cover = soften(ink, rng.uniform(0.4, 1.0)) * grain * rng.uniform(0.3, 1)
    overlay(surface, paint_colour(rng), cover)
    return cover


def graffiti(rng: Generator, surface: Floats) -> Floats:
    """Draws sprayed tags, and filled letters with outlines."""
    hidden = np.zeros(surface.shape[:2], np.float32)
    for _ in range(rng.integers(1, 4)):
        path = _scribble(rng, rng.uniform(0, surface.shape[1::-1]), log_uniform(rng, 25, 260))
        thickness = int(log_uniform(rng, 2, 22))
        layers = [thickness] if rng.random() < 0.65 else [3 * thickness + 2 * int(rng.integers(2, 8)), 3 * thickness]
        for width in layers:
            ink = blank(surface)
            stroke(ink, path, width)
            cover = soften(ink, log_uniform(rng, 0.5, 1 + thickness / 5))
            cover *= np.clip(rng.uniform(0.6, 1.2) + rng.uniform(0, 0.3) * noise_over(rng, surface, 2.5), 0, 0.95)
            overlay(surface, paint_colour(rng), cover)
            hidden = np.maximum(hidden, cover)
    return hidden


def peeling(rng: Generator, surface: Floats) -> Floats:
    """Draws paint or render that has flaked off in islands, whose lifted rims cast a thin shadow."""
    size = log_uniform(rng, 15, 160)
    relief = sum(noise_over(rng, surface, max(2, size / 2.5**octave)) * 0.45**octave for octave in range(4))
    bare = ramp((np.asarray(relief) - rng.uniform(0, 1.2)) * size / 2)
    colour = paint_colour(rng) if rng.random() < 0.4 else surface.mean(axis=(0, 1)) * rng.choice([0.6, 0.8, 1.2, 1.4])
    overlay(surface, colour, (1 - bare) * rng.uniform(0.5, 0.9))
    if rng.random() < 0.25:  # steel rusts where it is bare
        overlay(surface, np.array([110, 60, 35]) * rng.uniform(0.5, 1.4), bare * rng.uniform(0.4, 0.9))
    rim = bare * (1 - shifted(rng, bare, log_uniform(rng, 1, 4)))
    lifted = np.clip(0.7 + 0.5 * noise_over(rng, surface, 25), 0, 1)
    surface *= (1 - rng.uniform(0.2, 0.8) * rim * lifted + rng.uniform(0, 0.1) * bare * noise_over(rng, surface, 3))[
        ..., None
    ]
    return rim


def run_off(rng: Generator, surface: Floats) -> Floats:
    """Draws the trails that dirty water, rust or lime leave as they run down."""
    height, width = surface.shape[:2]
    grain = log_uniform(rng, 3, 25)
    trails = field(rng, height, width, grain, grain * rng.uniform(10, 50)) + 0.5 * noise_over(rng, surface, 90)
    trails += rng.uniform(0.03, 0.25) * noise_over(rng, surface, 3)
    cover = ramp(trails - rng.uniform(0.6, 1.7), rng.uniform(0.4, 1.5)) * rng.uniform(0.25, 0.85)
    colours = np.array([[35, 35, 30], [35, 35, 30], [130, 70, 30], [240, 238, 230], [50, 65, 35]])
    overlay(surface, rng.choice(colours), cover)
    return cover / 2


def blotches(rng: Generator, surface: Floats) -> Floats:
    """Draws the ragged stains of damp, form oil or lichen, which are flat. Returns where they lie."""
    size = log_uniform(rng, 6, 90)
    level = (
        noise_over(rng, surface, size)
        + 0.5 * noise_over(rng, surface, size / 3 + 1)
        + 0.6 * noise_over(rng, surface, 150)
    )
    cover = ramp(8 * (level - rng.uniform(0, 1.8)), log_uniform(rng, 1, 10))
    surface *= 1 + cover[..., None] * (rng.uniform(-0.4, 0.15) + rng.uniform(0, 0.06) * np.array([1, 0.3, -1]))
    return cover
