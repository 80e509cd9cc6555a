"""A road's settings and a report's details reach the office, field by field."""

import json
from datetime import date

import pytest

import crackscout
from crackscout_edge.workspace import schema
from crackscout_edge.workspace.road_sites import RoadSite, load_road_site, save_road_site
from crackscout_sync.outbox import Outbox
from tests.labelling import Office
from tests.sync.conversation import Conversation, joined

LINE = ((47.0, 8.0), (47.01, 8.0))


@pytest.fixture
def crew(workspace, tmp_path):
    root = Office(tmp_path / "crew", dict.fromkeys(["a.jpg", "b.jpg"])).workspace.root
    return joined(workspace, root)


def send(crew, office):
    Conversation(crew, office, everything=True).finish()


def test_the_crews_values_arrive_and_the_offices_stand(crew, workspace):
    save_road_site(crew, "A1", RoadSite(line=LINE, section_m=50))
    crackscout.set_report_details(crew, 1, {"inspector": "Crew 2", "summary": "Ravelling.", "company": "Crew Ltd"})
    send(crew, workspace)
    assert load_road_site(workspace, "A1") == RoadSite(line=LINE, section_m=50)
    assert crackscout.report_details(workspace, 1) == {"inspector": "Crew 2", "summary": "Ravelling."}

    save_road_site(workspace, "A1", RoadSite(line=LINE, section_m=20))
    crackscout.set_report_details(workspace, 1, {"summary": ""})
    save_road_site(crew, "A1", RoadSite(line=LINE, section_m=75, start_m=1200))
    crackscout.set_report_details(crew, 1, {"inspector": "Crew 3", "summary": "Rutting."})
    send(crew, workspace)
    assert load_road_site(workspace, "A1") == RoadSite(line=LINE, section_m=20, start_m=1200)
    assert crackscout.report_details(workspace, 1) == {"inspector": "Crew 3"}


def test_they_cost_no_original_and_saying_the_same_again_adds_nothing(crew):
    for _ in range(2):
        crackscout.set_report_details(crew, 1, {"client": "The county"})
    assert crackscout.forget(crew, "A1", dry_run=True)["revisions"] == 0
    assert Outbox(crew, everything=True).backlog().items["revision"] == 1


def test_a_later_visit_keeps_the_road_and_the_client_and_a_renamed_site_keeps_all(crew):
    save_road_site(crew, "A1", RoadSite(line=LINE))
    crackscout.set_report_details(crew, 1, {"client": "The county", "summary": "Ravelling."})
    crackscout.move_frames(crew, crackscout.find_frames(crew), "A2")
    crackscout.move_frames(crew, crackscout.find_frames(crew)[:1], day=date(2027, 5, 4))
    first, second = crackscout.list_inspections(crew)
    assert crackscout.report_details(crew, first) == {"client": "The county", "summary": "Ravelling."}
    assert crackscout.report_details(crew, second) == {"client": "The county"}
    crackscout.forget(crew, "A2", date(2026, 5, 4))
    assert load_road_site(crew, "A2").line == LINE
    assert crackscout.report_details(crew, second) == {"client": "The county"}


def test_those_of_the_earlier_tables_are_kept_and_sent(workspace, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(schema, "restate_sites", lambda _: None)
        old = Office(tmp_path / "crew", {"a.jpg": None}).workspace
    old.sql("insert into road_sites values ('A1', ?)", json.dumps({"line": LINE, "start_m": 0.0, "section_m": 50.0}))
    old.sql("insert into report_details values (1, 'summary', ?)", 'Déjà "vu".\nTwo lines.')
    old.sql("delete from _sqlite_migrations where name = 'm018_site_statements'")
    send(crew := joined(workspace, old.root), workspace)
    for each in crew, workspace:
        assert load_road_site(each, "A1") == RoadSite(line=LINE, section_m=50)
        assert crackscout.report_details(each, 1) == {"summary": 'Déjà "vu".\nTwo lines.'}
