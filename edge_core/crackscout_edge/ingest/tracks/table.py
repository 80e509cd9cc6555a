"""A CSV track, as flight logs, loggers and spreadsheets write it."""

import math
import re
from collections.abc import Callable, Collection, Sequence
from datetime import datetime, timezone
from functools import partial
from pathlib import Path

from dateutil import parser

from crackscout_edge.ingest.capture import is_position
from crackscout_edge.ingest.tracks.track import Clock, Track, Values, seconds_of
from crackscout_edge.system.csv_tables import read_table
from crackscout_edge.system.errors import BadContentError

_COLUMNS = {  # without punctuation or units; the likeliest first
    "lat": "latitude lat gpslatitude osdlatitude",
    "lon": "longitude lon lng long longtitude gpslongitude osdlongitude",
    "alt_m": "altitude alt elevation ele altitudeabovesealevel osdaltitude",
    "relative_alt_m": "relativealt relativealtitude relalt heightabovetakeoff osdheight",
    "yaw_deg": "gimbalyaw gimbalheading yaw",
    "pitch_deg": "gimbalpitch",
    "range_m": "range",
}
_TIMES = "datetime timestamp time utc gpstime capturedat seconds elapsed flytime osdflytime"
_UNITS = {"ft": 0.3048, "feet": 0.3048, "ms": 1e-3, "millisecond": 1e-3, "milliseconds": 1e-3}
_UNIT = re.compile(r"\s*[(\[]([^)\]]*)[)\]]|[_\s](m|ft|deg|s|ms|utc)$")
_UNIX_FROM_S = 1e8
_SPREADSHEET_DAYS = 30_000, 80_000
_TWO_DAYS = datetime(2001, 1, 1), datetime(2002, 2, 2)


def read_track_table(path: Path) -> Track:
    rows = read_table(
        path, ["latitude", "longitude"], lambda header: all(_find(header, _COLUMNS[name]) for name in ("lat", "lon"))
    )
    header = list(rows[0]) if rows else []
    columns = {name: column for name, spellings in _COLUMNS.items() if (column := _find(header, spellings))}
    rows = [row for row in rows if row.get(columns["lat"]) and row.get(columns["lon"])]
    if not rows:
        raise BadContentError("it holds no position")
    clock, seconds = _times(rows, header)
    fixes = ((second, _values(row, columns)) for second, row in zip(seconds, rows, strict=True))
    return Track.of(clock, ((second, values) for second, values in fixes if (values["lat"], values["lon"]) != (0, 0)))


def _split(column: str) -> tuple[str, str]:
    unit = _UNIT.search(column)
    return re.sub(r"[^a-z]", "", _UNIT.sub("", column)), (unit[1] or unit[2] or "").strip() if unit else ""


def _find(header: Collection[str], spellings: str) -> str | None:
    return next((column for spelling in spellings.split() for column in header if _split(column)[0] == spelling), None)


def _number(text: str, column: str) -> float:
    try:
        value = float(text.replace("\N{MINUS SIGN}", "-").replace(",", ".").removesuffix("°"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise BadContentError(f"{text!r} in the column {column!r} is not a number")
    return value * _UNITS.get(_split(column)[1], 1)


def _values(row: dict[str, str], columns: dict[str, str]) -> Values:
    grouping = "," if "." in row[columns["lat"]] else "."  # whichever the latitude does not use for its decimals
    ungrouped = partial(re.sub, rf"(?<=\d)[{grouping}\s'](?=\d{{3}}(\D|$))", "")
    values = {
        name: _number(row[column] if name in ("lat", "lon") else ungrouped(row[column]), column)
        for name, column in columns.items()
        if row.get(column)
    }
    if (values["lat"], values["lon"]) != (0, 0) and not is_position(values["lat"], values["lon"]):
        raise BadContentError(f"{values['lat']:g}, {values['lon']:g} is not a latitude and a longitude in degrees")
    if "yaw_deg" in values:
        values["yaw_deg"] %= 360
    return {name: value for name, value in values.items() if name != "range_m" or value > 0}


def _times(rows: Sequence[dict[str, str]], header: Sequence[str]) -> tuple[Clock, list[float]]:
    day, column = _find(header, "date"), _find(header, _TIMES)
    if (column := column or day) is None:
        raise BadContentError("it has no column of times, such as 'time' or 'timestamp'")
    texts = [row.get(column, "") for row in rows]
    if re.fullmatch(r"[-+]?\d+([.,]\d*)?(e[-+]?\d+)?", texts[0], re.IGNORECASE):
        numbers = [_number(text, column) for text in texts]
        if _SPREADSHEET_DAYS[0] < numbers[0] < _SPREADSHEET_DAYS[1] and max(numbers) - min(numbers) < 1:
            raise BadContentError(
                f"{texts[0]!r} in the column {column!r} is a spreadsheet's day number; save it as a date and time"
            )
        if numbers[0] < _UNIX_FROM_S:
            return "video", numbers
        # Unix time may be in seconds or in any thousandth of them.
        return "utc", [number / 1000 ** int(math.log(numbers[0] / _UNIX_FROM_S, 1000)) for number in numbers]
    if day and day != column and not re.search(r"\d{4}", texts[0].partition(":")[0]):
        texts = [f"{row.get(day, '')} {text}" for row, text in zip(rows, texts, strict=True)]
    moments = list(map(_date_reader(texts, column), texts))
    if "utc" in column or any(moment.tzinfo for moment in moments):
        return "utc", [moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp() for moment in moments]
    return "camera", list(map(seconds_of, moments))


def _date_reader(texts: Sequence[str], column: str) -> Callable[[str], datetime]:
    def read(text: str, *, dayfirst: bool = False, default: datetime = _TWO_DAYS[0]) -> datetime:
        try:
            return parser.parse(re.sub(r"^(\d{4}):(\d\d):", r"\1-\2-", text), dayfirst=dayfirst, default=default)
        except (ValueError, OverflowError) as error:
            raise BadContentError(f"{text!r} in the column {column!r} is not a date and time") from error

    if ":" not in texts[0] or len({read(texts[0], default=day) for day in _TWO_DAYS}) > 1:
        raise BadContentError(f"{texts[0]!r} in the column {column!r} lacks its date or its time of day")
    if re.match(r"\d{4}", texts[0]):
        return read
    # A flight lasts a day or two, so one date that can be read only one way settles them all.
    ends = texts[0], texts[-1]
    if all(read(text) != read(text, dayfirst=True) for text in ends) and not re.match(r"\d+\.\d+\.", texts[0]):
        raise BadContentError(
            f"{texts[0]!r} could be day first or month first; write dates year first, as in 2026-06-30"
        )
    spans = {
        dayfirst: abs(read(ends[1], dayfirst=dayfirst) - read(ends[0], dayfirst=dayfirst)) for dayfirst in (True, False)
    }
    return partial(read, dayfirst=min(spans, key=spans.__getitem__))
