"""The features by which the second look tells a crack from what only looks like one."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.geometry.arrays import Floats, Image, logit, sigmoid
from crackscout_edge.inference.second_look.appearance import Impression, appearance_of
from crackscout_edge.inference.second_look.crops import features_under, points_in_box, spots_along
from crackscout_edge.inference.second_look.heads import SHAPE_FEATURES, Head
from crackscout_edge.inference.second_look.shape import mask_width, shape_features

_CROP_SIDES_PX = (240, 112)  # one shows what the line belongs to, and one its edges
_CLEAR_LOGIT = 1.0  # four lines in five are this clear after the first crop, and the second seldom turns them
_THIN_PX = 8  # the crops of a wider mask are as much larger, so that a line of any width looks much the same
_PX_TO_A_SPOT, _MOST_SPOTS = 500, 3


def look_at_line(image: Image, shape: Annotation, probability: float, head: Head) -> Impression:
    """Returns how probably a detection is a real defect, and its appearance. `probability` is the detector's."""
    crops = line_features(image, shape, probability)
    score = line_logit(chain([wide := next(crops)], crops), head)
    return Impression(round(float(sigmoid(np.array(score))), 4), appearance_of(wide))


def line_logit(crops: Iterable[Floats], head: Head) -> float:
    """Returns the head's logit from as few of a line's crops as make it clear."""
    for features in crops:
        if abs(score := float(head.logits(features))) > _CLEAR_LOGIT:
            break
    return score


def line_features(image: Image, shape: Annotation, probability: float) -> Iterator[Floats]:
    """Yields, with each closer crop, the backbone's mean features under a detection, its shape's, and its logit."""
    if shape.mask:
        width = mask_width(points := shape.mask.points())
        zoom, described = max(1.0, width / _THIN_PX), shape_features(image, points, width)
        spots = spots_along(points, int(np.clip(len(points) / width / (_PX_TO_A_SPOT * zoom), 1, _MOST_SPOTS)))
    else:  # a box is looked at whole, and has no shape to describe
        points = points_in_box(image, shape.xyxy)
        zoom, described = max(1.0, np.ptp(points, axis=0).max() / max(_CROP_SIDES_PX)), np.full(SHAPE_FEATURES, np.nan)
        spots = spots_along(points, 1)
    crops = []
    for side in _CROP_SIDES_PX:
        crops += [features_under(image, points, spot, side * zoom) for spot in spots]
        yield np.concatenate([np.mean(crops, axis=0), described, logit(np.array([probability]))]).astype(np.float32)
