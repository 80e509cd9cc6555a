"""The lanes that were driven: how much of each was seen, and where along it each frame lies."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.ingest.frame import Frame
from crackscout_edge.roads.chainage import Direction, Pass
from crackscout_edge.roads.ground import USUAL_LANE_M, ground_of

USUAL_SIGHT_M = 10.0  # what a frame is taken to show, where it has no ground plane
_SEAM_M = 1.0  # a gap between two frames' views that is no more than their places' error


class Lane(NamedTuple):
    direction: Direction
    name: str  # its frames' `lane` tag, which is empty for most surveys

    @property
    def sign(self) -> int:
        """Returns 1 if what lies ahead has a higher chainage, and else -1."""
        return 1 if self.direction == "increasing" else -1

    def __str__(self) -> str:
        return f"{self.direction}, lane {self.name}" if self.name else self.direction


@dataclass(frozen=True)
class Stretches:
    """Parts of an alignment, in order and apart."""

    ends_m: Floats  # stretch x (from, to)

    @classmethod
    def of(cls, spans: Iterable[Sequence[float]]) -> Stretches:
        merged: list[list[float]] = []
        for start, end in sorted(map(sorted, spans)):
            if merged and start <= merged[-1][1] + _SEAM_M:
                merged[-1][1] = max(merged[-1][1], end)
            else:
                merged.append([start, end])
        return cls(np.reshape(merged, (-1, 2)))

    def holds(self, chainage_m: float) -> bool:
        return bool(np.searchsorted(self.ends_m.ravel(), chainage_m) % 2)

    def length_in(self, bounds_m: Floats) -> Floats:
        """Returns how much of them lies between each bound and the next."""
        so_far = np.repeat(np.r_[0, np.cumsum(np.diff(self.ends_m)[:, 0])], 2)[1:-1]
        return np.diff(np.interp(bounds_m, self.ends_m.ravel(), so_far) if len(so_far) else 0 * bounds_m)

    def gaps(self, from_m: float, to_m: float) -> list[tuple[float, float]]:
        ends = np.r_[from_m, self.ends_m.ravel().clip(from_m, to_m), to_m].reshape(-1, 2).round(1)
        return [(start, end) for start, end in ends.tolist() if end - start > _SEAM_M]


class Viewpoint(NamedTuple):
    """Where a frame was taken."""

    lane: Lane
    chainage_m: float
    lane_offset_m: float
    lane_m: float
    seen_before: Stretches  # by earlier passes over the lane


@dataclass(frozen=True)
class Coverage:
    seen: Stretches
    measured: Stretches  # seen with a ground plane
    lane_m: float


def driven_lanes(
    passes: Sequence[Pass], frames: Mapping[str, Frame], unassessed: set[str]
) -> tuple[dict[Lane, Coverage], dict[str, Viewpoint]]:
    """Returns what was seen of each lane, and each frame's viewpoint. `passes` are in the order driven."""
    lanes: dict[Lane, Coverage] = {}
    viewpoints = {}
    for driven in passes:
        by_lane: dict[Lane, list[tuple[Frame, float]]] = {}
        for frame_id, chainage_m in zip(driven.frame_ids, driven.chainages_m.tolist(), strict=True):
            lane = Lane(driven.direction, frames[frame_id].tags.get("lane", ""))
            by_lane.setdefault(lane, []).append((frames[frame_id], chainage_m))
        for lane, own in by_lane.items():
            before = lanes.get(lane, Coverage(Stretches.of(()), Stretches.of(()), USUAL_LANE_M))
            seen, measured, lane_m = before.seen.ends_m.tolist(), before.measured.ends_m.tolist(), before.lane_m
            for frame, at_m in own:
                ground = ground_of(frame)
                lane_m, sight = (
                    (ground.lane_m, (ground.near_m, ground.far_m)) if ground else (lane_m, (0, USUAL_SIGHT_M))
                )
                viewpoints[frame.id] = Viewpoint(lane, at_m, driven.offset_m, lane_m, before.seen)
                if frame.id not in unassessed:
                    seen.append(span := [at_m + lane.sign * ahead_m for ahead_m in sight])
                    measured += [span] if ground else []
            lanes[lane] = Coverage(Stretches.of(seen), Stretches.of(measured), lane_m)
    return dict(sorted(lanes.items(), key=lambda item: (item[0].direction != "increasing", item[0].name))), viewpoints
