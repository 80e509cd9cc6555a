"""A CSV track, as flight logs, loggers and spreadsheets write it."""

import re
from dataclasses import replace
from itertools import dropwhile
from pathlib import Path

from crackscout_edge.ingest.capture import is_position
from crackscout_edge.ingest.tracks.columns import Column, find_fields, has_value, hemisphere_title, is_unit, named
from crackscout_edge.ingest.tracks.table_times import Rows, Times, read_times, time_columns
from crackscout_edge.ingest.tracks.track import Telemetry, Track
from crackscout_edge.system.csv_tables import read_table
from crackscout_edge.system.errors import BadContentError

_SHOWN = {
    **{"lat": "latitude", "lon": "longitude", "alt_m": "altitude", "relative_alt_m": "height above take-off"},
    **{"yaw_deg": "the camera's yaw", "pitch_deg": "the camera's pitch", "range_m": "range"},
}
_COORDINATE = re.compile(r"([NSEW]?) ?(.*?) ?([NSEW]?)", re.IGNORECASE | re.DOTALL)


def read_track_table(path: Path) -> Track:
    """Reads a CSV track. Its note says which columns were used."""
    rows: Rows = read_table(path, ["latitude", "longitude"], _is_header, has_comments=True)
    if not rows:
        raise BadContentError("it holds no position")
    columns, rows = _with_units(rows)
    columns = [column for column in columns if any(has_value(row[column.title]) for row in rows)]
    fields = find_fields(columns)
    if not {"lat", "lon"} <= fields.keys():
        raise BadContentError("it holds no position")
    sides = {field: hemisphere_title(rows[0], field) for field in ("lat", "lon")}
    needed = [column.title for column in (fields["lat"], fields["lon"], *time_columns(columns)[:1])]
    fixes = [(row, _values(row, fields, sides)) for row in rows if all(has_value(row[title]) for title in needed)]
    if not (fixes := [(row, values) for row, values in fixes if (values["lat"], values["lon"]) != (0, 0)]):
        raise BadContentError("it holds no position")
    times = read_times([row for row, _ in fixes], columns)
    track = Track.of(times.clock, zip(times.seconds, (values for _, values in fixes), strict=True))
    return replace(track, zone_s=times.zone_s, notes=(f"the track gives {_describe(times, fields, columns)}",))


def _is_header(titles: list[str]) -> bool:
    return {"lat", "lon"} <= find_fields([Column.of(title) for title in titles]).keys()


def _with_units(rows: Rows) -> tuple[list[Column], Rows]:
    """Returns the columns and the rows of values. Below its titles a log may have a row of units, and of sources."""
    columns = [Column.of(title) for title in rows[0]]
    lat = find_fields(columns)["lat"].title
    if re.search(r"\d\d", rows[0][lat]) or not any(
        is_unit(cell) and not cell[0].isdigit() for cell in rows[0].values()
    ):
        return columns, rows
    below = dropwhile(lambda row: bool(re.search(r"[a-z]{3}", row[lat])), rows[1:])
    return [Column.of(title, unit) for title, unit in rows[0].items()], list(below)


def _values(row: dict[str, str], fields: dict[str, Column], sides: dict[str, str]) -> Telemetry:
    values = {field: _coordinate(row[fields[field].title], fields[field], row.get(sides[field], "")) for field in sides}
    if (values["lat"], values["lon"]) != (0, 0) and not is_position(values["lat"], values["lon"]):
        raise BadContentError(f"{values['lat']:g}, {values['lon']:g} is not a latitude and a longitude in degrees")
    grouping = "," if "," not in row[fields["lat"].title] else "."  # whichever the latitude does not use for decimals
    for field, column in fields.items():
        if field not in sides and has_value(row[column.title]):
            values[field] = column.number(re.sub(rf"(?<=\d)[{grouping}\s'](?=\d{{3}}(\D|$))", "", row[column.title]))
    if "yaw_deg" in values:
        values["yaw_deg"] %= 360
    return {name: value for name, value in values.items() if name != "range_m" or value > 0}


def _coordinate(text: str, column: Column, side: str) -> float:
    found = _COORDINATE.fullmatch(text)
    before, number, after = found.groups() if found and re.search(r"\d", text) else ("", text, "")
    degrees = column.number(number)
    return -abs(degrees) if (before or after or side)[:1].upper() in ("S", "W") else degrees


def _describe(times: Times, fields: dict[str, Column], columns: list[Column]) -> str:
    clock = {"utc": "UTC", "camera": "local time", "video": "seconds from the start"}[times.clock]
    used = [f"{clock} from {' and '.join(map(str, times.columns))}"]
    used += [f"{_SHOWN[field]} from {fields[field]}" for field in _SHOWN if field in fields]
    unused = [] if "yaw_deg" in fields else named(columns, "yaw (compass)?heading")[:1]
    return ", ".join(used) + "".join(f"; {column} is taken for the aircraft's, and not used" for column in unused)
