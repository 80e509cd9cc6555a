"""Sections of a set length, each with its quantities and its condition."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, get_args

import numpy as np

from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.roads.alignment import Alignment
from crackscout_edge.roads.distresses import LEVELS, Distress, Level, Quantity
from crackscout_edge.roads.lanes import Coverage, Lane
from crackscout_edge.survey.inspection import Inspection
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.system.settings import Units

Rating = Literal["good", "fair", "poor", "not rated", "not surveyed"]
RATINGS: tuple[Rating, ...] = get_args(Rating)

FAIR_FROM_PERCENT, POOR_OVER_PERCENT = 5, 20  # of cracking in asphalt, by 23 CFR 490.313
CRACK_BAND_M = 0.3  # the width of road that a single crack counts for
POOR_POTHOLES = 3  # in 100 m
LEAST_SURVEYED = 0.5
_MOST_SECTIONS = 50_000


@dataclass
class Section:
    lane: Lane
    from_m: float
    to_m: float
    lane_m: float
    surveyed_m: float
    measured_m: float  # surveyed with a ground plane
    amounts: dict[tuple[Quantity, Level], float] = field(default_factory=dict)
    distresses: list[Distress] = field(default_factory=list)  # all that reach into it, counted or not

    def total(self, quantity: Quantity) -> float:
        return sum(self.amounts.get((quantity, level), 0) for level in LEVELS)

    @property
    def cracking_percent(self) -> float | None:
        """Returns the share of the measured lane that is cracked or potholed. None if too little was measured."""
        if self.measured_m < LEAST_SURVEYED * (self.to_m - self.from_m):
            return None
        lines: tuple[Quantity, ...] = "longitudinal_wheel_path_m", "longitudinal_non_wheel_path_m", "transverse_m"
        area_m2 = self.total("fatigue_m2") + self.total("pothole_m2") + CRACK_BAND_M * sum(map(self.total, lines))
        return round(min(100.0, 100 * area_m2 / (self.measured_m * self.lane_m)), 1)

    @property
    def rating(self) -> Rating:
        if (percent := self.cracking_percent) is None:
            return "not rated" if self.surveyed_m >= LEAST_SURVEYED * (self.to_m - self.from_m) else "not surveyed"
        potholes = self.total("pothole_count")
        if percent > POOR_OVER_PERCENT or potholes >= POOR_POTHOLES * max(1, self.measured_m / 100):
            return "poor"
        return "fair" if percent >= FAIR_FROM_PERCENT or potholes else "good"


@dataclass(frozen=True)
class RoadSurvey:
    """One inspection of a road, by chainage."""

    inspection_id: int
    inspection: Inspection
    units: Units
    alignment: Alignment | None  # None if none was imported and the frames make no drive
    is_imported: bool
    section_m: float
    lanes: dict[Lane, Coverage]
    sections: list[Section]  # lane by lane
    distresses: list[Distress]  # in order of chainage
    unplaced: list[str]  # the ids of findings that have no chainage
    frames_off_alignment: int  # those without a position too
    without_ground: dict[str, int]  # frames, by reason

    def not_surveyed(self) -> list[tuple[Lane, float, float]]:
        """Returns each stretch of a lane that no usable frame shows."""
        ends = (self.alignment.start_m, self.alignment.end_m) if self.alignment else (0, 0)
        return [(lane, *gap) for lane, coverage in self.lanes.items() for gap in coverage.seen.gaps(*ends)]


def section_bounds(alignment: Alignment, section_m: float) -> Floats:
    """Returns bounds at whole multiples of the length. A scrap at either end joins its neighbour."""
    first, last = math.ceil(alignment.start_m / section_m + 0.1), math.floor(alignment.end_m / section_m - 0.1)
    if last - first > _MOST_SECTIONS:
        raise CrackscoutError(
            f"{(alignment.end_m - alignment.start_m) / 1000:,.0f} km make over {_MOST_SECTIONS:,} sections; "
            "choose longer sections, or import the road's alignment"
        )
    return np.r_[alignment.start_m, np.arange(first, last + 1) * section_m, alignment.end_m]


def tally_sections(bounds_m: Floats, lanes: Mapping[Lane, Coverage], distresses: Iterable[Distress]) -> list[Section]:
    """Returns each lane's sections. A length or area is shared among those it crosses; a count goes to its middle."""
    sections = {
        lane: [
            Section(lane, from_m, to_m, coverage.lane_m, seen, measured)
            for (from_m, to_m), seen, measured in zip(
                pairwise(bounds_m.tolist()),
                coverage.seen.length_in(bounds_m).tolist(),
                coverage.measured.length_in(bounds_m).tolist(),
                strict=True,
            )
        ]
        for lane, coverage in lanes.items()
    }

    def crossed(lane: Lane, from_m: float, to_m: float) -> list[Section]:
        first, last = np.searchsorted(bounds_m, [from_m, to_m], "right") - 1
        return sections[lane][max(first, 0) : last + 1]

    for distress in distresses:
        for section in crossed(distress.lane, distress.from_m, distress.to_m):
            section.distresses.append(distress)
        for quantity, value, from_m, to_m in distress.amounts:
            for section in crossed(distress.lane, from_m, to_m):
                share = (
                    (min(to_m, section.to_m) - max(from_m, section.from_m)) / (to_m - from_m) if to_m > from_m else 1
                )
                key = quantity, distress.level
                section.amounts[key] = section.amounts.get(key, 0) + share * value
    return [section for own in sections.values() for section in own]
