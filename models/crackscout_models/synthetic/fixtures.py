"""Things in front of a structure. Each function changes a float RGB surface in place and returns what it hides."""

import cv2
import numpy as np
from numpy.random import Generator

from crackscout_edge.geometry.arrays import Floats
from crackscout_models.synthetic.ink import (
    axes,
    blank,
    built_heading,
    noise_over,
    overlay,
    paint_colour,
    ramp,
    shifted,
    soften,
    stroke,
)
from crackscout_models.synthetic.noise import log_uniform, pick, ragged_path

_PLANT_COLOURS = ((60, 45, 30), (35, 30, 25), (70, 100, 40), (40, 65, 30), (165, 145, 100), (110, 80, 55))


def _stand_off(rng: Generator, surface: Floats, thing: Floats, cover: Floats, reach_px: float) -> Floats:
    """Lays `thing` over the surface, and its shadow beside it."""
    shadow = cv2.GaussianBlur(shifted(rng, cover, reach_px), (0, 0), log_uniform(rng, 0.5, 3))
    surface *= (1 - rng.uniform(0, 0.75) * shadow)[..., None]
    overlay(surface, thing, cover)
    return cover


def pipes(rng: Generator, surface: Floats) -> Floats:
    """Draws a pipe or a sagging cable, a railing's row of bars, or a mesh."""
    along, across = axes(rng, surface, built_heading(rng))
    radius = log_uniform(rng, 0.7, 18)
    if rng.random() < 0.35:
        across += rng.uniform(2, 25) * np.sin(along / rng.uniform(40, 160))
    if rng.random() < 0.45:
        pitch = radius * log_uniform(rng, 2.1, 16) + 3
        across = across % pitch - pitch / 2
        if rng.random() < 0.4:
            along = along % (pitch * rng.choice([1, 1, 4])) - pitch / 2
            across = np.where(np.abs(along) < np.abs(across), along, across)
    light = 0.55 + rng.uniform(0.1, 0.6) * np.cos(np.clip(across / radius, -1, 1) * 1.7 + rng.uniform(-1, 1))
    light *= 1 + rng.uniform(0, 0.15) * noise_over(rng, surface, log_uniform(rng, 3, 20))
    if rng.random() < 0.25:  # the ribs of a bar or a hose
        light *= 1 + 0.25 * np.sin(along * 3 / max(radius, 2))
    colour = np.array([105, 60, 40]) if rng.random() < 0.2 else paint_colour(rng)
    cover = ramp(radius - np.abs(across), 1.3)
    return _stand_off(rng, surface, light[..., None] * colour.astype(np.float32), cover, radius * rng.uniform(0.3, 3))


def plants(rng: Generator, surface: Floats) -> Floats:
    """Draws twigs, creepers or grass: smoother than cracks, crossing each other, and often in leaf."""
    stems, leaves = blank(surface), blank(surface)
    heading, thickness, leaf = rng.uniform(0, 7), log_uniform(rng, 1, 6), log_uniform(rng, 2, 14)
    spread, leafy = rng.uniform(0.2, 1), rng.random() < 0.6
    paths: list[Floats] = []
    for _ in range(int(log_uniform(rng, 5, 40))):
        forks = bool(paths) and rng.random() < 0.6
        start = rng.choice(pick(rng, paths)) if forks else rng.uniform(0, surface.shape[1::-1])
        path = ragged_path(rng, start, rng.normal(heading, spread), rng.uniform(40, 220), rng.uniform(0.3, 1.2))
        paths.append(cv2.blur(path, (1, 21), borderType=cv2.BORDER_REPLICATE))
        stroke(stems, paths[-1], max(1, round(thickness * rng.uniform(0.3, 0.7 if forks else 1.2))))
        for point in rng.choice(path, int(rng.integers(7)) * leafy):
            size = leaf * rng.uniform(1.4, 2.6), leaf * rng.uniform(0.6, 1.4)
            cv2.ellipse(leaves, (tuple(point + rng.normal(0, leaf / 2, 2)), size, rng.uniform(0, 180)), 255, -1)
    light = np.exp(0.25 * noise_over(rng, surface, 7))[..., None]
    hidden = [
        _stand_off(rng, surface, light * pick(rng, _PLANT_COLOURS), soften(ink, log_uniform(rng, 0.5, 1.5)), 2 + leaf)
        for ink in (stems, leaves)[: 1 + leafy]
    ]
    return np.asarray(np.max(hidden, axis=0))


def gauge(rng: Generator, surface: Floats) -> Floats:
    """Draws a crack gauge or a ruler: a card with rows of printed lines."""
    along, across = axes(rng, surface, built_heading(rng))
    half, pitch = log_uniform(rng, 12, 70), log_uniform(rng, 4, 30)
    cover = ramp(np.minimum(half - np.abs(across), half * rng.uniform(1.5, 6) - np.abs(along)))
    weight = np.clip(pitch * (0.1 + along / 1500), 0.3, None)
    ticks = ramp(weight - np.abs(along % pitch - pitch / 2)) * ramp(np.abs(across) - half * rng.uniform(0.1, 0.7))
    colour = np.array([230, 230, 225] if rng.random() < 0.7 else [225, 195, 50], np.float32) * rng.uniform(0.7, 1.1)
    return _stand_off(rng, surface, (1 - 0.85 * ticks)[..., None] * colour, cover, rng.uniform(1, 5))
