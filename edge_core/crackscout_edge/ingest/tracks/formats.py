"""Any track file, and how its clock lies to the camera's."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from crackscout_edge.ingest.tracks.gpx import read_gpx
from crackscout_edge.ingest.tracks.nmea import read_nmea
from crackscout_edge.ingest.tracks.srt import read_srt
from crackscout_edge.ingest.tracks.table import read_track_table
from crackscout_edge.ingest.tracks.track import Track, moment_of, seconds_of
from crackscout_edge.system.errors import BadContentError, CrackscoutError
from crackscout_edge.system.files import read_text

TRACK_SUFFIXES = (".srt", ".gpx", ".nmea", ".nma", ".csv")
_MAX_BYTES = 256 << 20
# Every hour, and the zones in use that lie between two.
_ZONES_S = [3600 * hours for hours in (*range(-12, 15), -3.5, 3.5, 4.5, 5.5, 5.75, 6.5, 9.5, 10.5)]


def read_track(path: Path) -> Track:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise BadContentError(f"it is larger than the limit of {_MAX_BYTES >> 20} MB")
        if path.suffix.lower() in (".srt", ".gpx"):
            return (read_srt if path.suffix.lower() == ".srt" else read_gpx)(read_text(path))
        with path.open("rb") as file:
            start = file.read(4096)
        # A serial line garbles bytes, and each sentence has its own checksum.
        return read_nmea(path.read_text("ascii", "replace")) if b"$G" in start else read_track_table(path)
    except BadContentError as error:
        raise BadContentError(str(error) if str(path) in str(error) else f"the track {path}: {error}") from error


def second_on(track: Track, moment: datetime) -> float:
    return seconds_of(moment if track.clock == "utc" else moment.replace(tzinfo=None))


def find_clock_offset(track: Track, moments: Sequence[datetime]) -> float:
    """Seconds that the camera's clock is ahead of the track's. With no zone given, the one that makes them meet."""
    unzoned = track.clock == "utc" and not all(moment.tzinfo for moment in moments)
    seconds = [second_on(track, moment) for moment in moments]
    fits = {
        offset: sum(track.covers(second - offset) for second in seconds) for offset in (_ZONES_S if unzoned else [0])
    }
    best = [offset for offset, count in fits.items() if count == max(fits.values())]
    if not fits[best[0]]:
        span = " to ".join(
            f"{moment_of(second, track.clock):%Y-%m-%d %H:%M:%S %Z}".strip()
            for second in (track.seconds[0], track.seconds[-1])
        )
        raise CrackscoutError(
            f"the track runs from {span}, but the camera's clock says {moments[0]:%Y-%m-%d %H:%M:%S}; "
            "give how far that is ahead of the track's with --clock-offset"
        )
    # Half-hour zones are rare, and fit by chance on any track longer than that.
    whole = [offset for offset in best if offset % 3600 == 0] if len(best) > 1 else best
    if len(whole) != 1 or (len(best) > 1 and _lies_near_half_hour_zones(track)):
        raise CrackscoutError(
            "the camera's clock has no time zone, and several fit the track; give it as --clock-offset +02:00"
        )
    return whole[0]


def _lies_near_half_hour_zones(track: Track) -> bool:
    """From Iran to Australia, and Newfoundland."""
    lon = next((values["lon"] for values in track.values if "lon" in values), 0)
    return 44 < lon < 160 or -60 < lon < -52
