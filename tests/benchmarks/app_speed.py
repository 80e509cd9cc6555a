"""How quickly the app opens and turns pages, and its longest stall while it works.

xvfb-run -s "-screen 0 1920x1080x24" python -m tests.benchmarks.app_speed FOLDER
"""

import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication

import crackscout
from tests.public_data import DATA

_OPEN = """
import sys
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
from crackscout.gui.field.grid import FrameGrid
from crackscout.cli import main
paint = FrameGrid.paintEvent
def first_paint(grid, event):
    paint(grid, event)
    if grid.ids:
        print(flush=True)
        QTimer.singleShot(0, grid.window().close)
FrameGrid.paintEvent = first_paint
main()
"""


def time_opening(workspace):
    """From starting the command to the first painted grid."""
    started = time.perf_counter()
    with subprocess.Popen([sys.executable, "-c", _OPEN, "gui", "-w", workspace.root], stdout=subprocess.PIPE) as app:
        app.stdout.readline()
        return time.perf_counter() - started


@contextmanager
def stalls(name):
    """The UI thread's own processor time is given too, since other programs lengthen a stall."""
    beats, timer = [], QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(beat := lambda: beats.append((time.perf_counter(), time.thread_time())))
    timer.start()
    beat()
    yield
    timer.stop()
    beat()
    elapsed, own = 1000 * np.diff(beats, axis=0).max(axis=0)
    print(f"longest stall, {name}: {elapsed:.0f} ms ({own:.0f} ms of its own), in {beats[-1][0] - beats[0][0]:.0f} s")


def pause(user, seconds):
    deadline = time.monotonic() + seconds
    user.wait(lambda: time.monotonic() > deadline)


def painted(user, whole):
    """When the chosen frame is on the screen with its detections, if only as its preview."""
    page = user.window.frames
    canvas = page.viewer.canvas
    user.wait(lambda: page.viewer.details and canvas.picture.frame_id == page.grid.current)
    user.wait(lambda: canvas.picture.lack is None or not whole)
    canvas.repaint()
    return time.perf_counter()


def large_photos(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for number, photo in enumerate(sorted((DATA / "wall-photos").rglob("*.jpg")) * 2):
        cv2.imwrite(folder / f"{number:02}.jpg", np.roll(cv2.resize(cv2.imread(photo), (5472, 3648)), number, axis=0))
    return folder


def main(folder):
    from crackscout.gui.launch import tune_interpreter
    from tests import large_workspace
    from tests.commands import free_port, running
    from tests.driving import Driver

    workspace = crackscout.Workspace(folder / "large") if folder.exists() else large_workspace.build(folder, 50_000)
    opening = np.median([time_opening(workspace) for _ in range(3)])
    print(f"opening {crackscout.status(workspace)['frames']:,} frames: {opening:.2f} s")
    _application, photos = QApplication([]), large_photos(folder / "photos")
    user = Driver(workspace, (1920, 1080))
    tune_interpreter()
    page, session = user.window.frames, user.window.session
    user.type(page.import_bar.fields["site"].lineEdit(), "Wall")
    with stalls("scanning 20 MP photos into them"):
        user.drop(photos)
        user.settle()
    user.choose(
        page.inspection, next(page.inspection.itemText(n) for n in range(99) if "Wall" in page.inspection.itemText(n))
    )
    user.click_row(page.grid, 0)
    turns = {1: [], 0: []}  # by the seconds spent on the frame before, in which the next one is read ahead
    for look_s in np.repeat(list(turns), (len(page.grid.ids) - 1) // 2):
        pause(user, look_s)
        started = time.perf_counter()
        user.key("N")
        turns[look_s].append([1000 * (painted(user, whole) - started) for whole in (False, True)])
    for look_s, times in turns.items():
        shown, whole = (f"median {np.median(part):.0f} ms, slowest {max(part):.0f} ms" for part in np.transpose(times))
        print(f"next 20 MP frame after {look_s} s: shown {shown}; at full resolution {whole}")

    user.key("L")
    user.settle()
    user.key("R")
    canvas, rng = user.window.review.closer_look.editor.canvas, np.random.default_rng(0)
    with stalls("brushing"):
        for _ in range(20):
            left, top, right, bottom = canvas.visible
            user.drag(canvas, *np.linspace(*rng.uniform((left, top), (right, bottom), (2, 2)), 8))
            pause(user, 0.2)

    station, port = crackscout.Workspace(folder / f"station-{time.time_ns()}"), free_port()
    crackscout.enrol(station, "laptop", folder / "laptop.enrolment", [f"127.0.0.1:{port}"])
    with running("station", "--listen", f"127.0.0.1:{port}", "-w", station.root), stalls("syncing"):
        user.drop(folder / "laptop.enrolment")
        pause(user, 20)
    print(f"{crackscout.status(station)['frames']:,} cards went meanwhile")
    session.close()
    workspace.sql("delete from facts where name in ('enrolment', 'station')")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
