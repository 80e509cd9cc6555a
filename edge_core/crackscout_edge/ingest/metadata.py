"""Reading a Capture from EXIF and XMP, in each maker's spelling."""

import math
import re
import threading
from datetime import datetime, timedelta, timezone

import pyexiv2

from crackscout_edge.ingest.capture import Capture, is_position

Tags = dict[str, str]
_EXIV2 = threading.Lock()  # the library is not thread safe
_XMP_VALUE = re.compile(r"""(?<![/\w-])([\w-]+:\w+)(?:\s*=\s*["']([^"']*)["']|>([^<]+)<)""")
_TIME = re.compile(r"(\d{4})\D(\d\d)\D(\d\d)\D(\d\d)\D(\d\d)\D(\d\d)")
_ZONE = re.compile(r"([+-])([01]\d):?([0-5]\d)$")
_GIMBAL_PREFIXES = ("drone-dji", "dji", "drone")  # the last is Autel's
_YAWS = (
    *(f"{maker}:gimbalyawdegree" for maker in _GIMBAL_PREFIXES),
    "skydio-camera:yaw",
    "drone-parrot:camerayawdegree",
    "exif:camerayaw",  # Teal's thermal camera
)
_PITCHES = tuple(name.replace("yaw", "pitch") for name in _YAWS)
_RELATIVE_ALTITUDES = (
    *(f"{maker}:relativealtitude" for maker in _GIMBAL_PREFIXES),
    *("camera:abovegroundaltitude", "flir:mavrelativealtitude"),
)
# Pix4D's Camera:Pitch is 0 straight down, but these count it from the horizon.
_PITCH_FROM_HORIZON = re.compile(r"^Teal|XL715", re.IGNORECASE)
_THERMAL_CAMERAS = re.compile(r"FLIR|Workswell|Boson|Thermal|DJI XT", re.IGNORECASE)
_DUAL_CAMERAS = re.compile(
    r"DJI (Z?H[23]0[TN]|M\d+D?TD?|FC2403|MAVIC2-ENTERPRISE)"
    r"|Autel.* X(T709|L\d)|Skydio.*(X2|X10|VT300)|ANAFI.*USA",
    re.IGNORECASE,
)

pyexiv2.set_log_level(4)  # below this it raises on warnings about files that are fine


def read_capture(content: bytes) -> Capture:
    """Reads an image file's metadata. Damaged metadata costs only the metadata: the pixels may still show a crack."""
    try:
        with _EXIV2, pyexiv2.ImageData(content) as image:
            exif, packet = image.read_exif(encoding="latin-1"), image.read_raw_xmp(encoding="latin-1")
    except RuntimeError:
        return Capture()
    if not packet and (in_tiff := exif.get("Exif.Image.XMLPacket")):  # exiv2 leaves one without its wrapper as numbers
        packet = "".join(chr(int(byte) % 256) for byte in re.findall(r"\d{1,3}", str(in_tiff)))
    tags = {name.rpartition(".")[2]: str(value) for name, value in reversed(exif.items())}
    return capture_from_tags(tags, xmp_values(packet))


def xmp_values(packet: str) -> Tags:
    """Reads XMP's values from the text, since some cameras write XMP that is not well-formed."""
    # Skydio gives the same field names to several attitudes, and only the camera's is wanted.
    camera = re.search(
        r"<drone-skydio:CameraOrientationNED(.*?)(/>|</drone-skydio:CameraOrientationNED)", packet, re.DOTALL
    )
    own = [
        (f"skydio-camera:{name.partition(':')[2]}", *values)
        for name, *values in _XMP_VALUE.findall(camera[1] if camera else "")
    ]
    return {name.casefold(): attribute or element for name, attribute, element in _XMP_VALUE.findall(packet) + own}


def capture_from_tags(exif: Tags, xmp: Tags) -> Capture:
    """Builds a capture from metadata. `exif` is keyed by bare tag name, `xmp` by lower-case prefix:name."""
    lat, lon = _position(exif, xmp)
    camera = _camera(exif, xmp)
    yaw, pitch = _attitude(exif, xmp, camera)
    range_finder_works = xmp.get("drone-dji:lrfstatus", "Normal") == "Normal"
    return Capture(
        captured_at=_time(exif, xmp),
        camera=camera or None,
        lat=lat,
        lon=lon,
        alt_m=None if lat is None else _altitude(exif, xmp),
        relative_alt_m=_first(xmp, *_RELATIVE_ALTITUDES),
        yaw_deg=yaw,
        pitch_deg=pitch,
        range_m=_positive(_first(xmp, "drone-dji:lrftargetdistance")) if range_finder_works else None,
        focal_35mm=_positive(_first(exif, "FocalLengthIn35mmFilm")),
        digital_zoom=_positive(_first(exif, "DigitalZoomRatio")),
        thermal=_is_thermal(exif, xmp, camera),
    )


def _camera(exif: Tags, xmp: Tags) -> str:
    make, model = (exif.get(name, "").strip("\0 ") for name in ("Make", "Model"))
    return f"{xmp.get('tiff:make', make) if make == 'Camera' else make} {model}".strip()  # as some of Autel's say


def _is_thermal(exif: Tags, xmp: Tags, camera: str) -> bool:
    if source := xmp.get("drone-dji:imagesource"):
        return "infrared" in source.casefold()
    if any(name.endswith(":tlineargain") for name in xmp):
        return True
    # A camera with both kinds of sensor names itself alike in both, but no thermal sensor has many pixels.
    width = _first(exif, "PixelXDimension", "ImageWidth")
    return bool(_THERMAL_CAMERAS.search(camera) or (width and _DUAL_CAMERAS.search(camera))) and (width or 0) <= 1280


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
    """Reads degrees from "47/1 21/1 15/1 S", "47,21.25S" or "-47.354"."""
    text = text.strip().upper()
    parts = [_number(part) for part in re.split(r"[ ,]+", text.rstrip("NSEW "))[:3]]
    if parts[0] is None:
        return None
    degrees = sum(abs(part or 0) / 60**place for place, part in enumerate(parts))
    return -degrees if text.startswith("-") or text.endswith(("S", "W")) else degrees


def _position(exif: Tags, xmp: Tags) -> tuple[float | None, float | None]:
    """Returns latitude and longitude.

    Both coordinates come from one source, since EXIF's and XMP's can differ by metres.
    """
    sources = [
        [f"{exif.get(name, '')} {exif.get(name + 'Ref', '')}" for name in ("GPSLatitude", "GPSLongitude")],
        [xmp.get("exif:gpslatitude", ""), xmp.get("exif:gpslongitude", "")],
        [
            xmp.get("drone-dji:gpslatitude", ""),
            xmp.get("drone-dji:gpslongitude") or xmp.get("drone-dji:gpslongtitude", ""),
        ],
        *(
            [xmp.get(f"drone-{maker}:latitude", ""), xmp.get(f"drone-{maker}:longitude", "")]
            for maker in ("dji", "skydio")
        ),
    ]
    for lat, lon in (map(_degrees, source) for source in sources):
        if is_position(lat, lon):
            return lat, lon
    return None, None


def _altitude(exif: Tags, xmp: Tags) -> float | None:
    for tags, name, below in (exif, "GPSAltitude", "GPSAltitudeRef"), (xmp, "exif:gpsaltitude", "exif:gpsaltituderef"):
        if (altitude := _first(tags, name)) is not None:
            return -abs(altitude) if tags.get(below) == "1" else altitude
    return _first(xmp, "drone-dji:absolutealtitude", "drone-skydio:absolutealtitude")


def _attitude(exif: Tags, xmp: Tags, camera: str) -> tuple[float | None, float | None]:
    """Returns the gimbal's yaw and pitch, never the aircraft's: the two can point far apart."""
    yaw, pitch = _first(xmp, *_YAWS, "camera:yaw", "exif:gpsimgdirection"), _first(xmp, *_PITCHES)
    if pitch is None and (stated := _first(xmp, "camera:pitch")) is not None:
        # No gimbal of Autel's looks backwards past straight down, so there a negative pitch is from the horizon too.
        is_from_horizon = _PITCH_FROM_HORIZON.search(camera) or (camera.startswith("Autel") and stated < -1)
        pitch = stated if is_from_horizon else stated - 90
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
