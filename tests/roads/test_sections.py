import csv
import json
import unicodedata
from collections import Counter
from dataclasses import replace
from datetime import date
from xml.etree import ElementTree

import numpy as np
import pymupdf
import pytest

import crackscout
from crackscout_edge.reports.road_listings import road_caveats
from crackscout_edge.roads.lanes import Lane
from crackscout_edge.roads.sections import Section
from crackscout_edge.survey.finding import Width
from crackscout_edge.workspace.frame_edits import edit_frames
from crackscout_models.synthetic.drive import START
from crackscout_models.synthetic.roadway import LANE_M, ORIGIN, write_alignment
from tests.benchmarks.road_drive import errors
from tests.commands import invoke, invoke_json
from tests.roadway import SHORT_DRIVE, scan_with_oracle

NO_MOUNT = dict.fromkeys(SHORT_DRIVE.tags, "")


def road_of(workspace):
    return crackscout.survey_road(workspace, crackscout.one_inspection(workspace)[0])


def in_order(workspace):
    return sorted(crackscout.find_frames(workspace), key=lambda stored: stored.shot)


def assert_is_the_drawn_road(road):
    assert Counter(item.finding.name for item in road.distresses) == Counter(item.name for item in SHORT_DRIVE.defects)
    pairs, chainages = errors(road, SHORT_DRIVE)
    assert chainages.max() < 3
    for name, rows in pairs.items():
        assert rows[:, 0] == pytest.approx(rows[:, 1], rel=0.1), name


def test_each_defect_of_a_drive_counts_once_in_its_section(driven):
    road = road_of(driven)
    assert_is_the_drawn_road(road)
    assert [(item.from_m, round(item.to_m), item.lane.direction) for item in road.sections] == [
        (0, 50, "increasing"),
        (50, 100, "increasing"),
    ]
    assert road.not_surveyed() == []
    steps = np.diff(
        [SHORT_DRIVE.chainages[round(int(item.frame.path[-12:-4]) / 1000 * 12)] for item in in_order(driven)]
    )
    assert steps.max() < 7
    assert np.count_nonzero(steps < 0.2) <= 1, "a stop gives no frames, however the fixes wander"


def test_a_marked_lane_measures_as_the_mount_does_with_no_field_of_view_given(driven):
    crackscout.tag_frames(driven, frames := in_order(driven), NO_MOUNT)
    at_m, view = SHORT_DRIVE.chainages[0], SHORT_DRIVE.to_picture(0)
    ends = np.array([view @ [side * LANE_M / 2, at_m + ahead_m, 1] for side in (-1, 1) for ahead_m in (3, 12)])
    edges = [",".join(map(str, edge)) for edge in (ends[:, :2] / ends[:, 2:]).reshape(2, 4)]
    [tags] = invoke_json("lane", frames[0].frame.id[:10], *edges, "--width", LANE_M, "-w", driven.root)
    assert float(tags["field_of_view_deg"]) == pytest.approx(SHORT_DRIVE.view_deg, abs=5)
    road = road_of(driven)
    assert len(road.distresses) == len(SHORT_DRIVE.defects)
    for name, rows in errors(road, SHORT_DRIVE)[0].items():
        assert rows[:, 0].sum() == pytest.approx(rows[:, 1].sum(), rel=0.15), name


def test_without_a_ground_plane_nothing_is_rated_and_with_it_again_all_is_as_before(driven):
    before = [(row["quantities"], row["rating"]) for row in crackscout.list_sections(driven)]
    crackscout.tag_frames(driven, in_order(driven), NO_MOUNT)
    road = road_of(driven)
    assert {section.rating for section in road.sections} == {"not rated"}
    assert not any(section.total("fatigue_m2") for section in road.sections)
    assert [*road.without_ground.values()] == [len(in_order(driven))]
    crackscout.tag_frames(driven, in_order(driven), SHORT_DRIVE.tags)
    assert [(row["quantities"], row["rating"]) for row in crackscout.list_sections(driven)] == before


def test_a_review_changes_the_quantities_and_all_views_are_listed(driven):
    here = "-w", driven.root
    first, second = [row for row in invoke_json("sections", "--distresses", *here) if row["class"] == "pothole"][:2]
    views = invoke_json("views", first["id"], *here)
    assert len(views) == first["views"] > 1
    assert [view["xyxy"][3] for view in views] == sorted(view["xyxy"][3] for view in views), "it comes nearer"
    before = invoke_json("sections", *here)[0]
    invoke("review", first["id"], "--state", "rejected", *here)
    invoke("review", second["id"], "--severity", "high", *here)
    after = invoke_json("sections", *here)[0]
    assert after["quantities"]["pothole_count"] == before["quantities"]["pothole_count"] - 1
    assert after["by_severity"]["pothole_m2"]["high"] == pytest.approx(second["area_m2"], abs=0.01)


def test_reversing_the_alignment_turns_chainage_direction_and_offset(driven):
    before = {row["id"]: row for row in crackscout.list_distresses(driven)}
    [road] = invoke_json("road", "--reverse", "--start", 2000, "-w", driven.root)
    assert road == {"site": "A10", "alignment_m": 100, "start_m": 2000, "section_m": 50}
    for row in crackscout.list_distresses(driven):
        old = before[row["id"]]
        assert (row["direction"], row["side"]) == ("decreasing", old["side"])
        assert row["alignment_offset_m"] == pytest.approx(-old["alignment_offset_m"], abs=0.11)
        assert row["chainage_m"] == pytest.approx(2100 - old["chainage_m"], abs=0.3)
        assert (row["lat"], row["lon"]) == pytest.approx((old["lat"], old["lon"]), abs=3e-6)


def test_a_stretch_without_positions_is_not_surveyed(driven):
    lost = [item for item in in_order(driven) if int(item.frame.path[-12:-4]) > 4500]
    unplaced = {"lat": None, "lon": None}
    edit_frames(driven, {item.frame.id: {"capture": item.frame.capture.model_copy(update=unplaced)} for item in lost})
    road = road_of(driven)
    [(_, from_m, to_m)] = road.not_surveyed()
    assert (from_m, to_m) == pytest.approx((58, 100), abs=5)
    assert road.sections[1].rating == "not surveyed"
    assert len(road.unplaced) >= sum(item.from_m > from_m + 5 for item in SHORT_DRIVE.defects) > 0
    assert f"in no section for that: {len(road.unplaced)}." in road_caveats(road)[-1]


def test_a_second_pass_counts_nothing_twice_and_a_later_visit_is_compared_by_section(driven, tmp_path):
    again = replace(SHORT_DRIVE, repaired=("pothole",), speed=16, stop_at_m=None, starts_after_s=600)
    later = scan_with_oracle(driven, again, again.film(tmp_path / "again"), date=date(2027, 1, 1))
    for follow_drive in False, True:
        crackscout.set_road(driven, follow_drive=follow_drive)
        changes = invoke_json("compare", "--site", "a10", "-w", driven.root)
        assert {row["change"] for row in changes if row["before"]["quantities"]["pothole_count"]} == {"better"}
        for row in changes:
            assert row["after"]["quantities"]["patch_count"] == row["before"]["quantities"]["patch_count"]
    crackscout.set_road(driven, alignment=write_alignment(tmp_path / "line.json", SHORT_DRIVE.length_m))
    crackscout.export_findings(driven, "html", tmp_path / "report.html", date=date(2027, 1, 1))
    assert "Changes since 2026-05-04" in (tmp_path / "report.html").read_text("utf-8")
    before = crackscout.list_sections(driven, date=START.date())
    crackscout.move_frames(driven, crackscout.find_frames(driven, inspection_id=later), day=START.date())
    assert [row["quantities"] for row in crackscout.list_sections(driven)] == [row["quantities"] for row in before]
    assert "an earlier pass counts here" in {row["not_counted"] for row in crackscout.list_distresses(driven)}


def test_sections_and_distresses_are_exported_and_users_text_stays_text(driven, tmp_path):
    crackscout.tag_frames(driven, in_order(driven), {"lane": "=1<b>"})
    rows = crackscout.list_sections(driven)
    for name in "sections.csv", "sections.GeoJSON", "sections.kml":
        invoke("sections", "--out", tmp_path / name, "-w", driven.root)
    table = list(csv.DictReader((tmp_path / "sections.csv").read_text("utf-8-sig").splitlines()))
    assert [(line["lane"], float(line["fatigue_m2_unrated"])) for line in table] == [
        ("'=1<b>", row["quantities"]["fatigue_m2"]) for row in rows
    ]
    features = json.loads((tmp_path / "sections.GeoJSON").read_text("utf-8"))["features"]
    assert features[0]["geometry"]["coordinates"][0] == pytest.approx(ORIGIN[::-1])
    assert features[0]["geometry"]["coordinates"][-1] == features[1]["geometry"]["coordinates"][0]
    document = ElementTree.parse(tmp_path / "sections.kml")
    assert [name.text for name in document.iterfind(".//{*}Placemark/{*}name")] == ["0+000 to 0+050", "0+050 to 0+100"]
    crackscout.export_sections(driven, "geojson", tmp_path / "points.geojson", distresses=True)
    assert len(json.loads((tmp_path / "points.geojson").read_text("utf-8"))["features"]) == len(SHORT_DRIVE.defects)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["road", "--section", 0], "section_m"),
        (["road", "--start", "nan"], "start_m"),
        (["road", "--follow-drive", "--reverse"], "only an imported alignment"),
        (["road", "missing.gpx"], "missing.gpx"),
        (["sections", "--out", "sections.xlsx"], "csv, geojson, kml"),
    ],
)
def test_bad_input_changes_nothing(driven, arguments, cause):
    before, done = crackscout.set_road(driven), invoke(*arguments, "-w", driven.root, check=False)
    assert (done.returncode, crackscout.set_road(driven)) == (1, before)
    assert cause in done.stderr.lower()


@pytest.mark.parametrize(
    ("amounts", "measured_m", "rating"),
    [
        ({}, 100, "good"),
        ({"fatigue_m2": 17}, 100, "good"),
        ({"fatigue_m2": 18}, 100, "fair"),
        ({"fatigue_m2": 60, "longitudinal_wheel_path_m": 40}, 100, "fair"),
        ({"fatigue_m2": 60, "transverse_m": 42}, 100, "poor"),
        ({"fatigue_m2": 40}, 50, "poor"),
        ({"pothole_count": 1}, 100, "fair"),
        ({"pothole_count": 3}, 100, "poor"),
        ({"patch_m2": 300}, 100, "good"),
        ({}, 49, "not surveyed"),
    ],
)
def test_the_rating_is_as_stated(amounts, measured_m, rating):
    amounts = {(name, "unrated"): value for name, value in amounts.items()}
    assert Section(Lane("increasing", ""), 0, 100, 3.6, measured_m, measured_m, amounts).rating == rating


def test_ltpp_rates_a_crack_by_its_mean_width_and_alligator_cracking_not_by_width(driven):
    findings = {item.finding.name: item.finding for item in road_of(driven).distresses}
    widths = {"mean_width": Width(5, 4.5, 5.5), "max_width": Width(22, 20, 24)}
    crack, alligator = (
        replace(findings[name], measures=replace(findings[name].measures, **widths)).rated_by(driven.settings)
        for name in ("longitudinal crack", "alligator crack")
    )
    assert (crack.severity, alligator.severity) == ("low", None)


def test_findings_and_the_report_give_chainage(driven, tmp_path):
    distresses = {row["id"]: row for row in crackscout.list_distresses(driven)}
    for row in crackscout.list_findings(driven):
        assert all(row[name] == distresses[row["id"]][name] for name in ("from_m", "section_from_m", "lat", "lon"))
    crackscout.export_findings(driven, "pdf", tmp_path / "report.pdf")
    words = " ".join(" ".join(page.get_text() for page in pymupdf.open(tmp_path / "report.pdf")).split())
    words = unicodedata.normalize("NFKC", words)  # an id may be set with a ligature
    for row in crackscout.list_sections(driven):
        assert f"0+{row['from_m']:03.0f} 0+{row['to_m']:03.0f} {row['rating']} {row['cracking_percent']}%" in words
    assert all(f"0+{round(row['from_m']):03} increasing {key}" in words for key, row in distresses.items())


def test_the_office_gets_the_crews_sections_without_any_original(driven, tmp_path):
    station, stick = crackscout.Workspace(tmp_path / "station"), tmp_path / "stick"
    stick.mkdir()
    crackscout.enrol(station, "van", tmp_path / "van.enrol", ["localhost:8883"])
    crackscout.join(driven, tmp_path / "van.enrol")
    crackscout.save_sync_limits(driven, crackscout.SyncSettings(originals_per_inspection=0))
    for _ in range(2):
        crackscout.sync_through_folder(driven, stick)
        crackscout.receive_through_folder(station, stick)
    assert {item.storage for item in crackscout.find_frames(station)} == {"none"}
    assert crackscout.list_sections(station) == crackscout.list_sections(driven) != []
