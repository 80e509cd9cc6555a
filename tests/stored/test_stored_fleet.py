"""A device and a station that an earlier release left in the middle of a job carry on."""

import json
import zipfile
from pathlib import Path

import pytest

import crackscout
from tests.stored.record_fleet import SITE, exchange

RECORDINGS = sorted(file.parent for file in Path(__file__).parent.glob("*/fleet.zip"))


@pytest.fixture(params=RECORDINGS, ids=lambda folder: folder.name)
def fleet(request, tmp_path):
    with (
        zipfile.ZipFile(request.param / "fleet.zip") as both,
        zipfile.ZipFile(request.param / "workspace.zip") as whole,
    ):
        both.extractall(tmp_path)
        for side in "device", "station":
            whole.extractall(tmp_path / side, [name for name in whole.namelist() if name.endswith(".bundle")])
    held = json.loads((request.param / "fleet.json").read_text())
    return crackscout.Workspace(tmp_path / "device"), crackscout.Workspace(tmp_path / "station"), held


def verdicts_in(workspace):
    rows = crackscout.list_findings(workspace)
    return {row["id"]: [row[key] for key in ("state", "note", "gauged_width_mm")] for row in rows}


def test_findings_keep_their_ids_and_verdicts(fleet):
    device, station, held = fleet
    assert (verdicts_in(device), verdicts_in(station)) == (held["device"], held["station"])
    absorbed, kept = held["absorbed"]
    assert crackscout.get_finding(device, absorbed).id == kept


def test_two_spellings_of_a_site_become_one(fleet):
    assert [(item["site"], item["frames"]) for item in crackscout.status(fleet[0])["inspections"]] == [(SITE, 5)]


def test_unsent_work_arrives_and_undoes_nothing_of_the_offices(fleet, tmp_path):
    device, station, held = fleet
    (drive := tmp_path / "drive").mkdir()
    exchange(device, station, drive)
    assert verdicts_in(station) == held["device"]
    [both] = [row for row in crackscout.list_findings(station) if row["note"] == "leaks"]
    assert (both["state"], both["gauged_width_mm"], both["severity"]) == ("confirmed", 0.5, "CS4")
    rows = {row["id"]: row for row in crackscout.list_frames(station)}
    assert (len(rows), rows[held["tagged"]]["tags"]["element"]) == (5, "pier 3")
