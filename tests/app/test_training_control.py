"""What a person decides while a training runs is never overwritten by that training."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import crackscout
from crackscout.services.training_supervisor import TrainingSupervisor
from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.workspace import bundles, queue
from crackscout_models import seeds, training_round
from tests.commands import wait_until
from tests.labelled_wall import configured, label_batch


def successor(bundle):
    update = {"parent": bundle.id, "release": bundle.manifest.release + 1}
    return Bundle.pack(bundle.manifest.model_copy(update=update), bundle.graphs, bundle.arrays)


@pytest.fixture
def labelled(scanned, flight, seed):
    """A workspace at release 1, whose batch is labelled."""
    workspace = configured(scanned, "[rounds]\nverdict_labels = 1\nvalidation_share = 0.4\npool_share = 1\n")
    label_batch(workspace, flight, budget=18)
    bundles.add_bundle(workspace, first := successor(seed), seeds.checkpoint_path("bridge").read_bytes())
    bundles.activate(workspace, first.id)
    return workspace


def train_while(workspace, monkeypatch, decision, *, fails=False):
    """Stands in for the fitting alone. The decision comes after the training's last look at its round."""

    def fit(workspace, parent, *_):
        decision()
        if fails:
            raise CrackscoutError("the disk is full")
        return training_round.RoundReport("bridge", False, True, "better", None, {}, {}, {}, 0.1), (parent, b"1"), None

    monkeypatch.setattr(training_round, "_train_and_judge", fit)
    return crackscout.train(workspace)


def states(workspace):
    return [item["state"] for item in crackscout.list_rounds(workspace)]


def test_a_training_that_nobody_disturbs_publishes(labelled, monkeypatch):
    report = train_while(labelled, monkeypatch, lambda: None)
    assert (bundles.current_bundle_ids(labelled), states(labelled)) == ({"bridge": report.bundle_id}, ["closed"])


def test_a_cancel_at_the_last_moment_holds(labelled, monkeypatch):
    before = bundles.current_bundle_ids(labelled), bundles.manifests(labelled)
    with pytest.raises(CrackscoutError, match="cancelled"):
        train_while(labelled, monkeypatch, lambda: crackscout.cancel_training(labelled))
    assert (bundles.current_bundle_ids(labelled), bundles.manifests(labelled)) == before
    assert states(labelled) == ["stopped"]


def test_a_rollback_stops_the_training_of_the_withdrawn_model(labelled, seed, monkeypatch):
    with pytest.raises(CrackscoutError, match="another bridge model"):
        train_while(labelled, monkeypatch, lambda: crackscout.roll_back(labelled, "bridge"))
    assert (bundles.current_bundle_ids(labelled), states(labelled)) == ({"bridge": seed.id}, ["stopped"])


@pytest.mark.parametrize("fails", [True, False])
def test_a_cancelled_training_leaves_the_next_round_alone(labelled, seed, monkeypatch, fails):
    def move_on():
        crackscout.cancel_training(labelled)
        queue.add_round(labelled, "bridge", seed.id, "diverse", [])

    with pytest.raises(CrackscoutError):
        train_while(labelled, monkeypatch, move_on, fails=fails)
    assert states(labelled) == ["closed", "labelling"]


@pytest.mark.parametrize("opens_the_next", [False, True])
def test_a_training_that_a_station_is_just_starting_obeys_a_cancel(labelled, seed, opens_the_next):
    labelled.sql("update rounds set state = 'training'")  # as an interruption leaves it
    log = labelled.root / "training/bridge.log"
    with TrainingSupervisor(labelled) as supervisor:
        wait_until(log.exists)  # its process now takes seconds to start
        crackscout.cancel_training(labelled)
        if opens_the_next:
            queue.add_round(labelled, "bridge", seed.id, "diverse", [])
        wait_until(lambda: "crackscout:" in log.read_text() or "training" in states(labelled))
        wait_until(lambda: not supervisor.is_busy or "training" in states(labelled))
    assert states(labelled) == (["closed", "labelling"] if opens_the_next else ["stopped"])
    assert "cancelled" in crackscout.list_rounds(labelled)[0]["note"]


def test_a_round_that_the_first_release_hid_comes_back(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "stored/0.1.0/workspace.zip", tmp_path)
    with closing(sqlite3.connect(tmp_path / "workspace.sqlite")) as old, old:
        old.execute("update rounds set state = 'stopped'")
        old.execute(
            "insert into rounds select 2, family, 2, bundle_id, policy, 'labelling', null, null, null from rounds"
        )
    assert queue.current_round(crackscout.Workspace(tmp_path), "bridge").number == 2
