"""GPX track points."""

from collections.abc import Iterator
from datetime import timezone
from xml.etree import ElementTree

from dateutil.parser import isoparse

from crackscout_edge.ingest.capture import is_position
from crackscout_edge.ingest.tracks.track import Track, Values
from crackscout_edge.system.errors import BadContentError


def read_gpx(text: str) -> Track:
    if "<!ENTITY" in text:
        raise BadContentError("it defines XML entities, which a track has no use for")
    try:
        return Track.of("utc", _fixes(ElementTree.fromstring(text.strip())))
    except (ElementTree.ParseError, ValueError, OverflowError) as error:
        raise BadContentError(f"it is not a GPX track ({error})") from error


def _fixes(document: ElementTree.Element) -> Iterator[tuple[float, Values]]:
    for point in document.iterfind(".//{*}trkpt"):
        values = {"lat": float(point.get("lat", "")), "lon": float(point.get("lon", ""))}
        if (time := point.findtext("{*}time")) and is_position(values["lat"], values["lon"]):
            moment, elevation = isoparse(time.strip()), float(point.findtext("{*}ele") or "nan")
            second = moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()  # GPX is always in UTC
            yield second, values | ({"alt_m": elevation} if abs(elevation) < 1e5 else {})
