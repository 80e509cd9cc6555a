"""NMEA sentences, from a file or from a receiver."""

import re
from collections.abc import Iterable, Iterator
from datetime import date, datetime, timedelta, timezone
from typing import Any

import pynmea2

from crackscout_edge.ingest.tracks.track import Telemetry, Track, telemetry_at
from crackscout_edge.system.errors import BadContentError

_SENTENCE = re.compile(r"\$[A-Z]{5},[^$*\s]*(\*[0-9A-Fa-f]{2})?")  # loggers put their own times before and after
_HALF_DAY = timedelta(hours=12)
UNKNOWN_DAY = date(1970, 1, 2)


def read_nmea(text: str) -> Track:
    lines = text.splitlines()
    # Only some sentences carry a date, so the first of those dates the ones before it.
    dated = next((moment for moment, _ in fixes_of(lines) if moment.year > UNKNOWN_DAY.year), None)
    if dated is None:
        raise BadContentError("it holds no position with a date, such as an RMC sentence gives")
    return Track.of("utc", ((moment.timestamp(), values) for moment, values in fixes_of(lines, dated)))


def fixes_of(lines: Iterable[str], near: datetime | None = None) -> Iterator[tuple[datetime, Telemetry]]:
    """Yields each fix with its time, passing over sentences that are damaged or have none."""
    for line in lines:
        try:
            sentence = pynmea2.parse(found[0] if (found := _SENTENCE.search(line)) else "")
            if isinstance(sentence, pynmea2.ZDA):
                near = sentence.datetime
            if not _has_fix(sentence):
                continue
            values = telemetry_at(sentence.latitude, sentence.longitude, _altitude(sentence))
            own_day = getattr(sentence, "datestamp", None)
            moment = datetime.combine(
                own_day or (near.date() if near else UNKNOWN_DAY), sentence.timestamp, timezone.utc
            )
            if near and not own_day and abs(moment - near) > _HALF_DAY:  # across midnight
                moment += timedelta(days=1 if moment < near else -1)
        except (ValueError, TypeError, AttributeError, LookupError, OverflowError):
            continue
        if values:
            near = moment
            yield moment, values


def _has_fix(sentence: Any) -> bool:
    """Whether a sentence has a fix.

    pynmea2 would also refuse NMEA 4.1's navigational status V, which most receivers write with every fix.
    """
    if isinstance(sentence, pynmea2.RMC | pynmea2.GLL):
        return sentence.status == "A" and getattr(sentence, "mode_indicator", "") != "N"
    if isinstance(sentence, pynmea2.GNS):
        return bool(sentence.mode_indicator.strip("N"))
    return isinstance(sentence, pynmea2.GGA) and sentence.is_valid


def _altitude(sentence: Any) -> float:
    stated = sentence.data[8] if isinstance(sentence, pynmea2.GGA | pynmea2.GNS) and len(sentence.data) > 8 else ""
    return float(stated or "nan")
