"""Whether two previews show the same piece of surface, and how one lies on the other."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from crackscout_edge.geometry.arrays import Floats, Image
from crackscout_edge.geometry.homography import in_shares
from crackscout_edge.ingest.capture import Capture, travel_m

_KEYPOINTS = 400
_FEWEST_INLIERS = 30
_POSITION_ERROR_M = 5.0
_BANDS_PX = (3, 13), (9, 31)  # in a thermal frame, the finer one holds only the sensor's noise
_BLOCKS = 6
_BLOCK_CORRELATION = 0.4
_AGREEING_SHARE = 0.75


@dataclass(frozen=True)
class PreviewKeypoints:
    jpeg: bytes
    points: Floats
    descriptors: Image | None

    @classmethod
    def of(cls, jpeg: bytes) -> PreviewKeypoints:
        grey = _grey(jpeg)
        if min(grey.shape) < 64:
            return cls(jpeg, np.zeros((0, 2)), None)
        # Repeats are taken from nearly the same distance, so three scales are enough.
        finder = cv2.ORB.create(_KEYPOINTS, nlevels=3, edgeThreshold=16)
        keypoints, descriptors = finder.detectAndCompute(cv2.createCLAHE(3.0, (4, 4)).apply(grey), None)
        return cls(jpeg, np.array([keypoint.pt for keypoint in keypoints], np.float32), descriptors)


def positions_allow_repeat(first: Capture, second: Capture) -> bool:
    travel = travel_m(first, second)
    reach_m = first.range_m or abs(first.relative_alt_m or 0)
    return travel is None or math.hypot(*travel) <= _POSITION_ERROR_M + 0.4 * reach_m


def find_transform(first: PreviewKeypoints, second: PreviewKeypoints) -> Floats | None:
    """Returns the 3x3 map from `first` to `second`, both measured in shares of their width and height."""
    if first.descriptors is None or second.descriptors is None:
        return None
    pairs = cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(first.descriptors, second.descriptors, k=2)
    clear = [pair[0] for pair in pairs if len(pair) == 2 and pair[0].distance < 0.85 * pair[1].distance]
    if len(clear) < _FEWEST_INLIERS:
        return None
    start, end = first.points[[match.queryIdx for match in clear]], second.points[[match.trainIdx for match in clear]]
    similarity, inliers = cv2.estimateAffinePartial2D(start, end, ransacReprojThreshold=5, maxIters=500)
    if similarity is None or inliers.sum() < _FEWEST_INLIERS or not 0.4 < np.linalg.det(similarity[:, :2]) < 2.5:
        return None
    # A tilt of a few degrees moves the corners by more than the fine texture that is compared next.
    tilted, _ = cv2.findHomography(start, end, cv2.USAC_FAST, 2, maxIters=500)
    one, other = _grey(first.jpeg), _grey(second.jpeg)
    for transform in (np.vstack([similarity, [0, 0, 1]]), tilted):
        if transform is not None and any(_pixels_agree(one, other, transform, band) for band in _BANDS_PX):
            return in_shares(transform, (one.shape[1], one.shape[0]), (other.shape[1], other.shape[0]))
    return None


def _grey(jpeg: bytes) -> Image:
    return np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE))


def _pixels_agree(first: Image, second: Image, transform: Floats, band: tuple[int, int]) -> bool:
    """Whether most of the aligned frame correlates. Look-alike windows and a car's bonnet agree only in part."""
    size = second.shape[::-1]
    covered = cv2.warpPerspective(np.ones(first.shape, np.float32), transform, size)
    moved, fixed = cv2.warpPerspective(_band_pass(first, band), transform, size), _band_pass(second, band) * covered
    product, moved_energy, fixed_energy, share = (
        cv2.resize(plane, (_BLOCKS, _BLOCKS), interpolation=cv2.INTER_AREA)
        for plane in (moved * fixed, moved * moved, fixed * fixed, covered)
    )
    correlation = (product / np.sqrt(moved_energy * fixed_energy + 1e-6))[share > 0.5]
    return len(correlation) > 0 and bool((correlation > _BLOCK_CORRELATION).mean() >= _AGREEING_SHARE)


def _band_pass(grey: Image, band: tuple[int, int]) -> Floats:
    values = grey.astype(np.float32)
    return cv2.blur(values, (band[0],) * 2) - cv2.blur(values, (band[1],) * 2)
