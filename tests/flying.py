"""Photos of a flat wall through a real camera, each with the truth of where it lies."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from crackscout_edge.geometry.homography import move
from crackscout_edge.ingest.pixels import encode_jpeg
from crackscout_edge.system.files import sha256
from crackscout_models.synthetic import pinhole
from crackscout_models.synthetic.pinhole import view_of

FOCAL = 0.8  # of the diagonal


class Shot(NamedTuple):
    id: str
    to_wall: np.ndarray  # from the photo's pixels
    size: tuple[int, int]

    def on_wall(self, points):
        return move(np.asarray(points, float), self.to_wall)


def aim(size, target, distance=1.0, yaw=0.0, pitch=0.0, roll=0.0):
    """From a photo's pixels to the wall's. At a distance of 1 and no angle, they are the same size."""
    return pinhole.aim(size, FOCAL * math.hypot(*size), target, distance, (yaw, pitch, roll))


def photograph(wall, path, size, to_wall, develop=lambda view: view):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content := encode_jpeg(develop(view_of(wall, size, to_wall)), 92))
    return Shot(sha256(content), to_wall, size)


def exposure(gain, gamma=1.0, blur=0.0):
    def develop(view):
        view = cv2.GaussianBlur(view, (0, 0), blur) if blur else view
        return cv2.LUT(view, (255 * gain * np.linspace(0, 1, 256) ** gamma).clip(0, 255).round().astype(np.uint8))

    return develop


def fly(rng, wall, folder, size, overlap, *, distance=1.0, yaw=0.0, tilt=8.0, sway=0.12, develop=None, skip=()):
    """Rows of photos, each at its own tilt, distance and exposure."""
    span = np.array(size) * distance
    room = np.array(wall.shape[1::-1]) - span
    columns, rows = np.ceil(room / (span * (1 - overlap))).astype(int).clip(0) + 1
    shots = []
    for row, y in enumerate(np.linspace(0, room[1], rows) + span[1] / 2):
        for column, x in list(enumerate(np.linspace(0, room[0], columns) + span[0] / 2))[:: -1 if row % 2 else 1]:
            angles = rng.uniform(-tilt, tilt, 3) * [1, 1, 0.3] + [yaw, 0, 0]
            to_wall = aim(size, (x, y), distance * (1 + rng.uniform(-sway, sway)), *angles)
            if (row, column) not in skip:
                path = folder / f"{len(shots):04}.jpg"
                shots.append(photograph(wall, path, size, to_wall, develop or exposure(rng.uniform(0.8, 1.15))))
    return shots


def misplacement(surface, shots):
    """How far points land from their true places, as shares of the diagonal, once the map is turned and scaled."""
    grid = np.indices((5, 5)).reshape(2, -1).T / 5 + 0.1
    placed = np.vstack([surface.placements[shot.id].to_surface(grid * shot.size) for shot in shots]) @ [1, 1j]
    true = np.vstack([shot.on_wall(grid * shot.size) for shot in shots])
    fitted = np.polyval(np.polyfit(placed, true @ [1, 1j], 1), placed)
    return np.abs(fitted - true @ [1, 1j]) / np.hypot(*np.ptp(true, axis=0))
