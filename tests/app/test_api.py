import inspect
import re
import shutil
import subprocess
import sys
import typing
from pathlib import Path

import pytest
from pydantic import TypeAdapter

import crackscout
from crackscout_edge.workspace.predictions import current_detections
from crackscout_sync import mosquitto

DOCS = Path(__file__).parents[2] / "docs" / "internals" / "api.md"
RELEASED = """CrackscoutError Station Workspace add_class add_finding back_up cancel_training check_card diagnose enrol
    evaluate explain_frame export_findings export_frames export_queue find_finding import_labels join list_classes
    list_findings list_frames list_models list_reports list_retakes list_rounds merge_findings move_frames next_batch
    prelabels_for receive_through_folder record reject_detection resolve_frame restore review revoke roll_back
    save_label save_rig scan skip_frame split_finding status study sync sync_through_folder tag_frames tag_from_table
    train watch"""


def test_every_released_name_stays():
    assert all(callable(getattr(crackscout, name)) for name in RELEASED.split())


def test_every_public_name_is_documented():
    documented = set(re.findall(r"`(?:crackscout\.)?(\w+)", DOCS.read_text(encoding="utf-8")))
    assert set(crackscout.__all__) - documented == set()


def test_the_documented_examples_run(card, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(card, "photos")
    exec("".join(re.findall(r"```python\n(.*?)```", DOCS.read_text(encoding="utf-8"), re.DOTALL)), {})
    assert Path("report.pdf").read_bytes().startswith(b"%PDF")
    assert crackscout.status(crackscout.Workspace("mill-bridge"))["status"]["labelled"] == 1


def our_classes(hint):
    if inspect.isclass(hint) and hint.__module__.startswith("crackscout"):
        yield hint
    for part in hint if isinstance(hint, list) else typing.get_args(hint):
        yield from our_classes(part)


def test_every_type_in_a_public_signature_is_public():
    public = [getattr(crackscout, name) for name in crackscout.__all__]
    hints = (hint for item in filter(inspect.isfunction, public) for hint in typing.get_type_hints(item).values())
    assert {kind.__name__ for hint in hints for kind in our_classes(hint) if kind not in public} == set()


@pytest.mark.parametrize(
    ("command", "unneeded"),
    [
        ("status --help", "crackscout_edge.system.settings numpy"),  # typer itself imports pydantic
        *((command, "scipy cv2 onnxruntime PySide6") for command in ("status", "frames")),
        *((command, "scipy PySide6") for command in ("classes", "elements")),
    ],
)
def test_a_glance_imports_nothing_heavy(scanned, command, unneeded):
    script = f"""import sys
from crackscout.cli import run_command
assert run_command({[*command.split(), "-w", str(scanned.root)]!r}) == 0
assert not (heavy := sys.modules.keys() & {unneeded.split()!r}), heavy"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")


def test_rows_have_exactly_the_keys_and_types_that_they_declare(scanned, workspace, tmp_path):
    crackscout.enrol(workspace, "laptop", tmp_path / "file", ["127.0.0.1:8883"])
    crackscout.join(scanned, str(tmp_path / "file"))
    crackscout.next_batch(scanned)
    crackscout.export_findings(scanned, "html", tmp_path / "report.html")
    for kind, rows in {
        crackscout.FrameRow: list(crackscout.list_frames(scanned)),
        crackscout.WorkspaceStatus: [crackscout.status(scanned), crackscout.status(workspace)],
        crackscout.FindingRow: crackscout.list_findings(scanned),
        crackscout.ModelRow: crackscout.list_models(scanned),
        crackscout.RoundRow: crackscout.list_rounds(scanned),
        crackscout.DeviceRow: crackscout.fleet(workspace),
        crackscout.IssuedReport: crackscout.list_reports(scanned),
        crackscout.Removal: [crackscout.forget(scanned, "Mill Bridge", dry_run=True)],
    }.items():
        assert rows
        assert TypeAdapter(list[kind]).validate_python(rows, strict=True) == rows


def test_a_label_changes_a_frames_status_everywhere_at_once(scanned):
    frame_id = next(row["id"] for row in crackscout.list_frames(scanned) if row["status"] == "duplicate")
    before = crackscout.status(scanned)["status"]
    crackscout.save_label(scanned, crackscout.resolve_frame(scanned, frame_id), crackscout.Label(route="box"))
    [row] = (row for row in crackscout.list_frames(scanned) if row["id"] == frame_id)
    columns = crackscout.frame_columns(scanned)
    place = columns.ids.index(frame_id)
    assert (
        (row["status"], row["duplicate_of"])
        == (columns.status[place], columns.duplicate_of[place])
        == ("labelled", None)
    )
    assert crackscout.status(scanned)["status"] == before | {"labelled": 1, "duplicate": before["duplicate"] - 1}
    assert crackscout.explain_frame(scanned, frame_id).status == "It is labelled."
    assert current_detections(scanned, frame_id).status == "labelled"


def test_enrolling_and_revoking_keep_mosquittos_passwords_current(workspace, tmp_path):
    def logins():
        return {line.partition(":")[0] for line in crackscout.mosquitto_passwords(workspace).read_text().splitlines()}

    assert crackscout.mosquitto_passwords(workspace) is None
    mosquitto.write_configuration(workspace, 8883)
    crackscout.enrol(workspace, "laptop", tmp_path / "file", ["127.0.0.1:8883"])
    assert logins() == {"station", "laptop"}
    crackscout.revoke(workspace, "laptop")
    assert logins() == {"station"}
