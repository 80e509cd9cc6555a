"""A simulated flight of any size along a plain wall, in small frames, for checks that must be quick."""

from datetime import datetime, timedelta
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from crackscout_edge.geometry.arrays import Floats, Image
from crackscout_models.synthetic.cracks import draw_crack
from crackscout_models.synthetic.drone_photo import SimulatedFrame, encode_photo
from crackscout_models.synthetic.lookalikes import formwork
from crackscout_models.synthetic.noise import field
from crackscout_models.synthetic.surfaces import concrete

WIDTH, HEIGHT = 640, 480
METRES_PER_PIXEL = 0.002
_STEP_PX, _MARGIN_PX = 480, 40
_RANGE_M = 3.0  # a 1.28 m wide view
_START = datetime(2026, 6, 1, 10, 0)


def draw_wall(rng: Generator, width: int, height: int) -> tuple[Floats, Image]:
    """Half of its cracks are filled with white efflorescence, which the seed model has never been shown."""
    wall, mask = concrete(rng, height, width), np.zeros((height, width), np.uint8)
    wall *= (150 / wall.mean() * (1 + 0.025 * field(rng, height, width, 2.5)))[..., None]
    formwork(rng, wall)
    for number in range(max(2, round(width * height / 330_000))):
        top, left = rng.integers(0, [height - HEIGHT + 1, width - WIDTH + 1])
        window = slice(top, top + HEIGHT), slice(left, left + WIDTH)
        contrast, width_px = (-0.3, rng.uniform(2, 3.5)) if number % 2 else (0.45, rng.uniform(1.2, 3))
        mask[window] |= draw_crack(rng, wall[window], width_px=width_px, contrast=contrast)
    return wall, mask


def fly(folder: Path, seed: int, rows: int = 3, columns: int = 8, mishaps: bool = True) -> list[SimulatedFrame]:
    """Row by row, there and back. With `mishaps`, it hovers once in each row, and one frame is blurred."""
    rng = np.random.default_rng(seed)
    wall, truth = draw_wall(rng, WIDTH + (columns - 1) * _STEP_PX + 2 * _MARGIN_PX, rows * HEIGHT + 2 * _MARGIN_PX)
    folder.mkdir(parents=True, exist_ok=True)
    frames: list[SimulatedFrame] = []
    for row in range(rows):
        for column in range(columns)[:: -1 if row % 2 else 1]:
            corner = np.array([column * _STEP_PX, row * HEIGHT]) + _MARGIN_PX
            first = None
            for _ in range(3 if mishaps and column == (2 * row + 1) % columns else 1):
                blurred = mishaps and (row, column) == (0, 0)
                image, mask = _shoot(rng, wall, truth, corner, blurred)
                path = folder / f"SIM_{seed}_{len(frames):04d}.JPG"
                moment = _START + timedelta(seconds=2 * len(frames))
                path.write_bytes(encode_photo(image, moment, corner * METRES_PER_PIXEL, _RANGE_M))
                frames.append(SimulatedFrame(path, mask, row, first, blurred))
                first = first or path
    return frames


def _shoot(rng: Generator, wall: Floats, truth: Image, corner: Floats, blurred: bool) -> tuple[Image, Image]:
    warp: Floats = cv2.getRotationMatrix2D(np.add(corner, [WIDTH / 2, HEIGHT / 2]).tolist(), rng.normal(0, 0.3), 1)
    warp[:, 2] -= corner + rng.normal(0, 2, 2)
    view: Floats = cv2.warpAffine(wall, warp, (WIDTH, HEIGHT)) * rng.uniform(0.95, 1.05)
    view = cv2.GaussianBlur(view, (0, 0), 4) if blurred else view
    image = np.clip(view + rng.normal(0, 0.8, (HEIGHT, WIDTH, 1)), 0, 255).astype(np.uint8)
    return image, cv2.warpAffine(truth, warp, (WIDTH, HEIGHT), flags=cv2.INTER_NEAREST)
