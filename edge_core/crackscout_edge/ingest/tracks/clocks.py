"""How a camera's clock lies to a track's."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from crackscout_edge.ingest.tracks.track import Track, moment_of, seconds_of
from crackscout_edge.system.errors import CrackscoutError

# Every hour, and the zones in use that lie between two.
_ZONES_S = [3600 * hours for hours in (*range(-12, 15), -9.5, -3.5, -2.5, 3.5, 4.5, 5.5, 5.75, 6.5, 9.5, 10.5)]
_FROM_SOLAR_TIME_S = 3.5 * 3600  # no zone is farther


class SeveralZonesError(CrackscoutError):
    """The frames lie on the track under more than one offset."""


def second_on(track: Track, moment: datetime) -> float:
    return seconds_of(moment if track.clock == "utc" else moment.replace(tzinfo=None))


def find_clock_offset(track: Track, moments: Sequence[datetime], *, may_be_utc: bool = False) -> float:
    """Returns how many seconds the camera's clock is ahead of the track's: the zone, if only one side knows it.

    `may_be_utc`: moments without a zone need not be local time, as with a video's.
    """
    offsets, likeliest = _possible_offsets(track, moments, may_be_utc)
    seconds = [second_on(track, moment) for moment in moments]
    fits = {offset: sum(track.covers(second - offset) for second in seconds) for offset in offsets}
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
    if likeliest is not None and likeliest in best:
        return likeliest
    # Half-hour zones are rare, and fit by chance on any track longer than that.
    whole = [offset for offset in best if offset % 3600 == 0] if len(best) > 1 else best
    if len(whole) != 1 or (len(best) > 1 and _lies_near_half_hour_zones(track)):
        raise SeveralZonesError(
            "the camera's clock or the track's has no time zone, and several fit; give it as --clock-offset +02:00"
        )
    return whole[0]


def describe_offset(offset_s: float) -> str:
    hours, minutes = divmod(round(abs(offset_s) / 60), 60)
    return (
        f"the camera's clock was taken to be {hours}:{minutes:02} {'ahead of' if offset_s > 0 else 'behind'} "
        "the track's, which puts the frames on it"
    )


def _possible_offsets(track: Track, moments: Sequence[datetime], may_be_utc: bool) -> tuple[list[float], float | None]:
    """Returns them, and the one to prefer if it fits."""
    if track.clock == "utc":
        return ([0], 0) if all(moment.tzinfo for moment in moments) else (_ZONES_S, track.zone_s)
    is_utc = all(moment.utcoffset() == timedelta(0) for moment in moments)
    zones = [-zone for zone in _ZONES_S if abs(zone - 240 * _longitude(track)) <= _FROM_SOLAR_TIME_S]
    return [0, *(zones if is_utc or may_be_utc else ())], None if is_utc else 0


def _longitude(track: Track) -> float:
    return next((values["lon"] for values in track.values if "lon" in values), 0)


def _lies_near_half_hour_zones(track: Track) -> bool:
    """Whether the track lies between Iran and Australia, or in Newfoundland."""
    return 44 < _longitude(track) < 160 or -60 < _longitude(track) < -52
