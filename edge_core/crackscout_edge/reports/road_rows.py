"""A road's sections and distresses as flat records for programs. They are in metres, as LTPP's are."""

from typing import Any, Literal, cast

import numpy as np
from typing_extensions import TypedDict

from crackscout_edge.roads.alignment import lat_lon
from crackscout_edge.roads.chainage import Direction
from crackscout_edge.roads.distresses import LEVELS, QUANTITIES, Distress, Level, Quantity
from crackscout_edge.roads.sections import Rating, RoadSurvey, Section
from crackscout_edge.survey.statements import State

Trend = Literal["worse", "better", "no change", "not compared"]
_NOTICEABLE_PERCENT = 2.0  # of cracking; two surveys of one day differ by less


class RoadRow(TypedDict):
    site: str
    alignment_m: float | None  # the length of the imported line; None if chainage follows each drive
    start_m: float
    section_m: float


class SectionRow(TypedDict):
    site: str
    date: str
    direction: Direction
    lane: str
    from_m: float
    to_m: float
    surveyed_m: float
    rating: Rating
    cracking_percent: float | None
    quantities: dict[Quantity, float]
    by_severity: dict[Quantity, dict[Level, float]]
    findings: list[str]
    unreviewed: int  # of those


DistressRow = TypedDict(
    "DistressRow",
    {
        "id": str,
        "class": str,
        "state": State,
        "severity": Level,
        "direction": Direction,
        "lane": str,
        "chainage_m": float,
        "from_m": float,
        "to_m": float,
        "section_from_m": float | None,
        "side": Literal["left", "right"] | None,
        "lane_offset_m": float | None,
        "alignment_offset_m": float,
        "length_m": float | None,
        "area_m2": float | None,
        "mean_width_mm": float | None,
        "narrower_than_mm": float | None,
        "not_counted": str | None,
        "lat": float,
        "lon": float,
        "views": int,
    },
)


class SectionChange(TypedDict):
    direction: Direction
    lane: str
    from_m: float
    to_m: float
    change: Trend
    before: SectionRow
    after: SectionRow


def section_row(road: RoadSurvey, section: Section) -> SectionRow:
    return {
        "site": road.inspection.site,
        "date": road.inspection.day,
        "direction": section.lane.direction,
        "lane": section.lane.name,
        "from_m": round(section.from_m, 1),
        "to_m": round(section.to_m, 1),
        "surveyed_m": round(section.surveyed_m, 1),
        "rating": section.rating,
        "cracking_percent": section.cracking_percent,
        "quantities": {quantity: round(section.total(quantity), 3) for quantity in QUANTITIES},
        "by_severity": {
            quantity: {level: round(section.amounts.get((quantity, level), 0), 3) for level in LEVELS}
            for quantity in QUANTITIES
        },
        "findings": [item.finding.site_id for item in section.distresses],
        "unreviewed": sum(item.finding.state == "unreviewed" for item in section.distresses),
    }


def flattened(row: SectionRow) -> dict[str, Any]:
    """Returns a section as a table's row. What nobody could measure is blank, and not zero."""
    flat: dict[str, Any] = {name: value for name, value in row.items() if not isinstance(value, dict)}
    amounts: dict[str, float] = {str(name): value for name, value in row["quantities"].items()}
    amounts |= {f"{name}_{level}": value for name, own in row["by_severity"].items() for level, value in own.items()}
    is_rated = row["cracking_percent"] is not None
    flat |= {name: value if value or is_rated else None for name, value in amounts.items()}
    return flat | {"findings": " ".join(row["findings"])}


def distress_rows(road: RoadSurvey) -> list[DistressRow]:
    if not (road.alignment and road.distresses):
        return []
    chainages, offsets = np.array([(item.chainage_m, item.offset_m) for item in road.distresses]).T
    bounds = np.unique([end for section in road.sections for end in (section.from_m, section.to_m)])
    places = lat_lon(road.alignment.at(chainages, offsets)).round(7).tolist()
    starts = [None, *bounds[:-1].round(1).tolist(), None]
    return [
        _distress_row(item, starts[number], *place)
        for item, number, place in zip(road.distresses, np.digitize(chainages, bounds), places, strict=True)
    ]


def _distress_row(item: Distress, section_from_m: float | None, lat: float, lon: float) -> DistressRow:
    finding, measures = item.finding, item.finding.measures
    width, is_metric = measures.mean_width if measures.unit == "mm" else None, measures.unit == "mm"
    sizes = {
        "chainage_m": (item.chainage_m, 1),
        "from_m": (item.from_m, 1),
        "to_m": (item.to_m, 1),
        "lane_offset_m": (item.lane_offset_m, 2),
        "alignment_offset_m": (item.offset_m, 1),
        "length_m": (measures.length / 1e3 if is_metric and measures.length else None, 2),
        "area_m2": (measures.area / 1e6 if is_metric and measures.area else None, 3),
        "mean_width_mm": (width.best if width else None, 1),
        "narrower_than_mm": (float(np.ceil(width.high)) if width and width.best is None else None, 0),
    }
    row = {name: None if size is None else round(float(size), digits) for name, (size, digits) in sizes.items()}
    others = {
        "id": finding.site_id,
        "class": finding.name,
        "state": finding.state,
        "severity": item.level,
        "direction": item.lane.direction,
        "lane": item.lane.name,
        "section_from_m": section_from_m,
        "side": None if item.lane_offset_m is None else "right" if item.lane_offset_m > 0 else "left",
        "not_counted": item.not_counted,
        "lat": lat,
        "lon": lon,
        "views": finding.views,
    }
    return cast(DistressRow, {name: (row | others)[name] for name in DistressRow.__annotations__})


def section_changes(before: RoadSurvey, after: RoadSurvey) -> list[SectionChange]:
    """Returns each section of each lane that both surveys drove. They must be along one alignment."""
    earlier = {(section.lane, section.from_m): section for section in before.sections}
    return [
        {
            "direction": section.lane.direction,
            "lane": section.lane.name,
            "from_m": round(section.from_m, 1),
            "to_m": round(section.to_m, 1),
            "change": _change(old, section),
            "before": section_row(before, old),
            "after": section_row(after, section),
        }
        for section in after.sections
        if (old := earlier.get((section.lane, section.from_m)))
    ]


def _change(before: Section, after: Section) -> Trend:
    if before.cracking_percent is None or after.cracking_percent is None:
        return "not compared"
    cracking = after.cracking_percent - before.cracking_percent
    potholes = after.total("pothole_count") - before.total("pothole_count")
    if cracking >= _NOTICEABLE_PERCENT or potholes > 0:
        return "worse"
    return "better" if cracking <= -_NOTICEABLE_PERCENT or potholes < 0 else "no change"
