import csv
import datetime
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
import pytest

import crackscout
from crackscout_edge.mapping.photo_pair import PhotoPair
from tests import drawing, flying
from tests.commands import invoke, invoke_json
from tests.record.walls import publish, variant_of
from tests.visits import CRACKS, FIRST, MM_PER_PX, SECOND, line_of, pier_at


def changes(visits):
    names = {key: name for name, key in visits.first_ids.items()}
    return {names.get(row["id"], "new"): row for row in crackscout.list_changes(visits.workspace, site="mill")}


def listed(visits, day=SECOND):
    return {row["id"]: row for row in crackscout.list_findings(visits.workspace, date=day)}


def test_each_kind_of_change_is_told_apart_and_measured(visits):
    rows = changes(visits)
    assert {name: row["change"] for name, row in rows.items()} == {
        "same": "unchanged",
        "wider": "grown",
        "longer": "grown",
        "new": "new",
        "repaired": "not found",
        "out of sight": "not seen",
    }
    for name, measure, true_px in (
        ("wider", "width", 1),
        ("wider", "length", 0),
        ("longer", "width", 0),
        ("longer", "length", 0.3 * drawing.length_of(line_of("longer"))),
        ("new", "length", drawing.length_of(line_of("new"))),
        ("same", "width", 0),
        ("repaired", "length", -drawing.length_of(line_of("repaired"))),
    ):
        low, high = (rows[name][f"{measure}_change_{end}"] / MM_PER_PX for end in ("low", "high"))
        assert low <= true_px <= high, (name, measure)
        assert high - low < (1.2 if measure == "width" else 45), (name, measure)
    assert invoke_json("compare", "--site", "Mill", "-w", visits.workspace.root) == list(rows.values())
    table = invoke("compare", "-w", visits.workspace.root).stdout
    assert "1 new, 2 grown" in table
    assert f"+{rows['new']['length_change']:.0f} mm (" in table


def test_the_second_visit_reviews_only_what_changed(visits):
    ids, before = visits.first_ids, listed(visits, FIRST)
    new = changes(visits)["new"]["id"]
    assert {key: (row["state"], row["note"], row["change"]) for key, row in listed(visits).items()} == {
        ids["same"]: ("confirmed", "damp", "unchanged"),
        ids["false"]: ("rejected", "a scratch", None),
        ids["wider"]: ("unreviewed", "", "grown"),
        ids["longer"]: ("unreviewed", "", "grown"),
        new: ("unreviewed", "", "new"),
    }
    assert listed(visits)[ids["same"]]["severity"] == "CS4"

    crackscout.review_findings(visits.workspace, [ids["same"], ids["false"]], state="unreviewed", note="")
    changes(visits)
    assert {(listed(visits)[ids[name]]["state"], listed(visits)[ids[name]]["note"]) for name in ("same", "false")} == {
        ("unreviewed", "")
    }
    assert listed(visits, FIRST) == before

    invoke("review", ids["wider"], "--note", "then", "--date", FIRST, "-w", visits.workspace.root)
    assert [listed(visits, day)[ids["wider"]]["note"] for day in (FIRST, SECOND)] == ["then", "then"]
    assert changes(visits)["wider"]["note"] == "then"


def test_ids_and_verdicts_carry_over_whatever_was_run_before(visits, tmp_path):
    ids, at_first = visits.first_ids, listed(visits)
    assert at_first[ids["same"]]["state"] == "confirmed"
    changes(visits)
    assert listed(visits) == at_first

    crackscout.review_findings(visits.workspace, [ids["same"]], inspection_id=1, note="dry")
    crackscout.export_findings(visits.workspace, "csv", out := tmp_path / "out.csv", date=SECOND, confirmed_only=True)
    [row] = csv.DictReader(out.read_text(encoding="utf-8-sig").splitlines())
    assert (row["id"], row["note"]) == (ids["same"], "dry")
    assert row["best_path"] == Path(at_first[ids["same"]]["best_path"]).name != at_first[ids["same"]]["best_path"]


def test_an_id_means_the_latest_visits_finding_before_anything_has_compared_them(visits):
    crackscout.review_findings(visits.workspace, [key := visits.first_ids["wider"]], note="now")
    assert [listed(visits, day)[key]["note"] for day in (FIRST, SECOND)] == ["", "now"]


def test_the_edits_of_a_later_visit_take_and_give_the_ids_that_it_lists(visits):
    ids, where = visits.first_ids, ("-w", visits.workspace.root)
    alike = crackscout.similar_findings(visits.workspace, ids["same"])
    assert alike
    assert set(alike) <= {item.id for item in crackscout.survey_inspection(visits.workspace, 2).all_findings}
    assert ids["wider"] in crackscout.similar_findings(visits.workspace, ids["same"], inspection_id=1)

    assert ids["same"] in invoke("width", ids["same"], "greatest", *where).stdout
    invoke("review", ids["wider"], "--note", "taken back", *where)
    assert invoke_json("undo", *where) == [{"ids": [ids["wider"]]}]
    assert invoke_json("merge", ids["same"], ids["wider"], *where) == [{"id": ids["same"], "absorbed": ids["wider"]}]
    assert ids["same"] in listed(visits)
    assert ids["wider"] not in listed(visits)
    for day in SECOND, FIRST:
        row = listed(visits, day)[key := ids["longer"]]
        ends = [",".join(corner) for corner in np.reshape(row["xyxy"].split(), (2, 2))]
        assert invoke_json("add", row["best_frame"], *ends, "--redraw", key, *where) == [{"id": key}]
        assert listed(visits, day)[key]["xyxy"] != row["xyxy"]


def test_listing_compares_again_only_when_that_could_change_something(visits):
    def steps():
        told = set()
        crackscout.list_findings(visits.workspace, progress=lambda step, *_: told.add(step))
        return told

    assert "Comparing photos" in steps()
    crackscout.review_findings(visits.workspace, [visits.first_ids["wider"]], state="confirmed", note="seen")
    with patch("crackscout_edge.pipeline.changes.compare_surveys", side_effect=AssertionError("compared again")):
        assert steps() == set()


def test_an_unchanged_crack_keeps_the_state_that_its_gauge_gave_until_it_is_gauged_again(visits):
    key = visits.first_ids["same"]
    crackscout.review_findings(visits.workspace, [key], inspection_id=1, severity=None, gauged_width_mm=0.5)
    assert [listed(visits)[key][name] for name in ("suggested_severity", "condition_state")] == ["CS3", 2]
    crackscout.review_findings(visits.workspace, [key], gauged_width_mm=2)
    assert listed(visits)[key]["condition_state"] == 3


def test_what_was_carried_over_outlasts_the_forgetting_of_the_first_visit(visits):
    changes(visits)
    before = listed(visits)
    crackscout.forget(visits.workspace, "Mill", FIRST)
    assert listed(visits).keys() == before.keys()
    assert crackscout.get_finding(visits.workspace, visits.first_ids["same"]).note == "damp"
    with pytest.raises(crackscout.CrackscoutError, match="no earlier dated inspection"):
        changes(visits)


def test_a_better_model_and_a_sharper_photo_are_no_growth(workspace, seed, tmp_path):
    wall, size = pier_at(0)[:, :700], (700, 500)
    flying.photograph(wall, tmp_path / "soft.jpg", size, np.eye(3), flying.exposure(1, 1, 1.0))
    publish(workspace, variant_of(seed, 1, boxes=0.9))
    crackscout.scan(workspace, tmp_path / "soft.jpg", site="Mill", date=FIRST)
    # As at an office that the originals never reached, where no new model can look at them again.
    [stored], [first, *others] = crackscout.find_frames(workspace), crackscout.list_surveys(workspace)[0].findings
    left, top, right, bottom = first.best_view.xyxy
    half = crackscout.draw_shape(workspace, stored, "crack", [(left, top), ((left + right) / 2, bottom)], "box")
    crackscout.save_label(workspace, stored, crackscout.Label(route="box", annotations=[half]))
    assert (len(others), len(crackscout.list_findings(workspace))) == (4, 1)

    publish(workspace, seed)
    flying.photograph(wall, tmp_path / "sharp.jpg", size, flying.aim(size, (350, 250), 0.97, 5))
    crackscout.scan(workspace, tmp_path / "sharp.jpg", site="Mill", date=SECOND)
    rows = crackscout.list_changes(workspace)
    assert [row["change"] for row in rows] == ["unchanged"] * 5


@pytest.mark.parametrize(("blur", "is_told"), [(0, True), (1.2, True), (9, False)])
def test_a_crack_is_missing_only_from_a_photo_that_would_have_shown_it(blur, is_told):
    later, earlier = (cv2.cvtColor(pier_at(visit), cv2.COLOR_RGB2GRAY) for visit in (1, 0))
    earlier = cv2.GaussianBlur(earlier, (0, 0), blur) if blur else earlier
    for name, is_new in ("new", True), ("same", False):
        line = line_of(name)[::40]
        shift = np.array([[1, 0, 7], [0, 1, -5], [0, 0, 1.0]])
        stations = PhotoPair(later, earlier, shift, np.array([line.min(axis=0), line.max(axis=0)]), 1).along(line)
        assert bool(stations and stations.is_gone.mean() > 0.9) == (is_new and is_told)
        assert is_new or not (stations and stations.is_gone.any())


@pytest.mark.parametrize("is_new", [True, False])
def test_an_area_is_new_only_if_the_earlier_photo_shows_something_else_there(is_new):
    rng, ring = np.random.default_rng(0), np.array([[100, 100], [200, 100], [200, 180], [100, 180.0]])
    sound = drawing.plain_surface(rng, 300, 300)[..., 0].astype(np.uint8)
    spalled = sound.copy()
    spalled[100:180, 100:200] = (1.6 * drawing.plain_surface(rng, 80, 100)[..., 0] - 140).clip(0, 255)
    earlier = flying.exposure(0.8, 1.2, 0.8)(sound if is_new else spalled)
    assert PhotoPair(spalled, earlier, np.eye(3), ring[[0, 2]], 1).differs_in([ring], [ring]) is is_new


def test_a_third_visit_keeps_the_first_ids(visits, tmp_path):
    flying.photograph(pier_at(1), tmp_path / "third.jpg", (720, 500), np.eye(3))
    crackscout.scan(visits.workspace, tmp_path / "third.jpg", site="Mill", date=datetime.date(2027, 1, 1))
    assert {name: row["change"] for name, row in changes(visits).items()} == dict.fromkeys(
        list(CRACKS)[:4], "unchanged"
    )
