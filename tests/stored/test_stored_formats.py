"""What users stored with an earlier release opens, whole."""

import json
from pathlib import Path

import pytest

import crackscout
from crackscout_edge.workspace.predictions import Summary, load_prediction
from crackscout_models.families import find_bundle
from tests.commands import free_port
from tests.stored.record import held_by

RECORDINGS = sorted(file.parent for file in Path(__file__).parent.glob("*/workspace.zip"))


@pytest.fixture(params=RECORDINGS, ids=lambda folder: folder.name)
def recording(request):
    return request.param


def test_the_workspace_holds_all_that_it_held_and_still_trains(recording, tmp_path):
    workspace = crackscout.restore(recording / "workspace.zip", tmp_path / "restored")
    held, now = json.loads((recording / "held.json").read_text()), held_by(workspace)
    assert {part: now[part] for part in held} == held  # an earlier release had fewer parts
    assert crackscout.train(workspace).labels["train"] > 0


def test_its_migrated_summaries_are_what_this_release_would_store(recording, tmp_path):
    workspace = crackscout.restore(recording / "workspace.zip", tmp_path / "restored")
    rows = workspace.sql("select frame_id, bundle_id, summary from predictions").fetchall()
    assert rows
    for frame_id, bundle_id, summary in rows:
        found = load_prediction(workspace, crackscout.resolve_frame(workspace, frame_id).frame, bundle_id)
        best = max((item.probability for item in found.detections), default=0)
        assert Summary.model_validate_json(summary).instances.best_probability == pytest.approx(best)


def test_its_enrolment_joins_and_its_bundle_runs_on_a_device(recording, scanned, tmp_path):
    station, address = (
        crackscout.restore(recording / "workspace.zip", tmp_path / "restored"),
        f"127.0.0.1:{free_port()}",
    )
    crackscout.join(scanned, recording / "laptop.enrolment", [address])
    with crackscout.Station(station, listen=address) as serving:
        serving.connected.wait(30)
        assert crackscout.sync(scanned).installed == [release := find_bundle(station, "bridge").id]
    rows = list(crackscout.list_frames(scanned))
    assert {row["model"] for row in rows} == {release}
    assert any(row["detections"] for row in rows)
