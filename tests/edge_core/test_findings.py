import csv
import json
import shutil
import subprocess

import cv2
import numpy as np
import pymupdf
import pytest

import crackscout
from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.workspace.frames import find_frames
from tests import drawing

NASTY = '=HYPERLINK("x") <script>alert(1)</script> ]]> & é 桥'


@pytest.fixture(scope="module")
def wall(tmp_path_factory):
    root = tmp_path_factory.mktemp("wall")
    photos, lines = drawing.fly_three_cracks(root / "photos")
    workspace = crackscout.Workspace(root / "workspace")
    crackscout.scan(workspace, photos, site=NASTY, tags={"mm_per_px": "0.2", "element": NASTY})
    crackscout.list_findings(workspace)
    workspace.sql("pragma wal_checkpoint(truncate)")
    return workspace, photos, [0.2 * drawing.length_of(line) for line in lines]


@pytest.fixture
def surveyed(wall, tmp_path):
    return crackscout.Workspace(shutil.copytree(wall[0].root, tmp_path / "surveyed"))


def first_frame(workspace):
    return next(stored for stored in find_frames(workspace) if stored.frame.path.endswith("00_00.jpg"))


def rows(workspace):
    return {row["id"]: row for row in crackscout.list_findings(workspace)}


def finding(workspace, finding_id):
    return crackscout.find_finding(workspace, finding_id)[1]


def test_each_crack_is_one_finding_and_is_counted_once(surveyed, wall):
    found = crackscout.list_findings(surveyed)
    assert [row["length"] for row in found] == pytest.approx(wall[2], rel=0.07)
    assert [row["mean_width"] for row in found] == pytest.approx([0.8, 0.4, 0.4], abs=0.08)
    assert (found[0]["severity"], found[0]["unit"], found[0]["orientation"]) == ("CS2", "mm", "horizontal")
    assert min(row["views"] for row in found) > 3


def test_without_a_scale_sizes_are_pixels_and_nothing_is_rated(surveyed):
    crackscout.tag_frames(surveyed, find_frames(surveyed), {"mm_per_px": ""})
    assert {(row["unit"], row["severity"]) for row in rows(surveyed).values()} == {("px", None)}


def test_ids_and_verdicts_survive_a_new_model(surveyed, wall, seed, tmp_path):
    first, second, third = before = rows(surveyed)
    crackscout.review(surveyed, finding(surveyed, first), state="confirmed", note="leaks", gauged_width_mm=1.5)
    crackscout.review(surveyed, finding(surveyed, second), state="rejected")
    design = seed.manifest.design
    design = design.model_copy(update={"regions": design.regions.model_copy(update={"pixel": 0.75})})
    (tmp_path / "new").write_bytes(
        Bundle.pack(seed.manifest.model_copy(update={"design": design}), seed.graphs, seed.arrays).content
    )
    assert crackscout.scan(surveyed, wall[1], model=str(tmp_path / "new")).scored > 0
    after = rows(surveyed)
    assert {key: row["state"] for key, row in after.items()} == {
        first: "confirmed",
        second: "rejected",
        third: "unreviewed",
    }
    assert (after[first]["note"], after[first]["severity"]) == ("leaks", "CS3")
    assert after[first]["length"] == pytest.approx(before[first]["length"], rel=0.03)


def test_what_one_view_alone_shows_is_outvoted_and_confirming_changes_no_length(workspace, wall, tmp_path):
    photos = shutil.copytree(wall[1], tmp_path / "photos")
    drawing.add_stray_lines(photos / "00_02.jpg")
    crackscout.scan(workspace, photos, tags={"mm_per_px": "0.2"})
    first, *others = before = rows(workspace)
    survey, longest = crackscout.find_finding(workspace, first)
    assert (len(others), len(survey.outvoted)) == (2, 1)
    crackscout.review(workspace, longest, state="confirmed")
    crackscout.review(workspace, survey.outvoted[0], state="confirmed")
    after = rows(workspace)
    assert after[first]["length"] == pytest.approx(before[first]["length"], rel=0.01)
    assert after[survey.outvoted[0].id]["length"] == pytest.approx(30, rel=0.15)


def test_a_crack_in_fragments_is_pictured_whole(workspace, tmp_path):
    rng = np.random.default_rng(2)
    wall, line = drawing.plain_surface(rng, 300, 700), drawing.wavy_line(rng, (350, 150), 600, 0, 1.5)
    for part in line[:2600], line[3200:]:
        drawing.engrave(wall, part, 3, 0.75)
    (tmp_path / "a.jpg").write_bytes(drawing.expose(rng, wall))
    crackscout.scan(workspace, tmp_path / "a.jpg")
    [crack] = [finding(workspace, key) for key in rows(workspace)]
    left, _, right, _ = crackscout.outline_of(workspace, crack.name, crack.best_view).mask.xyxy
    assert (left, right, crack.measures.box[0]) == pytest.approx((50, 650, 600), abs=15)


def test_merge_split_and_add(surveyed):
    first, second, third = before = rows(surveyed)
    crackscout.review(surveyed, finding(surveyed, third), note="kept")
    crackscout.merge_findings(surveyed, finding(surveyed, second), finding(surveyed, third))
    part = crackscout.split_finding(surveyed, *crackscout.find_finding(surveyed, first), (-9999, -9999, 320, 9999))
    added = crackscout.add_finding(surveyed, first_frame(surveyed), "Crack", [(20, 330), (220, 330)])
    after = rows(surveyed)
    assert after.keys() == {first, second, part, added}
    assert after[second]["length"] == pytest.approx(before[second]["length"] + before[third]["length"], rel=0.02)
    assert after[second]["note"] == "kept"
    assert after[first]["length"] + after[part]["length"] == pytest.approx(before[first]["length"], rel=0.05)
    assert (after[added]["state"], after[added]["length"]) == ("confirmed", pytest.approx(40, rel=0.1))


def test_a_split_that_repeats_another_findings_outline_is_refused(surveyed):
    def add_and_split(end):
        added = crackscout.add_finding(surveyed, first_frame(surveyed), "crack", [(20, 330), (end, 330)])
        return crackscout.split_finding(surveyed, *crackscout.find_finding(surveyed, added), (0, 0, 120, 999))

    part = add_and_split(220)
    with pytest.raises(crackscout.CrackscoutError, match=f"already finding {part}"):
        add_and_split(400)


def test_a_defect_of_a_users_own_class_is_added_before_any_training(surveyed):
    crackscout.add_class(surveyed, "spalling")
    added = crackscout.add_finding(surveyed, first_frame(surveyed), "Spalling", [(20, 300), (70, 340)])
    assert (rows(surveyed)[added]["class"], rows(surveyed)[added]["box_width"]) == ("spalling", 10)


def test_nothing_here_overrules_the_model_in_neighbouring_frames_too(surveyed, wall, tmp_path):
    before = sum(row["length"] for row in rows(surveyed).values())
    for part in ("images", "masks"):
        (tmp_path / "set" / part).mkdir(parents=True)
    shutil.copy(wall[1] / "01_02.jpg", tmp_path / "set/images")
    cv2.imwrite(str(tmp_path / "set/masks/01_02.png"), np.zeros((520, 640), np.uint8))
    crackscout.import_labels(surveyed, tmp_path / "set")
    assert sum(row["length"] for row in rows(surveyed).values()) < 0.5 * before


def test_a_blurred_frame_gives_findings_but_no_widths_and_the_crew_is_warned_of_coarse_frames(
    workspace, wall, tmp_path
):
    cv2.imwrite(str(tmp_path / "a.jpg"), cv2.blur(cv2.imread(str(wall[1] / "00_00.jpg")), (19, 3)))
    report = crackscout.scan(workspace, tmp_path / "a.jpg", tags={"mm_per_px": "1"})
    assert list(report.retake.values()) == [("blurred",)]
    assert list(report.too_coarse.values()) == [(1.5, 0.3048)]
    assert {row["max_width_high"] for row in rows(workspace).values()} == {None}


def test_a_report_names_unreadable_files_until_they_have_been_read(workspace, wall, tmp_path):
    photos = tmp_path / "photos"
    photos.mkdir()
    shutil.copy(wall[1] / "00_00.jpg", photos)
    for content, listed in ((b"", True), ((wall[1] / "00_01.jpg").read_bytes(), False)):
        (photos / "late.jpg").write_bytes(content)
        crackscout.scan(workspace, photos)
        crackscout.export_findings(workspace, "html", tmp_path / "report.html")
        page = (tmp_path / "report.html").read_text(encoding="utf-8")
        assert ("late.jpg: the file is empty" in page, "1 of the photos" in page) == (listed, listed)


def test_users_text_stays_text_and_rejected_findings_stay_out(surveyed, tmp_path):
    first, second, _ = rows(surveyed)
    crackscout.review(surveyed, finding(surveyed, first), state="confirmed", note=NASTY)
    crackscout.review(surveyed, finding(surveyed, second), state="rejected")
    for kind in ("csv", "geojson", "html", "pdf"):
        crackscout.export_findings(surveyed, kind, tmp_path / f"out.{kind}", units="us")
    table = list(csv.DictReader((tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert (len(table), table[0]["note"], table[0]["site"], table[0]["unit"]) == (2, f"'{NASTY}", f"'{NASTY}", "in")
    assert json.loads((tmp_path / "out.geojson").read_bytes())["features"][0]["properties"]["note"] == NASTY
    html = (tmp_path / "out.html").read_text(encoding="utf-8")
    assert ("<script" in html, "&lt;script&gt;" in html, second in html) == (False, True, False)
    text = " ".join(" ".join(page.get_text().split()) for page in pymupdf.open(tmp_path / "out.pdf"))
    for words in (f"Note {NASTY}", "CS1 below 0.012 in, CS2 up to 0.05 in", "bridge seed"):
        assert words in text
    assert text.count("Model output, not reviewed") == 1


def test_an_issued_report_is_numbered_and_never_changes(surveyed, tmp_path):
    assert crackscout.export_findings(surveyed, "html", tmp_path / "a.html") == 1
    issued = (tmp_path / "a.html").read_bytes()
    crackscout.review(surveyed, finding(surveyed, next(iter(rows(surveyed)))), state="rejected")
    assert crackscout.export_findings(surveyed, "html", tmp_path / "a.html", replace=True) == 2
    kept = [(surveyed.root / report["file"]).read_bytes() for report in crackscout.list_reports(surveyed)]
    assert kept[0] == issued != kept[1]


@pytest.mark.skipif(not shutil.which("ogr2ogr"), reason="GDAL is not installed")
@pytest.mark.parametrize("kind", ["csv", "geojson", "kml"])
def test_gdal_opens_the_exports(scanned, tmp_path, kind):
    crackscout.tag_frames(scanned, find_frames(scanned), {"element": "pier <3> & \x01é"})
    crackscout.export_findings(scanned, kind, tmp_path / f"out.{kind}")
    options = ["-oo", "X_POSSIBLE_NAMES=lon", "-oo", "Y_POSSIBLE_NAMES=lat"] if kind == "csv" else []
    command = ["ogr2ogr", "-f", "GeoJSON", "/vsistdout/", tmp_path / f"out.{kind}", *options]
    features = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["features"]
    assert len(features) == len(rows(scanned)) > 0
    assert features[0]["geometry"]["coordinates"][1] == pytest.approx(
        47 + 3 / 111_195, abs=1e-6
    )  # 3 m north of the camera
    assert features[0]["properties"]["element"].startswith("pier <3> &")
    assert features[0]["properties"]["position_of"] == "defect"
