"""The whole loop, with the command line alone and each role in its own process."""

import shutil
from pathlib import Path

import crackscout
from crackscout_models.synthetic.drone_photo import write_dataset
from crackscout_models.synthetic.flight import fly
from crackscout_sync.store import listening_address
from tests.commands import free_port, run, run_json, running, wait_until


def run_loop(tmp_path, pool, validation, test, top, *training):
    """Returns the device's IoU on `test` before and after."""
    device, station, port = ("-w", tmp_path / "device"), ("-w", tmp_path / "station"), free_port()
    run("scan", pool / "images", *device)
    [before] = run_json("evaluate", test, *device)
    with running("station", "--listen", f"127.0.0.1:{port}", *station):
        office = crackscout.Workspace(tmp_path / "station")
        wait_until(lambda: listening_address(office))  # `enrol` writes it into the file
        run("enrol", "drone", "-o", tmp_path / "drone.json", *station)
        run("join", tmp_path / "drone.json", *device)
        run("sync", "--once", *device)
        assert {row["delivered"] for row in run_json("frames", "--status", "candidate", *device)} == {"original"}
        wait_until(lambda: run_json("status", *station)[0]["unscored"] == 0)

        for part in ("images", "masks"):
            (tmp_path / "labelled" / part).mkdir(parents=True)
        for row in run_json("frames", "--status", "candidate", "--top", top, *station):
            shutil.copy(row["path"], tmp_path / "labelled/images")
            shutil.copy(pool / "masks" / f"{Path(row['path']).stem}.png", tmp_path / "labelled/masks")
        [imported] = run_json("import", tmp_path / "labelled", *station)
        assert (imported["labels"], imported["new_frames"]) == ({"train": top}, 0)
        run("import", validation, "--split", "val", *station)
        [verdict] = run_json("train", *training, *station)
        assert run_json("sync", "--once", *device)[0]["installed"] == [verdict["bundle_id"]]
    assert {row["model"] for row in run_json("frames", *device)} == {verdict["bundle_id"]}
    [after] = run_json("evaluate", test, *device)
    print(f"IoU {before['iou']} before, {after['iou']} after")
    return before["iou"], after["iou"]


def test_twelve_labels_on_a_drawn_wall_give_the_device_a_better_model(tmp_path):
    parts = [
        write_dataset(tmp_path / str(seed), fly(tmp_path / str(seed) / "images", seed, 2, 8, False))
        for seed in (1, 2, 3)
    ]
    before, after = run_loop(tmp_path, *parts, 12, "--steps", 80)
    assert after >= before + 0.02


def test_the_demo_says_that_it_is_simulated_and_ends_with_the_next_step():
    lines = run("demo").stdout.splitlines()
    assert "simulated" in lines[0]
    assert "installed 1 signed bundle" in lines[5]
    before, after = map(float, next(line for line in lines if line.startswith("iou")).split()[1:])
    assert after > before
    assert "crackscout scan FOLDER" in lines[-2]
