"""How much wider a stretch of crack is in one photo than in another that is equally sharp.

Two measures count, each by its certainty. The light that a crack takes away grows with its width whatever the blur,
and tells most of a hairline. Its breadth at half its depth does not mind the light, and tells most of a wide one.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.mapping.photo_pair import OFFSETS
from crackscout_edge.survey.widths import NINE_IN_TEN

_CORE, _SIDE = 8, 3  # in cells: from the middle to where a blurred crack ends, and the surface beyond
_DARKNESS_ERROR = 0.045  # a share, for what another light and lens do that the grain does not show
_BREADTH_ERROR, _BLUR_ERROR = 0.09, 0.25  # in cells; and as a share of what the blur adds
_SURE = 3.3  # deviations
_AMOUNT_ERROR = 0.15  # a share of the change itself
_LEAST_WIDTH = np.array([0, 0.5, 1])


class Interval(NamedTuple):
    """An estimate, and what is meant to hold the truth nine times in ten."""

    best: float
    low: float
    high: float

    def __neg__(self) -> Interval:
        return Interval(-self.best, -self.high, -self.low)


class Opening(NamedTuple):
    """How much a stretch of crack has widened."""

    share: float  # of its present width
    spread: float
    width: Floats  # low, best and high

    @classmethod
    def between(cls, light: Floats, width_cells: Floats, cell: float) -> Opening:
        """Measures the opening from both photos' `light`, by station and offset. `cell` is a cell's true size."""
        width = np.maximum(width_cells, _LEAST_WIDTH)
        shares, spreads = np.array([_by_darkness(light), _by_breadth(light, width[1])]).T
        weights = spreads**-2
        return cls(float(shares @ weights / weights.sum()), float(weights.sum() ** -0.5), width * cell)

    @property
    def deviations(self) -> float:
        return self.share / self.spread

    @property
    def is_sure(self) -> bool:
        return abs(self.deviations) > _SURE

    @property
    def interval(self) -> Interval:
        low, best, high = self.width.tolist()
        amount = self.share * best
        margin = math.hypot(
            NINE_IN_TEN * math.hypot(self.spread * best, _AMOUNT_ERROR * amount), self.share * (high - low) / 2
        )
        # A sure change keeps its sign, however little is known of the width itself.
        ends = (max(end * amount, 0) / amount if self.is_sure else end for end in (amount - margin, amount + margin))
        return Interval(amount, *ends)


def _by_darkness(light: Floats) -> tuple[float, float]:
    """Returns the change as a share of the width, and its deviation, which the surface beside the crack gives."""
    core, wider = (uniform_filter1d(light, size, axis=2) * size for size in (2 * _CORE + 1, 2 * (_CORE + _SIDE) + 1))
    darkness = 2 * _CORE + 1 - core / ((wider - core) / (2 * _SIDE))
    own, other = darkness[:, :, OFFSETS == 0].mean(axis=(1, 2)).clip(0.02).tolist()
    beside, runs = (darkness[0] - darkness[1])[:, np.abs(OFFSETS) == OFFSETS.max() - _CORE - _SIDE], light.shape[1] // 4
    # Stations a few apart share their errors, so the scatter is taken between runs of them.
    noise = float(np.mean([run.mean(axis=0) for run in np.array_split(beside, runs)], axis=1).std()) * math.sqrt(
        2 / runs
    )
    return (own - other) / own, math.hypot(noise, _DARKNESS_ERROR * min(own, other)) / own


def _by_breadth(light: Floats, width: float) -> tuple[float, float]:
    """Returns the same from the profiles' full width at half maximum."""
    profiles, is_side = light.mean(axis=1), (np.abs(OFFSETS) > _CORE) & (np.abs(OFFSETS) <= _CORE + _SIDE)
    fine = np.linspace(-_CORE, _CORE, 40 * _CORE + 1)
    depths = np.array([np.interp(fine, OFFSETS, 1 - each / each[is_side].mean()) for each in profiles])
    own, other = ((depths > depths.max(axis=1, keepdims=True) / 2).sum(axis=1) * (fine[1] - fine[0])).tolist()
    sharpness = min(1, width / max(own, 1)) ** 2  # how far the breadth follows the width
    error = math.hypot(_BREADTH_ERROR, _BLUR_ERROR * max(0, own - width), 0.02 / max(depths.max(axis=1).min(), 1e-3))
    return (own - other) / sharpness / width, error / sharpness / width
