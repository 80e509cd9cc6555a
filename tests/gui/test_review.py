"""An engineer at the review desk."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import crackscout
from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.inference.second_look.heads import LINE_FEATURES, Head, Heads
from tests import drawing
from tests.driving import CONTROL, LEFT, NO_KEYS
from tests.record.walls import publish

CELL_PX = 256  # of the wall photos' truth
CROPS_IN_SIGHT = 12


@pytest.fixture(scope="module")
def _wall(tmp_path_factory):
    """Three cracks in overlapping photos, and a stray line that only one of them shows."""
    root = tmp_path_factory.mktemp("wall")
    photos, _ = drawing.fly_three_cracks(root / "photos")
    drawing.add_stray_lines(photos / "00_02.jpg")
    crackscout.scan(workspace := crackscout.Workspace(root / "workspace"), photos, tags={"element": "pier"})
    crackscout.list_findings(workspace)
    workspace.checkpoint()
    return workspace


@pytest.fixture
def wall(_wall, tmp_path):
    return crackscout.Workspace(shutil.copytree(_wall.root, tmp_path / "wall"))


def at_the_desk(drive, workspace):
    office = drive(workspace)
    office.open("Review")
    office.settle()
    return office, office.window.review.findings


def choose(office, *ids):
    pane = office.window.review.findings
    for place, finding_id in enumerate(ids):
        office.click_row(pane.view, pane.findings.listed.index(finding_id), CONTROL if place else NO_KEYS)
    office.settle()


def stored(workspace, *keys):
    return {row["id"]: [row[key] for key in keys] for row in crackscout.list_findings(workspace)}


def column(table, place):
    return [table.model().index(row, place).data() for row in range(table.model().rowCount())]


def test_findings_are_judged_gauged_scaled_and_reported(drive, wall, tmp_path):
    office, pane = at_the_desk(drive, wall)
    wide, *thin = stored(wall)
    assert sorted(column(pane.table, 3)) == ["unreviewed"] * 3  # so that Ctrl+A and C confirm nothing outvoted
    assert set(column(pane.table, 7)) == {"pier"}
    header = pane.table.horizontalHeader()
    for _ in range(2):
        QTest.mouseClick(header.viewport(), LEFT, pos=QPoint(header.sectionViewportPosition(5) + 15, 9))
    lengths = [int(size.removesuffix(" px").replace(",", "")) for size in column(pane.table, 5)]
    assert lengths == sorted(lengths, reverse=True)
    office.click("Doubtful 1")
    office.type(pane.search, "PIER outv")
    office.key("Return")
    [stray] = column(pane.table, 0)
    office.key("C")
    pane.search.clear()
    office.click("Likely 4")

    choose(office, *thin)
    office.key("X")
    office.settle()
    states = [crackscout.get_finding(wall, key).state for key in (stray, wide, *thin)]
    assert states == ["confirmed", "unreviewed", "rejected", "rejected"]
    assert pane.findings.chosen == [wide]
    office.key("Z", CONTROL)
    office.settle()
    assert [stored(wall, "state")[key] for key in thin] == [["unreviewed"]] * 2
    assert set(pane.findings.chosen) == set(thin)

    choose(office, thin[1])
    office.settle()
    outlines = pane.photo.canvas.outlines
    pane.details.amended.emit([thin[1]], {"note": "again"})
    office.settle()
    assert pane.photo.canvas.outlines is outlines  # what changes no shape reads none again
    office.key("C")
    choose(office, wide)
    office.type(pane.details.gauged, "0,4")
    office.key("Return")
    office.choose(pane.details.severity, "CS4")
    office.type(pane.details.note, "leaks")
    choose(office, thin[0])  # without Enter
    assert stored(wall, "note", "gauged_width_mm", "severity")[wide] == ["leaks", 0.4, "CS4"]
    assert column(pane.table, 4)[pane.findings.listed.index(wide)] == "0.4 mm G"

    assert "no distance" in pane.remarks.text()
    office.menu("Scale", "Draw a line", "50")
    left, top, *_ = pane.photo.canvas.visible
    office.drag(pane.photo.canvas, (left + 20, top + 20), (left + 120, top + 20))
    office.settle()
    assert crackscout.resolve_frame(wall, pane.photo.canvas.frame_id).frame.tags["known_line"].endswith(" 50")
    office.menu("Scale", "Scale, material")
    dialog = office.wait(QApplication.activeModalWidget)
    office.choose(dialog.units, "US: inches and feet")
    office.click("Save")
    office.settle()
    assert column(pane.table, 4)[pane.findings.listed.index(wide)] == "0.0157 in G"
    office.key("X")
    office.export("Findings (CSV)", tmp_path / "out.csv")
    office.export("PDF report", "yes", tmp_path / "report.pdf")
    office.settle()
    assert [key in (tmp_path / "out.csv").read_text(encoding="utf-8") for key in thin] == [False, True]
    office.open("Data")
    office.click("Back up…", tmp_path / "backup.zip")
    office.settle()
    (tmp_path / "restored").mkdir()
    office.click("Restore a backup…", tmp_path / "backup.zip", tmp_path / "restored")
    office.wait(lambda: office.window.session.workspace.root.name == "restored")
    assert len(crackscout.list_reports(office.window.session.workspace)) == 1


def test_the_look_alikes_of_a_rejected_finding_go_with_one_key(drive, wall):
    office, pane = at_the_desk(drive, wall)
    thin = max(stored(wall), key=lambda key: len(crackscout.similar_findings(wall, key)))
    choose(office, thin)
    office.key("X")
    office.key("S")
    office.settle()
    example, *alike = pane.findings.listed
    assert (pane.view, example, pane.findings.chosen) == (pane.gallery, thin, alike)
    assert set(alike) == set(crackscout.similar_findings(wall, thin))
    office.wait(lambda: pane.gallery.crop(0, pane.findings.rows[thin].view))
    office.key("X")
    office.settle()
    assert {key for key, [state] in stored(wall, "state").items() if state == "rejected"} == {thin, *alike}


def test_findings_are_split_merged_mended_and_added_and_a_width_is_moved(drive, wall):
    office, pane = at_the_desk(drive, wall)
    canvas, editor, before = pane.photo.canvas, office.window.review.drawing.editor, stored(wall, "length")
    wide, thin, _ = before
    choose(office, wide)
    office.key("W")
    office.settle()
    first, points = canvas.width_spot, canvas.outlines[wide].mask.points()
    target = points[np.abs(np.hypot(*(points - first).T) - 100).argmin()]
    office.drag(canvas, first, target)
    office.settle()
    assert (
        crackscout.get_finding(wall, wide).measures.widest_at[1:] == canvas.width_spot == pytest.approx(target, abs=8)
    )

    left, top, right, bottom = pane.findings.rows[wide].view.xyxy
    office.menu("More", "Split")
    office.settle()
    office.drag(canvas, (left - 5, top - 5), ((left + right) / 2, bottom + 5))
    office.settle()
    [part] = stored(wall).keys() - before.keys()
    choose(office, wide, part)
    shown = [each for each in (canvas, pane.photo.other) if each.isVisible() and each.picture]
    assert {shape.caption for each in shown for shape in each.shapes().values()} >= {wide, part}
    office.key("J")
    office.settle()
    assert stored(wall).keys() == before.keys()

    choose(office, thin)
    points = canvas.outlines[thin].mask.points()
    office.key("M")
    office.settle()
    office.key("E")
    editor.brush.setValue(80)
    office.drag(editor.canvas, *[points[len(points) // 2]] * 2)
    office.key("Return")
    office.settle()
    assert before[thin][0] - stored(wall, "length")[thin][0] == pytest.approx(75, abs=15)

    known = stored(wall)
    office.key("0")
    office.key("D")
    office.settle()
    office.key("A")
    office.drag(editor.canvas, (30, 30), (110, 110))
    office.settle()
    office.key("4")
    office.key("P")
    office.click_at(editor.canvas, (200, 100), (300, 100), (300, 200))
    office.key("Return")
    office.key("Return")
    office.settle()
    added = dict(row for key, row in stored(wall, "class", "area").items() if key not in known)
    assert (0 < added["spall"] <= 82**2, added["rust"]) == (True, pytest.approx(5000, rel=0.06))
    office.key("Z", CONTROL)
    office.settle()
    assert stored(wall).keys() == known.keys()


def test_the_doubtful_are_one_click_away_and_verdicts_just_before_closing_are_kept(drive, wall, seed, monkeypatch):
    monkeypatch.setattr("crackscout.gui.worker._PATIENCE_S", 0)  # as on a machine that is busy with something else
    doubting = Head(mean=[0] * LINE_FEATURES, weights=[0] * LINE_FEATURES, bias=-1)
    publish(wall, Bundle.pack(seed.manifest, seed.graphs, seed.arrays, Heads(lines={"crack": doubting})))
    assert crackscout.list_findings(wall) == []
    office, pane = at_the_desk(drive, wall)
    assert column(pane.table, 0) == []
    office.click("Doubtful 4")
    first, second, third, last = column(pane.table, 0)
    assert set(column(pane.table, 2)) == {"26%"}
    office.type(pane.details.note, "leaks")
    office.key("Return")
    for key in "CCX":
        office.key(key)
    assert (column(pane.table, 0), office.button("Likely 3").isChecked()) == ([last], False)
    office.window.close()
    said = stored(wall, "state", "note")
    assert [said[key] for key in (first, second, third)] == [
        ["confirmed", "leaks"],
        ["confirmed", ""],
        ["rejected", ""],
    ]


def test_the_six_wall_photos_are_reviewed_in_under_60_keys_and_clicks(drive, workspace, data, record_property):
    """The reviewer answers from the truth: a finding is real if it touches a cracked cell."""
    grids = json.loads((data / "wall-photos/cracked_tiles.json").read_text())
    grids = {Path(name).stem: np.array(grid, bool) for name, grid in grids.items()}
    crackscout.scan(workspace, data / "wall-photos", in_place=True)
    crackscout.list_findings(workspace)
    office, pane = at_the_desk(drive, workspace)
    findings, truth, actions = pane.findings, {}, 3  # Review, the gallery, and To review

    def is_real(finding_id):
        view = findings.rows[finding_id].view
        shape = crackscout.outline_of(workspace, "", view)
        cells = (shape.mask.points() if shape.mask else np.reshape(shape.xyxy, (1, 2, 2)).mean(axis=1)) // CELL_PX
        return truth.setdefault(finding_id, grids[Path(view.path).stem][tuple(cells.astype(int).T[::-1])].any())

    office.key("G")
    office.click(pane.kind_buttons["waiting"].text())
    while (waiting := findings.waiting_among(findings.listed)) and actions < 60:  # verdicts make others likely
        if not truth.keys() >= set(waiting):
            actions += (len(findings.listed) - 1) // CROPS_IN_SIGHT  # turns of the wheel, to look at them all
        false = [key for key in findings.listed if not is_real(key) and not findings.rows[key].has_verdict]
        if 0 < len(false) < len(findings.listed) - len(false):
            choose(office, *false)
            actions += len(false)
        else:
            office.key("A", CONTROL)
            spared = [key for key in findings.listed if false and key not in false]
            for key in spared:
                office.click_row(pane.gallery, findings.listed.index(key), CONTROL)
            actions += 1 + len(spared)
        office.key("X" if false else "C")
        actions += 1
        office.settle()
    record_property("keys_and_clicks", actions)
    assert office.window.review.summary.text().startswith("All reviewed")
    assert stored(workspace, "state") == {key: ["confirmed" if truth[key] else "rejected"] for key in stored(workspace)}
    assert actions < 60
