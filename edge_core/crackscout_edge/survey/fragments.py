"""Parting a detection into stretches, and deciding which stretches in a frame are one crack."""

from typing import Literal

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.geometry.masks import Mask
from crackscout_edge.inference.prediction import Detection
from crackscout_edge.survey.tracing import Trace

GAP_PX = 40.0  # the longest stretch over which a crack may fade and still be one
_STRETCH_PIXELS = 30


def separate_stretches(detection: Detection) -> list[Detection]:
    """A region bridges gaps in any direction, so two cracks side by side can be one. Measurement must part them."""
    if detection.mask is None or detection.source != "region":
        return [detection]
    points = detection.mask.points()
    pairs = KDTree(points).query_pairs(1.5, output_type="ndarray")
    _, pieces = connected_components(coo_array((np.ones(len(pairs)), pairs.T), (len(points),) * 2), directed=False)
    large = np.bincount(pieces)[pieces] >= _STRETCH_PIXELS
    if len(np.unique(pieces[large])) < 2:
        return [detection]
    pieces[~large] = pieces[large][KDTree(points[large]).query(points[~large])[1]]
    masks = (Mask.from_points(*points[pieces == piece].T) for piece in np.unique(pieces))
    return [detection.model_copy(update={"mask": mask, "xyxy": tuple(map(float, mask.xyxy))}) for mask in masks]


def relation_in_frame(first: Trace, second: Trace) -> Literal["continues", "side by side"] | None:
    """Two stretches continue if they meet end to end across a gap, or one is a branch that fades at its root."""
    if min(len(first.xy), len(second.xy)) < 3:
        return None
    distance, nearest = KDTree(second.xy).query(first.xy, distance_upper_bound=GAP_PX)
    if not np.isfinite(gap := distance.min()):
        return None
    if np.count_nonzero(distance < gap + 4) > 10:
        return "side by side"
    ends = first.xy[distance.argmin()], second.xy[nearest[distance.argmin()]]
    aims = _aims_at(first, ends[0], ends[1]), _aims_at(second, ends[1], ends[0])
    return "continues" if all(aims) or (any(aims) and gap < GAP_PX / 2) else None


def _aims_at(stretch: Trace, end: Floats, target: Floats) -> bool:
    offsets = end - stretch.xy
    offsets = offsets[np.hypot(*offsets.T) < GAP_PX]
    tail = offsets.mean(axis=0)
    is_an_end = np.hypot(*tail) > 0.4 * np.hypot(*offsets.T).max()  # in mid-crack the two directions cancel
    return bool(is_an_end and tail @ (target - end) > 0.7 * np.hypot(*tail) * np.hypot(*(target - end)))
