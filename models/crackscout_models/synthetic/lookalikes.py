"""Things on a structure that are not cracks. Each function changes a float RGB surface in place."""

import string
from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from crackscout_edge.geometry.arrays import Floats, Image
from crackscout_models.synthetic.ink import blank, built_heading, one_side, overlay, soften, stroke
from crackscout_models.synthetic.noise import crossing, field, log_uniform


def formwork(rng: Generator, surface: Floats) -> None:
    """Seams between boards or panels: straight, patchy, often with a lit lip and a change of tone."""
    height, width = surface.shape[:2]
    heading = built_heading(rng)
    shade = np.ones((height, width), np.float32)
    for _ in range(rng.integers(1, 4)):
        turn = np.pi / 2 if rng.random() < 0.15 else 0
        path = crossing(rng, height, width, rng.uniform(0, 0.07), heading + turn)
        path += rng.normal(0, rng.uniform(0, 0.35), path.shape)
        ink = blank(surface)
        stroke(ink, path, int(log_uniform(rng, 1, 7)))
        patchy = np.clip(1 + rng.uniform(0, 0.9) * field(rng, height, width, log_uniform(rng, 3, 40)), 0, 2)
        line = soften(ink, rng.uniform(0.4, 1.4)) * patchy * log_uniform(rng, 0.05, 0.6)
        shade *= 1 - line * (1 if rng.random() < 0.85 else -0.6)
        if rng.random() < 0.5:
            shade *= 1 + rng.uniform(0.2, 0.8) * np.roll(line, rng.integers(-3, 4, 2), axis=(0, 1))
        if rng.random() < 0.5:
            shade *= 1 + rng.normal(0, 0.06) * soften(one_side(surface, path), 0.8)
    surface *= np.maximum(shade, 0.05)[..., None]


def grain(rng: Generator, surface: Floats) -> None:
    """Draws wood grain, broom marks, tining or run-off: many streaks in one direction."""
    height, width = surface.shape[:2]
    side = int(np.hypot(height, width)) + 2
    streaks = field(rng, side, side, log_uniform(rng, 25, 300), log_uniform(rng, 1.5, 8))
    if rng.random() < 0.35:
        phase = np.arange(side, dtype=np.float32)[:, None] / rng.uniform(1.2, 6) + 0.25 * field(rng, side, side, 70)
        streaks = -(np.maximum(np.sin(phase), 0) ** 4) * (2.5 + streaks + 0.7 * field(rng, side, side, 4))
    elif rng.random() < 0.5:
        streaks = -2 * np.maximum(streaks - 0.5, 0) * (1 + 0.4 * field(rng, side, side, 4))
    turn = cv2.getRotationMatrix2D((side / 2, side / 2), np.degrees(built_heading(rng)), 1)
    turn[:, 2] -= [(side - width) / 2, (side - height) / 2]
    surface *= (1 + log_uniform(rng, 0.012, 0.09) * cv2.warpAffine(streaks, turn, (width, height)))[..., None]


def shadow(rng: Generator, surface: Floats) -> None:
    """Draws a dark side with a straight or ragged edge, or the dappled shade of a tree."""
    height, width = surface.shape[:2]
    if rng.random() < 0.6:
        ink = one_side(surface, crossing(rng, height, width, rng.choice([0, 0, 0.5, 1.5])))
    else:
        leaves = field(rng, height, width, log_uniform(rng, 12, 90)) + 0.3 * field(rng, height, width, 6)
        ink = (leaves > rng.uniform(0, 1.3)).astype(np.uint8) * 255
    surface *= (1 - log_uniform(rng, 0.1, 0.8) * soften(ink, log_uniform(rng, 0.5, 4)))[..., None]


def cables(rng: Generator, surface: Floats) -> None:
    """Draws smooth curves of even width: cables, railings, their shadows, scratches and pen lines."""
    height, width = surface.shape[:2]
    ink = blank(surface)
    for _ in range(rng.integers(1, 4)):
        start, control, end = rng.uniform(-0.3, 1.3, (3, 2)) * [width, height]
        control = control + rng.uniform(0.3, 1) * ((start + end) / 2 - control)
        at = np.linspace(0, 1, 150)[:, None]
        stroke(ink, (1 - at) ** 2 * start + 2 * at * (1 - at) * control + at**2 * end, int(log_uniform(rng, 1, 12)))
    _paint(rng, surface, ink)


def writing(rng: Generator, surface: Floats) -> None:
    height, width = surface.shape[:2]
    text = "".join(rng.choice(list(string.ascii_letters + string.digits), 5))
    origin = int(rng.uniform(-0.2, 0.6) * width), int(rng.uniform(0.2, 1) * height)
    ink = blank(surface)
    cv2.putText(ink, text, origin, int(rng.integers(8)), rng.uniform(0.6, 3), 255, int(rng.integers(1, 4)), cv2.LINE_AA)
    _paint(rng, surface, ink)


def bolts(rng: Generator, surface: Floats) -> None:
    """Draws tie holes, bolt heads and washers, with a crescent of shadow."""
    height, width = surface.shape[:2]
    ink = blank(surface)
    for _ in range(rng.integers(1, 5)):
        radius, first = log_uniform(rng, 3, 35), rng.uniform(0, 360)
        axes = int(radius), int(radius * rng.uniform(0.6, 1))
        centre = int(rng.integers(width)), int(rng.integers(height))
        thickness = int(rng.choice([-1, 1, 2, 4]))
        cv2.ellipse(ink, centre, axes, 0, first, first + rng.uniform(170, 500), 255, thickness, cv2.LINE_AA)
    _paint(rng, surface, ink)


def _paint(rng: Generator, surface: Floats, ink: Image) -> None:
    colour = rng.uniform(0, 255, 3) if rng.random() < 0.3 else np.full(3, rng.choice([15, 40, 70, 240]))
    overlay(surface, colour, soften(ink, rng.uniform(0.4, 1.5)) * rng.uniform(0.2, 1))


def cover_part(rng: Generator, surface: Floats, other: Floats) -> Floats:
    """Lets something else fill one side of the view, as at the structure's outline. Returns where it does."""
    height, width = surface.shape[:2]
    path = crossing(rng, height, width, rng.choice([0, 0, 0.3, 1.2]), built_heading(rng))
    cover = soften(one_side(surface, path), 0.7)
    overlay(surface, other, cover)
    return cover


def clutter(rng: Generator, view: Floats, materials: list[Floats]) -> None:
    """Draws boxes, poles and blobs with shadows, as roofs, cars, railings and bushes look from the air."""
    height, width = view.shape[:2]
    heading, largest = rng.uniform(0, 180), log_uniform(rng, 25, 160)
    for material in materials:
        ink = blank(view)
        for _ in range(int(rng.uniform(200, 900) / largest)):
            size = log_uniform(rng, 2, largest), log_uniform(rng, 8, largest)
            shape = tuple(rng.uniform(0, [width, height])), size, heading + 90 * rng.integers(2) + rng.normal(0, 4)
            cv2.fillConvexPoly(ink, np.rint(cv2.boxPoints(shape)).astype(np.int32), 255, cv2.LINE_AA)
        if rng.random() < 0.4:
            leaves = field(rng, height, width, rng.uniform(10, 50)) + 0.6 * field(rng, height, width, rng.uniform(2, 6))
            ink[leaves > rng.uniform(0.3, 1.2)] = 255
        cover = soften(ink, 0.6)[..., None]
        view *= 1 - rng.uniform(0.3, 0.85) * np.roll(cover, rng.integers(-5, 6, 2), axis=(0, 1))
        view += cover * (material * rng.uniform(0.6, 1.3) - view)


_CHANCES: dict[Callable[[Generator, Floats], None], float] = {
    grain: 0.35,
    formwork: 0.45,
    bolts: 0.08,
    writing: 0.04,
    cables: 0.1,
    shadow: 0.18,
}


def add_lookalikes(rng: Generator, surface: Floats, plenty: float = 1.0) -> None:
    for draw, chance in _CHANCES.items():
        if rng.random() < chance * plenty:
            draw(rng, surface)
