"""The tracks that dashcams and 360 cameras embed in their videos, as an installed ExifTool reads them."""

import json
import logging
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path

from crackscout_edge.ingest.tracks.track import Telemetry, Track, seconds_of, telemetry_at
from crackscout_edge.system.errors import BadContentError

_TAGS = ("GPSLatitude", "GPSLongitude", "GPSAltitude", "GPSDateTime", "SampleTime")
_PATIENCE_S = 300
_WHOLE_WITHIN_S = 2.5
_log = logging.getLogger(__name__)


def track_by_exiftool(video: Path, duration_s: float) -> Track | None:
    """Returns None if ExifTool is not installed. Raises BadContentError if it finds no track."""
    if not (program := shutil.which("exiftool")):
        return None
    options = ["-config", "", "-ee", "-n", "-json", "-G3", "-api", "LargeFileSupport=1", *(f"-{tag}" for tag in _TAGS)]
    try:
        done = subprocess.run([program, *options, video.absolute()], capture_output=True, timeout=_PATIENCE_S)
        [tags] = json.loads(done.stdout)
    except (OSError, subprocess.TimeoutExpired, ValueError) as error:
        _log.warning("ExifTool could not look for a track in %s: %s", video, error)
        return None
    return track_of_tags(tags, duration_s)


def track_of_tags(tags: Mapping[str, object], duration_s: float) -> Track:
    """Reads tags named as "Doc12:GPSLatitude", where each document is one sample."""
    samples: dict[str, dict[str, object]] = defaultdict(dict)
    for key, value in tags.items():
        if key.startswith("Doc"):
            samples[key.partition(":")[0]][key.partition(":")[2]] = value
    timed = sorted(_fixes(samples, "SampleTime"), key=lambda fix: fix[0])
    if not timed and (timed := sorted(_fixes(samples, "GPSDateTime"), key=lambda fix: fix[0])):
        # A track that is shorter than its video most likely began late, while the receiver looked for satellites.
        first, last = timed[0][0], timed[-1][0]
        start = first if last - first > duration_s - _WHOLE_WITHIN_S else last + 1 - duration_s
        timed = [(second - start, values) for second, values in timed]
    if not timed:
        raise BadContentError("it holds no timed position")
    fixes = timed[:1]
    for second, values in timed:  # some cameras repeat a fix with every frame, which would read as stops and leaps
        if values != fixes[-1][1] or second >= fixes[-1][0] + 1:
            fixes.append((second, values))
    return Track.of("video", fixes)


def _fixes(samples: Mapping[str, Mapping[str, object]], clock: str) -> Iterator[tuple[float, Telemetry]]:
    for sample in samples.values():
        try:
            lat, lon = (float(str(sample[name])) for name in _TAGS[:2])
            second, alt_m = _seconds(str(sample[clock])), float(str(sample.get("GPSAltitude", "nan")))
        except (KeyError, ValueError):
            continue
        if (values := telemetry_at(lat, lon, alt_m)) and abs(second) < 1e11:
            yield second, values


def _seconds(text: str) -> float:
    """Reads a number, or a time as "2021:05:30 14:02:11.5Z"."""
    if ":" not in text:
        return float(text)
    return seconds_of(datetime.strptime(text[:16], "%Y:%m:%d %H:%M")) + float(text[17:].rstrip("Z"))
