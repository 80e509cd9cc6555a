"""A finding as a flat record, for programs and spreadsheets."""

from pathlib import PureWindowsPath
from typing import Literal, cast

from typing_extensions import TypedDict

from crackscout_edge.reports.units import (
    row_unit,
)
from crackscout_edge.survey.finding import Chainage, ChangeKind, Finding
from crackscout_edge.survey.statements import State
from crackscout_edge.survey.survey import Survey

Format = Literal["csv", "geojson", "kml", "html", "pdf", "dxf", "quantities"]

FindingRow = TypedDict(
    "FindingRow",
    {
        "id": str,
        "site": str,
        "date": str,
        "class": str,
        "state": State,
        "severity": str | None,
        "suggested_severity": str | None,
        "material": str,
        "element": str | None,
        "unit": Literal["mm", "in", "px"],
        "scale_source": str | None,
        "length": float | None,
        "box_width": float,
        "box_height": float,
        "mean_width": float | None,
        "mean_width_low": float | None,
        "mean_width_high": float | None,
        "max_width": float | None,
        "max_width_low": float | None,
        "max_width_high": float | None,
        "narrower_than": float | None,
        "gauged_width_mm": float | None,
        "orientation": str | None,
        "branches": int,
        "lat": float | None,
        "lon": float | None,
        "alt_m": float | None,
        "position_of": str | None,
        "probability": float | None,
        "views": int,
        "best_frame": str,
        "best_path": str,
        "xyxy": str,
        "note": str,
        "max_width_frame": str | None,
        "max_width_at": str | None,
        "other_ids": str,
        "overruled": str,
        "doubtful": bool,
        "area": float | None,
        "condition_state": int | None,
        "question": str | None,
        "change": ChangeKind | None,
        "from_m": float | None,
        "to_m": float | None,
        "direction": str | None,
        "section_from_m": float | None,
    },
)
FIELDS = tuple(FindingRow.__annotations__)


def file_name(path: str) -> str:
    """Returns a path's last part, whichever system it was recorded on."""
    return PureWindowsPath(path).name


def as_row(survey: Survey, finding: Finding) -> FindingRow:
    """Returns a finding as a flat record. Every size is in the row's `unit`: mm, in, or px where there is no scale."""
    measures, position, best, widest = finding.measures, finding.position, finding.best_view, finding.measures.widest_at
    unit, divisor, digits = row_unit(measures.unit, survey.units_of(finding))
    sizes = {"length": measures.length, "box_width": measures.box[0], "box_height": measures.box[1]}
    for name, width in (("mean_width", measures.mean_width), ("max_width", measures.max_width)):
        sizes |= dict(zip((name, f"{name}_low", f"{name}_high"), width or (None, None, None), strict=True))
    sizes["narrower_than"] = sizes["max_width_high"] if sizes["max_width"] is None else None
    row = {
        "id": finding.site_id,
        "site": survey.inspection.site,
        "date": survey.inspection.day,
        "class": finding.name,
        "state": finding.state,
        "severity": finding.severity,
        "suggested_severity": finding.suggested_severity,
        "material": finding.material,
        "element": finding.element,
        "unit": unit,
        "scale_source": measures.scale_source,
        **{name: None if size is None else round(size / divisor, digits) for name, size in sizes.items()},
        "gauged_width_mm": finding.gauged_width_mm,
        "orientation": finding.orientation,
        "branches": finding.branches,
        "lat": round(position.lat, 8) if position else None,
        "lon": round(position.lon, 8) if position else None,
        "alt_m": round(position.alt_m, 2) if position and position.alt_m is not None else None,
        "position_of": position.of if position else None,
        "probability": finding.probability,
        "views": finding.views,
        "best_frame": best.frame_id,
        "best_path": best.path,
        "xyxy": " ".join(f"{edge:.0f}" for edge in best.xyxy),
        "note": finding.note,
        "max_width_frame": widest.frame_id if widest else None,
        "max_width_at": f"{widest.x:.0f} {widest.y:.0f}" if widest else None,
        "other_ids": " ".join(key for key in (finding.id, *finding.other_ids) if key != finding.site_id),
        "overruled": "; ".join(map(str, finding.overruled)),
        "doubtful": finding.doubtful,
        "area": measures.area and round(measures.area / divisor**2, 2),
        "condition_state": None if finding.doubtful else finding.condition_state,
        "question": finding.question,
        "change": finding.change,
        **(finding.chainage._asdict() if finding.chainage else dict.fromkeys(Chainage._fields)),
    }
    return cast(FindingRow, {name: row[name] for name in FIELDS})
