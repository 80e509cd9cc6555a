"""The face of a sound concrete pier, with its cap, its bearings and what lies behind it. Sizes are in pixels."""

import cv2
import numpy as np
from numpy.random import Generator

from crackscout_edge.geometry.arrays import Floats, Image
from crackscout_models.synthetic.ink import noise_over, overlay, ramp
from crackscout_models.synthetic.noise import field, wave

WIDTH, HEIGHT, MM_PER_PX = 4000, 2720, 0.8
CAP_TOP, CAP_BOTTOM, LEFT, RIGHT = 330, 800, 320, 3680
_OVERHANG, _PANEL_WIDTH, _LIFT = 190, 1120, 1730  # the second pour starts at `_LIFT`
_BEARINGS = (760, 2000, 3240)
_COARSE = 4  # what has no fine detail is drawn this many times smaller, which takes a sixteenth of the time


def draw_sound_pier(rng: Generator) -> Image:
    shade = _grain(rng)
    deck = _deck(rng, shade[:CAP_TOP])
    _formwork(rng, shade)
    concrete = cv2.multiply(_enlarged(_weathered(rng)), cv2.merge([shade] * 3), dtype=cv2.CV_8U)
    outline = [(LEFT - _OVERHANG, CAP_TOP), (LEFT - _OVERHANG, CAP_BOTTOM - 190), (LEFT, CAP_BOTTOM), (LEFT, HEIGHT)]
    outline += [(WIDTH - x, y) for x, y in outline[::-1]]
    is_pier = cv2.fillPoly(np.zeros((HEIGHT, WIDTH), np.uint8), [np.array(outline)], 1)
    picture = cv2.copyTo(concrete, is_pier, _enlarged(_background(rng)))
    picture[:CAP_TOP] = deck
    return picture


def _enlarged(coarse: Floats) -> Image:
    return cv2.resize(coarse.clip(0, 255).astype(np.uint8), (WIDTH, HEIGHT))


def _grain(rng: Generator) -> Floats:
    """Returns the shading of sand and blowholes, as factors around 1."""
    shade = 1 + 0.022 * field(rng, HEIGHT, WIDTH, 2.2)
    shade += cv2.resize(
        0.016 * field(rng, HEIGHT // 2, WIDTH // 2, 2.5) + 0.012 * field(rng, HEIGHT // 2, WIDTH // 2, 7),
        (WIDTH, HEIGHT),
    )
    holes = np.full((HEIGHT, WIDTH), 100, np.uint8)
    swarms = rng.uniform(0, [WIDTH, HEIGHT], (70, 2))
    for x, y in rng.choice(swarms, 4200) + rng.normal(0, 170, (4200, 2)):
        size, turn = np.exp(rng.normal(0.85, 0.5)) * rng.uniform(0.75, 1.3, 2), rng.uniform(0, 180)
        cv2.ellipse(holes, ((x, y + size[1] / 3), size, turn), 112, -1, cv2.LINE_AA)  # the lower lip is lit
        cv2.ellipse(holes, ((x, y), size, turn), int(rng.uniform(48, 85)), -1, cv2.LINE_AA)
    return cv2.multiply(shade, cv2.blur(holes, (2, 2)), scale=0.01, dtype=cv2.CV_32F)


def _formwork(rng: Generator, shade: Floats) -> None:
    for x in range(LEFT + _PANEL_WIDTH, RIGHT, _PANEL_WIDTH):
        _joint(rng, shade[CAP_BOTTOM:, x - 20 : x + 20].T, half_px=1.6, depth=0.2)
    _joint(rng, shade[_LIFT - 20 : _LIFT + 20], half_px=7, depth=0.34)
    for x, y in _ties():
        ys, xs = np.mgrid[-30:30, -30:30].astype(np.float32)
        radius = np.hypot(xs, ys) + 0.35 * field(rng, 60, 60, 5)
        cone = ramp(20 - radius, 2) * (0.2 - 0.24 * ys / (radius + 1))
        shade[y - 30 : y + 30, x - 30 : x + 30] *= (1 - cone) * (1 - 0.5 * ramp(9 - radius, 3))
    shade[CAP_TOP : CAP_TOP + 24] *= 1.13  # chamfers
    shade[CAP_BOTTOM - 24 : CAP_BOTTOM] *= 0.8
    shade[CAP_BOTTOM:, LEFT : LEFT + 26] *= 1.12
    shade[CAP_BOTTOM:, RIGHT - 26 : RIGHT] *= 0.76


def _ties() -> list[tuple[int, int]]:
    across = range(LEFT + _PANEL_WIDTH // 4, RIGHT, _PANEL_WIDTH // 2)
    return [(x, y) for x in across for y in (1060, 1500, 1960, 2400)]


def _joint(rng: Generator, strip: Floats, half_px: float, depth: float) -> None:
    """Draws a straight groove along the middle of a level strip, with its lower lip lit."""
    across = np.arange(len(strip))[:, None] - len(strip) / 2 + 0.25 * wave(rng, strip.shape[1], 9)
    dirt = (1 + 0.25 * wave(rng, strip.shape[1], 60)).clip(0.3)
    groove = ramp(half_px - np.abs(across), 2) * (1 - 0.5 * across / half_px)
    strip *= 1 - depth * dirt * groove + 0.3 * depth * ramp(1.5 - np.abs(across - half_px - 2), 2)


def _weathered(rng: Generator) -> Floats:
    """Returns the concrete's colour, at the coarse size: each pour's tone, water streaks, algae and shadow."""
    height, width = HEIGHT // _COARSE, WIDTH // _COARSE
    ys, xs = np.mgrid[:HEIGHT:_COARSE, :WIDTH:_COARSE].astype(np.float32)
    clouds = sum(field(rng, height, width, grain) * depth for grain, depth in ((6, 0.3), (20, 0.5), (70, 0.8)))
    panel = np.where(ys < CAP_BOTTOM, 0, 1 + (xs - LEFT) // _PANEL_WIDTH % 3 + 3 * (ys > _LIFT)).astype(int)
    tone = np.array([1.05, 1.0, 0.965, 1.02, 0.95, 1.0, 0.96], np.float32)[panel] + 0.024 * clouds
    colour = tone[..., None] * np.array([190, 180, 163], np.float32)
    overlay(colour, np.array([186, 160, 120]), (0.13 * field(rng, height, width, 90, 160) + 0.03 * clouds).clip(0))

    runs = (
        field(rng, height, width, 5, 170)
        + 0.6 * field(rng, height, width, 2.5, 50)
        + field(rng, height, width, 17, 300)
    )
    leaks = 0.3 + sum(np.exp(-(((xs - x - rng.normal(0, 120)) / 260) ** 2)) for x in _BEARINGS)
    wet = leaks * np.exp(-(ys - CAP_TOP).clip(0) / 900) + 0.45 * np.exp(-(ys - _LIFT).clip(0) / 260) * (ys > _LIFT)
    for x, y in _ties():
        below = slice(y // _COARSE, y // _COARSE + 100), slice(x // _COARSE - 10, x // _COARSE + 10)
        fading = np.linspace(rng.uniform(0, 1), 0, len(wet[below]))[:, None] ** 2
        wet[below] += 1.3 * fading * np.exp(-(((xs[below] - x) / 14) ** 2))
    overlay(colour, np.array([84, 80, 70]), (wet * (0.27 + 0.11 * runs + 0.04 * clouds)).clip(0, 0.7))
    tide = ramp(ys - HEIGHT + 190 + 22 * runs + 30 * clouds, 330)
    overlay(colour, np.array([92, 98, 68]), 0.6 * tide)
    shadow = (ys >= CAP_BOTTOM) * (0.2 * ramp(CAP_BOTTOM + 95 - ys, 40) + 0.12 * ramp(CAP_BOTTOM + 60 - ys, 400))
    return np.asarray(colour * (1 - shadow[..., None] * np.array([1.05, 1, 0.88], np.float32)))


def _background(rng: Generator) -> Floats:
    """Returns trees and sky out of focus, at the coarse size."""
    height, width = HEIGHT // _COARSE, WIDTH // _COARSE
    leaves = field(rng, height, width, 45) + 0.6 * field(rng, height, width, 16)
    colour = np.exp(0.13 * leaves)[..., None] * np.array([92, 112, 76], np.float32)
    overlay(colour, np.array([196, 216, 234]), ramp(290 - np.arange(height)[:, None] + 30 * leaves, 70))
    return colour


def _deck(rng: Generator, grain: Floats) -> Floats:
    """Returns the ends of three steel girders on their bearings, in the shade of the deck."""
    top = np.empty((*grain.shape, 3), np.float32)
    top[:] = np.linspace([38, 40, 44], [74, 74, 74], len(top))[:, None]
    for x in _BEARINGS:
        parts = (
            (18, 0, 170, (84, 112, 116)),
            (210, 160, 196, (98, 128, 130)),
            (150, 196, 216, (104, 96, 88)),
            (130, 216, 262, (32, 32, 34)),
            (230, 262, len(top), (176, 168, 154)),
        )
        for half, start, end, colour in parts:
            top[start:end, x - half : x + half] = np.linspace(1.08, 0.9, end - start)[:, None, None] * colour
    return (top * (grain.clip(0.93) + 0.02 * noise_over(rng, grain, 40))[..., None]).clip(0, 255)
