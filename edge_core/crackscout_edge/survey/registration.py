"""Laying overlapping frames on one another, with SIFT and a homography."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from crackscout_edge.geometry.arrays import Floats, Image
from crackscout_edge.geometry.homography import area_ratio, in_shares, move
from crackscout_edge.ingest.pixels import shrink

WORKING_PX = 800  # on photos of plain concrete this joined every pair that 1,152 px did, in half the time
_KEYPOINTS = 1200
_FEWEST_INLIERS = 20
_SPREAD_SHARE = 0.25


@dataclass(frozen=True)
class Features:
    size: tuple[int, int]
    points: Floats
    descriptors: Image  # strongest first

    @classmethod
    def of(cls, grey: Image) -> Features:
        small = cv2.createCLAHE(2.0, (4, 4)).apply(shrink(grey, WORKING_PX))
        keypoints, descriptors = cv2.SIFT.create(_KEYPOINTS, contrastThreshold=0.02).detectAndCompute(small, None)
        order = np.argsort([-keypoint.response for keypoint in keypoints], kind="stable")
        points = np.array([keypoint.pt for keypoint in keypoints], np.float32).reshape(-1, 2)[order] + 0.5
        described = descriptors[order].astype(np.uint8) if keypoints else np.zeros((0, 128), np.uint8)
        return cls((small.shape[1], small.shape[0]), points, described)

    @classmethod
    def empty(cls) -> Features:
        """Returns features that match nothing."""
        return cls((0, 0), np.zeros((0, 2), np.float32), np.zeros((0, 128), np.uint8))

    def to_bytes(self) -> bytes:
        return np.vstack([self.size, self.points]).astype("<f4").tobytes() + self.descriptors.tobytes()

    @classmethod
    def from_bytes(cls, content: bytes) -> Features:
        count = len(content) // (8 + 128)
        pairs = np.frombuffer(content, "<f4", 2 * (count + 1)).reshape(-1, 2)
        descriptors = np.frombuffer(content, np.uint8, offset=pairs.nbytes).reshape(count, 128)
        return cls((int(pairs[0, 0]), int(pairs[0, 1])), pairs[1:], descriptors)


def register(first: Features, second: Features) -> Floats | None:
    """The 3x3 map from `first` to `second`, in shares of each frame."""
    if min(len(first.points), len(second.points)) < _FEWEST_INLIERS:
        return None
    start, end = _mutual_matches(first, second)
    if len(start) < _FEWEST_INLIERS:
        return None
    transform, flags = cv2.findHomography(start, end, cv2.USAC_ACCURATE, 2.0, maxIters=2000)
    if (
        transform is None
        or flags.sum() < _FEWEST_INLIERS
        or not _is_plausible(transform, start[flags.ravel() > 0], first, second)
    ):
        return None
    return in_shares(transform, first.size, second.size)


def _mutual_matches(first: Features, second: Features) -> tuple[Floats, Floats]:
    one, other = first.descriptors.astype(np.float32), second.descriptors.astype(np.float32)
    squared = (one**2).sum(axis=1)[:, None] + (other**2).sum(axis=1) - 2 * one @ other.T
    rows, nearest = np.arange(len(one)), squared.argmin(axis=1)
    best = squared[rows, nearest]
    mutual = best <= squared.min(axis=0)[nearest]
    squared[rows, nearest] = np.inf
    clear = mutual & (best < 0.64 * squared.min(axis=1))
    return first.points[clear], second.points[nearest[clear]]


def _is_plausible(transform: Floats, inliers: Floats, first: Features, second: Features) -> bool:
    """Inliers must spread over the supposed overlap, or a bonnet or a timestamp would join unrelated frames."""
    grid = (np.indices((12, 12)).reshape(2, -1).T + 0.5) / 12 * first.size
    ratios = area_ratio(grid, transform)
    if np.linalg.det(transform) * transform[2, 2] <= 0 or not 1 / 30 < ratios.min() <= ratios.max() < 30:
        return False
    moved = move(grid, transform)
    overlap = ((moved > 0) & (moved < second.size)).all(axis=1).mean() * np.prod(first.size)
    return bool(cv2.contourArea(cv2.convexHull(inliers)) >= _SPREAD_SHARE * overlap > 0)
