"""What the columns of a flight log hold, going by their titles, and the numbers in their cells."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from crackscout_edge.system.errors import BadContentError

_FACTORS = {  # to metres, degrees or seconds
    "m meter meters metre metres ° deg degree degrees s sec secs second seconds": 1.0,
    "ft feet foot": 0.3048,
    "yd yard yards": 0.9144,
    "km": 1e3,
    "dm tenths": 0.1,
    "cm cdeg": 0.01,
    "mm ms msec millis millisecond milliseconds": 1e-3,
    "us μs usec microsecond microseconds": 1e-6,
    "ns nanosecond nanoseconds": 1e-9,
    "e7 dege7": 1e-7,
    "rad radian radians": 180 / math.pi,
}
_UNITS = {unit: factor for units, factor in _FACTORS.items() for unit in units.split()}
_DATUMS = ("msl", "amsl", "asl", "agl", "ato", "relative")
_CLOCKS = {"utc": "utc", "gmt": "utc", "z": "utc", "local": "local"}
_OWNERS = "(?:osd|custom|gps|gnss|rtk|drone|aircraft|uav|vehicle|product|position|sensor|utc|local)*"
# Patterns for titles without punctuation, owner or unit; the likeliest first.
_SPELLINGS = {
    "lat": "latitude lat",
    "lon": "longt?itude lon lng long",
    "alt_m": "(alt|altitude|height|elevation)(abovesealevel|a?msl|asl) abs(olute)?alt(itude)? alt(itude)? ele(vation)?",
    "relative_alt_m": (
        "rel(ative)?(alt|altitude|height) (alt|altitude|height)(abovetakeoff|abovehome|ato|rel|relative) "
        "(alt|altitude|height)(aboveground|agl) height"
    ),
    # Never a bare yaw, pitch or heading: those are the aircraft's, and the camera may point far from that.
    "yaw_deg": "(gimbal|camera|cam|mount)(yaw|heading)(angle|degree)? gimbalyawraw",
    "pitch_deg": "(gimbal|camera|cam|mount)(pitch|tilt)(angle|degree)? gimbalpitchraw",
    "range_m": "range (lrf|laser)(target)?(range|distance)",
}
_OF_LITCHI = "gimbalpitchraw altituderaw isflying istakingvideo"
_HEMISPHERES = {"lat": "n/?s|.*lat(itude)?\\W?_?(ref|dir|hemi).*", "lon": "e/?w|.*lon(gitude)?\\W?_?(ref|dir|hemi).*"}
_NO_VALUE = frozenset({"", "-", "--", "na", "n/a", "#n/a", "nan", "null", "none"})
_WITH_UNIT = re.compile(r"(.*?\d\.?) ?([a-zμ°]*)")
_SEXAGESIMAL = re.compile(r"""(-?)(\d{1,3}) ?(?:°|deg) ?([\d.]+) ?['\u2032] ?(?:([\d.]+) ?(?:"|''|\u2033))?""")


class Column(NamedTuple):
    title: str
    name: str  # the title's letters, without its unit and remarks
    unit: str
    clock: str  # "utc" or "local", where the title says

    @classmethod
    def of(cls, title: str, remark: str = "") -> Column:
        """Reads a column's title. `remark` is its cell in a row of units."""
        outside, *inside = re.split(r"[(\[]", f"{title} ({remark.casefold()})")
        first, *words = re.findall(r"[^\W_]+", outside) or [""]
        remarks = re.findall(r"[^\W_]+", " ".join(inside))
        unit = next((word for word in remarks + words[::-1] if word in _UNITS), "")
        clock = next((word for word in (first, *words, *remarks) if word in _CLOCKS), "")
        named = [first, *(word for word in words if word not in _UNITS and word not in _CLOCKS)]
        name = re.sub(r"[^a-z]", "", "".join(named + [word for word in remarks if word in _DATUMS]))
        return cls(title, name, unit or ("tenths" if name.endswith("raw") else ""), _CLOCKS.get(clock, ""))

    def __str__(self) -> str:
        return repr(self.title) + (f" in {self.unit}" if _UNITS.get(self.unit, 1) != 1 else "")

    def number(self, text: str) -> float:
        """Returns a cell in metres, degrees or seconds. A unit in the cell outranks the column's."""
        plain, value = text.casefold().replace("\N{MINUS SIGN}", "-").replace(",", "."), math.nan
        try:
            if angle := _SEXAGESIMAL.fullmatch(plain):
                value = float(angle[1] + "1") * (float(angle[2]) + float(angle[3]) / 60 + float(angle[4] or 0) / 3600)
            elif (found := _WITH_UNIT.fullmatch(plain)) and found[2] in (*_UNITS, ""):
                value = float(found[1]) * _UNITS.get(found[2] or self.unit, 1)
        except ValueError:
            pass
        if not math.isfinite(value):
            raise BadContentError(f"{text[:40]!r} in the column {self.title!r} is not a number")
        return value


def has_value(text: str) -> bool:
    return text.casefold() not in _NO_VALUE


def is_unit(text: str) -> bool:
    return bool(Column.of("", text).unit) or "°" in text


def named(columns: Sequence[Column], spellings: str) -> list[Column]:
    """Returns the columns that have one of these spellings, the likeliest first."""
    return [
        column for pattern in spellings.split() for column in columns if re.fullmatch(_OWNERS + pattern, column.name)
    ]


def find_fields(columns: Sequence[Column]) -> dict[str, Column]:
    """Returns the column of each field of a Capture that the log has."""
    fields = {field: found[0] for field, spellings in _SPELLINGS.items() if (found := named(columns, spellings))}
    if named(columns, _OF_LITCHI) and "alt_m" in fields and fields["alt_m"].name == "altitude":
        fields["relative_alt_m"] = fields.pop("alt_m")  # Litchi's altitude is above take-off
    return fields


def hemisphere_title(titles: Iterable[str], field: str) -> str:
    """Returns the title of the column that says north or south, or east or west, if there is one."""
    return next((title for title in titles if re.fullmatch(_HEMISPHERES[field], title)), "")
