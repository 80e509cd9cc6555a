"""The potholes, patches and sound asphalt that the `road` recipe cuts out of its frames."""

from collections.abc import Sequence

import cv2
import numpy as np

from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.arrays import Image
from crackscout_models.recipes.road_data import RoadFrames
from crackscout_models.road_classes import CRACK_SEGMENT, PATCH, POTHOLE
from crackscout_models.training.roadworks import RIM, Stock
from crackscout_models.training.samples import Sample


def stock_of(frames: RoadFrames) -> Stock:
    plain = np.array([0.3, 0.45, 0.7, 0.85])
    return Stock(
        potholes=[_cut_out(part, POTHOLE) for part in (frames.potholes, frames.masked, frames.boxed)],
        patches=_cut_out(frames.boxed, PATCH),
        sound=[
            frame.image[top:bottom, left:right]
            for frame in frames.boxed + frames.masked[::3] + frames.potholes
            for box in [plain * np.tile(frame.image.shape[1::-1], 2)]
            for left, top, right, bottom in [box.astype(int)]
            if not boxes.intersection(frame.xyxy, box).any()
            and (frame.segments[top:bottom, left:right] != CRACK_SEGMENT).all()
        ],
        rubble=_cut_out(frames.potholes, POTHOLE, rim=-0.15, least_px=70),
        skies=[street.frame.image[30:290] for street in frames.streets],
    )


def _cut_out(frames: Sequence[Sample], class_id: int, rim: float = RIM, least_px: int = 14) -> list[Image]:
    return [
        cv2.getRectSubPix(frame.image, (sides * (1 + 2 * rim)).astype(int).tolist(), (box[:2] + sides / 2).tolist())
        for frame in frames
        for box in frame.xyxy[frame.class_ids == class_id]
        for sides in [box[2:] - box[:2]]
        if sides.min() >= least_px and box.min() > 3 and (box[2:] < np.array(frame.image.shape[1::-1]) - 3).all()
    ]
