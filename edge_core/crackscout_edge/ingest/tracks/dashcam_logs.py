"""The logs that dashcams keep on their cards, which have no header."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from crackscout_edge.ingest.tracks.track import Telemetry, Track, seconds_of, telemetry_at

_IN_MINUTES = r"(\d{1,3})(\d\d\.\d+),([NSEW])"
_BY_THE_CAMERA = re.compile(rf"^(\d{{14}}),{_IN_MINUTES},{_IN_MINUTES}\b", re.MULTILINE)
_BY_UNIX_TIME = re.compile(r"^(\d{10}),A,(-?\d{1,2}\.\d+),(-?\d{1,3}\.\d+),", re.MULTILINE)  # 70mai's


def is_dashcam_log(text: str) -> bool:
    """Whether the text is such a log. A table whose header names its columns is none."""
    has_header = re.search(r"\blat", text[:1000], re.IGNORECASE)
    return not has_header and bool(_BY_THE_CAMERA.search(text) or _BY_UNIX_TIME.search(text))


def read_dashcam_log(text: str) -> Track:
    """Reads a log, passing over the lines without a fix."""
    by_unix_time = [(float(at), telemetry_at(float(lat), float(lon))) for at, lat, lon in _BY_UNIX_TIME.findall(text)]
    fixes = [fix for fix in by_unix_time or _by_the_camera(text) if fix[1]]
    return Track.of("utc" if by_unix_time else "camera", fixes)


def _by_the_camera(text: str) -> Iterator[tuple[float, Telemetry]]:
    for time, *parts in _BY_THE_CAMERA.findall(text):
        lat, lon = (
            (int(degrees) + float(minutes) / 60) * (-1 if side in "SW" else 1)
            for degrees, minutes, side in (parts[:3], parts[3:])
        )
        with suppress(ValueError):
            yield seconds_of(datetime.strptime(time, "%Y%m%d%H%M%S")), telemetry_at(lat, lon)
