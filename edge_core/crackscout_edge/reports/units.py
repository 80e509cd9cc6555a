"""Sizes and counts as people read them, in metric or US units."""

import math
from collections import Counter
from collections.abc import Callable, Iterable

from crackscout_edge.survey.finding import Finding, Width
from crackscout_edge.system.settings import Units

MM_PER_INCH = 25.4


def probability_words(finding: Finding) -> str:
    """Returns a percentage, rounded down so that no doubtful finding reads as 50%."""
    return "-" if finding.probability is None else f"{min(99, int(100 * finding.probability + 1e-6))}%"


def length_words(length: float, unit: str, units: Units) -> str:
    if unit == "px":
        return f"{length:,.0f} px"
    if units == "us":
        inches = length / MM_PER_INCH
        return f"{inches:.1f} in" if inches < 36 else f"{inches / 12:,.1f} ft"
    return f"{length:.0f} mm" if length < 1000 else f"{length / 1000:,.2f} m"


def area_words(area: float, unit: str, units: Units) -> str:
    if unit == "px":
        return f"{area:,.0f} px²"
    if units == "us":
        square_inches = area / MM_PER_INCH**2
        return f"{square_inches:.1f} in²" if square_inches < 144 else f"{square_inches / 144:,.1f} ft²"
    return f"{area / 100:,.1f} cm²" if area < 1e5 else f"{area / 1e6:,.2f} m²"


def size_words(finding: Finding, units: Units) -> str:
    """Returns a finding's length, or else its area, or else the sides of its box."""
    measures = finding.measures
    if measures.length is not None:
        return length_words(measures.length, measures.unit, units)
    if measures.area is not None:
        return area_words(measures.area, measures.unit, units)
    return "within " + " by ".join(length_words(side, measures.unit, units) for side in measures.box)


def width_unit(unit: str, units: Units) -> tuple[str, float, int]:
    """Returns the name and size of the unit that a width is given in, and its decimals."""
    return ("px", 1, 1) if unit == "px" else ("in", MM_PER_INCH, 3) if units == "us" else ("mm", 1, 2)


def width_words(width: Width | None, unit: str, units: Units) -> str:
    """Returns a width with its interval, which is rounded outwards."""
    if width is None:
        return "not measured"
    name, divisor, digits = width_unit(unit, units)

    def show(value: float, rounding: Callable[[float], int]) -> str:
        return f"{rounding(round(value / divisor * 10**digits, 6)) / 10**digits:.{digits}f}"

    if width.best is None:
        return f"narrower than {show(width.high, math.ceil)} {name}"
    return f"{show(width.best, round)} {name} ({show(width.low, math.floor)} to {show(width.high, math.ceil)})"


def exact_width_words(width_mm: float, units: Units) -> str:
    return f"{round(width_mm / MM_PER_INCH, 4):g} in" if units == "us" else f"{round(width_mm, 4):g} mm"


def tally_words(names: Iterable[str]) -> str:
    """Returns how often each name occurs, as in "2 new, 1 grown"."""
    return ", ".join(f"{number:,} {name}" for name, number in Counter(names).items()) or "none"


def row_unit(unit: str, units: Units) -> tuple[str, float, int]:
    """Returns the name and size of the unit that a flat record's sizes are in, and their decimals."""
    return ("in", MM_PER_INCH, 4) if (unit, units) == ("mm", "us") else (unit, 1, 2)
