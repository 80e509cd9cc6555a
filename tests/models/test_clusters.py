"""torchrun and Ray give what one process gives."""

import csv
import json
import shutil
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load

import crackscout
from crackscout_edge.workspace import trials
from crackscout_models import seeds
from crackscout_models.synthetic.drone_photo import write_dataset
from crackscout_models.synthetic.flight import fly
from tests.commands import PATIENCE_S, free_port, run
from tests.labelled_wall import configured, label_batch


def test_two_processes_under_torchrun_learn_the_same_weights(scanned, flight, tmp_path):
    text = "[rounds]\nverdict_labels = 99\nvalidation_share = 0.4\n[training]\nsteps = 6\nbatches_per_step = 2"
    alone = configured(scanned, text)
    label_batch(alone, flight)
    alone.sql("pragma wal_checkpoint(truncate)")
    shared = crackscout.Workspace(shutil.copytree(alone.root, tmp_path / "shared"))
    launcher = (
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={free_port()}",
    )
    command = [sys.executable, *launcher, "-m", "crackscout", "train", "--json", "-w", shared.root]
    together = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=PATIENCE_S).stdout)
    assert min(crackscout.train(alone).disputes, together["disputes"]) > 0  # so each new model awaits judgement
    checkpoints = [trials.candidate_of(side, trials.current_trial(side, "bridge"))[1] for side in (alone, shared)]
    one, two, parent = (
        load(content)["cells.weight"].float()
        for content in (*checkpoints, seeds.checkpoint_path("bridge").read_bytes())
    )
    assert torch.dist(one, two) < 0.05 * torch.dist(one, parent)


def test_ray_scores_the_pool_as_this_machine_does(scanned):
    pytest.importorskip("ray")
    query = "select * from predictions order by frame_id"
    expected = scanned.sql(query).fetchall()
    scanned.sql("delete from predictions")
    run("queue", "-w", configured(scanned, '[inference]\nray = "local"').root)
    assert scanned.sql(query).fetchall() == expected


def test_a_study_on_ray_equals_one_in_a_single_process_that_was_interrupted(tmp_path, monkeypatch):
    pytest.importorskip("ray")
    for seed, (part, columns) in enumerate({"train": 8, "val": 2, "test": 2}.items()):
        write_dataset(tmp_path / "set" / part, fly(tmp_path / "set" / part / "images", seed, 1, columns, False))
    workspace = configured(crackscout.Workspace(tmp_path / "settings"), "[rounds]\nverdict_labels = 1")
    options = "--seeds", 1, "--rounds", 2, "--budget", 5, "--steps", 2, "-w", workspace.root
    run("study", tmp_path / "set", tmp_path / "ray", "--ray", "local", *options)

    def study(**changes):
        given = {"seed_count": 1, "rounds": 2, "budget": 5.0, "steps": 2, "jobs": 1} | changes
        return crackscout.study(workspace, tmp_path / "set", tmp_path / "one", **given)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):  # noqa: PT012
        patch.setattr("crackscout_models.candidate._described", lambda *_: sys.exit())
        study()
    assert [summary.arm for summary in study()] == ["random", "default"]
    table = (tmp_path / "one/results.csv").read_text()
    assert table == (tmp_path / "ray/results.csv").read_text()
    assert [(row["round"], float(row["cost"]) <= 10) for row in csv.DictReader(table.splitlines())] == [
        (number, True) for number in "012012"
    ]
    assert (tmp_path / "one/report.html").read_text().count("<polyline") == 2
    with pytest.raises(crackscout.CrackscoutError, match="other options"):
        study(steps=3)
