"""A simulated drone flight over the face of the drawn pier, with overlap and a true scale."""

import math
from datetime import datetime, timedelta
from pathlib import Path

import cv2
import numpy as np

from crackscout_models.synthetic.drone_photo import FOCAL_35MM, SimulatedFrame, encode_photo
from crackscout_models.synthetic.pier import HEIGHT, MM_PER_PX, WIDTH
from crackscout_models.synthetic.pier_damage import draw_pier
from crackscout_models.synthetic.pinhole import aim, view_of

SIZE, ROWS, COLUMNS = (1280, 960), 4, 5
_FOCAL_PX = FOCAL_35MM * math.hypot(*SIZE) / math.hypot(36, 24)
_VISITS = datetime(2025, 6, 3, 10, 0), datetime(2026, 6, 9, 14, 0)
_MARGIN_PX = 60  # so that a view stays on the drawing as the aircraft sways
_HOVER, _GUST = (1, 2), (3, 1)  # the row and column of each mishap


def fly_pier(
    folder: Path, seed: int = 1, *, is_second_visit: bool = False, mishaps: bool = True
) -> list[SimulatedFrame]:
    """Writes the photos, row by row and there and back. With `mishaps`, one is taken twice and one is blurred."""
    pier, rng = draw_pier(seed, is_second_visit), np.random.default_rng([seed, 3, is_second_visit])
    inset = np.array(SIZE) / 2 + _MARGIN_PX
    xs, ys = np.linspace(inset[0], WIDTH - inset[0], COLUMNS), np.linspace(inset[1], HEIGHT - inset[1], ROWS)
    daylight = np.array([0.95, 0.96, 1.0] if is_second_visit else [1, 1, 1])
    folder.mkdir(parents=True, exist_ok=True)
    frames: list[SimulatedFrame] = []
    for row in range(ROWS):
        for column in range(COLUMNS)[:: -1 if row % 2 else 1]:
            target = np.array([xs[column], ys[row]]) + rng.uniform(-15, 15, 2)
            distance, angles = rng.uniform(0.98, 1.02), rng.uniform(-1, 1, 3) * [3, 3, 0.7]
            mishap = (row, column) if mishaps else None
            for shot in range(2 if mishap in (_HOVER, _GUST) else 1):
                to_wall = aim(SIZE, _FOCAL_PX, target + rng.normal(0, 2, 2), distance, angles)
                view = cv2.transform(view_of(pier.picture, SIZE, to_wall), np.diag(daylight * rng.uniform(0.98, 1.02)))
                is_blurred = mishap == _GUST and shot == 0
                view = cv2.GaussianBlur(view, (0, 0), 7, sigmaY=4) if is_blurred else view
                moment = _VISITS[is_second_visit] + timedelta(seconds=2 * len(frames))
                range_m = distance * _FOCAL_PX * MM_PER_PX / 1000
                path = folder / f"SIM_{seed}{is_second_visit:d}{len(frames) + 1:02d}.JPG"
                path.write_bytes(encode_photo(view, moment, target * MM_PER_PX / 1000, range_m, *angles[:2]))
                repeats = frames[-1].path if mishap == _HOVER and shot else None
                mask = view_of(pier.cracks, SIZE, to_wall, cv2.INTER_NEAREST)
                frames.append(SimulatedFrame(path, mask, row, repeats, is_blurred))
    return frames
