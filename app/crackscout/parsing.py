"""Reads the dates and numbers that people type."""

import math
import re
from collections.abc import Mapping
from datetime import date, datetime
from typing import Any

from crackscout_edge.system.dates import UNDATED, UNDATED_WORD
from crackscout_edge.system.errors import CrackscoutError


def parse_date(text: str) -> date:
    """Reads a date, year first only, since 03/04/2026 is two different days to different crews."""
    if text.strip().casefold() == UNDATED_WORD:
        return UNDATED
    try:
        return datetime.strptime(text.strip().replace("/", "-").replace(".", "-"), "%Y-%m-%d").date()
    except ValueError:
        raise CrackscoutError(f"write the date {text!r} year first, as in 2026-06-30") from None


def is_earlier_visit(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """Whether one row of `status` is an earlier inspection of the other's site. An undated one is before nothing."""
    return one["site"] == other["site"] and UNDATED < parse_date(one["date"]) < parse_date(other["date"])


def parse_positive(text: str, what: str) -> float:
    """Reads a number above zero. `what` names it in the error."""
    try:
        number = float(_with_decimal_point(text))
    except ValueError:
        number = 0
    if not 0 < number < math.inf:
        raise CrackscoutError(f"{what} must be a number above zero, not {text!r}")
    return number


def parse_offset(text: str) -> float:
    """Reads a clock offset, given in seconds or as [+-]HH:MM[:SS], and returns it in seconds."""
    found = re.fullmatch(
        r"([+-]?)(?:(\d{1,6}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?|(\d{1,10}(?:\.\d+)?)s?)", _with_decimal_point(text)
    )
    if not found:
        raise CrackscoutError(f"write the clock offset {text!r} in seconds, or as +HH:MM or +HH:MM:SS")
    hours, minutes, seconds, plain = (float(part or 0) for part in found.groups()[1:])
    return (3600 * hours + 60 * minutes + seconds + plain) * (-1 if found[1] == "-" else 1)


def _with_decimal_point(text: str) -> str:
    """Takes a comma for a decimal point, but refuses 2,400, which is a thousand times larger to some crews."""
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}s?", text := text.strip()):
        raise CrackscoutError(f"write {text} without its comma: as {text.replace(',', '')} or {text.replace(',', '.')}")
    return text.replace(",", ".")
