"""Listing and reviewing the findings of a drawn wall in 20 MP frames at 75% overlap.

QT_QPA_PLATFORM=offscreen python -m tests.benchmarks.large_inspection FOLDER [COLUMNS ROWS]

The folder is kept, so a second run only times the listing and the verdicts.
"""

import sys
import time
from pathlib import Path

import cv2
import numpy as np

import crackscout
from tests import drawing
from tests.commands import run

SIZE, STEP = np.array([5472, 3648]), np.array([1368, 912])
COARSE = 4  # the wall's own pattern is held this much smaller


def fly(folder, columns, rows):
    """Short cracks all over, and a few that run through a hundred frames. Returns their number and length."""
    rng, wall = np.random.default_rng(0), SIZE + STEP * [columns - 1, rows - 1]
    noise = rng.standard_normal(wall[::-1] // COARSE, np.float32)
    pattern = (160 + 28 * cv2.GaussianBlur(noise, (0, 0), 2.5) + 60 * cv2.GaussianBlur(noise, (0, 0), 8)).astype(
        np.uint8
    )
    grain = (8 + 9 * cv2.GaussianBlur(rng.standard_normal(SIZE[::-1], np.float32), (0, 0), 1)).clip(0).astype(np.uint8)
    lines = [
        drawing.wavy_line(rng, (wall[0] / 2, y), wall[0] - 200, 0)[::20] for y in range(350, wall[1] - 400, 7000)
    ] + [
        drawing.wavy_line(rng, (x, y), rng.uniform(150, 380), rng.uniform(0, np.pi))[::20]
        for y in range(350, wall[1] - 400, 700)
        for x in range(350, wall[0] - 400, 700)
        if (y - 350) % 7000
    ]
    folder.mkdir(parents=True)
    for row, column in np.ndindex(rows, columns):
        corner = STEP * [columns - 1 - column if row % 2 else column, row]
        (left, top), (right, bottom) = corner // COARSE, (corner + SIZE) // COARSE
        view = cv2.add(cv2.resize(pattern[top:bottom, left:right], SIZE.tolist()), grain)
        cv2.polylines(view, [(16 * (line - corner)).astype(np.int32) for line in lines], False, 60, 2, cv2.LINE_AA, 4)
        cv2.imwrite(folder / f"{row:02}_{column:02}.jpg", view, [cv2.IMWRITE_JPEG_QUALITY, 85])
    return len(lines), sum(map(drawing.length_of, lines))


def timed(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def verdicts_in_the_app(workspace):
    """From the key to the stored verdict's table, for the longest finding and then twenty others."""
    from PySide6.QtWidgets import QApplication

    from crackscout.gui.launch import tune_interpreter
    from tests.driving import Driver

    _application, user = QApplication([]), Driver(workspace)
    tune_interpreter()
    user.open("Review")
    page, rows = user.window.review.findings, crackscout.list_findings(workspace)
    chosen, seconds = [max(rows, key=lambda row: row["views"]), *rows[:: len(rows) // 21][:21]], []
    for row in [chosen.pop(), *chosen]:
        key = "X" if page.findings.rows[row["id"]].cells.state == "confirmed" else "C"
        user.click_row(page.table, page.findings.listed.index(row["id"]))
        user.settle()
        started = time.perf_counter()
        user.key(key)
        user.wait(lambda: not user.window.session.surveying.is_busy)
        seconds.append(time.perf_counter() - started)
    user.window.session.close()
    print(f"a verdict in the app: the first {seconds[0]:.3f} s; in {chosen[0]['views']} frames {seconds[1]:.3f} s")
    print(f"others: median {np.median(seconds[2:]):.3f} s, slowest {max(seconds[2:]):.3f} s")


def main(folder, columns=25, rows=20):
    if not folder.exists():
        print("drawn: {:,} cracks, {:,.0f} px".format(*fly(folder / "photos", columns, rows)), flush=True)
    workspace, started = crackscout.Workspace(folder / "workspace"), time.process_time()
    crackscout.scan(workspace, folder / "photos", in_place=True, tags={"mm_per_px": "1"})
    scanned, found = time.process_time(), crackscout.list_findings(workspace)
    print(f"processor time: scan {scanned - started:.0f} s, findings {time.process_time() - scanned:.0f} s")
    print(f"found: {len(found):,} findings, {sum(row['length'] or 0 for row in found):,.0f} px", flush=True)
    print(f"list_findings: {np.median([timed(lambda: crackscout.list_findings(workspace)) for _ in range(5)]):.2f} s")
    seconds = np.median([timed(lambda: run("findings", "-w", workspace.root)) for _ in range(5)])
    print(f"the findings command: {seconds:.2f} s")
    verdicts_in_the_app(workspace)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
