"""Dates and times as they are stored and shown."""

from datetime import date, datetime, timezone

UNDATED = date.min  # a real date, so that it sorts, travels and selects like any other
UNDATED_WORD = "undated"


def shown_date(day: date | str) -> str:
    """Returns an inspection's date as people and programs are given it."""
    return UNDATED_WORD if str(day) == str(UNDATED) else str(day)


def timestamp_now() -> str:
    """Returns the present second in UTC, in ISO 8601."""
    return datetime.now(timezone.utc).isoformat(timespec="seconds")
