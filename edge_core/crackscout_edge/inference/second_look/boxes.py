"""The features by which the second look tells a road's defects from shadows, stains, paint and ironwork."""

import numpy as np

from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.geometry.arrays import Floats, Image, logit, sigmoid
from crackscout_edge.inference.second_look.appearance import Impression, appearance_of
from crackscout_edge.inference.second_look.crops import features_under, points_in_box, spots_along
from crackscout_edge.inference.second_look.heads import SHAPE_FEATURES, Head

# Of the frame's shorter side, since a road is seen at that scale whatever the camera's resolution.
_CRACK_CROP, _LEAST_CROP = 0.3, 0.16
_SURROUNDINGS = 1.7  # the crop of any other defect is this many times its length


def look_at_box(image: Image, shape: Annotation, kind: str, probability: float, head: Head) -> Impression:
    """Returns how probably a detection is a real defect, and its appearance. `probability` is the detector's."""
    features = box_features(image, shape, kind, probability)
    return Impression(round(float(sigmoid(head.logits(features))), 4), appearance_of(features[:-1]))


def box_features(image: Image, shape: Annotation, kind: str, probability: float) -> Floats:
    """Returns a row like a line's, with no shape. One crop must do, since a drive has several views a second."""
    is_crack, short_side = kind == "crack", min(image.shape[:2])
    points = shape.mask.points() if is_crack and shape.mask else points_in_box(image, shape.xyxy)
    whole = max(_LEAST_CROP * short_side, _SURROUNDINGS * np.ptp(points, axis=0).max())
    under = features_under(image, points, *spots_along(points, 1), _CRACK_CROP * short_side if is_crack else whole)
    return np.concatenate([under, np.full(SHAPE_FEATURES, np.nan), logit(np.array([probability]))]).astype(np.float32)
