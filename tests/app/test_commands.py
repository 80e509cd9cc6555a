"""Each command, in this process. With --json, standard output must hold nothing else."""

import ast
import io
import re
import signal
from pathlib import Path

import psutil
import pytest
import typer.main

import crackscout
from crackscout.cli import build_app
from crackscout_edge.workspace.rankings import stale_inspections
from tests.commands import PATIENCE_S, invoke, invoke_json, posix_only, run, running, wait_until

COMMANDS = typer.main.get_command(build_app()).commands
RUNNERS = {"run", "run_json", "invoke", "invoke_json", "start", "running"}
PRINT_NO_RESULT = {"gui"}


def test_every_command_is_run_by_a_test():
    calls = (
        node
        for file in Path(__file__).parents[1].rglob("test_*.py")
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) in RUNNERS and node.args
    )
    assert COMMANDS.keys() - {getattr(call.args[0], "value", None) for call in calls} == set()


def test_every_command_that_prints_a_result_takes_json():
    without = {name for name, command in COMMANDS.items() if not any("--json" in each.opts for each in command.params)}
    assert without == PRINT_NO_RESULT


def test_the_help_shows_no_value_for_a_flag():
    assert re.search(r"--json +Print JSON", invoke("status", "--help").stdout)


def test_a_command_leaves_its_workspace_whole_in_one_file(tmp_path):
    run("rig", "van", "element=deck", "-w", tmp_path)
    assert [path.name for path in tmp_path.glob("workspace.sqlite*")] == ["workspace.sqlite"]


def test_every_argument_and_option_has_help():
    options = ((name, each) for name, command in COMMANDS.items() for each in command.params)
    assert [(name, each.name) for name, each in options if not (each.help or each.hidden)] == []


@pytest.mark.parametrize("command", ["export csv", "export pdf", "sections --out", "enrol laptop -o"])
def test_no_command_writes_over_a_file_unasked(scanned, tmp_path, command):
    (file := tmp_path / "mine.csv").write_text("an afternoon's work")
    done = invoke(*command.split(), file, "-w", scanned.root, check=False)
    assert ("already exists" in done.stderr, file.read_text()) == (True, "an afternoon's work")


def test_an_export_writes_over_the_last_one_until_someone_has_edited_that(scanned, tmp_path):
    (file := tmp_path / "findings.csv").touch()
    for format in "geojson", "csv":
        invoke("export", format, file, "-w", scanned.root)
    file.write_bytes(edited := file.read_bytes() + b"seen on site")
    assert edited.decode("utf-8-sig").startswith("id,")
    done = invoke("export", "csv", file, "-w", scanned.root, check=False)
    assert ("already exists" in done.stderr, file.read_bytes()) == (True, edited)


def test_replace_writes_over_a_users_file_but_none_of_the_workspaces(scanned, tmp_path):
    (file := tmp_path / "old.csv").write_text("old")
    invoke("export", "csv", file, "--replace", "-w", scanned.root)
    assert "Mill Bridge" in file.read_text(encoding="utf-8")
    for name in "workspace.sqlite", "reports/0001.pdf":
        done = invoke("export", "csv", scanned.root / name, "--replace", "-w", scanned.root, check=False)
        assert "belongs to the workspace" in done.stderr


def test_why_explains_the_score_that_frames_lists(scanned):
    [best] = invoke_json("frames", "--top", 1, "--site", "mill bridge", "-w", scanned.root)
    [why] = invoke_json("why", best["id"][:8], "-w", scanned.root)
    assert (why["score"], why["route"]) == (best["score"], best["route"])
    assert why["terms"]["Model is unsure"] == best["uncertainty"]
    assert "candidate for labelling" in invoke("why", best["id"], "-w", scanned.root).stdout


def test_a_finding_is_added_split_merged_and_reviewed(scanned):
    def findings():
        return {row["id"]: row for row in invoke_json("findings", *here)}

    here = "-w", scanned.root
    clean = next(row["id"] for row in invoke_json("frames", "--status", "candidate", *here) if not row["detections"])
    assert invoke_json("tag", "element=pier 3", "--frame", clean, *here) == [{"frames": 1}]
    before = findings().keys()
    [added] = invoke_json("add", clean, "100,200", "400,200", *here)
    [part] = invoke_json("split", added["id"], "250,150,450,250", *here)
    assert findings().keys() == before | {added["id"], part["id"]}
    assert invoke_json("merge", added["id"], part["id"], *here) == [{"id": added["id"], "absorbed": part["id"]}]
    assert invoke_json("review", added["id"], "--note", "damp", *here) == [{"id": added["id"], "note": "damp"}]
    after = findings()
    assert after.keys() == before | {added["id"]}
    assert (after[added["id"]]["note"], after[added["id"]]["element"]) == ("damp", "pier 3")


def test_a_backup_restores_into_a_new_folder(scanned, tmp_path):
    [saved] = invoke_json("backup", tmp_path / "all.zip", "-w", scanned.root)
    assert (saved["files"], saved["scanned_in_place"]) == (17, 0)  # 14 frames, the database, a bundle and its weights
    assert invoke_json("restore", saved["file"], "-w", tmp_path / "new") == [
        {"workspace": str(tmp_path / "new"), "frames": 14}
    ]
    assert invoke_json("frames", "-w", tmp_path / "new") == invoke_json("frames", "-w", scanned.root)
    assert "Restored 14 frames" in invoke("restore", saved["file"], "-w", tmp_path / "another").stdout


def test_only_a_setting_that_ranking_reads_has_the_frames_ranked_again(scanned):
    def stale():
        scanned.read_settings()
        return list(stale_inspections(scanned, "bridge", crackscout.status(scanned)["models"]["bridge"]))

    invoke("rig", "van", "element=deck", "-w", scanned.root)
    assert stale() == []
    with (scanned.root / "settings.toml").open("a") as settings:
        settings.write("\n[score]\nneighbours = 3\n")
    assert stale() == [1]


def test_an_exported_report_is_numbered_and_listed(scanned, tmp_path):
    out = tmp_path / "report.html"
    assert invoke_json("export", "html", out, "-w", scanned.root) == [{"report": 1, "out": str(out)}]
    [issued] = invoke_json("reports", "-w", scanned.root)
    assert (issued["number"], issued["site"]) == (1, "Mill Bridge")
    assert Path(issued["file"]).read_bytes() == out.read_bytes()


def test_a_station_pins_asks_of_and_revokes_a_device(scanned, seed, tmp_path):
    here = "-w", scanned.root
    invoke_json("enrol", "laptop", "-o", tmp_path / "file", "--address", "127.0.0.1:8883", *here)
    assert invoke_json("pin", "laptop", seed.id[:8], *here) == [{"device": "laptop", "bundle": seed.id}]
    assert invoke_json("fleet", *here)[0]["pins"] == {"bridge": seed.id}
    assert "follows the fleet again" in invoke("pin", "laptop", *here).stdout
    frame = invoke_json("frames", *here)[0]["id"]
    assert invoke_json("request", frame[:8], frame, *here) == [{"frames": [frame]}]
    assert invoke_json("revoke", "laptop", *here) == [{"device": "laptop", "revoked": True}]
    [device] = invoke_json("fleet", *here)
    assert (device["pins"], device["revoked"]) == ({}, True)


def test_a_drive_carries_frames_from_sync_to_station(scanned, workspace, tmp_path):
    (drive := tmp_path / "drive").mkdir()
    crackscout.enrol(workspace, "laptop", tmp_path / "file", ["127.0.0.1:8883"])
    invoke_json("join", tmp_path / "file", "-w", scanned.root)
    scanned.root.joinpath("settings.toml").write_text("[sync]\noriginals_per_inspection = 0\n")
    invoke_json("sync", "--folder", drive, "-w", scanned.root)
    [answer] = invoke_json("station", "--folder", drive, "-w", workspace.root)
    assert answer["received"]["card"] == 14


def test_rollback_makes_the_named_bundle_current(scanned, seed):
    assert invoke_json("rollback", seed.id[:8], "-w", scanned.root) == [{"bundle": seed.id}]
    current = {model["family"]: model["id"] for model in invoke_json("models", "-w", scanned.root) if model["current"]}
    assert current["bridge"] == seed.id


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize("stdin", [io.StringIO("yes\n"), Terminal("no\n"), Terminal("")])
def test_forget_shows_what_would_go_and_needs_a_persons_yes(scanned, monkeypatch, stdin):
    monkeypatch.setattr("sys.stdin", stdin)
    refused = invoke("forget", "mill bridge", "-w", scanned.root, check=False)
    assert (refused.returncode, "14 frames" in refused.stdout) == (1, True)
    assert len(invoke_json("frames", "-w", scanned.root)) == 14


@pytest.mark.parametrize("options", [["--yes"], []])
def test_forget_removes_the_copies_and_leaves_the_card(scanned, card, monkeypatch, options):
    monkeypatch.setattr("sys.stdin", Terminal("" if options else " Yes\r\n"))
    [removed] = invoke_json("forget", "mill bridge", *options, "-w", scanned.root)
    assert (removed["site"], removed["frames"], removed["originals"]) == ("Mill Bridge", 14, 14)
    assert invoke_json("frames", "-w", scanned.root) == []
    assert (list(scanned.root.glob("frames/*/*")), len(list(card.iterdir()))) == ([], 14)


@posix_only
def test_the_app_opens_makes_contact_and_closes_on_a_signal(workspace, tmp_path, monkeypatch):
    pytest.importorskip("PySide6")
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    with crackscout.Station(workspace, listen="127.0.0.1:0"):
        crackscout.enrol(workspace, "laptop", tmp_path / "file")
        crackscout.join(laptop := crackscout.Workspace(tmp_path / "laptop"), tmp_path / "file")
        with running("gui", "-w", laptop.root) as app:
            wait_until(lambda: crackscout.fleet(workspace)[0]["last_contact"])
            workers = [
                child for child in psutil.Process(app.pid).children() if "--multiprocessing-fork" in child.cmdline()
            ]
            app.send_signal(signal.SIGTERM)
            assert app.wait(PATIENCE_S) == 0
    assert workers
    assert not any(worker.is_running() for worker in workers)
