"""A labelled road frame as another mount would show it: from a windscreen, a bumper or the air."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.arrays import Floats
from crackscout_models.recipes.road_data import Street
from crackscout_models.road_classes import LONGITUDINAL, TRANSVERSE
from crackscout_models.training.samples import UNKNOWN, Sample

# A defect seldom reaches the corners of its box, so a warped box is drawn round these points of it.
_OCTAGON = np.array([[0.3, 0], [0.7, 0], [1, 0.3], [1, 0.7], [0.7, 1], [0.3, 1], [0, 0.7], [0, 0.3]])
_LEAST_SIDE_PX, _LEAST_SHARE = 4, 0.2


def random_view(
    rng: Generator, frame: Sample, side: int, short_side_px: float, *, on_defect: float = 0.0, top: float = 0.0
) -> Floats:
    """Returns the homography to a square crop of the frame, resized to `short_side_px`, from below the share `top`."""
    size = np.array(frame.image.shape[1::-1])
    stretch = np.exp(rng.normal(0, 0.13) * np.array([1, -1]))
    scale = short_side_px / size.min() * stretch
    half = np.minimum(side / 2 / scale, size / 2)
    first = np.minimum(np.maximum(half, [0, top * size[1]]), size - half)
    centre = rng.uniform(first, size - half + 1e-6)
    if len(frame.xyxy) and rng.random() < on_defect:
        middle = rng.choice(frame.xyxy).reshape(2, 2).mean(axis=0)
        centre = np.clip(middle + rng.uniform(-0.7, 0.7, 2) * half, half, size - half)
    view = np.diag([*(scale * [rng.choice([-1, 1]), 1]), 1]) @ _shift(-centre)
    if rng.random() < 0.5:  # a camera that is rolled, turned aside, and pitched up or down
        roll, pitch = rng.normal(0, 0.05), rng.uniform(-0.4, 0.4) / side
        view = np.array([[1, rng.normal(0, 0.08) - roll, 0], [roll, 1, 0], [0, pitch, 1]]) @ view
    return _shift(np.full(2, side / 2)) @ view


def _shift(offset: Floats) -> Floats:
    return np.array([[1, 0, offset[0]], [0, 1, offset[1]], [0, 0, 1]])


def warped(frame: Sample, view: Floats, size: tuple[int, int]) -> Sample:
    def moved(plane: np.ndarray | None, outside: int) -> np.ndarray:
        assert plane is not None
        return cv2.warpPerspective(plane, view, size, flags=cv2.INTER_NEAREST, borderValue=(outside,))

    points = frame.xyxy[:, None, :2] + _OCTAGON * (frame.xyxy[:, None, 2:] - frame.xyxy[:, None, :2])
    points = np.dstack([points, np.ones(points.shape[:2])]) @ view.T
    points = points[..., :2] / points[..., 2:]
    whole = np.hstack([points.min(axis=1), points.max(axis=1)])
    xyxy = boxes.clip(whole, *size)
    sides = xyxy[:, 2:] - xyxy[:, :2]
    kept = (sides.min(axis=1) >= _LEAST_SIDE_PX) & (boxes.area(xyxy) >= _LEAST_SHARE * boxes.area(whole))
    return Sample(
        image=cv2.warpPerspective(frame.image, view, size, borderValue=(128, 128, 128)),
        segments=moved(frame.segments, UNKNOWN),
        boxed=moved(frame.boxed, 0),
        xyxy=xyxy[kept].astype(np.float32),
        class_ids=frame.class_ids[kept],
        unchecked_at=moved(frame.unchecked_at, 0),
    )


def turned(sample: Sample) -> Sample:
    """Across the diagonal, a longitudinal crack is a transverse one. A slanting one could be either, so it stays."""
    sides, directed = sample.xyxy[:, 2:] - sample.xyxy[:, :2], sample.class_ids <= TRANSVERSE
    if (sides.max(axis=1) < 1.8 * sides.min(axis=1))[directed].any():
        return sample
    class_ids = np.where(directed, LONGITUDINAL + TRANSVERSE - sample.class_ids, sample.class_ids)
    return replace(sample.transposed(), class_ids=class_ids)


def through_windscreen(rng: Generator, street: Street, frame: Sample) -> Sample:
    """Returns a street whose road is paved with a labelled frame, foreshortened and in the street's own light."""
    left, top, width, height = cv2.boundingRect(street.road)
    if height < 60:
        return street.frame
    near, far = rng.uniform(0.3, 0.5) * width, rng.uniform(0.13, 0.24) * width
    middle, bottom, top = left + rng.uniform(0.4, 0.6) * width, top + height, top + round(0.15 * height)
    corners = np.array([[middle - far, top], [middle + far, top], [middle + near, bottom], [middle - near, bottom]])
    own = np.array([[0, 0.1], [1, 0.1], [1, 1], [0, 1]]) * frame.image.shape[1::-1]
    view = cv2.getPerspectiveTransform(own.astype(np.float32), corners.astype(np.float32))
    laid = warped(replace(frame, image=cv2.blur(frame.image, (2, 3))), view, street.road.shape[::-1])
    inside = cv2.erode(laid.boxed * street.road, np.ones((11, 11), np.uint8))
    if not inside.any():
        return street.frame
    cover, host = cv2.blur(inside.astype(np.float32), (11, 11)), street.frame
    gain = np.divide(cv2.mean(host.image, inside)[:3], np.add(cv2.mean(laid.image, inside)[:3], 1))
    image = cv2.blendLinear(cv2.transform(laid.image, np.diag(gain)), host.image, cover, 1 - cover)
    xyxy, class_ids, boxed = [], [], host.boxed.copy()
    for (x1, y1, x2, y2), class_id in zip(laid.xyxy.astype(int).tolist(), laid.class_ids, strict=True):
        x, y, across, down = cv2.boundingRect(inside[y1:y2, x1:x2])
        if min(across, down) >= _LEAST_SIDE_PX and inside[y1:y2, x1:x2].mean() > 0.5:
            xyxy.append([x1 + x, y1 + y, x1 + x + across, y1 + y + down])
            class_ids.append(class_id)
        else:
            boxed[y1:y2, x1:x2] &= 1 - inside[y1:y2, x1:x2]
    assert laid.unchecked_at is not None
    assert host.unchecked_at is not None
    return Sample(
        image=image,
        segments=np.where(inside, laid.segments, host.segments),
        boxed=boxed,
        xyxy=np.array(xyxy, np.float32).reshape(-1, 4),
        class_ids=np.array(class_ids, np.int64),
        unchecked_at=np.where(inside, laid.unchecked_at, host.unchecked_at),
    )
