"""Which kind of label a frame should get."""

import numpy as np

from crackscout_edge.arrays import Bools, Floats
from crackscout_edge.labels.label import Route


def thresholds(a_det: Floats, a_seg: Floats, eligible: Bools, quantile: float) -> tuple[float, float]:
    """Quantiles over the `eligible` frames: candidates that show something, since clean ones would make both 0."""
    if not eligible.any():
        return np.inf, np.inf
    return float(np.quantile(a_det[eligible], quantile)), float(np.quantile(a_seg[eligible], quantile))


def route(a_det: float, a_seg: float, limits: tuple[float, float]) -> Route:
    if a_seg > limits[1]:
        return "dual" if a_det > limits[0] else "mask"
    return "box"  # also the cheapest, for a frame above neither threshold
