"""DJI's and Autel's subtitles, which differ from one aircraft to the next, and even within a file."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from crackscout_edge.ingest.capture import is_position
from crackscout_edge.ingest.tracks.track import POSITION, Telemetry, Track
from crackscout_edge.system.errors import BadContentError

_NUMBER = r"([-+]?\d{1,9}(?:\.\d+)?)"
_CUE_START = re.compile(r"(\d{1,3}):(\d\d):(\d\d)[,.](\d{1,3})\s*-->")
_WALL_CLOCK = re.compile(r"(\d{4})[-./](\d\d?)[-./](\d\d?)[ T](\d\d?):(\d\d):(\d\d)(?:[,.](\d{3})(?:,(\d{3}))?)?")
_PAIR = re.compile(rf"(?:GPS|RTK)\s*\(\s*{_NUMBER}\s*,\s*{_NUMBER}\s*(?:,\s*{_NUMBER}(M)?)?")
_DIALOGUE = re.compile(r"^Dialogue:[^,\n]*,\s*(\d{1,3}):(\d\d):(\d\d\.\d{1,3}),(.*)", re.MULTILINE)
# Autel's. Its early firmware signs the fraction too, as in -117.-9605.
_SIDED = r"([NSEW]):\s*(-?\d{1,3})\.(-?\d{1,12})"
_SIDED_PAIR = re.compile(rf"GPS\s*\(\s*{_SIDED}\s*,\s*{_SIDED}\s*(?:,\s*{_NUMBER}m)?")
_GIMBAL = re.compile(rf"G\.PRY\s*\({_NUMBER}°?,\s*{_NUMBER}°?,\s*{_NUMBER}")
_NAMES = {
    **{"latitude": "lat", "longitude": "lon", "longtitude": "lon", "abs_alt": "alt_m", "altitude": "alt_m"},
    **{"rel_alt": "relative_alt_m", "barometer": "relative_alt_m", "h": "relative_alt_m"},
    **{"reh": "relative_alt_m", "dzoom_ratio": "digital_zoom", "dzoom": "digital_zoom"},
    **{"gb_yaw": "yaw_deg", "gb_pitch": "pitch_deg", "focal_len": "focal_35mm"},
}
_FIELD = re.compile(rf"[\s\[,]({'|'.join(_NAMES)})\s*:?\s*{_NUMBER}")


def read_srt(text: str) -> Track:
    cues = []
    for block in re.split(r"\n\s*\n", text):
        hours, minutes, seconds, fraction = found.groups() if (found := _CUE_START.search(block)) else ("",) * 4
        cues.append((int(hours) * 3600 + int(minutes) * 60 + float(f"{seconds}.{fraction}") if found else None, block))
    return track_of_cues(cues)


def read_ass(text: str) -> Track:
    return track_of_cues(
        (int(hours) * 3600 + int(minutes) * 60 + float(seconds), cue)
        for hours, minutes, seconds, cue in _DIALOGUE.findall(text)
    )


def track_of_cues(cues: Iterable[tuple[float | None, str]]) -> Track:
    """Reads a track from subtitles. A cue without a time in the video is placed by its wall clock."""
    fixes, started_at = [], None
    for second, text in cues:
        moment = _wall_clock(text)
        if moment and started_at is None:
            started_at = moment - timedelta(seconds=second or 0)
        if second is None and moment and started_at:
            second = (moment - started_at).total_seconds()
        if second is not None:
            fixes.append((second, _values(text.replace("\\N", " "))))
    if not started_at and not any(values for _, values in fixes):
        raise BadContentError("it holds no flight data")
    is_zoomed = any(values.get("digital_zoom", 1) > 1 and "focal_35mm" in values for _, values in fixes)
    notes = ("its digital zoom was taken to come on top of its focal length, which sets its sizes",) * is_zoomed
    return replace(Track.of("video", fixes, started_at), notes=notes)


def _wall_clock(text: str) -> datetime | None:
    if found := _WALL_CLOCK.search(text):
        year, month, day, hour, minute, second, milli, micro = (int(part or 0) for part in found.groups())
        with suppress(ValueError):
            return (
                datetime(year, month, day, hour, minute, second, 1000 * milli + micro) if 1970 < year < 2200 else None
            )
    return None


def _values(text: str) -> Telemetry:
    found = {_NAMES[name]: number for name, number in _FIELD.findall(f" {text.lower()}")}
    values = {name: float(number) for name, number in found.items()}
    if "." not in found.get("focal_35mm", "."):  # older aircraft count tenths of a millimetre
        values["focal_35mm"] /= 10
    if values.get("digital_zoom", 0) >= 1000:  # and ten-thousandths of the zoom
        values["digital_zoom"] /= 10_000
    if sided := _SIDED_PAIR.search(text):
        values |= _sided_position(sided)
    elif pair := _PAIR.search(text):
        # Longitude comes first, except on the Matrice, which marks its third number as metres. Elsewhere that is
        # often a count of satellites, so it is never taken for an altitude.
        first, second = float(pair[1]), float(pair[2])
        latitude_first = abs(second) > 90 or (bool(pair[4]) and abs(first) <= 90)
        values["lat"], values["lon"] = (first, second) if latitude_first else (second, first)
    if gimbal := _GIMBAL.search(text):
        values["pitch_deg"], values["yaw_deg"] = float(gimbal[1]), float(gimbal[3])
    if "yaw_deg" in values:
        values["yaw_deg"] %= 360
    unknown = () if is_position(values.get("lat"), values.get("lon")) else POSITION
    sizes = "focal_35mm", "digital_zoom"
    return {name: value for name, value in values.items() if name not in unknown and (name not in sizes or value > 0)}


def _sided_position(found: re.Match[str]) -> Telemetry:
    parts, values = (found.group(1, 2, 3), found.group(4, 5, 6)), {"alt_m": float(found[7])} if found[7] else {}
    digits = max(len(fraction.lstrip("-")) for *_, fraction in parts)
    for side, whole, fraction in parts:
        is_negative = side in "SW" or "-" in whole + fraction
        degrees = float(f"{whole.lstrip('-')}.{fraction[1:].zfill(digits) if fraction[0] == '-' else fraction}")
        values["lat" if side in "NS" else "lon"] = -degrees if is_negative else degrees
    return values
