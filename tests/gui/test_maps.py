"""An engineer with a second visit: its map, its changes and its report."""

import numpy as np
import pymupdf
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QDesktopServices
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import crackscout
from tests import drawing, flying
from tests.visits import FIRST, SECOND


def states(workspace, day):
    return {row["id"]: row["state"] for row in crackscout.list_findings(workspace, date=day)}


def test_from_the_map_and_the_changes_to_an_issued_report(drive, visits, tmp_path, monkeypatch):
    workspace, ids = visits.workspace, visits.first_ids
    office = drive(workspace)
    office.open("Review")
    office.settle()
    page = office.window.review
    pane = page.findings
    assert pane.kind_buttons["waiting"].text() == "To review 3"

    office.open("Changes")
    assert page.changes.tally.text() == "Since 2025-05-01: 1 new, 2 grown, 1 not found, 1 not seen, 1 unchanged."
    assert page.changes.canvas.picture
    office.click("Review it")
    office.key("C")

    office.open("Map")
    canvas = page.map.canvas
    [wider] = (item for item in canvas.findings if item.finding.site_id == ids["wider"])
    office.click_at(canvas, tuple(wider.anchor_on(1) / canvas.surface.pixel))
    assert pane.isVisible()
    assert "Grown since the last visit" in pane.details.measures.text()
    office.key("X")
    office.settle()
    assert [states(workspace, day)[ids["wider"]] for day in (FIRST, SECOND)] == ["confirmed", "rejected"]

    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", opened.append)
    office.click("Report…")
    dialog = office.wait(QApplication.activeModalWidget)
    assert dialog.remarks.text() == "1 finding that nobody has reviewed will be left out."
    office.type(dialog.lines["client"], "County")
    office.click("Preview a draft")
    assert "Client County" in " ".join(pymupdf.open(office.wait(lambda: opened)[0].toLocalFile())[0].get_text().split())
    assert crackscout.list_reports(workspace) == []
    dialog.texts["summary"].setPlainText("Typed, and then closed.")
    QTest.keyClick(dialog, Qt.Key.Key_Escape)
    office.settle()
    office.export("PDF report", "yes", tmp_path / "report.pdf")
    text = " ".join(pymupdf.open(tmp_path / "report.pdf")[0].get_text().split())
    assert all(words in text for words in ("Inspection report 1", "Typed, and then closed.", "Findings 2 (crack: 2)"))

    office.choose(page.inspection, "Mill, 2025-05-01")
    office.settle()
    pane.open_finding(ids["same"])
    office.key("X")
    office.settle()
    assert [states(workspace, day)[ids["same"]] for day in (FIRST, SECOND)] == ["rejected", "rejected"]  # carried over

    office.open("Map")
    office.menu("Square up", "By four")
    office.click_at(canvas, (100, 100), (900, 100), (900, 400))
    office.answer("1600")
    office.click_at(canvas, (100, 400))
    office.settle()
    office.settle()
    assert canvas.surface.pixel == pytest.approx(2, rel=0.02)


def test_pack_up_shows_a_hole_in_the_coverage(drive, workspace, tmp_path):
    rng = np.random.default_rng(0)
    wall = drawing.plain_surface(rng, 660, 820).clip(0, 255).astype(np.uint8)
    flying.fly(rng, wall, tmp_path / "card", (320, 256), 0.2, tilt=1, sway=0.01, skip=[(1, 1)])
    crackscout.scan(workspace, tmp_path / "card")
    crew = drive(workspace)
    crew.open("Pack up")
    page = crew.window.pack_up
    assert page.verdict.text() == "Fill 1 hole before you leave."
    middle = page.surface.grab().toImage().pixelColor(page.surface.rect().center())
    assert middle.red() > middle.green() + 50


@pytest.mark.parametrize(
    ("distance", "verdict"), [(1, "No frame needs taking again."), (0.5, "Take 1 frame again before you leave.")]
)
def test_a_spoilt_frame_is_spared_if_others_as_close_cover_it(drive, workspace, tmp_path, distance, verdict):
    rng = np.random.default_rng(0)
    wall = drawing.plain_surface(rng, 440, 560).clip(0, 255).astype(np.uint8)
    flying.fly(rng, wall, tmp_path / "card", size := (320, 256), 0.5, tilt=1, sway=0.01)

    def glare(view):
        return np.where(np.arange(size[0])[:, None] < 0.62 * size[0], 255, view).astype(np.uint8)

    flying.photograph(wall, tmp_path / "card/spoilt.jpg", size, flying.aim(size, (280, 220), distance), glare)
    crackscout.scan(workspace, tmp_path / "card")
    crew = drive(workspace)
    crew.open("Pack up")
    assert crew.window.pack_up.verdict.text().startswith(verdict)
