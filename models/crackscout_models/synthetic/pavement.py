"""Patches, alligator cracking and a road's look-alikes. Each changes a float RGB window of road in place."""

import cv2
import numpy as np
from numpy.random import Generator

from crackscout_edge.geometry.arrays import Floats, Image
from crackscout_models.synthetic.ink import blank, blob, overlay, soften, stroke
from crackscout_models.synthetic.noise import crossing, field, log_uniform


def gravel(rng: Generator, road: Floats, grain_px: float, strength: float) -> Floats:
    """Returns the shading of stones lit from above, as factors around 1."""
    relief = field(rng, len(road), road.shape[1], grain_px * 1.4, grain_px)
    shading = relief - np.roll(relief, max(1, round(grain_px / 2)), axis=0)
    return np.maximum(1 + strength * (shading + 0.6 * field(rng, len(road), road.shape[1], grain_px * 4)), 0.1)


def crack_network(rng: Generator, road: Floats, block_px: float, squash: float) -> Floats:
    """Returns the cover of cracks between blocks about `block_px` wide, and `squash` times as tall."""
    height, width = road.shape[:2]
    seeds = rng.random((max(4, round(height / squash)), width)) > 1 / block_px**2
    seeds[0, 0] = False
    _, blocks = cv2.distanceTransformWithLabels(seeds.view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)
    rows, columns = np.indices((height, width), np.float32)
    xs, ys = (
        np.asarray(along + block_px * 0.06 * field(rng, height, width, 2 + block_px / 4), np.float32)
        for along in (columns, rows / squash)
    )
    bent = cv2.remap(blocks.astype(np.float32), xs, ys, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    edges = cv2.morphologyEx(bent, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) > 0
    patchy = np.clip(0.8 + 0.45 * field(rng, height, width, 0.8 * block_px), 0, 1.3)
    return soften(edges.view(np.uint8) * 255, rng.uniform(0.4, 0.8)) * patchy


def draw_alligator(rng: Generator, road: Floats, squash: float) -> Image:
    """Returns the mask of its cracks."""
    cracks = crack_network(rng, road, np.clip(road.shape[1] / rng.uniform(4, 11), 9, 45), squash)
    cracks *= np.clip(6 * blob(rng, road, 1.0, 0.12), 0, 1)
    road *= (1 - rng.uniform(0.25, 0.7) * cracks)[..., None]
    return cv2.dilate((cracks > 0.25).view(np.uint8), np.ones((2, 2), np.uint8))


def draw_patch(rng: Generator, road: Floats, other_asphalt: Image) -> Image:
    """Lays a sawn or shovelled repair, and returns its mask."""
    height, width = road.shape[:2]
    ink = blank(road)
    if rng.random() < 0.75:
        narrowing, lean = rng.uniform(0, 0.17), rng.normal(0, 0.08)
        corners = np.array([[narrowing + lean, 0], [1 - narrowing + lean, 0], [1, 1], [0, 1]])
        corners = (0.08 + 0.84 * corners + rng.normal(0, 0.015, (4, 2))).clip(0.02, 0.98) * [width, height]
        cv2.fillConvexPoly(ink, np.rint(corners).astype(np.int32), 255, cv2.LINE_AA)
        worn = soften(ink, 2) + rng.uniform(0, 0.13) * field(rng, height, width, rng.uniform(3, 12))
        ink = (worn > 0.5).view(np.uint8) * 255
    else:
        ink[blob(rng, road, 0.88, 0.07) > 0] = 255
    has_seam = rng.random() < 0.55
    tone = rng.uniform(0.8, 1.15) if has_seam and rng.random() < 0.6 else rng.choice([0.6, 0.7, 0.8, 0.85, 1.22])
    fill = cv2.resize(other_asphalt, (width, height)).astype(np.float32)
    texture = fill / (cv2.blur(fill, (9, 9)) + 1) - 1
    light = cv2.blur(road, (width // 2 | 1, height // 2 | 1)) * tone * np.exp(rng.normal(0, 0.02, 3))
    overlay(road, light * (1 + rng.uniform(0.5, 1.5) * texture), soften(ink, rng.uniform(0.5, 1.2)))
    if has_seam:
        seam = soften(cv2.morphologyEx(ink, cv2.MORPH_GRADIENT, np.ones((rng.integers(2, 5),) * 2, np.uint8)), 0.7)
        patchy = np.clip(1 + 0.5 * field(rng, height, width, 12), 0, 1.5)
        road *= (1 - rng.uniform(0.15, 0.55) * seam * patchy)[..., None]
    return (ink > 0).view(np.uint8)


def manhole(rng: Generator, road: Floats) -> None:
    """Draws a round cover or a square grate, with a cast pattern."""
    height, width = road.shape[:2]
    ys, xs = np.meshgrid(np.linspace(-1.15, 1.15, height), np.linspace(-1.15, 1.15, width), indexing="ij")
    radius = np.hypot(xs, ys) if rng.random() < 0.8 else np.maximum(np.abs(xs), np.abs(ys))
    ribs = rng.uniform(8, 30)
    pattern = np.sin(ribs * radius) if rng.random() < 0.4 else np.sin(ribs * (xs + ys)) * np.sin(ribs * (xs - ys))
    shade = 1 + rng.uniform(0.05, 0.35) * pattern * (radius < 0.8)
    shade *= 1 - rng.uniform(0.2, 0.7) * np.exp(-(((radius - rng.uniform(0.82, 0.95)) / 0.04) ** 2))
    iron = road.mean(axis=(0, 1)) * log_uniform(rng, 0.45, 1.3) * (1 + rng.uniform(0, 0.1) * np.array([1, 0, -1]))
    overlay(road, iron * shade[..., None], soften((radius < 1).view(np.uint8) * 255, 0.6) * 0.85)


def stain(rng: Generator, road: Floats) -> None:
    """Draws oil, damp or dust. The road's grain shows through, as it does not in a hole or a patch."""
    cover = np.clip(blob(rng, road, 0.65, rng.uniform(0.15, 0.3)) * log_uniform(rng, 2, 12), 0, 1)
    road *= (1 + rng.uniform(-0.5, 0.25) * cover)[..., None]


def marking(rng: Generator, road: Floats) -> None:
    """Draws a worn stripe of white or yellow paint."""
    height, width = road.shape[:2]
    ink = blank(road)
    half, slant = rng.uniform(0.06, 0.25), rng.uniform(-0.24, 0.24)
    corners = np.array([[slant - 0.7 * half, 0], [slant + 0.7 * half, 0], [half - slant, 1], [-half - slant, 1]])
    cv2.fillConvexPoly(ink, np.rint((corners + np.array([0.5, 0])) * [width, height]).astype(np.int32), 255)
    wear = np.clip(rng.uniform(0.6, 2) + 0.6 * field(rng, height, width, log_uniform(rng, 1.5, 8)), 0, 1)
    paint = np.array([1, 1, 1] if rng.random() < 0.7 else [1, 0.8, 0.4]) * min(245, road.mean() * rng.uniform(1.4, 2.2))
    overlay(road, paint, soften(ink, 0.7) * wear)


def tar_line(rng: Generator, road: Floats) -> None:
    """Draws a smooth band of sealant, a tyre mark, or the shadow of a pole or wire."""
    ink = blank(road)
    stroke(ink, crossing(rng, len(road), road.shape[1], rng.choice([0, 0, 0.2])), int(log_uniform(rng, 3, 12)))
    road *= (1 - rng.uniform(0.15, 0.6) * soften(ink, rng.uniform(0.7, 2.2)))[..., None]
