"""Moving points between planes."""

import cv2
import numpy as np

from crackscout_edge.geometry.arrays import Floats, Image


def move(points: Floats, transform: Floats) -> Floats:
    projected = points @ transform[:, :2].T + transform[:, 2]
    return projected[:, :2] / projected[:, 2:]


def area_ratio(points: Floats, transform: Floats) -> Floats:
    """Returns how many times larger a small patch at each point becomes."""
    return np.abs(np.linalg.det(transform) / (points @ transform[2, :2] + transform[2, 2]) ** 3)


def in_pixels(in_shares: Floats, first_size: tuple[int, int], second_size: tuple[int, int]) -> Floats:
    """Converts a stored match, which is in shares of each frame, for frames of these (width, height)."""
    return np.diag([*second_size, 1.0]) @ in_shares @ np.diag([1 / first_size[0], 1 / first_size[1], 1])


def in_shares(transform: Floats, first_size: tuple[int, int], second_size: tuple[int, int]) -> Floats:
    return np.diag([1 / second_size[0], 1 / second_size[1], 1]) @ transform @ np.diag([*first_size, 1.0])


def sampled_at(image: Image, points: Floats) -> Image:
    """Returns the image's values at a grid of (x, y), whose first pixel spans 0 to 1. Its edges run on outwards."""
    xs, ys = cv2.split(np.asarray(points - 0.5, np.float32))
    return cv2.remap(image, xs, ys, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
