"""The simulated pier's cracks and its spall, at either of two visits a year apart. Sizes are in pixels."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from crackscout_edge.geometry.arrays import Floats, Image
from crackscout_models.synthetic.cracks import with_label_margin
from crackscout_models.synthetic.ink import blob, noise_over, overlay, ramp
from crackscout_models.synthetic.noise import ragged_path, wave
from crackscout_models.synthetic.pier import MM_PER_PX, draw_sound_pier

_OVERSAMPLE, _MARGIN_PX = 4, 30


@dataclass(frozen=True)
class Crack:
    start: tuple[int, int]
    end: tuple[int, int]
    width_mm: float
    branches: tuple[tuple[float, float, int], ...] = ()  # where along it, the angle from it, and the length
    share_at_first: float = 1  # of its length, at the first visit
    is_sealed: bool = False  # with pale resin, which the seed model has never been shown


class Pier(NamedTuple):
    picture: Image
    cracks: Image  # the mask that a labeller would give them


CRACKS = (
    Crack((1930, 850), (1760, 2330), 2.2, ((0.3, -0.65, 380), (0.62, 0.6, 300))),
    Crack((3080, 870), (2760, 1660), 1.6, ((0.25, -0.7, 210),), share_at_first=0.6),
    Crack((880, 350), (560, 750), 0.8),
    Crack((420, 2080), (1220, 2260), 0.75, ((0.5, -0.6, 220),)),
    Crack((2330, 360), (2420, 750), 0.6),
    Crack((2130, 1830), (2470, 2330), 0.85, share_at_first=0),
    Crack((760, 900), (1060, 1480), 3.2, is_sealed=True),
    Crack((3520, 960), (3230, 1650), 3.0, is_sealed=True),
)
SPALL = slice(1900, 2400), slice(2760, 3380)


def draw_pier(seed: int, is_second_visit: bool = False) -> Pier:
    """Draws a pier. Another seed gives other concrete, and cracks that take other courses."""
    picture = draw_sound_pier(np.random.default_rng(seed))
    pier = Pier(picture, np.zeros(picture.shape[:2], np.uint8))
    for number, crack in enumerate(CRACKS):
        if share := 1 if is_second_visit else crack.share_at_first:
            _draw_crack(np.random.default_rng([seed, 1, number]), pier, crack, share)
    picture[SPALL] = _spalled(np.random.default_rng([seed, 2]), picture[SPALL].astype(np.float32)).clip(0, 255)
    return pier


def _course(rng: Generator, crack: Crack) -> list[tuple[Floats, Floats]]:
    """Returns the points and widths of the whole crack, and then of each branch."""
    along = np.subtract(crack.end, crack.start)
    heading = float(np.arctan2(along[1], along[0]))
    main = ragged_path(rng, np.array(crack.start), heading, float(np.hypot(*along)), 1.1)
    paths = [(main, 1.0)] + [
        (ragged_path(rng, main[int(at * len(main))], heading + angle, length, 1.1), 0.6)
        for at, angle, length in crack.branches
    ]
    return [
        (
            path,
            crack.width_mm
            / MM_PER_PX
            * share
            * np.exp(0.2 * wave(rng, len(path), 7) + 0.08 * wave(rng, len(path), 60)),
        )
        for path, share in paths
    ]


def _draw_crack(rng: Generator, pier: Pier, crack: Crack, share: float) -> None:
    course = _course(rng, crack)
    points = np.vstack([path for path, _ in course])
    (left, top), (right, bottom) = (
        points.min(axis=0).astype(int) - _MARGIN_PX,
        points.max(axis=0).astype(int) + _MARGIN_PX,
    )
    window = slice(top, bottom), slice(left, right)
    ink = np.zeros(((bottom - top) * _OVERSAMPLE, (right - left) * _OVERSAMPLE), np.uint8)
    for number, (path, widths) in enumerate(course):
        count = len(path) if number else int(share * len(path))
        fine = np.rint((path[:count] - [left, top]) * _OVERSAMPLE).astype(int).tolist()
        tapered = widths[:count] * np.linspace(count / 120 + 0.5, 0.5, count).clip(max=1)
        for at in range(0, count - 2, 2):
            cv2.line(ink, fine[at], fine[at + 2], 255, max(1, round(tapered[at] * _OVERSAMPLE - 1)))
    cover: Floats = cv2.resize(ink, (right - left, bottom - top), interpolation=cv2.INTER_AREA).astype(np.float32) / 255
    surface = pier.picture[window].astype(np.float32)
    if crack.is_sealed:
        overlay(surface, np.array([232, 228, 216]), 0.8 * cv2.GaussianBlur(cover, (0, 0), 0.9))
    else:
        damp = cv2.blur(cv2.blur(cover, (15, 15)), (15, 15)) * (1 + 0.5 * noise_over(rng, cover, 30))
        depth = (0.78 + 0.08 * noise_over(rng, cover, 9)) * cv2.GaussianBlur(cover, (0, 0), 0.6)
        surface *= ((1 - depth) * (1 - 0.6 * damp))[..., None]
    pier.picture[window] = surface.clip(0, 255)
    pier.cracks[window] |= with_label_margin(cover > 0.25)


def _spalled(rng: Generator, surface: Floats) -> Floats:
    """Breaks the cover off the middle of a float RGB surface, down to a rusty bar."""
    height, width = surface.shape[:2]
    inside = blob(rng, surface, 0.66, 0.13) + 0.008 * noise_over(rng, surface, 7)
    hollow = ramp(inside * 200, 1.5)
    lumps = noise_over(rng, surface, 15) + 0.25 * noise_over(rng, surface, 6)
    stones = ramp(lumps - 0.85, 0.3)
    relief = sum(0.05 * grain * noise_over(rng, surface, grain) for grain in (2, 4, 9, 20, 45)) + 1.2 * stones
    relief = hollow * (relief - 3) - 34 * np.tanh(5 * inside.clip(0))
    down, across = np.gradient(relief)
    light = (1 + 0.5 * np.tanh(1.2 * down + 0.5 * across)) * (1 - 0.45 * _shadow(1 - hollow, 12))
    broken = np.exp(0.05 * noise_over(rng, surface, 40) + 0.09 * noise_over(rng, surface, 2))[..., None] * np.array(
        [158, 146, 128], np.float32
    )
    overlay(broken, np.exp(0.28 * noise_over(rng, surface, 17))[..., None] * np.array([128, 122, 116]), 0.8 * stones)

    ys, xs = np.mgrid[:height, :width].astype(np.float32)
    off_bar = ys - 0.52 * height - 0.02 * (xs - width / 2)
    exposed = ramp(inside - 0.13 + 0.02 * lumps, 0.03)
    bar = ramp(13 - np.abs(off_bar) + 0.7 * noise_over(rng, surface, 5), 1.5) * exposed
    stain = np.exp(-((off_bar / 42) ** 2)) * (0.5 + 0.16 * noise_over(rng, surface, 22)) * exposed
    overlay(broken, np.array([140, 92, 56]), stain.clip(0, 1))
    overlay(surface, broken * (light * (1 - 0.6 * _shadow(bar, 8)))[..., None], hollow)
    ribs = 1 + 0.2 * np.sin((xs + 0.6 * off_bar) / 2.6) + 0.12 * noise_over(rng, surface, 3)
    steel = np.exp(0.16 * noise_over(rng, surface, 12))[..., None] * np.array([98, 60, 42], np.float32)
    overlay(surface, steel * (ribs * (0.55 + 0.55 * np.cos(off_bar.clip(-13, 13) / 10 + 0.5)))[..., None], bar)
    return surface


def _shadow(cover: Floats, reach_px: int) -> Floats:
    return cv2.GaussianBlur(np.roll(cover, (reach_px, reach_px // 3), (0, 1)), (0, 0), reach_px / 3)
