"""Arithmetic on arrays of xyxy boxes. Leading axes broadcast."""

from collections.abc import Sequence

import cv2
import numpy as np

from crackscout_edge.geometry.arrays import Bools, Box, Floats, Ints


def area(xyxy: Floats) -> Floats:
    return np.maximum(xyxy[..., 2] - xyxy[..., 0], 0) * np.maximum(xyxy[..., 3] - xyxy[..., 1], 0)


def intersection(first: Floats, second: Floats) -> Floats:
    sides = np.maximum(np.minimum(first[..., 2:], second[..., 2:]) - np.maximum(first[..., :2], second[..., :2]), 0)
    return sides[..., 0] * sides[..., 1]


def iou(first: Floats, second: Floats) -> Floats:
    shared = intersection(first, second)
    return shared / np.maximum(area(first) + area(second) - shared, 1e-9)


def pairwise_iou(first: Floats, second: Floats) -> Floats:
    return iou(first[:, None], second[None])


def contain(xyxy: Floats, points: Floats) -> Bools:
    """Tells which boxes hold which points, as box x point."""
    return np.asarray(((points >= xyxy[:, None, :2]) & (points < xyxy[:, None, 2:])).all(axis=2))


def corners(xyxy: Floats) -> Floats:
    """Returns each box's four corners as xy, clockwise from its top left."""
    return xyxy[..., [[0, 1], [2, 1], [2, 3], [0, 3]]]


def outline(xyxy: Floats) -> Floats:
    """Returns the closed path around each box: its corners, and the first again."""
    return corners(xyxy)[..., [0, 1, 2, 3, 0], :]


def window(xyxy: Box) -> tuple[slice, slice]:
    """Returns the rows and columns of the pixels in one box, to index an image with."""
    left, top, right, bottom = np.rint(xyxy).astype(int).clip(0).tolist()
    return np.s_[top:bottom, left:right]


def clip(xyxy: Floats, width: float, height: float) -> Floats:
    return np.clip(xyxy, 0, np.array([width, height, width, height], np.float32))


def non_maximum_suppression(xyxy: Floats, scores: Floats, classes: Ints, max_iou: float) -> Ints:
    """Returns the indices of the boxes that no better box of their class overlaps, best first."""
    xywh = np.hstack([xyxy[:, :2], xyxy[:, 2:] - xyxy[:, :2]])
    return np.asarray(cv2.dnn.NMSBoxesBatched(xywh.tolist(), scores.tolist(), classes.tolist(), 0.0, max_iou), np.intp)


def around(xyxy: Sequence[Box]) -> Box:
    """Returns the smallest box that holds all of these."""
    lefts, tops, rights, bottoms = zip(*xyxy, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)
