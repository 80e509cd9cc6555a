"""The longest stall of the review desk in each of its actions, with over 5,000 findings in six 16.5 MP photos.

QT_QPA_PLATFORM=offscreen python -m tests.benchmarks.review_desk FOLDER

The folder is kept, so a second run is quick. Most findings are drawn lines that a label lays on the wall photos.
"""

import shutil
import sys
from pathlib import Path

import cv2
import numpy as np
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import crackscout
from crackscout import Annotation, Label, Mask
from tests.benchmarks.app_speed import stalls
from tests.public_data import DATA

GRID, SIDE_PX = (35, 27), 130
SPALL = np.array([(500, 400), (3500, 400), (3500, 3000), (500, 3000)])


def build(folder):
    crackscout.scan(workspace := crackscout.Workspace(folder), DATA / "wall-photos", in_place=True)
    rng = np.random.default_rng(0)
    for stored in crackscout.find_frames(workspace):
        shapes = [Annotation.of_mask("spall", Mask.from_polygons([rng.normal(0, 60, (4, 2)) + SPALL], 4608, 3584))]
        for cell in np.ndindex(GRID):
            ink = cv2.line(np.zeros((50, 50), np.uint8), (0, int(rng.integers(50))), (49, int(rng.integers(50))), 1, 4)
            shapes.append(Annotation.of_mask("crack", Mask.from_pixels(ink, *np.multiply(cell, SIDE_PX).tolist())))
        crackscout.save_label(workspace, stored, Label(route="mask", annotations=shapes, checked=[(0, 0, 1, 1)]))
    crackscout.list_findings(workspace)
    workspace.checkpoint()


def main(folder):
    from crackscout.gui.launch import tune_interpreter
    from tests.driving import CONTROL, LEFT, Driver

    if not folder.exists():
        build(folder / "built")
    shutil.rmtree(folder / "trial", ignore_errors=True)
    workspace = crackscout.Workspace(shutil.copytree(folder / "built", folder / "trial"))
    _application, user = QApplication([]), Driver(workspace)
    tune_interpreter()
    pane, editor = user.window.review.findings, user.window.review.drawing.editor
    header, rows = pane.table.horizontalHeader(), pane.findings

    def keys(*names):
        return [lambda name=name: user.key(name.lstrip("^"), *[CONTROL] * name.startswith("^")) for name in names]

    def click_on(name):
        first = next(row for row, key in enumerate(rows.listed) if rows.rows[key].cells.name == name)
        user.click_row(pane.view, first)

    def sort(column):
        QTest.mouseClick(header.viewport(), LEFT, pos=QPoint(header.sectionViewportPosition(column) + 12, 9))

    def stroke():
        user.drag(editor.canvas, *np.linspace((300, 300), (3000, 2000), 4))

    def scale():
        frames = crackscout.find_frames(workspace)
        user.window.session.write(lambda: crackscout.tag_frames(workspace, frames, {"mm_per_px": "0.2"}))

    actions = {
        "opening": [lambda: user.click("Review")],
        "turning photos": keys("N", "N", "P"),
        "going through rows": keys("Down", "PageDown", "Down"),
        "one verdict, and undo": keys("C", "X", "^Z"),
        "showing similar": keys("S", "Escape", "G"),
        "sorting": [lambda: sort(2), lambda: sort(5), lambda: sort(0)],
        "a verdict on a photo's 900, scattered by that order, and undo": keys("A", "C", "^Z"),
        "filtering": [*keys("^F", "7", "1", "1", "9"), pane.search.clear, *keys("Return")],
        "a verdict on all, and undo": keys("^A", "X", "^Z"),
        "the gallery": keys("G", "PageDown", "^A", "End", "G"),
        "mending a spall of 8 MP": [lambda: click_on("spall"), *keys("M"), stroke, *keys("E"), stroke, *keys("Return")],
        "a new scale, which changes every row": [scale],
    }
    for name, steps in actions.items():
        with stalls(name):
            for step in steps:
                step()
                user.settle()
    print(f"{len(rows.rows):,} findings; problems: {user.problems}")
    user.window.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
