"""Laying overlapping frames on one another, with SIFT and a homography."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from crackscout_edge.geometry.arrays import Floats, Image
from crackscout_edge.geometry.homography import area_ratio, in_shares, move
from crackscout_edge.ingest.pixels import shrink

WORKING_PX = 800  # on photos of plain concrete this joined every pair that 1,152 px did, in half the time
_KEYPOINTS = 1200
_FEWEST_INLIERS = 20
_SPREAD_SHARE = 0.25
TIES, _TIE_COLUMNS = 20, 5
_TIE_TOLERANCE_PX = 6  # wider than the fit's, since what a lens bends is what the ties should show


@dataclass(frozen=True)
class Features:
    """A frame's SIFT keypoints, found in a copy of `size`."""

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


class Join(NamedTuple):
    """How one frame lies on another, in shares of each."""

    transform: Floats
    ties: Floats  # 2 frames x `TIES` x 2
    strength: int  # how many keypoints agree


def register(first: Features, second: Features) -> Join | None:
    """Returns how `first` lies on `second`, or None if they do not match."""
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
    near = np.hypot(*(move(start, transform) - end).T) < _TIE_TOLERANCE_PX
    transform = in_shares(transform, first.size, second.size)
    return Join(transform, _ties(transform, start[near] / first.size, end[near] / second.size), int(near.sum()))


def ties_of(transform: Floats) -> Floats | None:
    """Returns ties for a match whose keypoints are not at hand, or None if its frames hardly overlap."""
    grid = (np.indices((24, 24)).reshape(2, -1).T + 0.5) / 24
    inside = (np.abs((moved := move(grid, transform)) - 0.5) < 0.5).all(axis=1)
    return _ties(transform, grid[inside], moved[inside]) if inside.sum() >= TIES else None


def _ties(transform: Floats, start: Floats, end: Floats) -> Floats:
    """Sums matched points up in a fixed number of ties, each the mean of some neighbours."""
    columns = np.array_split(np.argsort(start[:, 0], kind="stable"), _TIE_COLUMNS)
    cells = [
        cell
        for column in columns
        for cell in np.array_split(column[np.argsort(start[column, 1], kind="stable")], TIES // _TIE_COLUMNS)
    ]
    sizes = np.array([len(cell) for cell in cells])
    rows = np.hstack([start, end - move(start, transform)])[np.concatenate(cells)]
    means = np.add.reduceat(rows, sizes.cumsum() - sizes) / sizes[:, None]
    return np.stack([means[:, :2], move(means[:, :2], transform) + means[:, 2:]])


def _mutual_matches(first: Features, second: Features) -> tuple[Floats, Floats]:
    """Returns the points that are each other's nearest and pass Lowe's ratio test."""
    one, other = first.descriptors.astype(np.float32), second.descriptors.astype(np.float32)
    squared = (one**2).sum(axis=1)[:, None] + (other**2).sum(axis=1) - 2 * one @ other.T
    rows, nearest = np.arange(len(one)), squared.argmin(axis=1)
    best = squared[rows, nearest]
    mutual = best <= squared.min(axis=0)[nearest]
    squared[rows, nearest] = np.inf
    clear = mutual & (best < 0.64 * squared.min(axis=1))
    return first.points[clear], second.points[nearest[clear]]


def _is_plausible(transform: Floats, inliers: Floats, first: Features, second: Features) -> bool:
    """Tells whether the inliers spread over the overlap. If not, a bonnet or a timestamp may be all that matches."""
    grid = (np.indices((12, 12)).reshape(2, -1).T + 0.5) / 12 * first.size
    ratios = area_ratio(grid, transform)
    if np.linalg.det(transform) * transform[2, 2] <= 0 or not 1 / 30 < ratios.min() <= ratios.max() < 30:
        return False
    moved = move(grid, transform)
    overlap = ((moved > 0) & (moved < second.size)).all(axis=1).mean() * np.prod(first.size)
    return bool(cv2.contourArea(cv2.convexHull(inliers)) >= _SPREAD_SHARE * overlap > 0)
