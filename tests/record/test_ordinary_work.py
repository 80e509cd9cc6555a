"""Ordinary work leaves the findings true."""

import json
import shutil
from collections import Counter
from dataclasses import replace
from datetime import date

import cv2
import numpy as np
import pytest

import crackscout
from crackscout import Annotation, CrackscoutError, Label, find_frames, get_finding
from crackscout_edge.pipeline.review import locate_finding
from crackscout_edge.survey.registration import Features
from crackscout_edge.workspace import matches, revisions
from crackscout_edge.workspace.bundles import checkpoint_path
from crackscout_edge.workspace.frame_edits import edit_frames
from crackscout_edge.workspace.keypoints import free_keypoints, load_keypoints
from crackscout_edge.workspace.pixels import Pixels
from crackscout_models.synthetic.flight import fly
from tests import drawing
from tests.commands import invoke, invoke_json
from tests.labelled_wall import configured
from tests.record.checks import findings_of
from tests.record.pier import longest, rows, sync
from tests.record.walls import publish, variant_of
from tests.sync.conversation import joined


@pytest.fixture
def blind(seed):
    return variant_of(seed, 1, boxes=2, min_pixels=10**6)


@pytest.mark.parametrize("route", ["box", "dual"])
def test_accepting_the_models_shapes_keeps_widths_lengths_and_severities(field, route):
    before = rows(field, "length", "max_width", "severity")
    for stored in find_frames(field)[::2]:
        shapes = [item.annotation for item in crackscout.prelabels_for(field, stored)]
        crackscout.save_label(field, stored, Label(route="dual", annotations=shapes).only(route))
    after, crack = rows(field, "length", "max_width", "severity"), longest(field)
    assert after[crack.id] == before[crack.id]
    assert crack.measures.max_width.best == pytest.approx(0.6, abs=0.15)
    assert sum(after[key][0] for key in before if key in after) > 0.95 * sum(row[0] for row in before.values())


def test_a_box_around_part_of_a_crack_takes_the_rest_away_in_every_view(field, flown):
    crack, stored = longest(field), crackscout.resolve_frame(field, flown[1][2].id)
    half = crackscout.Annotation(name="crack", xyxy=(0, 30, 144, 100))
    crackscout.save_label(field, stored, Label(route="box", annotations=[half], checked=[(0, 30, 288, 100)]))
    assert crack.measures.length - longest(field).measures.length > 0.2 * 130


def test_the_office_has_the_devices_findings_with_few_or_no_originals(field, workspace):
    device = joined(workspace, field.root, settings="[sync]\noriginals_per_inspection = 0\n")
    sync(device, workspace)
    assert not find_frames(workspace, has_original=True)
    keys = "length", "max_width", "severity", "views", "best_frame"
    assert rows(workspace, *keys) == rows(device, *keys) != {}
    sync(device := configured(device, ""), workspace)
    assert 0 < len(find_frames(workspace, has_original=False)) < len(find_frames(workspace, has_original=True))
    assert rows(workspace, *keys[:-1]) == rows(device, *keys[:-1])


def test_the_crews_tags_undo_nothing_of_the_offices_and_stay_visible(pair):
    device, office = pair
    crackscout.move_frames(office, find_frames(office), "Pier 3")
    crackscout.tag_frames(office, find_frames(office), {"material": "prestressed", "mm_per_px": "0.3"})
    crackscout.tag_frames(device, find_frames(device), {"element": "cap", "mm_per_px": "0.1"})
    sync(device, office)
    assert rows(office, "site", "element", "severity")[longest(device).id] == ["Pier 3", "cap", "CS3"]
    assert longest(office).measures.length == pytest.approx(3 * longest(device).measures.length)
    [words] = next(crackscout.list_frames(office))["overruled"]
    assert words.endswith("gave tag mm per px '0.1'")


def test_an_office_note_hides_nothing_of_the_crews(pair):
    device, office = pair
    crackscout.review(device, crack := longest(device), "ana", state="confirmed", gauged_width_mm=1.5, note="wet")
    crackscout.review(office, get_finding(office, crack.id), note="monitor")
    sync(device, office)
    [row] = [row for row in invoke_json("findings", "-w", office.root) if row["id"] == crack.id]
    assert [row[key] for key in ("state", "gauged_width_mm", "note")] == ["confirmed", 1.5, "monitor"]
    assert row["overruled"].startswith("ana on ")
    assert "gave note 'wet', which was overruled" in invoke("findings", "-w", office.root).stdout


def test_a_position_from_a_later_track_reaches_the_office(pair, tmp_path):
    device, office = pair
    photo = fly(tmp_path / "card", seed=3, rows=1, columns=1, mishaps=False)[0].path
    crackscout.scan(device, photo, site="Deck")
    sync(device, office)
    [stored] = find_frames(device, path=str(photo))
    capture = stored.frame.capture.model_copy(update={"lat": 12.5, "from_track": True})
    edit_frames(device, {stored.frame.id: {"capture": capture}})
    sync(device, office)
    assert crackscout.resolve_frame(office, stored.frame.id).frame.capture == capture


def test_findings_are_whole_after_an_interrupted_scan_and_a_new_zone(field, flown, workspace):
    def ctrl_c(stage, done, total):
        if done == total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        crackscout.scan(workspace, flown[1][0].path.parent, site="Pier", tags={"mm_per_px": "0.2"}, progress=ctrl_c)
    assert rows(workspace, "length") == (whole := rows(field, "length"))
    crackscout.tag_frames(workspace, find_frames(workspace), {"ignore": "0 0.95 0.05 1"})
    assert rows(workspace, "length")[key := longest(field).id] == pytest.approx(whole[key], rel=0.02)


def test_frames_that_cannot_be_scored_are_owned_up_to(flown, workspace, tmp_path, caplog):
    archive = shutil.copytree(flown[1][0].path.parent, tmp_path / "archive")
    crackscout.scan(workspace, archive, in_place=True)
    whole = rows(workspace, "length")
    crackscout.tag_frames(workspace, find_frames(workspace), {"ignore": "0 0.99 0.01 1"})
    archive.rename(tmp_path / "unplugged")
    assert "11 not scored" in invoke("findings", "-w", workspace.root).stderr
    crackscout.export_findings(workspace, "csv", tmp_path / "out.csv")
    assert "11 not scored" in caplog.text
    (tmp_path / "unplugged").rename(archive)
    assert rows(workspace, "length").keys() == whole.keys()


@pytest.mark.parametrize("lost", ["02.jpg", "03.jpg"])
def test_a_view_without_its_original_does_not_displace_one_with_widths(flown, workspace, tmp_path, lost):
    archive = shutil.copytree(flown[1][0].path.parent, tmp_path / "archive")
    crackscout.scan(workspace, [archive / "02.jpg", archive / "03.jpg"], in_place=True)
    (archive / lost).unlink()
    counted = Counter()
    for part in locate_finding(workspace, longest(workspace).id).seen:
        counted[crackscout.resolve_frame(workspace, part.frame_id).frame.path.endswith(lost)] += len(part.stations)
    assert counted[False] > 20 * counted[True]


def test_findings_follow_the_current_model_and_not_a_trial(field, flown, blind, tmp_path):
    before = findings_of(field)
    (tmp_path / "trial").write_bytes(blind.content)
    assert crackscout.scan(field, flown[1][0].path.parent, model=str(tmp_path / "trial")).scored == 11
    assert findings_of(field) == before
    publish(field, blind)
    crackscout.export_frames(field, "coco", tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_text())["annotations"] == []
    assert findings_of(field) == {}
    crackscout.roll_back(field, "bridge")
    assert findings_of(field) == before


def test_the_office_drops_a_withdrawn_model_also_for_frames_known_only_by_their_cards(pair, blind):
    device, office = pair
    before = rows(office, "length")
    publish(office, blind)
    sync(device, office)
    sync(device, office)
    assert rows(office, "length") == rows(device, "length") != before
    crackscout.roll_back(office, "bridge")
    assert rows(office, "length") == before


def test_a_note_or_a_confirmation_changes_no_measure(workspace, tmp_path):
    photos, _ = drawing.fly_three_cracks(tmp_path / "photos")
    drawing.add_stray_lines(photos / "00_02.jpg")
    crackscout.scan(workspace, photos)
    before = findings_of(workspace)
    assert any(item.outvoted for item in before.values())
    for changes in {"note": "x"}, {"state": "confirmed"}, {"state": "rejected"}:
        for item in before.values():
            crackscout.review(workspace, item, **changes)
        assert {key: item.measures for key, item in findings_of(workspace).items()} == {
            key: item.measures for key, item in before.items()
        }


def test_a_confirmed_crack_outlives_a_model_that_misses_it_and_a_note_does_not_pin_one(field, seed, blind):
    crack, noted = longest(field), crackscout.Workspace(shutil.copytree(field.root, field.root.with_name("noted")))
    plain = crackscout.Workspace(shutil.copytree(field.root, field.root.with_name("plain")))
    crackscout.review(field, crack, state="confirmed")
    publish(field, blind)
    assert replace(get_finding(field, crack.id).measures, box=crack.measures.box) == crack.measures
    [prelabel] = crackscout.prelabels_for(field, crackscout.resolve_frame(field, crack.best_view.frame_id))
    assert prelabel.annotation.xyxy == pytest.approx(crack.best_view.xyxy, abs=15)
    crackscout.review(noted, crack, note="x")
    for workspace in noted, plain:
        publish(workspace, variant_of(seed, 2, pixel=0.9, link=0.85))
    assert get_finding(noted, crack.id) == replace(get_finding(plain, crack.id), note="x")


def test_a_rejection_does_not_hide_a_longer_crack_found_later(flown, workspace):
    crackscout.scan(workspace, flown[1][0].path, site="Pier")
    crackscout.review(workspace, end := longest(workspace), state="rejected")
    crackscout.scan(workspace, flown[1][1].path, site="Pier")
    assert get_finding(workspace, end.id).state == "rejected"
    crackscout.scan(workspace, flown[1][0].path.parent, site="Pier")
    whole = longest(workspace)
    assert (whole.state, [word.value for word in whole.overruled]) == ("unreviewed", ["rejected"])


def test_an_id_is_not_given_again_even_to_the_same_photos(field, flown):
    issued = rows(field).keys()
    crackscout.forget(field, "Pier")
    crackscout.scan(field, flown[1][0].path.parent, site="Pier")
    assert (len(rows(field)), rows(field).keys() & issued) == (len(issued), set())


@pytest.mark.parametrize("forgotten", ["Pier", "Annex"])
def test_forgetting_one_site_keeps_anothers_verdict(field, forgotten):
    crackscout.review(field, crack := longest(field), state="confirmed", note="kept")
    filed_under = field.value("select frame_id from revisions")
    crackscout.move_frames(field, find_frames(field, frame_ids={filed_under, crack.best_view.frame_id}), "Annex")
    assert len(rows(field)) == len(crackscout.list_findings(field))
    crackscout.forget(field, forgotten)
    assert ["confirmed", "kept"] in rows(field, "state", "note").values()


def test_rejected_findings_leave_the_prelabels_and_masks_and_added_ones_join_them(field, flown, tmp_path):
    stored, crack = crackscout.resolve_frame(field, flown[1][2].id), longest(field)

    def marked(name):
        """The pixels along the top, where the long crack runs, and those in the corner that is added."""
        crackscout.export_frames(field, "masks", tmp_path / name)
        exported, offered = (
            cv2.imread(str(next((tmp_path / name).rglob("02.png"))), 0) > 0,
            np.zeros((224, 288), bool),
        )
        for item in crackscout.prelabels_for(field, stored):
            item.annotation.mask.paint(offered)
        return [[bool(mask[30:95].any()), bool(mask[:20, :60].any())] for mask in (exported, offered)]

    assert marked("before") == [[True, False]] * 2
    crackscout.review(field, crack, state="rejected")
    crackscout.add_finding(field, stored, "crack", [(5, 8), (50, 8)])
    assert marked("after") == [[False, True]] * 2
    assert True in crackscout.frame_details(field, stored.frame.id).rejected


def test_a_verdict_reads_no_picture_and_stores_only_its_own_finding_again(field, monkeypatch):
    before = crackscout.survey_inspection(field, 1)
    monkeypatch.setattr(Pixels, "__init__", None)
    crackscout.review(field, crack := longest(field), state="confirmed")
    after = crackscout.survey_inspection(field, 1)
    assert [item.id for serial, item in after.by_serial.items() if serial not in before.by_serial] == [crack.id]


def test_findings_do_not_depend_on_the_order_that_frames_came_in(field, flown, workspace):
    for photo in flown[1][::-2] + flown[1][1::2]:
        crackscout.scan(workspace, photo.path, site="Pier", tags={"mm_per_px": "0.2"})
        crackscout.list_findings(workspace)
    assert sorted(rows(workspace, "length", "max_width", "views").values()) == sorted(
        rows(field, "length", "max_width", "views").values()
    )


def test_findings_of_different_inspections_cannot_be_merged(field, flown):
    crackscout.move_frames(field, find_frames(field, frame_id=flown[1][0].id), "Annex")
    one, other = (get_finding(field, next(iter(rows(field, site=site)))) for site in ("Pier", "Annex"))
    with pytest.raises(CrackscoutError, match="different inspections"):
        crackscout.merge_findings(field, one, other)


def test_spellings_of_a_site_are_one_site(flown, workspace):
    for photo, site in zip(flown[1], ("Östra Bron", "östra  bron", "O\N{COMBINING DIAERESIS}STRA BRON"), strict=False):
        crackscout.scan(workspace, photo.path, site=site)
    assert [(item["site"], item["frames"]) for item in crackscout.status(workspace)["inspections"]] == [
        ("Östra Bron", 3)
    ]
    assert rows(workspace, site="ÖSTRA BRON")


def test_photos_with_no_date_take_their_folders_or_are_undated_but_never_todays(
    field, flown, card, workspace, tmp_path
):
    mixed = shutil.copytree(card, tmp_path / "mixed")
    for name, photo in ("!first.jpg", flown[1][0]), ("~last.jpg", flown[1][1]):
        shutil.copy(photo.path, mixed / name)
    crackscout.scan(workspace, mixed, site="Mill Bridge")
    assert [item["date"] for item in crackscout.status(workspace)["inspections"]] == ["2026-06-01"]

    assert {row["date"] for row in [*crackscout.list_findings(field), *crackscout.list_frames(field)]} == {"undated"}
    crackscout.export_findings(field, "html", tmp_path / "report.html")
    assert "The photos bear no date of inspection." in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert invoke_json("tag", "--date", "Undated", "--to-date", "2026-03-04", "-w", field.root) == [{"frames": 11}]
    assert rows(field, date=date(2026, 3, 4))


def test_a_label_confirms_nothing_unless_the_first_release_wrote_it(field, flown):
    stored, crack = crackscout.resolve_frame(field, flown[1][2].id), longest(field)
    label = Label(route="dual", annotations=[item.annotation for item in crackscout.prelabels_for(field, stored)])
    crackscout.save_label(field, stored, label)
    assert {state for [state] in rows(field, "state").values()} == {"unreviewed"}
    released = json.loads(field.value("select content from revisions"))
    del released["body"]["label"]["classes"]
    revisions.append(field, json.dumps(released))
    assert get_finding(field, crack.id).state == "confirmed"
    lime = Annotation(name="efflorescence", xyxy=(0, 0, 20, 12))
    crackscout.save_label(field, stored, Label(route="dual", annotations=[*label.annotations, lime]))
    assert get_finding(field, crack.id).state == "confirmed"
    assert ["efflorescence", "unreviewed"] in rows(field, "class", "state").values()


def test_a_workspace_keeps_an_earlier_versions_seed_until_it_takes_up_the_new_one(workspace, flown, seed):
    publish(workspace, old := variant_of(seed, 0, pixel=0.6))
    scanned = invoke("scan", flown[1][0].path, "-w", workspace.root)
    assert (f"model {old.id:.12}" in scanned.stdout, f"rollback {seed.id:.12}" in scanned.stderr) == (True, True)
    assert [row["id"] for row in crackscout.list_models(workspace) if row["new_seed"]] == [seed.id]
    assert crackscout.roll_back(workspace, "bridge", seed.id[:12]) == seed.id
    assert checkpoint_path(workspace, seed.id).exists()
    assert crackscout.scan(workspace, flown[1][0].path).newer_seed is None


def test_joins_survive_the_freeing_of_keypoints(field):
    before, joins = rows(field, "length", "views"), matches.load_registrations(field, 1).keys()
    assert max(views for _, views in before.values()) > 1
    field.sql("update frames set storage = 'none'")
    assert free_keypoints(field)
    assert not free_keypoints(field)
    freed = load_keypoints(field, find_frames(field)[0].frame.id, "features")
    assert len(Features.from_bytes(freed).points) == 0
    field.sql("update inspections set registered_as = null")  # as when another frame arrives
    assert rows(field, "length", "views") == before
    assert matches.load_registrations(field, 1).keys() == joins
