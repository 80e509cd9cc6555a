"""Cracks drawn onto a surface, with the mask that a labeller would give them."""

from typing import TypeAlias

import cv2
import numpy as np
from numpy.random import Generator

from crackscout_edge.geometry.arrays import Bools, Floats, Image
from crackscout_models.synthetic.noise import crossing, field, log_uniform, ragged_path, wave

Paths: TypeAlias = list[tuple[Floats, float]]  # points one pixel apart, and their share of the crack's width

_OVERSAMPLE = 3
_LABEL_MARGIN_PX = 3  # labellers draw wider than the crack
_PIECE = 2  # path points per drawn stroke


def draw_crack(
    rng: Generator,
    surface: Floats,
    *,
    width_px: float,
    contrast: float,
    pale_rim: float = 0,
    heading: float | None = None,
    paths: Paths | None = None,
) -> Image:
    """Darkens a float RGB `surface` along `paths`, or a random crack and its branches, and returns the crack's mask."""
    height, width = surface.shape[:2]
    ink = np.zeros((height * _OVERSAMPLE, width * _OVERSAMPLE), np.uint8)
    mask = np.zeros((height, width), np.uint8)
    for path, share in paths or crack_paths(rng, height, width, heading):
        count = len(path)
        taper = np.minimum(1, 0.45 + np.minimum(np.arange(count), np.arange(count)[::-1]) / 40)
        widths = width_px * share * taper * np.exp(0.25 * wave(rng, count, 6) + 0.2 * wave(rng, count, 50))
        depths = np.exp(rng.uniform(0.1, 0.45) * wave(rng, count, 5) + 0.22 * wave(rng, count, 35))
        visible = np.all((path > -8) & (path < [width + 8, height + 8]), axis=1).ravel()
        fine, coarse = (
            np.rint((path + 0.5) * _OVERSAMPLE - 0.5).astype(int).tolist(),
            np.rint(path).astype(int).tolist(),
        )
        for at in np.flatnonzero(visible[:-_PIECE])[::_PIECE].tolist():
            thickness = max(1, round(widths[at] * _OVERSAMPLE - 0.5))
            cv2.line(ink, fine[at], fine[at + _PIECE], min(255, int(150 * depths[at])), thickness)
            cv2.line(mask, coarse[at], coarse[at + _PIECE], 1, max(3, int(widths[at] + _LABEL_MARGIN_PX)))
    darkness: Floats = cv2.resize(ink, (width, height), interpolation=cv2.INTER_AREA).astype(np.float32) / 150
    darkness = cv2.GaussianBlur(darkness, (0, 0), rng.uniform(0.4, 0.9))
    shade = 1 - np.minimum(contrast * darkness, 0.92)
    if pale_rim:  # efflorescence; a negative rim is the damp stain along a leaking crack
        rim = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), rng.uniform(1.5, 5))
        shade *= 1 + pale_rim * rim * (1 + 0.4 * field(rng, height, width, 9))
    surface *= shade[..., None]
    return mask


def draw_any_crack(rng: Generator, surface: Floats, heading: float | None = None, paths: Paths | None = None) -> Image:
    """Draws a crack, mostly a hairline, down to what the surface's own texture lets a person see."""
    grey = surface[..., 1]
    texture = float(np.abs(grey - cv2.blur(grey, (7, 7))).mean() / (grey.mean() + 1))
    width_px = log_uniform(rng, 0.7, 2.5) if rng.random() < 0.8 else log_uniform(rng, 2.5, 8)
    faintest = min(0.7, (0.07 + 4.5 * texture) / min(width_px, 2) ** 0.7)
    pale_rim = rng.uniform(-0.2, 0.25) if rng.random() < 0.2 else 0
    contrast = log_uniform(rng, faintest, min(0.95, 4 * faintest))
    return draw_crack(
        rng, surface, width_px=width_px, contrast=contrast, pale_rim=pale_rim, heading=heading, paths=paths
    )


def draw_open_crack(rng: Generator, surface: Floats) -> Image:
    """Draws a wide, dark crack with worn edges, which a network that knows only hairlines takes for a cable."""
    height, width = surface.shape[:2]
    width_px, ink = log_uniform(rng, 2.5, 18), np.zeros((height, width), np.uint8)
    for path, share in crack_paths(rng, height, width):
        worn = cv2.GaussianBlur(path, (1, 0), sigmaX=1e-3, sigmaY=rng.uniform(1, 5), borderType=cv2.BORDER_REPLICATE)
        widths = width_px * share * np.exp(rng.choice([0, 0.1, 0.25]) * wave(rng, len(path), rng.uniform(8, 40)))
        points = np.rint(worn * 16).astype(int).tolist()
        for at in range(0, len(path) - _PIECE, _PIECE):
            cv2.line(ink, points[at], points[at + _PIECE], 255, max(1, round(widths[at] - 1)), cv2.LINE_AA, shift=4)
    darkness = cv2.GaussianBlur(ink.astype(np.float32) / 255, (0, 0), rng.uniform(0.5, 1.5))
    surface *= 1 - rng.uniform(0.4, 0.92) * darkness[..., None]
    return with_label_margin(ink > 127)


def with_label_margin(pixels: Bools) -> Image:
    return cv2.dilate(pixels.astype(np.uint8), np.ones((_LABEL_MARGIN_PX,) * 2, np.uint8))


def crack_paths(rng: Generator, height: int, width: int, heading: float | None = None) -> Paths:
    """Returns a crack's main path and its branches."""
    roughness = rng.uniform(0.55, 1.6)
    main = crossing(rng, height, width, roughness, heading)
    middle = len(main) // 2
    if rng.random() < 0.45:
        main = main[middle - int(rng.uniform(10, 0.5 * max(height, width))) :]
        main = main[: int(rng.uniform(50, max(60, height, width)))] if rng.random() < 0.4 else main
    paths = [(main, 1.0)]
    inside = np.flatnonzero(((main > 0) & (main < [width, height])).all(axis=1))
    for _ in range(rng.choice([0, 0, 0, 1, 1, 2, 4]) if len(inside) else 0):
        along = main[-1] - main[0]
        away = np.arctan2(along[1], along[0]) + rng.choice([-1, 1]) * rng.uniform(0.4, 2.6)
        branch = ragged_path(rng, main[rng.choice(inside)], away, rng.uniform(25, 220), roughness)
        paths.append((branch, rng.uniform(0.7, 1)))
    return paths
