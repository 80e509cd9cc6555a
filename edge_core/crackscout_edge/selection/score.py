"""The protocol's acquisition score and its three terms. NaN stands for an unavailable term."""

from collections.abc import Mapping

import numpy as np

from crackscout_edge.geometry.arrays import Floats, unit_length
from crackscout_edge.inference.prediction import Uncertainty
from crackscout_edge.selection.categories import CLUSTER, ILLUMINATION, Counts
from crackscout_edge.system.settings import ScoreSettings

BLOCK_ROWS = 1024  # similarities are taken a block at a time, so memory does not grow with the square of the pool
_MIDDLING_ERROR = 0.5  # of the frame's side


def uncertainty(measured: Uncertainty, typical_entropy: float, settings: ScoreSettings) -> float:
    """Returns u, from the expected error where there is one, or else from the protocol's entropies.

    Around regions, the bundle's typical frame scores 0.5, so that scores compare across devices and sizes.
    """
    if settings.uncertainty == "error" and measured.expected_errors is not None:
        error = sum(map(sum, measured.expected_errors))
        return error / (error + _MIDDLING_ERROR)
    around_regions = min(1.0, 0.5 * measured.u_seg_regions / typical_entropy)
    u_seg = measured.u_seg if settings.segmenter_uncertainty == "frame" else around_regions
    return settings.detector_share * measured.u_det + (1 - settings.detector_share) * u_seg


def redundancy(embeddings: Floats, labelled: Floats, neighbours: int) -> Floats:
    """Returns r: the mean cosine similarity to the nearest labelled frames, mapped to [0, 1]."""
    result = np.full(len(embeddings), np.nan)
    if count := min(neighbours, len(labelled)):
        frames, references = unit_length(embeddings), unit_length(labelled)
        for start in range(0, len(frames), BLOCK_ROWS):
            similarity = frames[start : start + BLOCK_ROWS] @ references.T
            result[start : start + BLOCK_ROWS] = np.partition(similarity, -count, axis=1)[:, -count:].mean(axis=1)
    return (result + 1) / 2


def coverage(categories: Mapping[str, str], labelled: Counts) -> float:
    """Returns c: 1 - the labelled set's mean share of this frame's categories."""
    dimensions = [name for name in categories if name in labelled]
    if set(dimensions) - {CLUSTER, ILLUMINATION}:  # clusters only stand in for missing metadata
        dimensions = [name for name in dimensions if name != CLUSTER]
    shares = [labelled[name].get(categories[name], 0) / sum(labelled[name].values()) for name in dimensions]
    return 1 - sum(shares) / len(shares) if shares else np.nan


def score(u: Floats, c: Floats, r: Floats, settings: ScoreSettings) -> Floats:
    """Returns s = w_u u + w_c c - w_r r, with the weights of the available terms rescaled to sum to 1."""
    terms = np.column_stack([u, c, -r])
    weights = ~np.isnan(terms) * [settings.uncertainty_weight, settings.coverage_weight, settings.redundancy_weight]
    return np.nansum(terms * weights, axis=1) / np.maximum(weights.sum(axis=1), 1e-12)
