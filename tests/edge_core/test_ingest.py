import io
import json
import struct
import zlib
from datetime import datetime, timedelta

import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crackscout_edge.ingest.capture import Capture
from crackscout_edge.ingest.metadata import capture_from_tags, read_capture
from crackscout_edge.ingest.pixels import decode
from crackscout_edge.selection.categories import sun_elevation_deg
from crackscout_edge.selection.passes import Shot, split_into_passes
from crackscout_edge.system.errors import BadContentError


def saved(pixels, kind, orientation=1):
    exif, file = PIL.Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    PIL.Image.fromarray(pixels).save(file, kind, exif=exif)
    return file.getvalue()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_pixels_come_out_upright(kind, orientation):
    pixels = np.zeros((32, 48, 3), np.uint8)
    pixels[:16, :16] = 255, 128, 0
    expected = np.asarray(PIL.ImageOps.exif_transpose(PIL.Image.open(io.BytesIO(saved(pixels, "PNG", orientation)))))
    assert np.abs(decode(saved(pixels, kind, orientation)).astype(int) - expected).mean() < 3


def test_sixteen_bit_data_keeps_its_contrast():
    assert np.ptp(decode(saved(np.arange(7000, 7064, dtype=np.uint16).reshape(8, 8), "TIFF"))) == 255


def test_a_half_copied_jpeg_is_refused(flight):
    content = flight[1].path.read_bytes()
    with pytest.raises(BadContentError, match="partly copied"):
        decode(content[: len(content) // 2])


def test_a_huge_image_is_refused_from_its_header():
    png = saved(np.zeros((1, 1), np.uint8), "PNG")
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + png[24:29]
    with pytest.raises(BadContentError, match="3600 MP"):
        decode(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])


def test_real_cameras_agree_with_exiftool(data):
    expected = json.loads((data / "cameras/expected.json").read_text(encoding="utf-8"))
    for path in (data / "cameras/stills").iterdir():
        capture, known = read_capture(path.read_bytes()), expected[path.name]
        position = (known["lat"], known["lon"], known["alt"]) if known["lat"] else (None, None, None)
        assert (capture.lat, capture.lon, capture.alt_m) == pytest.approx(position, abs=1e-4), path.name
        assert capture.range_m == known["rangefinder_m"], path.name
        if known["datetime_original"]:
            assert f"{capture.captured_at:%Y:%m:%d %H:%M:%S}" == known["datetime_original"].replace("-", ":")
        if "DJI" in known["tags"].get("gimbal_pitch", "").upper():
            angles = known["gimbal_yaw"] % 360, known["gimbal_pitch"], known["relative_altitude"]
            assert (capture.yaw_deg, capture.pitch_deg, capture.relative_alt_m) == pytest.approx(angles), path.name


def test_conventions():
    exif = {"DateTimeOriginal": "2026:03:04 05:06:07", "SubSecTimeOriginal": "047", "OffsetTimeOriginal": "-03:30"}
    capture = capture_from_tags(exif | {"SubjectDistance": "4/1"}, {"camera:pitch": "0", "camera:yaw": "-10"})
    assert capture.captured_at.isoformat() == "2026-03-04T05:06:07.047000-03:30"
    assert (capture.pitch_deg, capture.yaw_deg, capture.range_m) == (-90, 350, None)
    assert (
        capture_from_tags({}, {"drone-dji:gimbalyawdegree": "+10", "drone-dji:gimbalrolldegree": "180"}).yaw_deg == 190
    )


TAG_TEXT = st.text("0123456789/:-+., NSEWinfa", max_size=22)
EXIF_NAMES = [
    "GPSLatitude",
    "GPSLongitude",
    "GPSAltitude",
    "DateTimeOriginal",
    "OffsetTimeOriginal",
    "DigitalZoomRatio",
]


@given(st.dictionaries(st.sampled_from(EXIF_NAMES), TAG_TEXT), TAG_TEXT)
def test_no_tag_value_gives_half_a_position_or_an_error(exif, text):
    capture = capture_from_tags(exif, dict.fromkeys(["drone-dji:lrftargetdistance", "camera:pitch"], text))
    assert (capture.lat is None) == (capture.lon is None)


def test_the_sun_stands_high_at_midsummer_noon():
    noon = Capture(captured_at=datetime.fromisoformat("2026-06-21T13:00+01:00"), lat=50, lon=0)
    assert sun_elevation_deg(noon) == pytest.approx(90 - 50 + 23.4, abs=0.5)


def shots(*places, pause_before=None):
    start = datetime(2026, 1, 1)
    times = [
        start + timedelta(seconds=2 * at + 600 * (at >= (pause_before or len(places)))) for at in range(len(places))
    ]
    captures = [
        Capture(captured_at=time, lat=y / 111_195, lon=x / 111_195) for time, (x, y) in zip(times, places, strict=True)
    ]
    return [Shot.of(str(at), f"{at}.jpg", "", capture) for at, capture in enumerate(captures)]


def number_passes(flown):
    numbers = {shot.frame_id: number for number, run in enumerate(split_into_passes(flown), 1) for shot in run}
    return [numbers[shot.frame_id] for shot in flown]


def test_passes_split_at_turns_and_pauses_but_not_in_a_hover():
    assert number_passes(shots((0, 0), (5, 0), (10, 0), (10, 5), (5, 5), (0, 5))) == [1, 1, 1, 2, 2, 2]
    assert number_passes(shots((0, 0), (0.4, 0.3), (-0.3, 0), (0, 0.5), pause_before=3)) == [1, 1, 1, 2]


def test_the_facade_flight_gives_its_eight_rows(data):
    rows = json.loads((data / "cameras/facade-flight-rows.json").read_text())
    flown = [
        Shot.of(name, name, "", read_capture((data / "cameras/facade-flight" / name).read_bytes())) for name in rows
    ]
    assert number_passes(flown) == list(rows.values())
