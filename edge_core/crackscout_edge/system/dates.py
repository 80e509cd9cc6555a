"""The date of an inspection whose photos bear none."""

from datetime import date

UNDATED = date.min  # a real date, so that it sorts, travels and selects like any other
UNDATED_WORD = "undated"


def shown_date(day: date | str) -> str:
    """Returns an inspection's date as people and programs are given it."""
    return UNDATED_WORD if str(day) == str(UNDATED) else str(day)
