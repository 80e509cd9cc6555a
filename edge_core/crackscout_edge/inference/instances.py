"""Turning matched proposals into detections in frame pixels."""

from collections.abc import Sequence

import cv2
import numpy as np

from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.arrays import Floats, Ints, logit, sigmoid
from crackscout_edge.geometry.masks import Mask
from crackscout_edge.inference.manifest import Calibration
from crackscout_edge.inference.regions import Region


def calibrate(probability: Floats, calibration: Calibration) -> Floats:
    return sigmoid(calibration.slope * logit(probability) + calibration.intercept)


def mask_of_pixels(xs: Ints, ys: Ints, scale: Floats) -> Mask | None:
    """Returns the mask of working pixels in the frame. `scale` is frame pixels to each, across and down."""
    if not len(xs):
        return None
    if (scale == 1).all():
        return Mask.from_points(xs, ys)
    corner, end = np.array([xs.min(), ys.min()]), np.array([xs.max(), ys.max()]) + 1
    window = np.zeros((end - corner)[::-1], np.uint8)
    window[ys - corner[1], xs - corner[0]] = 255
    corner, end = np.rint(corner * scale).astype(int), np.rint(end * scale).astype(int)
    return Mask.from_pixels(cv2.resize(window, (end - corner).tolist()) > 127, *corner.tolist())


def mask_within(xyxy: Floats, regions: Sequence[Region], scale: Floats) -> Mask | None:
    """Returns the mask of the segmenter's pixels that lie in a box from the dense head."""
    if not regions:
        return None
    points = np.vstack([np.column_stack([region.xs, region.ys]) for region in regions])
    xs, ys = points[boxes.contain(xyxy[None], points)[0]].T
    return mask_of_pixels(xs, ys, scale)
