"""Leaving out the detections that lie in a frame's ignored zones."""

from collections.abc import Iterable

import numpy as np

from crackscout_edge.geometry import boxes
from crackscout_edge.inference.prediction import Detection
from crackscout_edge.ingest.frame import Frame
from crackscout_edge.ingest.zones import ignored_zones


def outside_ignored_zones(frame: Frame, detections: Iterable[Detection]) -> list[Detection]:
    zones = np.reshape(ignored_zones(frame.tags), (-1, 4)) * ([frame.stats.width, frame.stats.height] * 2)

    def is_ignored(item: Detection) -> bool:
        points = item.mask.points() if item.mask else np.reshape(item.xyxy, (1, 2, 2)).mean(axis=1)
        return bool(boxes.contain(zones, points).any(axis=0).mean() > 0.5)

    return [item for item in detections if not (len(zones) and is_ignored(item))]
