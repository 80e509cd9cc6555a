"""A defect's change as a flat record for programs, and as words for people."""

from typing import Literal, cast

from typing_extensions import TypedDict

from crackscout_edge.mapping.changes import Change, Comparison
from crackscout_edge.mapping.opening import Interval
from crackscout_edge.reports.units import area_words, length_words, row_unit, width_unit
from crackscout_edge.survey.finding import ChangeKind
from crackscout_edge.survey.statements import State
from crackscout_edge.system.settings import Units

ChangeRow = TypedDict(
    "ChangeRow",
    {
        "id": str,
        "change": ChangeKind,
        "reason": str,
        "site": str,
        "date": str,
        "previous_date": str,
        "class": str,
        "element": str | None,
        "state": State | None,
        "severity": str | None,
        "previous_severity": str | None,
        "unit": Literal["mm", "in", "px"],
        "length_change": float | None,
        "length_change_low": float | None,
        "length_change_high": float | None,
        "width_change": float | None,
        "width_change_low": float | None,
        "width_change_high": float | None,
        "area_change": float | None,
        "area_change_low": float | None,
        "area_change_high": float | None,
        "previous_ids": str,
        "note": str,
    },
)


def as_change_row(comparison: Comparison, change: Change) -> ChangeRow:
    """Returns a change as a flat record. Areas are in the square of the row's `unit`."""
    finding, later = change.finding, change.later
    unit, divisor, digits = row_unit(change.unit, comparison.units_of(change))
    length, area = (change.size, None) if finding.measures.length is not None else (None, change.size)
    sizes = {}
    for name, interval, power in ("length", length, 1), ("width", change.width, 1), ("area", area, 2):
        for suffix, value in zip(("", "_low", "_high"), interval or (None,) * 3, strict=True):
            sizes[f"{name}_change{suffix}"] = value and round(value / divisor**power, digits) + 0.0
    row = {
        "id": change.id,
        "change": change.kind,
        "reason": change.reason,
        "site": comparison.inspection.site,
        "date": comparison.inspection.day,
        "previous_date": comparison.previous.day,
        "class": finding.name,
        "element": finding.element,
        "state": later and later.state,
        "severity": later and later.severity,
        "previous_severity": change.earlier[0].severity if change.earlier else None,
        "unit": unit,
        **sizes,
        "previous_ids": " ".join(old.site_id for old in change.earlier),
        "note": finding.note,
    }
    return cast(ChangeRow, row)


def size_change_words(change: Change, units: Units) -> str:
    """Returns the change of length or area with its interval, or nothing if there is none."""
    if not change.size or not change.size.best:
        return ""
    words = length_words if change.finding.measures.length is not None else area_words
    best, *ends = (words(abs(value), change.unit, units) for value in change.size)
    return f"{'+' if change.size.best > 0 else '-'}{best} ({' to '.join(ends if change.size.best > 0 else ends[::-1])})"


def width_change_words(width: Interval | None, unit: str, units: Units) -> str:
    if not width:
        return ""
    name, divisor, digits = width_unit(unit, units)
    best, low, high = (f"{round(value / divisor, digits) or 0:+.{digits}f}" for value in width)
    return f"{best} {name} ({low} to {high})"


def change_words(change: Change, units: Units) -> str:
    """Returns a sentence on what has changed, and by how much."""
    size, width = size_change_words(change, units), width_change_words(change.width, change.unit, units)
    measure = "Length" if change.finding.measures.length is not None else "Area"
    opening = ": ".join(filter(None, (change.kind.capitalize(), change.reason)))
    return " ".join(f"{part}." for part in (opening, size and f"{measure} {size}", width and f"Width {width}") if part)
