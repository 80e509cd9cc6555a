"""The times of a CSV track. A log often has several columns of them, and only a wall clock can place a camera."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, timezone
from functools import partial
from typing import NamedTuple

from dateutil import parser

from crackscout_edge.ingest.tracks.columns import Column, has_value, named
from crackscout_edge.ingest.tracks.track import Clock, seconds_of
from crackscout_edge.system.errors import BadContentError

Rows = Sequence[dict[str, str]]
_WALL_CLOCKS = (
    "datetime(stamp)?(original)? timestamp updatetime time utc (unix|epoch)(time|timestamp)? (captured|recorded)at"
)
_COUNTERS = "seconds elapsed(time)? (fly|flight|offset|video)time"
_NUMBER = re.compile(r"[-+]?\d+([.,]\d*)?(e[-+]?\d+)?( ?m?s)?", re.IGNORECASE)
_COMPACT = re.compile(r"(20\d\d)([01]\d)([0-3]\d)[T_ -]?([0-2]\d)([0-5]\d)([0-5]\d)(?!\d)")
_UNIX_FROM_S = 1e8
_SPREADSHEET_DAYS = 30_000, 80_000
_TWO_DAYS = datetime(2001, 1, 1), datetime(2002, 2, 2)
_LONGEST_TEXT = 60


class Times(NamedTuple):
    clock: Clock
    seconds: list[float]
    columns: tuple[Column, ...]
    zone_s: float | None = None  # of local time, where the log has both that and UTC


def time_columns(columns: Sequence[Column]) -> list[Column]:
    return named(columns, f"{_WALL_CLOCKS} {_COUNTERS}") or named(columns, "date")


def read_times(rows: Rows, columns: Sequence[Column]) -> Times:
    """Takes UTC before local time, and that before seconds from the start."""
    found: dict[Clock, Times] = {}
    problems = []
    for column in time_columns(columns):
        try:
            times = _read_column(rows, column, named(columns, "date"))
            found.setdefault(times.clock, times)
        except BadContentError as error:
            problems.append(error)
    if wall := found.get("utc") or found.get("camera"):
        if "camera" in found and "utc" in found:
            wall = wall._replace(zone_s=900 * round((found["camera"].seconds[0] - wall.seconds[0]) / 900))
        return _refined(wall, found.get("video"))
    # A date that cannot be read must not leave a counter to place the frames in its stead.
    if unclear := [error for error in problems if not (found and isinstance(error, _NoDateError))]:
        raise unclear[0]
    if not found:
        raise BadContentError("it has no column of times, such as 'time' or 'timestamp'")
    return found["video"]


class _NoDateError(BadContentError):
    pass


def _refined(wall: Times, counter: Times | None) -> Times:
    """Restores the seconds that were cut off, from a counter, where many rows share one time."""
    if len(set(wall.seconds)) > len(wall.seconds) / 2:
        return wall
    starts = [second - count for second, count in zip(wall.seconds, counter.seconds, strict=True)] if counter else []
    if counter and max(starts) - min(starts) <= 61 and len(set(counter.seconds)) > len(set(wall.seconds)):
        start = max(starts)
        seconds = [start + count for count in counter.seconds]
        return wall._replace(seconds=seconds, columns=wall.columns + counter.columns)
    if len(wall.seconds) > 10 and all(second % 60 == 0 for second in wall.seconds):
        raise BadContentError(
            f"the times in the column {wall.columns[-1]} lack their seconds, as after a spreadsheet has saved them"
        )
    return wall


def _read_column(rows: Rows, column: Column, days: Sequence[Column]) -> Times:
    texts = [row[column.title] for row in rows]
    day = min((day for day in days if day != column), key=lambda day: day.clock != column.clock, default=None)
    if day and re.fullmatch(r"\d{6}(\.\d+)?", texts[0]) and not column.unit:
        texts = [f"{text[:2]}:{text[2:4]}:{text[4:]}" for text in texts]
    elif _COMPACT.match(texts[0]):
        texts = [_COMPACT.sub(r"\1-\2-\3 \4:\5:\6", text) for text in texts]
    elif _NUMBER.fullmatch(texts[0]):
        return _read_numbers(texts, column)
    if day and has_value(rows[0][day.title]) and not re.search(r"\d{4}|\d[-/]\d", texts[0].partition(":")[0]):
        texts = [f"{row[day.title]} {text}" for row, text in zip(rows, texts, strict=True)]
        used: tuple[Column, ...] = day, column
    else:
        used = (column,)
    moments = list(map(_date_reader(texts, used), texts))
    if any(part.clock == "utc" for part in used) or _is_utc_unsaid(column) or any(moment.tzinfo for moment in moments):
        return Times(
            "utc", [moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp() for moment in moments], used
        )
    return Times("camera", list(map(seconds_of, moments)), used)


def _is_utc_unsaid(column: Column) -> bool:
    """Whether a column is in UTC without saying so.

    Of the tools that decode DJI's flight records, those that write local time say so.
    """
    return column.title == "custom.updatetime"


def _read_numbers(texts: Sequence[str], column: Column) -> Times:
    numbers = list(map(column.number, texts))
    if _SPREADSHEET_DAYS[0] < numbers[0] < _SPREADSHEET_DAYS[1] and max(numbers) - min(numbers) < 1 and not column.unit:
        raise BadContentError(
            f"{texts[0]!r} in the column {column.title!r} is a spreadsheet's day number; save it as a date and time"
        )
    if numbers[0] < _UNIX_FROM_S:
        return Times("video", numbers, (column,))
    if re.fullmatch(r"\d[.,]\d{1,7}e\+\d+", texts[0], re.IGNORECASE):
        raise BadContentError(f"{texts[0]!r} in the column {column.title!r} was rounded by a spreadsheet")
    per_second = 1000 ** int(math.log(numbers[0] / _UNIX_FROM_S, 1000))  # Unix time may be in any thousandth of them
    return Times("utc", [number / per_second for number in numbers], (column,))


def _date_reader(texts: Sequence[str], columns: Sequence[Column]) -> Callable[[str], datetime]:
    title = columns[-1].title

    def read(text: str, *, dayfirst: bool = False, default: datetime = _TWO_DAYS[0]) -> datetime:
        # dateutil reads GMT+2 as POSIX does, two hours behind.
        plain = re.sub(r"(?:GMT|UTC) ?(?=[+-]\d)", "", re.sub(r"^(\d{4}):(\d\d):", r"\1-\2-", text[:_LONGEST_TEXT]))
        with suppress(ValueError, ArithmeticError):
            moment = parser.parse(plain, dayfirst=dayfirst, default=default, tzinfos=lambda _, offset: offset)
            if 1900 < moment.year < 2200 and (moment.tzinfo is None or moment.utcoffset() is not None):
                return moment
        raise BadContentError(f"{text[:_LONGEST_TEXT]!r} in the column {title!r} is not a date and time")

    no_date = _NoDateError(f"{texts[0][:_LONGEST_TEXT]!r} in the column {title!r} lacks its date or its time of day")
    if ":" not in texts[0] or re.fullmatch(r"[\d:.,]{1,12}", texts[0]):
        raise no_date
    if len({read(texts[0], default=day) for day in _TWO_DAYS}) > 1:
        raise no_date
    ends = texts[0], texts[-1]
    # DJI's flight records are exported month first wherever they have a 12-hour clock.
    if re.match(r"\d{4}", texts[0]) or (columns[0].name == "customdate" and re.search(r"/.*[AP]M", texts[0])):
        return read
    # A flight lasts a day or two, so one date that can be read only one way settles them all.
    if all(read(text) != read(text, dayfirst=True) for text in ends) and not re.match(r"\d+\.\d+\.", texts[0]):
        raise BadContentError(
            f"{texts[0]!r} could be day first or month first; write dates year first, as in 2026-06-30"
        )
    spans = {
        dayfirst: abs(seconds_of(read(ends[1], dayfirst=dayfirst)) - seconds_of(read(ends[0], dayfirst=dayfirst)))
        for dayfirst in (True, False)
    }
    return partial(read, dayfirst=min(spans, key=spans.__getitem__))
