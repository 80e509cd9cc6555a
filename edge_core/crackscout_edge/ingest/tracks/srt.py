"""DJI's subtitles, which differ from one aircraft to the next, and even within a file."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta

from crackscout_edge.ingest.capture import is_position
from crackscout_edge.ingest.tracks.track import Track, Values
from crackscout_edge.system.errors import BadContentError

_NUMBER = r"([-+]?\d{1,9}(?:\.\d+)?)"
_CUE_START = re.compile(r"(\d{1,3}):(\d\d):(\d\d)[,.](\d{1,3})\s*-->")
_WALL_CLOCK = re.compile(r"(\d{4})[-./](\d\d?)[-./](\d\d?)[ T](\d\d?):(\d\d):(\d\d)(?:[,.](\d{3})(?:,(\d{3}))?)?")
_PAIR = re.compile(rf"(?:GPS|RTK)\s*\(\s*{_NUMBER}\s*,\s*{_NUMBER}\s*(?:,\s*{_NUMBER}(M)?)?")
_GIMBAL = re.compile(rf"G\.PRY\s*\({_NUMBER}°?,\s*{_NUMBER}°?,\s*{_NUMBER}")
_NAMES = {
    **{"latitude": "lat", "longitude": "lon", "longtitude": "lon", "abs_alt": "alt_m", "altitude": "alt_m"},
    **{"rel_alt": "relative_alt_m", "barometer": "relative_alt_m", "h": "relative_alt_m"},
    **{"gb_yaw": "yaw_deg", "gb_pitch": "pitch_deg", "focal_len": "focal_35mm"},
}
_FIELD = re.compile(rf"[\s\[,]({'|'.join(_NAMES)})\s*:?\s*{_NUMBER}")


def read_srt(text: str) -> Track:
    cues = []
    for block in re.split(r"\n\s*\n", text):
        hours, minutes, seconds, fraction = found.groups() if (found := _CUE_START.search(block)) else ("",) * 4
        cues.append((int(hours) * 3600 + int(minutes) * 60 + float(f"{seconds}.{fraction}") if found else None, block))
    return track_of_cues(cues)


def track_of_cues(cues: Iterable[tuple[float | None, str]]) -> Track:
    """A cue without a time in the video is placed by its wall clock."""
    fixes, started_at = [], None
    for second, text in cues:
        moment = _wall_clock(text)
        if moment and started_at is None:
            started_at = moment - timedelta(seconds=second or 0)
        if second is None and moment and started_at:
            second = (moment - started_at).total_seconds()
        if second is not None:
            fixes.append((second, _values(text)))
    if not started_at and not any(values for _, values in fixes):
        raise BadContentError("it holds no flight data")
    return Track.of("video", fixes, started_at)


def _wall_clock(text: str) -> datetime | None:
    if found := _WALL_CLOCK.search(text):
        year, month, day, hour, minute, second, milli, micro = (int(part or 0) for part in found.groups())
        with suppress(ValueError):
            return datetime(year, month, day, hour, minute, second, 1000 * milli + micro) if year > 1970 else None
    return None


def _values(text: str) -> Values:
    found = {_NAMES[name]: number for name, number in _FIELD.findall(f" {text.lower()}")}
    values = {name: float(number) for name, number in found.items()}
    if "." not in found.get("focal_35mm", "."):  # older aircraft count tenths of a millimetre
        values["focal_35mm"] /= 10
    if pair := _PAIR.search(text):
        # Longitude comes first, except on the Matrice, which marks its third number as metres. Elsewhere that is
        # often a count of satellites, so it is never taken for an altitude.
        first, second = float(pair[1]), float(pair[2])
        latitude_first = abs(second) > 90 or (bool(pair[4]) and abs(first) <= 90)
        values["lat"], values["lon"] = (first, second) if latitude_first else (second, first)
    if gimbal := _GIMBAL.search(text):
        values["pitch_deg"], values["yaw_deg"] = float(gimbal[1]), float(gimbal[3])
    if "yaw_deg" in values:
        values["yaw_deg"] %= 360
    unknown = () if is_position(values.get("lat"), values.get("lon")) else ("lat", "lon", "alt_m")
    return {
        name: value for name, value in values.items() if name not in unknown and (name != "focal_35mm" or value > 0)
    }
