"""What a video's tags and name say of when, where and how fast it was filmed."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from typing import NamedTuple

from dateutil import parser

from crackscout_edge.ingest.tracks.track import Telemetry, telemetry_at

Tags = Mapping[str, str]
_ZONED_STARTS = ("com.apple.quicktime.creationdate", "date")  # Apple's and Parrot's
_OF_ANDROID = ("com.android.version", "com.android.manufacturer", "com.samsung.android.utc_offset")
_NAMED_TIME = re.compile(
    r"(?<!\d)(20\d\d|[12]\d(?=\d{4}[-_]\d{6}))[-_.]?([01]\d)[-_.]?([0-3]\d)"
    r"[-_T ]?([0-2]\d)[-_.h]?([0-5]\d)[-_.m]?([0-5]\d)"
)
_ISO_6709 = re.compile(r"([+-]\d{1,2}(?:\.\d+)?)([+-]\d{1,3}(?:\.\d+)?)([+-]\d{1,5}(?:\.\d+)?)?(?!\d)")
_QUARTER_HOUR_S, _AGREES_S = 900, 10


class Start(NamedTuple):
    moment: datetime | None  # it has a zone only where the file settles that
    # Where the file's one time may be its start or its end: how many seconds later it starts by the other reading.
    otherwise_s: float = 0
    note: str | None = None


def find_start(tags: Tags, name: str, length_s: float, logged: datetime | None) -> Start:
    """Works out when a video began.

    `logged` is the start that the camera's own track gives. The creation time is by the standard in UTC, but many
    cameras write local time there, and phones the clip's end. A second time, from the track or the name, shows which
    this one is.
    """
    if logged and logged.tzinfo:
        return Start(logged)
    if zoned := next((moment for key in _ZONED_STARTS if (moment := _parsed(tags.get(key))) and moment.tzinfo), None):
        return Start(zoned)
    created, local = _parsed(tags.get("creation_time")), logged or _time_in(name)
    created, is_android = created and created.replace(tzinfo=None), any(key in tags for key in _OF_ANDROID)
    if local and name.startswith("PXL_"):  # a Pixel names its files in UTC
        return Start(local.replace(tzinfo=timezone.utc))
    if local and created:
        ahead = [(local - created).total_seconds() + shift for shift in (0, length_s)]
        zones = [(_QUARTER_HOUR_S * round(seconds / _QUARTER_HOUR_S), seconds) for seconds in ahead]
        zone, seconds = min(zones, key=lambda pair: (abs(pair[0] - pair[1]) > _AGREES_S, pair[0] % 3600 != 0))
        if abs(zone - seconds) <= _AGREES_S and -12 * 3600 <= zone <= 14 * 3600:
            return Start(local.replace(tzinfo=timezone(timedelta(seconds=zone))) if zone or is_android else local)
        return Start(local, note=None if logged else "the time in its name was used, and its tags give another")
    if local or not created:
        return Start(local)
    if not any(".android." in key for key in tags):
        return Start(created, -length_s)
    zone_of_day = _parsed(f"2000-01-01 00:00{tags.get('com.samsung.android.utc_offset', '')}")
    created = created.replace(tzinfo=timezone.utc).astimezone((zone_of_day and zone_of_day.tzinfo) or timezone.utc)
    return Start(created - timedelta(seconds=length_s)) if is_android else Start(created, -length_s)


def find_position(tags: Tags) -> Telemetry:
    """Returns the one position that a phone or camera notes when it starts to record."""
    for key in ("com.apple.quicktime.location.ISO6709", "location"):
        if found := _ISO_6709.match(tags.get(key, "")):
            altitude = float(found[3] or 0) or math.nan  # 0 is written for unknown
            if values := telemetry_at(float(found[1]), float(found[2]), altitude):
                return values
    return {}


def find_speed(tags: Tags, frames_per_s: float) -> float:
    """Returns how many seconds passed in each second of the video: over 1 in a time-lapse, under 1 in slow motion."""
    with suppress(ValueError, ZeroDivisionError):
        speed = frames_per_s / float(tags.get("com.android.capture.fps", ""))
        if 1.5 < speed < 1e5 or 1e-3 < speed < 0.3:  # in poor light a phone films at as little as half its rate
            return speed
    return 1.0


def _parsed(text: str | None) -> datetime | None:
    """Parses a tag's time, if it is a real one. A camera whose clock was never set writes 1904 or 1970."""
    with suppress(ValueError, ArithmeticError):
        moment = parser.parse(text[:60]) if text and ":" in text else None
        if moment and 1980 < moment.year < 2200 and (moment.tzinfo is None or moment.utcoffset() is not None):
            return moment
    return None


def _time_in(name: str) -> datetime | None:
    for found in _NAMED_TIME.finditer(name):
        year, month, day, hour, minute, second = map(int, found.groups())
        with suppress(ValueError):
            return datetime(2000 + year % 100, month, day, hour, minute, second)
    return None
