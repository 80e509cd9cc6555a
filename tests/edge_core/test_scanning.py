import random
import shutil
import sqlite3
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path

import numpy as np
import pytest

import crackscout
from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.ingest.pixels import encode_jpeg
from crackscout_edge.ingest.sources import find_images
from crackscout_edge.labels.label import Label
from crackscout_edge.pipeline.rank import rank
from crackscout_edge.selection.duplicates import Content, find_keepers
from crackscout_edge.selection.matching import PreviewKeypoints, find_transform
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.system.settings import DuplicateSettings
from crackscout_edge.workspace import revisions
from crackscout_edge.workspace.frames import copy_path
from crackscout_edge.workspace.revisions import Labelling, Revision
from crackscout_models.synthetic.flight import fly
from tests import drawing


def by_name(workspace):
    return {Path(row["path"]).name: row for row in crackscout.list_frames(workspace)}


def test_a_flight_gives_its_passes_repeats_and_retakes(scanned, flight):
    rows = by_name(scanned)
    assert [rows[frame.path.name]["pass"] for frame in flight] == [frame.row + 1 for frame in flight]
    assert [name for name, row in rows.items() if row["status"] == "manual"] == [flight[0].path.name]
    assert rows[flight[0].path.name]["quality"] == ["blurred"]
    spot = {rows[frame.path.name]["id"]: frame.repeats or frame.path for frame in flight}
    duplicates = [row for row in rows.values() if row["status"] == "duplicate"]
    assert len(duplicates) >= 3
    for row in duplicates:
        keeper = next(other for other in rows.values() if other["id"] == row["duplicate_of"])
        assert (spot[keeper["id"]], keeper["status"]) == (spot[row["id"]], "candidate")
        assert keeper["score"] >= row["score"]


def test_frames_one_by_one_in_any_order_rank_as_a_batch_does(scanned, workspace, flight):
    for frame in random.Random(1).sample(flight, len(flight)):
        crackscout.scan(workspace, frame.path, site="Mill Bridge")
    assert list(crackscout.list_frames(workspace)) == list(crackscout.list_frames(scanned))


def test_a_second_scan_skips_what_it_has_seen_and_mends_a_lost_copy(scanned, card, flight):
    lost = copy_path(scanned, by_name(scanned)[flight[2].path.name]["id"])
    lost.unlink()
    report = crackscout.scan(scanned, card)
    assert (report.scored, report.seen_before) == (0, len(flight))
    assert lost.read_bytes() == flight[2].path.read_bytes()
    assert {row["site"] for row in crackscout.list_frames(scanned)} == {"Mill Bridge"}


def test_two_scans_at_once_store_each_frame_once(tmp_path, card, flight):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: crackscout.scan(crackscout.Workspace(tmp_path / "shared"), card), range(2)))
    assert len(by_name(crackscout.Workspace(tmp_path / "shared"))) == len(flight)


def test_the_next_jobs_scan_leaves_the_last_jobs_frames_and_says_so(scanned, card, tmp_path):
    before, unformatted = by_name(scanned), shutil.copytree(card, tmp_path / "sd")
    # A blurred frame is not ranked. A ranked one would move the pool's medians, and with them the others' routes.
    fly(tmp_path / "next", seed=6, rows=1, columns=1)[0].path.rename(unformatted / "new.jpg")
    for choices in {"site": "Other", "tags": {"mm_per_px": "1"}}, {"model": "road"}, {"date": date(2020, 1, 1)}:
        report = crackscout.scan(scanned, unformatted, **choices)
        assert report.left_as_they_were["Mill Bridge, 2026-06-01"] == len(before)
    after = by_name(scanned)
    assert after.pop("new.jpg")["site"] == "Other"
    assert after == before
    assert not crackscout.scan(scanned, card, site="MILL  bridge").left_as_they_were


def test_frames_scanned_with_the_wrong_model_are_moved_to_the_right_one_but_a_site_keeps_its_family(scanned, flight):
    wrong = crackscout.find_frames(scanned, path=str(flight[1].path))
    with pytest.raises(CrackscoutError, match="uses the bridge model"):
        crackscout.move_frames(scanned, wrong, "mill bridge", family="road")
    with pytest.raises(CrackscoutError, match="uses the bridge model"):
        crackscout.scan(scanned, flight[3].path, site="mill bridge", model="road")
    crackscout.move_frames(scanned, wrong, family="Road")
    [survey] = crackscout.list_surveys(scanned, site="unnamed road")
    assert list(survey.models) == [crackscout.status(scanned)["models"]["road"]]


def test_a_card_is_safe_to_format_only_when_every_file_has_a_copy(workspace, card, tmp_path):
    card = shutil.copytree(card, tmp_path / "sd")
    crackscout.scan(workspace, card, in_place=True)
    assert not crackscout.check_card(workspace, card).safe_to_format
    crackscout.scan(workspace, card)
    assert crackscout.check_card(workspace, card).safe_to_format
    (card / "DJI_0001.MP4").write_bytes(b"a video")
    assert crackscout.check_card(workspace, card).not_kept == [str(card / "DJI_0001.MP4")]


def shift(across):
    return np.array([[1, 0, across], [0, 1, 0], [0, 0, 1.0]])


def test_duplicates_do_not_chain_and_a_new_detection_saves_a_frame():
    clean, settings = Content(None, ()), DuplicateSettings()
    matches = {(0, 1): shift(-0.15), (1, 2): shift(-0.15), (0, 2): shift(-0.3)}
    assert find_keepers([0, 1, 2], [clean] * 3, matches, settings) == {1: 0}
    assert find_keepers([1, 0, 2], [clean] * 3, matches, settings) == {0: 1, 2: 1}
    assert find_keepers([0, 1], [clean, Content(None, [(0.5, 0.5)]), clean], matches, settings) == {1: 0}
    assert find_keepers([0, 1], [clean, Content(None, [(0.95, 0.5)]), clean], matches, settings) == {}


def test_a_shared_bonnet_is_no_match():
    first, second = (drawing.plain_surface(np.random.default_rng(seed), 360, 480) for seed in (1, 2))
    first[250:] = second[250:] = 3 * first[250:] - 330
    views = [PreviewKeypoints.of(encode_jpeg(image.clip(0, 255).astype(np.uint8), 90)) for image in (first, second)]
    assert find_transform(views[0], views[1]) is None
    assert find_transform(views[0], views[0]) == pytest.approx(np.eye(3), abs=1e-3)


def test_in_a_conflict_the_office_wins_and_both_labels_are_kept(scanned):
    frame_id = next(crackscout.list_frames(scanned))["id"]
    office = Labelling(
        split="train", label=Label(route="box", annotations=[Annotation(name="crack", xyxy=(1, 1, 9, 9))])
    )
    revisions.save_label(scanned, frame_id, office, "office")
    crew = Labelling(split="train", label=Label(route="box"))
    later = Revision(
        frame_id=frame_id, parent=None, author="crew", origin="laptop", written_at="2999-01-01T00:00Z", body=crew
    )
    revisions.append(scanned, later.model_dump_json(), hops=1)
    assert revisions.current_labels(scanned) == {frame_id: office}
    assert len(revisions.find_entries(scanned, "label")) == 2
    with pytest.raises(sqlite3.IntegrityError, match="final"):
        scanned.sql("update revisions set content = ''")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[inference]\npasses = 0", "inference.passes"),
        ("[score]\nnieghbours = 3", "no such setting"),
        ("passes: 3", "not valid TOML"),
        ("[severity.x]\nstates = [{name='a', below_mm=2}, {name='b', below_mm=1}, {name='c'}]", "must rise"),
    ],
)
def test_bad_settings_name_their_cause(workspace, text, cause):
    (workspace.root / "settings.toml").write_text(text)
    with pytest.raises(CrackscoutError, match=cause):
        crackscout.Workspace(workspace.root)


def test_a_workspace_from_a_newer_version_is_left_alone(workspace):
    workspace.sql("insert into _sqlite_migrations (migration_set, name, applied_at) values ('crackscout', 'later', '')")
    with pytest.raises(CrackscoutError, match="newer crackscout"):
        crackscout.Workspace(workspace.root)


def test_ranking_only_what_changed_equals_ranking_everything(scanned, flight, seed):
    crackscout.scan(scanned, [frame.path for frame in flight[7:]], site="Another")
    first = crackscout.resolve_frame(scanned, next(crackscout.list_frames(scanned))["id"])
    crackscout.save_label(scanned, first, Label(route="box"))
    rank(scanned, seed)
    crackscout.tag_frames(scanned, [first], {"surface": "painted"})
    crackscout.scan(scanned, flight[2].path, site="Another")
    stepwise = list(crackscout.list_frames(scanned))
    scanned.sql("update inspections set ranked_as = null")
    scanned.sql("delete from rankings")
    scanned.sql("delete from repeats")
    rank(scanned, seed)
    assert list(crackscout.list_frames(scanned)) == stepwise
    assert crackscout.status(scanned)["status"] == Counter(row["status"] for row in stepwise)


def test_labelled_frames_are_not_checked_for_repeats_of_each_other(workspace, card, tmp_path):
    shutil.copytree(card, tmp_path / "set", ignore=shutil.ignore_patterns("masks"))
    (tmp_path / "set/classes.txt").write_text("crack\n")
    for photo in find_images([tmp_path / "set"]):
        photo.with_suffix(".txt").write_text("0 0.5 0.5 0.2 0.2\n")
    assert crackscout.import_labels(workspace, tmp_path / "set").new_frames == 14
    assert (workspace.value("select count(*) from rankings"), workspace.value("select count(*) from matches")) == (
        14,
        0,
    )
