"""Marks tie an id, or a statement, to the pixels that it was about. They never move, so neither does an id."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from crackscout_edge.geometry import boxes
from crackscout_edge.survey.packing import POINT
from crackscout_edge.survey.sightings import Sighting
from crackscout_edge.survey.statements import Place

_NEAR_PX = 10.0
_POINTS_IN_A_BOX = 9  # what a mark without a line weighs


class Mark(NamedTuple):
    finding_id: str
    place: Place
    revision_id: str | None  # None: it was made when the id was issued
    from_device: bool  # a device issued the id

    @property
    def weight(self) -> int:
        return len(self.place.line) // POINT.itemsize or _POINTS_IN_A_BOX


class Overlap(NamedTuple):
    """How a mark lies on a sighting of its frame."""

    mark: Mark
    key: int
    of_mark: float  # the share of each that lies on the other
    of_sighting: float

    @property
    def is_exact(self) -> bool:
        return self.mark.place.key == self.key


def reach_of(place: Place) -> tuple[float, ...]:
    """Returns the box outside which no sighting can overlap a mark."""
    return tuple((np.array(place.xyxy) + _NEAR_PX * np.array([-1, -1, 1, 1])).tolist())


def find_overlaps(mark: Mark, sightings: Iterable[Sighting]) -> list[Overlap]:
    """Lays a mark on the sightings of its frame, by position."""
    place, overlaps = mark.place, []
    line, box = np.frombuffer(place.line, POINT).astype(float), np.array(place.xyxy)
    for sighting in (item for item in sightings if place.kind in (None, item.kind)):
        other = np.array(sighting.xyxy)
        if len(line) and sighting.stations:
            pairs = KDTree(line).sparse_distance_matrix(KDTree(sighting.trace.xy), _NEAR_PX, output_type="ndarray")
            shares = len(set(pairs["i"])) / len(line), len(set(pairs["j"])) / sighting.stations
        elif len(line):
            inside = float(boxes.contain(other[None], line).mean())
            # Half, so that a box around a crack does not outbid the crack itself.
            shares = inside / 2, inside * float(boxes.intersection(box, other) / max(boxes.area(other), 1))
        else:
            shares = (float(boxes.iou(box, other)),) * 2
        if shares[0] > 0:
            overlaps.append(Overlap(mark, sighting.key, *shares))
    return overlaps
