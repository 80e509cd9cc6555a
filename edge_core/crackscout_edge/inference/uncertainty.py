"""The protocol's measures of uncertainty. Detection arrays are detection x pass, with probability 0 for a miss."""

import numpy as np

from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.arrays import Floats


def entropy(probability: Floats) -> Floats:
    """Returns the entropy of a yes-or-no event, in bits."""
    likely = np.clip(probability, 1e-7, 1 - 1e-7)
    return -(likely * np.log2(likely) + (1 - likely) * np.log2(1 - likely))


def u_det(probability: Floats) -> float:
    return float(entropy(probability.mean(axis=1)).mean()) if len(probability) else 0.0


def u_seg(mean_probability: Floats, pixel_count: int) -> float:
    """Returns the mean entropy over `pixel_count` pixels, of which those not given are surely background."""
    return float(entropy(mean_probability).sum(dtype=np.float64)) / max(pixel_count, 1)


def dispersion(probability: Floats, xyxy: Floats) -> Floats:
    """Returns 1 - the mean pairwise IoU of the passes that found each detection; 1 if only one of several did."""
    passes = probability.shape[1]
    found = probability > 0
    pairs = found[:, :, None] & found[:, None, :] & ~np.eye(passes, dtype=bool)
    overlap = (boxes.iou(xyxy[:, :, None], xyxy[:, None, :]) * pairs).sum(axis=(1, 2))
    spread: Floats = 1 - overlap / np.maximum(pairs.sum(axis=(1, 2)), 1)
    return spread if passes > 1 else np.zeros_like(spread)


def a_det(probability: Floats, xyxy: Floats) -> float:
    if not len(probability):
        return 0.0
    return float(np.maximum(probability.std(axis=1), dispersion(probability, xyxy)).mean())


def a_seg(mean_probability: Floats) -> float:
    defect = mean_probability[mean_probability > 0.5]
    return u_seg(defect, defect.size)
