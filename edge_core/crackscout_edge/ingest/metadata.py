"""Reading a Capture from EXIF and XMP, in each maker's spelling."""

import math
import re
import threading
from datetime import datetime, timedelta, timezone

import pyexiv2

from crackscout_edge.ingest.capture import Capture

Tags = dict[str, str]
_EXIV2 = threading.Lock()  # the library is not thread safe
_XMP_VALUE = re.compile(r"""([\w-]+:\w+)(?:\s*=\s*["']([^"']*)["']|>([^<]+)<)""")
_TIME = re.compile(r"(\d{4})\D(\d\d)\D(\d\d)\D(\d\d)\D(\d\d)\D(\d\d)")
_ZONE = re.compile(r"([+-])([01]\d):?([0-5]\d)$")

pyexiv2.set_log_level(4)  # below this it raises on warnings about files that are fine


def read_capture(content: bytes) -> Capture:
    """Damaged metadata costs only the metadata: the pixels may still show a crack."""
    try:
        with _EXIV2, pyexiv2.ImageData(content) as image:
            exif, packet = image.read_exif(encoding="latin-1"), image.read_raw_xmp(encoding="latin-1")
    except RuntimeError:
        return Capture()
    # Some cameras write XMP that is not well-formed, so take the values from the text.
    xmp = {name.casefold(): attribute or element for name, attribute, element in _XMP_VALUE.findall(packet)}
    return capture_from_tags({name.rpartition(".")[2]: str(value) for name, value in reversed(exif.items())}, xmp)


def capture_from_tags(exif: Tags, xmp: Tags) -> Capture:
    """`exif` is keyed by bare tag name, `xmp` by lower-case prefix:name."""
    lat, lon = _position(exif, xmp)
    yaw, pitch = _attitude(exif, xmp)
    range_finder_works = xmp.get("drone-dji:lrfstatus", "Normal") == "Normal"
    return Capture(
        captured_at=_time(exif, xmp),
        camera=" ".join(filter(None, (exif.get(name, "").strip("\0 ") for name in ("Make", "Model")))) or None,
        lat=lat,
        lon=lon,
        alt_m=None if lat is None else _altitude(exif, xmp),
        relative_alt_m=_first(xmp, "drone-dji:relativealtitude", "dji:relativealtitude", "camera:abovegroundaltitude"),
        yaw_deg=yaw,
        pitch_deg=pitch,
        range_m=_positive(_first(xmp, "drone-dji:lrftargetdistance")) if range_finder_works else None,
        focal_35mm=_positive(_first(exif, "FocalLengthIn35mmFilm")),
        digital_zoom=_positive(_first(exif, "DigitalZoomRatio")),
    )


def _number(text: str) -> float | None:
    numerator, _, denominator = text.partition("/")
    try:
        value = float(numerator) / float(denominator or 1)
    except (ValueError, ZeroDivisionError):
        return None
    return value if math.isfinite(value) else None


def _first(tags: Tags, *names: str) -> float | None:
    return next((value for name in names if (value := _number(tags.get(name, ""))) is not None), None)


def _positive(value: float | None) -> float | None:
    return value if value and value > 0 else None


def _degrees(text: str) -> float | None:
    """From "47/1 21/1 15/1 S", "47,21.25S" or "-47.354"."""
    text = text.strip().upper()
    parts = [_number(part) for part in re.split(r"[ ,]+", text.rstrip("NSEW "))[:3]]
    if parts[0] is None:
        return None
    degrees = sum(abs(part or 0) / 60**place for place, part in enumerate(parts))
    return -degrees if text.startswith("-") or text.endswith(("S", "W")) else degrees


def _position(exif: Tags, xmp: Tags) -> tuple[float | None, float | None]:
    """Both coordinates come from one source, since EXIF's and XMP's can differ by metres."""
    sources = [
        [f"{exif.get(name, '')} {exif.get(name + 'Ref', '')}" for name in ("GPSLatitude", "GPSLongitude")],
        [xmp.get("exif:gpslatitude", ""), xmp.get("exif:gpslongitude", "")],
        [
            xmp.get("drone-dji:gpslatitude", ""),
            xmp.get("drone-dji:gpslongitude") or xmp.get("drone-dji:gpslongtitude", ""),
        ],
    ]
    for lat, lon in (map(_degrees, source) for source in sources):
        if lat is not None and lon is not None and (lat, lon) != (0, 0) and abs(lat) <= 90 and abs(lon) <= 180:
            return lat, lon
    return None, None


def _altitude(exif: Tags, xmp: Tags) -> float | None:
    for tags, name, below in (exif, "GPSAltitude", "GPSAltitudeRef"), (xmp, "exif:gpsaltitude", "exif:gpsaltituderef"):
        if (altitude := _first(tags, name)) is not None:
            return -abs(altitude) if tags.get(below) == "1" else altitude
    return _first(xmp, "drone-dji:absolutealtitude")


def _attitude(exif: Tags, xmp: Tags) -> tuple[float | None, float | None]:
    """The gimbal's, never the aircraft's: the two can point far apart."""
    yaw = _first(xmp, "drone-dji:gimbalyawdegree", "dji:gimbalyawdegree", "camera:yaw", "exif:gpsimgdirection")
    pitch = _first(xmp, "drone-dji:gimbalpitchdegree", "dji:gimbalpitchdegree")
    if pitch is None and (from_nadir := _first(xmp, "camera:pitch")) is not None:
        pitch = from_nadir - 90
    if yaw is None:
        yaw = _first(exif, "GPSImgDirection")
    elif abs(_first(xmp, "drone-dji:gimbalrolldegree") or 0) > 170:  # looking straight down, DJI trades yaw for roll
        yaw += 180
    return None if yaw is None else yaw % 360, pitch


def _time(exif: Tags, xmp: Tags) -> datetime | None:
    spellings = [
        (exif.get("DateTimeOriginal", ""), exif.get("SubSecTimeOriginal", ""), exif.get("OffsetTimeOriginal", "")),
        (exif.get("DateTimeDigitized", ""), exif.get("SubSecTimeDigitized", ""), exif.get("OffsetTimeDigitized", "")),
        (xmp.get("exif:datetimeoriginal", ""), "", xmp.get("exif:datetimeoriginal", "")[19:]),
    ]
    for text, fraction, zone_text in spellings:
        if found := _TIME.match(text.strip()):
            zone = None
            if offset := _ZONE.search(zone_text.strip()):
                zone = timezone(int(offset[1] + "1") * timedelta(hours=int(offset[2]), minutes=int(offset[3])))
            year, month, day, hour, minute, second = map(int, found.groups())
            microsecond = int(re.sub(r"[^0-9]", "", fraction)[:6].ljust(6, "0"))
            try:
                return datetime(year, month, day, hour, minute, second, microsecond, zone)
            except ValueError:  # a camera whose clock was never set writes zeros
                continue
    return None
