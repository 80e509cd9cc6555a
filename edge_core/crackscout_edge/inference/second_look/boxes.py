"""The features by which the second look tells a road's defects from shadows, stains, paint and ironwork."""

import cv2
import numpy as np

from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.geometry.arrays import Floats, Image, Ints, logit, sigmoid
from crackscout_edge.inference.second_look.appearance import Impression, appearance_of
from crackscout_edge.inference.second_look.crops import features_under, points_in_box, spots_along
from crackscout_edge.inference.second_look.heads import SHAPE_FEATURES, Head

# Of the frame's shorter side, since a road is seen at that scale whatever the camera's resolution.
_CRACK_CROP, _LEAST_CROP = 0.3, 0.16
_SEARCH_PX = 384
_SURROUNDINGS = 1.7  # the crop of any other defect is this many times its length


def look_at_box(image: Image, shape: Annotation, kind: str, probability: float, head: Head) -> Impression:
    """Returns how probably a detection is a real defect, and its appearance. `probability` is the detector's."""
    features = box_features(image, shape, kind, probability)
    return Impression(round(float(sigmoid(head.logits(features))), 4), appearance_of(features[:-1]))


def box_features(image: Image, shape: Annotation, kind: str, probability: float) -> Floats:
    """Returns a row like a line's, with no shape. One crop must do, since a drive has several views a second."""
    is_crack, short_side = kind == "crack", min(image.shape[:2])
    points = _along_the_crack(image, shape) if is_crack else points_in_box(image, shape.xyxy)
    whole = max(_LEAST_CROP * short_side, _SURROUNDINGS * np.ptp(points, axis=0).max())
    under = features_under(image, points, spots_along(points, 1)[0], _CRACK_CROP * short_side if is_crack else whole)
    return np.concatenate([under, np.full(SHAPE_FEATURES, np.nan), logit(np.array([probability]))]).astype(np.float32)


def _along_the_crack(image: Image, shape: Annotation) -> Ints:
    """Returns the mask's points, or else those of the thin dark lines in the box, which is mostly sound asphalt."""
    if shape.mask:
        return shape.mask.points()
    corner, end = points_in_box(image, shape.xyxy)[[0, -1]]
    scale = min(1, _SEARCH_PX / min(image.shape[:2]))
    grey = cv2.cvtColor(image[corner[1] : end[1] + 1, corner[0] : end[0] + 1], cv2.COLOR_RGB2GRAY)
    size = np.ceil(scale * np.array(grey.shape[::-1])).astype(int)
    small = cv2.blur(cv2.resize(grey, size.tolist(), interpolation=cv2.INTER_AREA), (3, 3))
    depth = cv2.morphologyEx(small, cv2.MORPH_BLACKHAT, np.ones((9, 9), np.uint8))
    rows, columns = np.unravel_index(np.argsort(depth, axis=None, kind="stable")[-size.max() :], depth.shape)
    return corner + np.column_stack([columns, rows]) * grey.shape[::-1] // size
