import io
import json
import shutil
from pathlib import Path

import PIL.Image
import pytest

import crackscout
from crackscout_edge.ingest.metadata import capture_from_tags, xmp_values
from crackscout_edge.ingest.pixels import decode
from crackscout_edge.selection.matching import PreviewKeypoints, find_transform
from crackscout_edge.system.errors import BadContentError
from crackscout_edge.system.settings import Settings
from crackscout_edge.workspace.frames import find_frames, preview_of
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
    table.write_text(f"file,element\n{first.name},soffit\nnone.jpg,deck")
    with pytest.raises(BadContentError, match=r"'none\.jpg' names no frame"):
        crackscout.tag_from_table(scanned, find_frames(scanned), table)
    assert by_name(scanned)[first.name]["tags"] == expected[0]


def test_settings_may_be_typed_in_any_letter_case(tmp_path):
    (tmp_path / "settings.toml").write_text('Units = "US"\n[Rounds]\nonly-route = "Box"\n[rigs.Van]\nstandoff_m = 2')
    settings = Settings.read(tmp_path / "settings.toml")
    assert (settings.units, settings.rounds.only_route, settings.rigs) == ("us", "box", {"Van": {"standoff_m": "2"}})
