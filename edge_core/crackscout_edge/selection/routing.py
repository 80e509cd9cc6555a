"""Which kind of label a frame should get."""

from typing import NamedTuple

import numpy as np

from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.labels.label import Route
from crackscout_edge.system.settings import ScoreSettings

_WORTH_A_MASK = 0.15  # u: wrong lines about a tenth as long as the frame's side


class Limits(NamedTuple):
    a_det: float = np.inf
    a_seg: float = np.inf
    probability: float = 0.0  # of a frame's best detection
    by_error: bool = False  # u, from the expected error, stands in for a_seg

    def for_a_mask(self, probability: float) -> float:
        """Returns the limit for a frame. One with no detection is mostly clean, and needs twice the u."""
        return 2 * self.a_seg if self.by_error and not probability else self.a_seg


def thresholds(
    a_det: Floats, a_seg: Floats, probability: Floats, settings: ScoreSettings, *, by_error: bool = False
) -> Limits:
    """Returns the routing limits of candidates that show something. Clean ones would make every quantile 0."""
    if by_error:  # only a mask mends a line, so the limit is what is worth mending, whatever else the pool holds
        return Limits(
            float(np.quantile(a_det, settings.routing_quantile)) if len(a_det) else np.inf, _WORTH_A_MASK, 0, True
        )
    if not len(a_det):
        return Limits()
    floor = float(np.quantile(probability, settings.false_alarm_share)) if settings.false_alarm_share else 0.0
    det, seg = (float(np.quantile(a[probability >= floor], settings.routing_quantile)) for a in (a_det, a_seg))
    return Limits(det, seg, floor)


def route(a_det: float, a_seg: float, probability: float, limits: Limits) -> Route:
    """Returns the cheapest useful label. The vaguest outlines are mostly false alarms, which a box label teaches."""
    if a_seg > limits.for_a_mask(probability) and probability >= limits.probability:
        return "dual" if a_det > limits.a_det else "mask"
    return "box"  # also the cheapest, for a frame above neither threshold
