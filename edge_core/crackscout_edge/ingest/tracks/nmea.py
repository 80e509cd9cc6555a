"""NMEA sentences, from a file or from a receiver."""

from collections.abc import Iterable, Iterator
from datetime import date, datetime, timedelta, timezone

import pynmea2

from crackscout_edge.ingest.capture import is_position
from crackscout_edge.ingest.tracks.track import Track, Values
from crackscout_edge.system.errors import BadContentError

_HALF_DAY = timedelta(hours=12)
UNKNOWN_DAY = date(1970, 1, 2)


def read_nmea(text: str) -> Track:
    lines = text.splitlines()
    # Only some sentences carry a date, so the first of those dates the ones before it.
    dated = next((moment for moment, _ in fixes_of(lines) if moment.year > UNKNOWN_DAY.year), None)
    if dated is None:
        raise BadContentError("it holds no RMC sentence with a position and a date")
    return Track.of("utc", ((moment.timestamp(), values) for moment, values in fixes_of(lines, dated)))


def fixes_of(lines: Iterable[str], near: datetime | None = None) -> Iterator[tuple[datetime, Values]]:
    """Sentences that are damaged, or that have no fix, are passed over."""
    for line in lines:
        try:
            sentence = pynmea2.parse(line[line.find("$") :].strip())
            if not isinstance(sentence, pynmea2.GGA | pynmea2.RMC) or not sentence.is_valid:
                continue
            values = {"lat": sentence.latitude, "lon": sentence.longitude}
            if isinstance(sentence, pynmea2.GGA) and sentence.altitude is not None and abs(sentence.altitude) < 1e5:
                values["alt_m"] = sentence.altitude
            own_day = getattr(sentence, "datestamp", None)
            moment = datetime.combine(
                own_day or (near.date() if near else UNKNOWN_DAY), sentence.timestamp, timezone.utc
            )
        except (ValueError, TypeError, AttributeError):
            continue
        if near and not own_day and abs(moment - near) > _HALF_DAY:  # across midnight
            moment += timedelta(days=1 if moment < near else -1)
        if is_position(values["lat"], values["lon"]):
            near = moment
            yield moment, values
