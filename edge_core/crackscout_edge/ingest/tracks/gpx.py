"""GPX track points."""

from collections.abc import Iterator
from datetime import timezone
from xml.etree import ElementTree

from dateutil.parser import isoparse

from crackscout_edge.ingest.capture import is_position
from crackscout_edge.ingest.tracks.track import Telemetry, Track, telemetry_at
from crackscout_edge.system.errors import BadContentError
from crackscout_edge.system.xml_text import parse_xml


def read_gpx(text: str) -> Track:
    try:
        document = parse_xml(text)
        if (kind := document.tag.rpartition("}")[2]).lower() != "gpx":
            raise ValueError(f"it is XML of the kind {kind[:40]!r}; export the track as GPX or CSV")
        return Track.of("utc", _fixes(document))
    except (ElementTree.ParseError, ValueError, OverflowError) as error:
        raise BadContentError(f"it is not a GPX track ({error})") from error


def _fixes(document: ElementTree.Element) -> Iterator[tuple[float, Telemetry]]:
    for point in document.findall(".//{*}trkpt") or document.findall(".//{*}rtept") or document.findall("{*}wpt"):
        lat, lon = float(point.get("lat", "")), float(point.get("lon", ""))
        if (time := point.findtext("{*}time")) and is_position(lat, lon):
            moment, elevation = isoparse(time.strip()), float(point.findtext("{*}ele") or "nan")
            second = moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()  # GPX is always in UTC
            yield second, telemetry_at(lat, lon, elevation)
