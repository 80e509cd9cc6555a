"""Where a structure's parts meet: joints, edges and brickwork. Each function changes a float RGB surface in place."""

import cv2
import numpy as np
from numpy.random import Generator

from crackscout_edge.geometry.arrays import Floats
from crackscout_models.synthetic.cracks import Paths
from crackscout_models.synthetic.ink import axes, built_heading, noise_over, overlay, paint_colour, ramp, shifted
from crackscout_models.synthetic.noise import field, log_uniform, pick, wave

_BRICK_COLOURS = ((160, 80, 60), (130, 70, 55), (185, 120, 85), (195, 170, 120), (95, 65, 60), (150, 145, 140))


def joint(rng: Generator, surface: Floats) -> Floats:
    """Draws an open, dirty or sealed joint: straight, with chipped lips. Returns what it hides."""
    along, across = axes(rng, surface, built_heading(rng))
    across += along**2 * float(rng.normal(0, 4e-4) if rng.random() < 0.2 else 0)
    if rng.random() < 0.25:  # it turns a corner, or meets another
        across = np.maximum(across, along) if rng.random() < 0.5 else np.minimum(np.abs(across), np.abs(along))
    half = log_uniform(rng, 0.6, 14)
    chips = np.maximum(noise_over(rng, surface, log_uniform(rng, 4, 25)) - rng.uniform(0.5, 2), 0)
    wear = rng.uniform(0, 0.25 + 0.1 * half) * (noise_over(rng, surface, log_uniform(rng, 3, 12)) + 4 * chips)
    depth = half * (1 + along * rng.normal(0, 0.001)) + wear - np.abs(across)
    cover = ramp(depth, rng.uniform(1, 2.5))
    dirt = np.clip(1 + rng.uniform(0, 0.5) * noise_over(rng, surface, log_uniform(rng, 4, 50)), 0, 1.3)
    shade = 1 + rng.normal(0, 0.1) * ramp(across)
    if rng.random() < 0.5:  # water has stained its sides
        shade *= 1 - rng.uniform(-0.2, 0.4) * dirt * ramp(depth + 3, log_uniform(rng, 6, 40))
    if rng.random() < 0.3:  # sealant, which parts from one lip
        overlay(surface, paint_colour(rng).mean() + rng.normal(0, 6, 3), cover * rng.uniform(0.5, 1))
        gap = cover * (1 - shifted(rng, cover, rng.uniform(1, 3)))
        shade *= 1 - rng.uniform(0, 0.7) * gap * dirt
    else:
        shade *= 1 - rng.uniform(0.25, 0.92) * cover * np.minimum(dirt, 1.05)
        shade *= 1 + rng.uniform(0, 0.4) * np.maximum(shifted(rng, cover, 1 + half / 2) - cover, 0)
    surface *= shade[..., None]
    return cover


def edge(rng: Generator, surface: Floats) -> Floats:
    """Draws the corner between two faces, with the line of shadow or dirt that runs along it. Returns that line."""
    _, across = axes(rng, surface, built_heading(rng))
    across += log_uniform(rng, 0.1, 1.0) * (noise_over(rng, surface, 5) + 1.5 * noise_over(rng, surface, 25))
    shade, start = np.ones_like(across), 0.0
    for _ in range(rng.integers(1, 4)):  # a chamfer or a drip groove has several
        shade *= 1 + (log_uniform(rng, 0.5, 1.5) - 1) * ramp(across - start, rng.uniform(1, 3))
        start += log_uniform(rng, 3, 50)
    patchy = np.clip(1 + rng.uniform(0, 0.6) * noise_over(rng, surface, log_uniform(rng, 4, 40)), 0, 1.1)
    line = ramp(across) * np.exp(-np.abs(across) / log_uniform(rng, 1.5, 14)) * patchy
    surface *= (shade * (1 - rng.uniform(0.1, 0.85) * line))[..., None]
    return line


def boards(rng: Generator, surface: Floats) -> None:
    """Gives the surface the print of plank formwork: parallel seams that are thin, dirty and broken, and wood grain."""
    along, across = axes(rng, surface, built_heading(rng))
    across *= 1 + along * rng.normal(0, 5e-4)  # perspective
    pitch, fray = log_uniform(rng, 18, 220), log_uniform(rng, 0.12, 0.55)
    frayed = across + fray * (noise_over(rng, surface, rng.uniform(3, 8)) + noise_over(rng, surface, 30))
    board = np.floor(frayed / pitch).astype(int) % 64
    seam = np.rint(frayed / pitch)
    offset = frayed - seam * pitch
    strength = log_uniform(rng, 0.1, 0.6) * rng.uniform(0.2, 1.3, 64)[seam.astype(int) % 64]
    broken = np.clip(rng.uniform(0.2, 1) + 0.6 * noise_over(rng, surface, log_uniform(rng, 6, 50)), 0, 1.2)
    half = log_uniform(rng, 0.5, 2.5)
    shade = 1 - strength * broken * (
        ramp(half - np.abs(offset)) - rng.uniform(0, 0.6) * ramp(half - np.abs(offset - 2 * half))
    )
    shade *= np.exp(rng.normal(0, log_uniform(rng, 0.01, 0.12), 64))[board]
    fibres = field(rng, 256, 64, log_uniform(rng, 2, 16), rng.uniform(1.5, 4))
    drift = across + rng.uniform(0, 5) * noise_over(rng, surface, 90) + 37 * board
    grain = cv2.remap(fibres, along / 8 % 63, drift.astype(np.float32) % 255, cv2.INTER_LINEAR)
    surface *= (shade * (1 - log_uniform(rng, 0.01, 0.12) * np.maximum(grain, -0.3)))[..., None]


def brickwork(rng: Generator, surface: Floats) -> Paths:
    """Turns the surface into bricks or blocks in mortar. Returns a path that a crack would take along the joints."""
    course, heading = log_uniform(rng, 14, 130), built_heading(rng)
    length, half = course * rng.uniform(1.6, 3.4), max(0.7, course * rng.uniform(0.035, 0.11))
    along, across = axes(rng, surface, heading)
    row = np.floor(across / course)
    place = along / length + row / 2
    column = np.floor(place)
    inside = np.minimum(
        (0.5 - np.abs(across / course - row - 0.5)) * course, (0.5 - np.abs(place - column - 0.5)) * length
    )
    wear = noise_over(rng, surface, 4) + 1.5 * noise_over(rng, surface, max(8, course / 4))
    brick = ramp(inside - half + rng.uniform(0.03, 0.16) * half * wear, 1.5)
    tones = np.array(pick(rng, _BRICK_COLOURS)) * np.exp(rng.normal(0, 0.13, (97, 1)) + rng.normal(0, 0.04, (97, 3)))
    mortar = log_uniform(rng, 70, 230) * (1 + rng.uniform(0, 0.1) * np.array([1, 0, -1]))
    if rng.random() < 0.15:  # painted over
        tones = mortar * np.exp(rng.normal(0.03, 0.03, (97, 1)))
    wall = tones.astype(np.float32)[(row * 13 + column).astype(int) % len(tones)]
    overlay(wall, mortar, 1 - brick)
    recess = (1 - brick) * shifted(rng, brick, rng.uniform(0.3, 1) * half)
    texture = rng.uniform(0, 0.08) * (noise_over(rng, surface, 2.5) + noise_over(rng, surface, 14))
    surface *= wall / surface.mean(axis=(0, 1)) * (1 + texture - rng.uniform(0, 0.55) * recess)[..., None]

    # In (along, across), a staircase goes one course down and half a brick sideways at each step.
    steps = int(max(surface.shape) / course) + 2
    lean = rng.choice([0.05, 0.5, 0.95])
    moves = np.where(rng.random(2 * steps) < lean, 0.5, -0.5) * rng.choice([1, 3], 2 * steps, p=[0.85, 0.15])
    heads = np.cumsum(moves) - moves[: steps + 1].sum()
    corners = np.column_stack([np.repeat(heads, 2) * length, (np.arange(4 * steps) + 1) // 2 * course - steps * course])
    if rng.random() < 0.15:  # or it follows one bed joint
        corners = np.array([[-1.0, 0], [1, 0]]) * max(surface.shape)
    distance = np.r_[0, np.cumsum(np.linalg.norm(np.diff(corners, axis=0), axis=1))]
    count = int(distance[-1])
    wander = [
        half * (0.45 * wave(rng, count, 5 * half + 15) + rng.uniform(-0.7, 0.7)) + 0.8 * wave(rng, count, 5)
        for _ in range(2)
    ]
    path = np.column_stack([np.interp(np.arange(count), distance, side) for side in corners.T]) + np.transpose(wander)
    cos, sin = np.cos(heading), np.sin(heading)
    return [((path - [along[0, 0], across[0, 0]]) @ np.array([[cos, sin], [-sin, cos]]), 1.0)]
