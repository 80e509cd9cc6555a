"""What a trained network adds to its own next stage: pseudo-labels from several views, and its own false alarms."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from numpy.random import Generator
from skimage.filters import apply_hysteresis_threshold

from crackscout_edge.geometry.arrays import Bools, Floats, Image
from crackscout_edge.inference.tiles import aligned
from crackscout_models.network import Network, normalise
from crackscout_models.synthetic.camera import photograph
from crackscout_models.synthetic.noise import pick
from crackscout_models.training.losses import stacked
from crackscout_models.training.samples import UNKNOWN, Source, drawn_sample

_VIEWS = ((1.0, 0), (1.0, 1), (0.6, 2), (1.5, 3))  # scale, and quarter turns
_SURE, _LINKED, _DOUBTED = 0.8, 0.45, 0.15
_ALARM, _ALARM_PIXELS = 0.3, 20
_MINING_BATCH = 8


@torch.no_grad()
def crack_probability(teacher: Network, images: Sequence[Image]) -> Floats:
    """Returns the first segment class's map for each of some images of one size."""
    height, width = images[0].shape[:2]
    padding = (0, aligned(height) - height), (0, aligned(width) - width), (0, 0)
    fine, _ = teacher.eval().trunk(normalise(stacked(np.pad(image, padding, "symmetric") for image in images)))
    return teacher.segment(fine)[:, 0, :height, :width].sigmoid().numpy()


def mean_of_views(teacher: Network, image: Image) -> Floats:
    """Returns the mean map over turned and rescaled views, which is more complete than any one of them."""
    maps = []
    for scale, turns in _VIEWS:
        view = cv2.resize(
            image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        )
        probability = np.rot90(crack_probability(teacher, [np.rot90(view, turns)])[0], -turns)
        maps.append(cv2.resize(probability, image.shape[1::-1]))
    return np.asarray(np.mean(maps, axis=0))


def pseudo_label(probability: Floats, allowed: Bools) -> Image:
    """Returns segments that mark the teacher's sure cracks where a coarser label `allowed` one. Doubts are unknown."""
    cracks = apply_hysteresis_threshold(probability, _LINKED, _SURE) & allowed
    rim = cv2.dilate(cracks.view(np.uint8), np.ones((7, 7), np.uint8)) > 0  # left unknown, masks would grow into it
    return np.select([cracks, (probability > _DOUBTED) & ~rim], [1, UNKNOWN]).astype(np.uint8)


def hard_negatives(teacher: Network, negatives: Source, rng: Generator, side: int, tries: int) -> Source:
    """Draws `tries` samples that hold no crack, and returns a source of those in which the teacher sees one."""
    mined: list[Image] = []
    for _ in range(tries // _MINING_BATCH):
        images = [negatives(rng, side).image for _ in range(_MINING_BATCH)]
        alarms = (crack_probability(teacher, images) > _ALARM).sum(axis=(1, 2))
        mined += [image for image, count in zip(images, alarms, strict=True) if count >= _ALARM_PIXELS]
    if not mined:
        return negatives
    empty = np.zeros((side, side), np.uint8)
    return lambda rng, _: drawn_sample(
        photograph(rng, np.rot90(pick(rng, mined), int(rng.integers(4)))[:, :: rng.choice([-1, 1])].copy(), 0.5), empty
    )
