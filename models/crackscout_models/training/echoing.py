"""Data echoing: each drawn sample is used several times, turned and mirrored, since drawing it is slow."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.random import Generator

from crackscout_models.training.samples import Sample, Source

_WINDOW = 1500  # samples; the echoes of one lie this far apart, so that they seldom meet in a batch


def echoed(source: Source, side: int, seed: int, fresh_per_step: float) -> Callable[[Generator, int], Sample]:
    """Returns a function that draws a sample for a step. Samples are numbered, so a resumed run draws the same."""

    @lru_cache(2 * _WINDOW)
    def numbered(number: int) -> Sample:
        return source(np.random.default_rng([seed, _WINDOW, number]), side)

    return lambda rng, step: reoriented(rng, numbered(int(step * fresh_per_step + rng.integers(_WINDOW))))


def reoriented(rng: Generator, sample: Sample) -> Sample:
    """Returns one of a sample's eight turns and mirror images. Its classes must not depend on direction."""
    planes, xyxy, side = [sample.image, sample.segments, sample.boxed], sample.xyxy.copy(), len(sample.image)
    for axis in (0, 1):
        if rng.random() < 0.5:
            planes = [np.flip(plane, axis) for plane in planes]
            xyxy[:, [1 - axis, 3 - axis]] = side - xyxy[:, [3 - axis, 1 - axis]]
    if rng.random() < 0.5:
        planes, xyxy = [plane.swapaxes(0, 1) for plane in planes], xyxy[:, [1, 0, 3, 2]]
    image, segments, boxed = map(np.ascontiguousarray, planes)
    return replace(sample, image=image, segments=segments, boxed=boxed, xyxy=xyxy)
