import io
import json
import math
import shutil
from pathlib import Path

import PIL.Image
import PIL.TiffImagePlugin
import pytest

import crackscout
from crackscout_edge.ingest.capture import Capture
from crackscout_edge.ingest.frame import Frame, ImageStats
from crackscout_edge.ingest.metadata import capture_from_tags, xmp_values
from crackscout_edge.ingest.pixels import decode
from crackscout_edge.ingest.sources import read_photo
from crackscout_edge.selection.matching import PreviewKeypoints, find_transform
from crackscout_edge.survey.scale import focal_px
from crackscout_edge.system.errors import BadContentError
from crackscout_edge.system.settings import Settings
from crackscout_edge.workspace.frames import copy_path, find_frames, preview_of
from tests.commands import run


def by_name(workspace):
    return {Path(row["path"]).name: row for row in crackscout.list_frames(workspace)}


def test_every_real_still_is_scanned_as_exiftool_reads_it(workspace, data):
    expected = json.loads((data / "cameras/expected.json").read_text(encoding="utf-8"))
    assert not crackscout.scan(workspace, data / "cameras/stills").unreadable
    assert by_name(workspace).keys() == expected.keys() - {"_about"}
    for name, row in by_name(workspace).items():
        known = expected[name]
        size, pitch = (known["width"], known["height"]), known["gimbal_pitch"]
        assert (row["width"], row["height"]) == (size[::-1] if (known["orientation"] or 0) > 4 else size), name
        pitch = pitch - 90 if known["tags"].get("gimbal_pitch", "").startswith("XMP-Camera") else pitch
        yaw = known["img_direction"] if known["gimbal_yaw"] is None else known["gimbal_yaw"] % 360
        assert (row["pitch_deg"], row["yaw_deg"], row["relative_alt_m"]) == pytest.approx(
            (pitch, yaw, known["relative_altitude"])
        ), name
        assert row["thermal"] == ("thermal" in name or "flir" in name), name
        assert not (row["thermal"] and (row["detections"] or row["status"] == "candidate"))


def test_the_thermal_facade_flight_keeps_its_rows_and_shows_no_crack(workspace, data):
    report = crackscout.scan(workspace, data / "cameras/facade-flight")
    rows = by_name(workspace)
    assert {name: row["pass"] for name, row in rows.items()} == json.loads(
        (data / "cameras/facade-flight-rows.json").read_text()
    )
    assert (report.thermal, report.with_detections, report.retake) == (93, 0, {})

    def match(*numbers):
        views = (PreviewKeypoints.of(preview_of(workspace, rows[f"DJI_{number:04}.JPG"]["id"])) for number in numbers)
        return find_transform(*views) is not None

    assert [match(490, 492), match(538, 540), match(444, 456)] == [True, True, False]


@pytest.mark.parametrize(
    ("make", "packet"),
    [
        ("Parrot", '<d drone-parrot:CameraPitchDegree="-30" drone-parrot:CameraYawDegree="-90" Camera:Pitch="60"/>'),
        ("Autel Robotics", '<d drone:GimbalPitchDegree="-30" drone:GimbalYawDegree="270"/>'),
        ("Autel Robotics", '<d Camera:Pitch="60" Camera:Yaw="270"/>'),
        ("Camera", '<d tiff:Make="Autel Robotics" Camera:Pitch="-30.00" Camera:Yaw="-90"/>'),
        ("Teledyne FLIR", "<exif:CameraPitch>-30</exif:CameraPitch><exif:CameraYaw>270</exif:CameraYaw>"),
        ("Teal", '<d Camera:Pitch="-30" Camera:Yaw="270"/>'),
        ("Sony", "<Camera:Pitch>60/1</Camera:Pitch>\n <Camera:Yaw>270</Camera:Yaw>\n<"),
        (
            "Skydio",
            '<drone-skydio:CameraOrientationNED rdf:parseType="Resource"><drone-skydio:Pitch>-30</drone-skydio:Pitch>'
            "<drone-skydio:Yaw>-90</drone-skydio:Yaw></drone-skydio:CameraOrientationNED>"
            '<drone-skydio:CameraOrientationFLU drone-skydio:Pitch="30" drone-skydio:Yaw="5"/>',
        ),
    ],
)
def test_each_makers_gimbal_comes_out_in_one_convention(make, packet):
    capture = capture_from_tags({"Make": make}, xmp_values(packet))
    assert (capture.pitch_deg, capture.yaw_deg) == (-30, 270)


def test_a_card_as_it_really_lies(workspace, flight, tmp_path):
    names = (
        "DJI_20260601100000_0001_W.JPG",
        "DJI_20260601100001_0001_Z.jpg",
        "DJI_20260601100000_0001_T.JPG",
        "Brücke Süd 1.JPEG",
    )
    photos = tmp_path / "card/DCIM/100MEDIA"
    litter = [
        photos / "._DJI.JPG",
        photos / "DJI_0002.LRF",
        photos / "GOPR1.THM",
        photos / "../103thumb/20260512100000.JPG",
        photos / "clip_thumb.jpg",
        tmp_path / "card/MISC/THM/100/DJI_0001.JPG",
    ]
    for frame, path in zip(flight[1:], [*(photos / name for name in names), *litter], strict=False):
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(frame.path, path)
    for name in ("brücke süd 1.dng", "alone.ARW"):
        PIL.Image.new("RGB", (160, 120)).save(photos / name, "TIFF")
    report = crackscout.scan(workspace, tmp_path / "card")
    assert [(Path(path).name, "RAW" in reason) for path, reason in report.unreadable.items()] == [("alone.ARW", True)]
    rows = [by_name(workspace)[name] for name in names]
    assert (report.scored, [row["thermal"] for row in rows]) == (4, [False, False, True, False])
    assert rows[0]["press"] == rows[1]["press"] == rows[2]["press"] != rows[3]["press"]
    shutil.copy(flight[-1].path, photos / names[0])  # the next card, in the same reader
    assert crackscout.scan(workspace, tmp_path / "card").scored == 1
    assert crackscout.status(workspace)["frames"] == 5


def test_a_jpeg_may_lack_its_end_marker_but_not_its_end(flight):
    content = flight[1].path.read_bytes()
    assert decode(content[:-2] + b"maker's trailer" * 9).shape == (480, 640, 3)
    for cut in content[: len(content) // 2].ljust(len(content), b"\0"), content[: len(content) * 9 // 10]:
        with pytest.raises(BadContentError, match="partly copied"):
            decode(cut)


def test_autels_xl715_counts_pitch_from_the_horizon_also_when_it_looks_up():
    capture = capture_from_tags({"Make": "Camera", "Model": "XL715"}, {"tiff:make": "Autel", "camera:pitch": "10"})
    assert (capture.camera, capture.pitch_deg, capture.thermal) == ("Autel XL715", 10, False)


@pytest.mark.parametrize("coding", [{}, {"optimize": True}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_with_blank_sectors_is_refused_but_a_flat_or_padded_one_is_not(flight, tmp_path, coding):
    path, flat = tmp_path / "a.jpg", PIL.Image.new("RGB", (2000, 1500), "white")
    PIL.Image.open(flight[1].path).save(path, quality=92, **coding)
    content = path.read_bytes()
    for filler in (b"\0", b"\xff"):
        middle = len(content) // 2
        path.write_bytes(content[:middle] + filler * 512 + b"\0" + content[middle + 513 :])
        with pytest.raises(BadContentError, match="middle is blank"):
            read_photo(path)
    path.write_bytes(padded := content[:-2] + bytes(999) + content[-2:] + bytes(999))
    assert read_photo(path) == padded
    flat.paste(PIL.Image.open(flight[1].path).resize((200, 150)), (900, 700))
    flat.save(path, **coding)
    assert read_photo(path) == path.read_bytes()


def test_each_page_of_a_tiff_is_a_frame_but_its_overview_is_not(workspace, flight, tmp_path):
    (folder := tmp_path / "card").mkdir()
    first, second, overview = (PIL.Image.open(frame.path).crop((0, 0, 96, 64)) for frame in flight[1:4])
    with PIL.TiffImagePlugin.AppendingTiffWriter(folder / "pier.tif", new=True) as file:
        for page, kind in (first, 2), (overview, 1), (second, 2):
            page.save(file, "TIFF", tiffinfo={254: kind})
            file.newFrame()
    assert [crackscout.scan(workspace, folder).scored for _ in range(2)] == [2, 0]
    assert (rows := by_name(workspace)).keys() == {"pier.tif", "pier_page3.tif"}
    assert decode(copy_path(workspace, rows["pier_page3.tif"]["id"]).read_bytes()).tobytes() == second.tobytes()


@pytest.mark.parametrize(
    ("camera", "whole", "crop"),
    [
        ("DJI FC300S", (4000, 3000), (4000, 2250)),
        ("DJI FC6310", (5472, 3648), (5472, 3078)),
        ("DJI M3E", (5280, 3960), (5280, 3520)),
        (None, (3840, 2880), (2160, 3840)),
    ],
)
def test_a_crop_has_the_focal_length_in_pixels_of_the_whole_sensor(camera, whole, crop):
    def focal(size):
        stats = ImageStats(width=size[0], height=size[1], pixel_hash="", brightness=0, quality=())
        return focal_px(
            Frame(id="0" * 64, path="", size_bytes=1, stats=stats, capture=Capture(camera=camera, focal_35mm=24))
        )

    assert focal(crop) == focal(whole) == pytest.approx(24 * math.hypot(*whole) / 43.27)


def test_heic_comes_out_upright():
    pytest.importorskip("pillow_heif").register_heif_opener()
    exif, file = PIL.Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    PIL.Image.new("RGB", (128, 64), "red").save(file, "HEIF", exif=exif.tobytes())
    assert decode(file.getvalue()).shape == (128, 64, 3)


def test_a_changed_ignore_zone_has_its_frames_scored_again(scanned, card):
    crackscout.tag_frames(scanned, find_frames(scanned), {"ignore": "0 0 1 0,5; 0 0.5 1 1"})
    assert crackscout.scan(scanned, card).scored == 14
    assert {row["detections"] for row in crackscout.list_frames(scanned)} == {0}


def test_a_tag_table_is_applied_whole_or_not_at_all(scanned, flight, tmp_path):
    first, second = flight[0].path, flight[1].path
    table = tmp_path / "tags.csv"
    table.write_text(
        f"Pier survey\n\nFile;Element;Standoff m\n"
        f"{first.name.lower()};pier 1;2,5\n;;\n{second.parent.name}\\{second.stem};=deck;\n"
    )
    assert "Tagged 2 frames" in run("tag", "--table", table, "-w", scanned.root).stdout
    expected = [{"element": "pier 1", "standoff_m": "2,5"}, {"element": "=deck"}]
    assert [by_name(scanned)[path.name]["tags"] for path in (first, second)] == expected
    for encoding in ("cp1252", "utf-16"):  # as Excel saves it
        table.write_text(f"file;element\n{second.name};Süd {encoding}", encoding)
        crackscout.tag_from_table(scanned, find_frames(scanned), table)
        assert by_name(scanned)[second.name]["tags"] == {"element": f"Süd {encoding}"}
    table.write_text(f"file,element\n{first.name},soffit\nnone.jpg,deck")
    with pytest.raises(BadContentError, match=r"'none\.jpg' names no frame"):
        crackscout.tag_from_table(scanned, find_frames(scanned), table)
    table.write_text(f"file,standoff_m\n{first.name},3\n{second.name},#DIV/0!")
    with pytest.raises(BadContentError, match=f"for '{second.name}' the tag standoff_m must be a number"):
        crackscout.tag_from_table(scanned, find_frames(scanned), table)
    assert by_name(scanned)[first.name]["tags"] == expected[0]


def test_settings_may_be_typed_in_any_letter_case(tmp_path):
    (tmp_path / "settings.toml").write_text('Units = "US"\n[Rounds]\nonly-route = "Box"\n[rigs.Van]\nstandoff_m = 2')
    settings = Settings.read(tmp_path / "settings.toml")
    assert (settings.units, settings.rounds.only_route, settings.rigs) == ("us", "box", {"Van": {"standoff_m": "2"}})
