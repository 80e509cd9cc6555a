import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.commands import invoke, run, run_json

FRAME_FIELDS = """id path width height captured_at lat lon alt_m relative_alt_m yaw_deg pitch_deg range_m pass status
    duplicate_of quality score uncertainty coverage redundancy route detections delivered model"""


def test_an_unreadable_file_is_named_and_the_rest_are_scanned(flight, tmp_path):
    content, photos = flight[1].path.read_bytes(), tmp_path / "photos é"
    photos.mkdir()
    for name, data in {"good.JPG": content, "half.jpg": content[:9000], "empty.png": b"", "._good.JPG": b"x"}.items():
        (photos / name).write_bytes(data)
    done = run("scan", photos, "-w", tmp_path / "w")
    assert [
        line.removeprefix(f"Skipped {photos}{os.sep}") for line in done.stderr.splitlines() if "Skipped" in line
    ] == [
        "empty.png: the file is empty.",
        "half.jpg: the image is damaged or only partly copied.",
    ]
    [row] = run_json("frames", "-w", tmp_path / "w")
    assert row.keys() >= set(FRAME_FIELDS.split())
    assert (row["path"], row["range_m"], row["delivered"]) == (str(photos / "good.JPG"), 3, "none")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("scna", "No such command"),
        ("scan", "Missing argument"),
        ("scan nowhere", "nowhere does not exist"),
        ("scan {card} --model tunnel", "neither a bundle nor one of the families bridge, road"),
        ("scan {card} --tag pier", "KEY=VALUE"),
        ("scan {card} --tag standoff_m=near", "a number above zero"),
        ("frames --date 03/04/2026", "year first"),
        ("frames --site Nowhere", "the workspace holds 'Mill Bridge' on 2026-06-01"),
        ("tag element=deck --frame 00 --site Weir", "--to-site and --to-date move"),
        ("export docx out", "is not one of"),
        ("import {card}", "holds no COCO file"),
        ("train", "no training labels" if find_spec("torch") else "needs PyTorch"),
        ("sync --once", "joined no station"),
        ("join {card}", "Is a directory"),
        ("enrol a/b -o x", "letters, digits"),
        ("station --broker mqtt://localhost", "always uses TLS"),
        ("pin nobody", "no device is named 'nobody'"),
        ("request zz", "not the start of exactly one frame's id"),
        ("rollback", "holds no earlier bridge bundle"),
        ("forget Nowhere --yes", "no inspection matches"),
        ("review 12345678 --state confirmed", "no finding has the id"),
    ],
)
def test_a_mistake_gives_one_clear_line(scanned, card, arguments, cause):
    done = invoke(*arguments.format(card=card).split(), "-w", scanned.root, check=False)
    [line] = done.stderr.splitlines()
    assert done.returncode != 0
    assert cause in line


def test_every_listing_prints_for_people_too(scanned, card):
    for command, words in [
        (["status"], "Mill Bridge, 2026-06-01: 14 frames"),
        (["status", "--card", card], "safe to format"),
        (["frames", "--status", "manual"], "blurred"),
        (["models"], "seed"),
        (["findings"], "unreviewed"),
    ]:
        assert words in invoke(*command, "-w", scanned.root).stdout


def test_a_device_needs_no_trainer_and_says_how_to_get_one(card, tmp_path):
    script = f"""
import os, sys
sys.modules.update(dict.fromkeys(["torch", "torchvision", "timm", "onnx", "safetensors"]))
import crackscout
workspace = crackscout.Workspace({str(tmp_path)!r})
print(crackscout.scan(workspace, {str(card)!r}).scored, os.environ["ORT_DISABLE_TELEMETRY"])
crackscout.train(workspace)
"""
    bare = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False, env=bare)
    assert done.stdout == "14 1\n"
    assert f'{sys.executable} -m pip install "onnx' in done.stderr.replace('" -m', " -m")
    assert ('"torch>=' in done.stderr, "crackscout[" in done.stderr) == (True, False)
