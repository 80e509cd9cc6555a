"""A finding as a flat record for programs, and its measures as words for people."""

import math
from collections.abc import Callable
from pathlib import PureWindowsPath
from typing import Any

from crackscout_edge.survey.finding import Finding, Width
from crackscout_edge.survey.scale import why_no_scale
from crackscout_edge.survey.survey import Survey
from crackscout_edge.system.settings import Units

MM_PER_INCH = 25.4

FIELDS = (
    *(
        "id",
        "site",
        "date",
        "class",
        "state",
        "severity",
        "suggested_severity",
        "material",
        "element",
        "unit",
        "scale_source",
    ),
    *("length", "box_width", "box_height", "mean_width", "mean_width_low", "mean_width_high"),
    *("max_width", "max_width_low", "max_width_high", "narrower_than", "gauged_width_mm", "orientation", "branches"),
    *("lat", "lon", "alt_m", "position_of", "probability", "views", "best_frame", "best_path", "xyxy", "note"),
)


def file_name(path: str) -> str:
    return PureWindowsPath(path).name


def as_row(survey: Survey, finding: Finding, units: Units) -> dict[str, Any]:
    """Every size is in the row's `unit`: mm, in, or px where there is no scale."""
    measures, verdict, position, best = finding.measures, finding.verdict, finding.position, finding.best_view
    unit, divisor = ("in", MM_PER_INCH) if (measures.unit, units) == ("mm", "us") else (measures.unit, 1)
    sizes = {"length": measures.length, "box_width": measures.box[0], "box_height": measures.box[1]}
    for name, width in (("mean_width", measures.mean_width), ("max_width", measures.max_width)):
        sizes |= dict(zip((name, f"{name}_low", f"{name}_high"), width or (None, None, None), strict=True))
    sizes["narrower_than"] = sizes["max_width_high"] if sizes["max_width"] is None else None
    row = {
        "id": finding.id,
        "site": survey.inspection.site,
        "date": survey.inspection.date.isoformat(),
        "class": finding.name,
        "state": finding.state,
        "severity": finding.severity,
        "suggested_severity": finding.suggested_severity,
        "material": finding.material,
        "element": best.frame.tags.get("element"),
        "unit": unit,
        "scale_source": measures.scale_source,
        **{
            name: None if size is None else round(size / divisor, 4 if unit == "in" else 2)
            for name, size in sizes.items()
        },
        "gauged_width_mm": verdict.gauged_width_mm if verdict else None,
        "orientation": finding.orientation,
        "branches": finding.branches,
        "lat": round(position.lat, 8) if position else None,
        "lon": round(position.lon, 8) if position else None,
        "alt_m": round(position.alt_m, 2) if position and position.alt_m is not None else None,
        "position_of": position.of if position else None,
        "probability": finding.probability,
        "views": len({sighting.frame.id for sighting in finding.defect.sightings}),
        "best_frame": best.frame.id,
        "best_path": best.frame.path,
        "xyxy": " ".join(f"{edge:.0f}" for edge in best.shape.xyxy),
        "note": verdict.note if verdict else "",
    }
    return {name: row[name] for name in FIELDS}


def why_in_pixels(survey: Survey) -> str | None:
    """For the first finding that has no scale."""
    unscaled = (finding for finding in survey.findings if finding.measures.unit == "px")
    frames = (sighting.frame for finding in unscaled for sighting in (finding.best_view, *finding.defect.sightings))
    return next(filter(None, map(why_no_scale, frames)), None)


def length_words(length: float, unit: str, units: Units) -> str:
    if unit == "px":
        return f"{length:,.0f} px"
    if units == "us":
        inches = length / MM_PER_INCH
        return f"{inches:.1f} in" if inches < 36 else f"{inches / 12:,.1f} ft"
    return f"{length:.0f} mm" if length < 1000 else f"{length / 1000:,.2f} m"


def size_words(finding: Finding, units: Units) -> str:
    measures = finding.measures
    if measures.length is not None:
        return length_words(measures.length, measures.unit, units)
    return "within " + " by ".join(length_words(side, measures.unit, units) for side in measures.box)


def width_words(width: Width | None, unit: str, units: Units) -> str:
    """The interval is rounded outwards."""
    if width is None:
        return "not measured"
    name, divisor, digits = ("px", 1, 1) if unit == "px" else ("in", MM_PER_INCH, 3) if units == "us" else ("mm", 1, 2)

    def show(value: float, rounding: Callable[[float], int]) -> str:
        return f"{rounding(round(value / divisor * 10**digits, 6)) / 10**digits:.{digits}f}"

    if width.best is None:
        return f"narrower than {show(width.high, math.ceil)} {name}"
    return f"{show(width.best, round)} {name} ({show(width.low, math.floor)} to {show(width.high, math.ceil)})"


def exact_width_words(width_mm: float, units: Units) -> str:
    return f"{round(width_mm / MM_PER_INCH, 4):g} in" if units == "us" else f"{round(width_mm, 4):g} mm"
