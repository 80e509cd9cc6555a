"""What light, lens, sensor and JPEG do to a view."""

import cv2
import numpy as np
from numpy.random import Generator

from crackscout_edge.geometry.arrays import Floats, Image
from crackscout_models.synthetic.noise import log_uniform


def photograph(rng: Generator, view: Floats | Image, strength: float = 1.0) -> Image:
    pixels: Floats = view.astype(np.float32)
    if rng.random() < 0.3 * strength:
        pixels = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.4, 1.0))
    if rng.random() < 0.2 * strength:
        amount = rng.uniform(0.3, 1.2)
        pixels = cv2.addWeighted(pixels, 1 + amount, cv2.GaussianBlur(pixels, (0, 0), 1.3), -amount, 0)
    contrast, gain = np.exp(strength * rng.normal(0, 0.2, 2))
    saturation = 0.0 if rng.random() < 0.1 * strength else np.exp(strength * rng.normal(0, 0.3))
    mix = saturation * np.eye(3) + (1 - saturation) / 3
    mean = float(pixels[::8, ::8].mean())
    balance = min(gain, 225 / (mean + 1)) * np.exp(strength * rng.normal(0, 0.03, (3, 1)))
    pixels = cv2.transform(pixels, balance * np.hstack([contrast * mix, np.full((3, 1), mean * (1 - contrast))]))
    if rng.random() < 0.4 * strength:
        pixels = pixels + log_uniform(rng, 0.7, 4) * rng.standard_normal((*pixels.shape[:2], 1), np.float32)
    image = np.clip(pixels, 0, 255).astype(np.uint8)
    if rng.random() < 0.4 * strength:
        _, encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(55, 96))])
        return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
    return image
