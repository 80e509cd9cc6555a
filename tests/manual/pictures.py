"""Follows the walks in the real app, and saves their pictures. Pack up shows the folder's name, so give a tidy one.

python -m tests.manual.pictures NEW_FOLDER [bridge] [road]
"""

import os
import sys
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageOps
import PIL.ImageQt
import pymupdf
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import crackscout
from crackscout_models.synthetic.drive import PRACTICE_DRIVE
from tests.driving import CONTROL, LEFT, Driver
from tests.manual.pages import DOCS, WALKS, commands_in

PICTURES = DOCS / "pictures"
JPEG = {"quality": 72, "optimize": True, "progressive": True}


def has_passed(moment):
    return time.monotonic() > moment


def shoot(user, name, widget=None):
    if widget is None:
        user.settle()
    for _ in range(3):  # each painting may ask for more thumbnails
        (widget or user.window).grab()
        user.wait(partial(has_passed, time.monotonic() + 1))
        user.wait(lambda: user.window.session.is_idle)
    PIL.ImageQt.fromqpixmap((widget or user.window).grab()).convert("RGB").save(PICTURES / f"{name}.jpg", **JPEG)


def save_pages(report, name, *headings):
    """Saves side by side the first page that has each of these words."""
    with pymupdf.open(report) as document:
        pages = [next(page for page in document if words in page.get_text()).get_pixmap(dpi=80) for words in headings]
    framed = [PIL.ImageOps.expand(page.pil_image(), 6, "lightgrey") for page in pages]
    PIL.Image.fromarray(np.hstack(framed)).save(PICTURES / f"{name}.jpg", **JPEG)


@contextmanager
def opened(root):
    user = Driver(crackscout.Workspace(root), (1366, 768))
    try:
        yield user
        assert not user.problems, user.problems
    finally:
        user.window.close()


def add_card(user, card, **fields):
    user.open("Frames")
    for name, words in fields.items():
        user.type(user.window.frames.import_bar.fields[name].lineEdit(), words)
    user.drop(card)
    user.settle()


def choose_finding(user, is_wanted):
    pane = user.window.review.findings
    rows = crackscout.list_findings(user.window.session.workspace)
    wanted = next(row["id"] for row in rows if is_wanted(row))
    user.click_row(pane.table, pane.findings.listed.index(wanted))
    user.settle()


def confirm_the_rest(user):
    pane = user.window.review.findings
    QTest.mouseClick(pane.kind_buttons["waiting"], LEFT)
    user.click_row(pane.table, 0)
    user.key("A", CONTROL)
    user.key("C")
    user.settle()
    QTest.mouseClick(pane.kind_buttons["likely"], LEFT)


def trace(user, placeholder, *ends):
    """Traces a crack in the photo that the walk names, and returns the new finding's id."""
    review, photo = user.window.review, placeholder.replace("ID_OF", "SIM")
    photos = review.findings.photo.photos
    user.choose(photos, next(words for words in map(photos.itemText, range(photos.count())) if photo in words))
    user.settle()
    user.key("D")
    user.settle()
    user.click_at(review.drawing.editor.canvas, *(tuple(map(float, end.split(","))) for end in ends))
    user.settle()
    if photo == "SIM_1011":
        shoot(user, "tracing")
    user.key("Return")
    user.settle()
    return review.findings.findings.current


def issue(user, out, picture=None, summary="", **lines):
    user.click("Report…")
    dialog = user.wait(QApplication.activeModalWidget)
    for name, words in lines.items():
        user.type(dialog.lines[name], words)
    QTest.keyClicks(dialog.texts["summary"], summary)
    if picture:
        shoot(user, picture, dialog)
    QTest.keyClick(dialog, Qt.Key.Key_Escape)
    user.settle()
    user.export("PDF report", out)
    user.wait(out.exists)
    return out


def first_visit(user, practice):
    frames, review = user.window.frames, user.window.review
    add_card(user, practice / "first-visit", site="Mill Bridge", element="pier 2")
    frame_ids = {Path(row["path"]).name: row["id"] for row in crackscout.list_frames(frames.workspace)}
    frames.go_to(frame_ids["SIM_1008.JPG"])
    user.wait(frames.viewer.panel.list.count)
    shoot(user, "frames")

    user.open("Pack up")
    shoot(user, "pack-up")
    user.click("Scale and material…")
    dialog = user.wait(QApplication.activeModalWidget)
    user.click_row(dialog.table, 1)
    user.type(dialog.number, "210")
    user.type(dialog.quantity, "9")
    user.choose(dialog.unit, "ft")
    user.click("Save")

    user.open("Review")
    user.wait(lambda: review.findings.findings.listed)
    choose_finding(user, lambda row: row["class"] == "crack")
    shoot(user, "review")
    confirm_the_rest(user)
    choose_finding(user, lambda row: row["class"] == "exposed rebar")
    user.choose(review.findings.details.severity, "CS2")
    user.type(review.findings.details.note, "No measurable section loss")
    user.key("Return")
    shoot(user, "spall")

    whole, first, second = (trace(user, *words[1:4]) for words in commands_in(WALKS[0]) if words[0] == "add")
    user.click_row(review.findings.table, review.findings.findings.listed.index(first), CONTROL)
    assert set(review.findings.findings.chosen) == {first, second}
    user.key("J")
    user.settle()
    for sealed in review.findings.findings.current, whole:
        choose_finding(user, lambda row, sealed=sealed: row["id"] == sealed)
        user.choose(review.findings.details.severity, "CS2")
        user.settle()

    user.open("Map")
    user.wait(lambda: review.map.surface)
    shoot(user, "crack-map")
    details = {"company": "Practice Inspections", "client": "County roads", "structure_number": "B-0412"}
    summary = "Pier 2 has two wide cracks, and a spall that exposes one bar."
    report = issue(user, practice / "mill-bridge-2025.pdf", "report-dialog", summary, **details)
    save_pages(report, "report", "Summary", "Map 1", "Greatest width")


def second_visit(user, practice):
    review = user.window.review
    add_card(user, practice / "second-visit")
    user.open("Review")
    user.choose(review.inspection, next(words for words in map(review.inspection.itemText, (0, 1)) if "2026" in words))
    user.open("Changes")
    user.wait(review.changes.table.model().rowCount)
    user.click_row(review.changes.table, 1)
    shoot(user, "changes")
    user.open("Table")
    confirm_the_rest(user)
    issue(user, practice / "mill-bridge-2026.pdf")


def bridge(user, practice):
    first_visit(user, practice)
    second_visit(user, practice)


def road(user, practice):
    page = user.window.road
    user.choose(user.window.frames.import_bar.family, "Road")
    add_card(user, practice / "road", site="Mill Road")
    user.wait(user.window.page_buttons["Road"].isVisible)
    user.open("Road")
    user.menu("Set up", "Camera and lane")
    dialog = user.wait(QApplication.activeModalWidget)
    for name, words in PRACTICE_DRIVE.tags.items():
        user.type(dialog.fields[name], words)
    shoot(user, "road-camera", dialog)
    user.click("Save")
    user.wait(lambda: page.road and not page.road.without_ground)
    for entry, answer in (
        ("Import an alignment", practice / "centre-line.geojson"),
        ("First chainage", 12300),
        ("Length of a section", 50),
    ):
        user.settle()
        user.menu("Set up", entry, answer)

    user.open("Review")
    user.wait(lambda: user.window.review.findings.findings.listed)
    user.open("Gallery")
    shoot(user, "road-review")
    user.open("Table")
    confirm_the_rest(user)
    report = issue(user, practice / "mill-road.pdf", company="Practice Inspections", client="County roads")
    save_pages(report, "road-report", "Summary", "Wheel path")
    user.open("Road")
    shoot(user, "road-sections")


if __name__ == "__main__":
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    application = QApplication(["crackscout"])
    crackscout.write_practice_cards(practice := Path(sys.argv[1]))
    for walk in bridge, road:
        if walk.__name__ in sys.argv or not sys.argv[2:]:
            with opened(practice / f"{walk.__name__}-job") as user:
                walk(user, practice)
