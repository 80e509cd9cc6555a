"""Every frame of the workspace, as columns: 50,000 row objects would stall the window while they were made."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crackscout import Inspection, Workspace, frame_columns, list_inspections
from crackscout_edge.geometry.arrays import Bools, Floats, Ints
from crackscout_edge.geometry.geodesy import east_north_m

SORTS = ("Priority", "Detections", "Pass", "Status")
FILTERS = ("All frames", "With detections", "Candidates", "To retake", "Labelled", "Urgent")
CANDIDATE, UNRANKED, RETAKE, THERMAL, LABELLED, DUPLICATE = range(6)

_CODES = {
    "candidate": CANDIDATE,
    "unranked": UNRANKED,
    "retake": RETAKE,
    "thermal": THERMAL,
    "labelled": LABELLED,
    "duplicate": DUPLICATE,
}


@dataclass(frozen=True)
class Catalogue:
    inspections: dict[int, Inspection]
    places: dict[str, int]  # by frame id
    ids: list[str]
    paths: list[str]
    inspection: Ints
    status: Ints
    keeper: Ints  # its place; -1 unless it is a duplicate
    score: Floats
    passes: Ints
    detections: Ints
    urgent: Ints
    taken: Floats
    lat: Floats  # NaN where unknown, like the next two
    lon: Floats
    height: Floats

    @classmethod
    def read(cls, workspace: Workspace) -> Catalogue:
        columns = frame_columns(workspace)
        places = {frame_id: place for place, frame_id in enumerate(columns.ids)}
        whole = {
            name: np.array(getattr(columns, name), int) for name in ("inspection", "passes", "detections", "urgent")
        }
        real = {name: np.array(getattr(columns, name), float) for name in ("score", "taken", "lat", "lon", "height")}
        return cls(
            inspections=list_inspections(workspace),
            places=places,
            ids=columns.ids,
            paths=columns.paths,
            status=np.array([_CODES[name] for name in columns.status], int),
            keeper=np.array([places.get(frame_id or "", -1) for frame_id in columns.duplicate_of], int),
            **whole,
            **real,
        )

    @cached_property
    def stack_sizes(self) -> Ints:
        return np.bincount(self.keeper[self.keeper >= 0], minlength=len(self.ids))

    def arrange(
        self, inspection: int | None, pass_number: int | None, shown: str, sort: str, opened: Collection[str]
    ) -> Ints:
        """Returns the places to show, in order. A duplicate follows its keeper once that stack is `opened`."""
        wanted = self._filter(shown) & ((self.inspection == inspection) | (inspection is None))
        wanted &= (self.passes == pass_number) | (pass_number is None)
        is_open = np.zeros(len(self.ids), bool)
        is_open[[self.places[frame_id] for frame_id in opened if frame_id in self.places]] = True
        stacked = (self.keeper >= 0) & wanted[self.keeper]
        places = np.flatnonzero(np.where(stacked, is_open[self.keeper] & wanted, wanted))
        leader = np.where(stacked, self.keeper, np.arange(len(self.ids)))[places]
        keys = {
            "Priority": (-self.urgent, self.status > UNRANKED, -self.score),
            "Detections": (-self.detections, -self.score),
            "Pass": (self.inspection, self.passes, self.taken),
            "Status": (self.status, -self.score),
        }[sort]
        return places[np.lexsort((stacked[places], leader, *(key[leader] for key in reversed(keys))))]

    def _filter(self, shown: str) -> Bools:
        return {
            "All frames": self.status >= 0,
            "With detections": self.detections > 0,
            "Candidates": self.status == CANDIDATE,
            "To retake": self.status == RETAKE,
            "Labelled": self.status == LABELLED,
            "Urgent": self.urgent > 0,
        }[shown]

    def is_upright(self, inspection: int) -> bool:
        """Whether the flight spreads further up and down than across its own line."""
        above, side = (self.flight(inspection, from_side=view)[1] for view in (False, True))
        return len(side) > 2 and bool(
            side[:, 1].std() > np.linalg.svd(above - above.mean(axis=0), compute_uv=False)[1] / len(above) ** 0.5
        )

    def flight(self, inspection: int, *, from_side: bool) -> tuple[Ints, Floats]:
        """Returns the frames with a position, and their metres across and up. The side view faces the long side."""
        known = ~np.isnan(self.lat + self.lon + (self.height if from_side else 0))
        if not len(places := np.flatnonzero(known & (self.inspection == inspection))):
            return places, np.zeros((0, 2))
        origin = float(self.lat[places[0]]), float(self.lon[places[0]])
        ground: Floats = np.column_stack(east_north_m(origin, (self.lat[places], self.lon[places])))  # type: ignore[arg-type]
        if not from_side:
            return places, ground
        centred = ground - ground.mean(axis=0)
        along = np.linalg.eigh(centred.T @ centred)[1][:, 1]
        return places, np.column_stack([ground @ along * np.copysign(1, along[0]), self.height[places]])
