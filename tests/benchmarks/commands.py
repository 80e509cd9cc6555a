"""Processor time of every command, and of the calls that only the app makes, on an input and on ten times as much.

python -m tests.benchmarks.commands FOLDER [frames|flight|drive]...

Imports are timed apart, so that they hide no growth. The large workspaces in FOLDER are kept for the next run.
"""

import json
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import cv2
import typer.main

import crackscout
from crackscout.cli import build_app
from crackscout_models.synthetic.drone_photo import write_dataset
from crackscout_models.synthetic.flight import fly
from crackscout_models.synthetic.roadway import write_alignment
from tests import large_workspace
from tests.roadway import Drive

SEED = 4711  # which nothing was tuned on
MOST_GROWTH, NOISE_S = 13, 0.05  # for ten times the input
TIMED_ELSEWHERE = {
    "gui": "app_speed and review_desk",
    "onboard": "onboard",
    "train": "fine_tuning, since its steps and not its input set its time",
    "study": "docs/internals/studies.md, since it is a series of trainings",
    "demo": "make demo, since it has no input",
}
_WITH_IMPORTS_TIMED = """
import atexit, sys, time
from importlib.machinery import SourceFileLoader as Loader
load, depth, spent = Loader.exec_module, 0, time.process_time()
def timed(loader, module):
    global depth, spent
    depth, started = depth + 1, time.thread_time()
    try:
        load(loader, module)
    finally:
        depth -= 1
        spent += 0 if depth else time.thread_time() - started
Loader.exec_module = timed
peak_kb = lambda: open("/proc/self/status").read().split("VmHWM:")[1].split()[0]
atexit.register(lambda: print(spent, peak_kb(), file=sys.stderr))
from crackscout.cli import main
main()
"""


class Cost(NamedTuple):
    imports_s: float
    work_s: float
    megabytes: int


class Timer:
    """Runs commands and calls on one workspace, and keeps what each cost."""

    def __init__(self, root):
        self.root, self.costs = root, {}

    def run(self, words, *arguments, root=None, status=0):
        """Runs a command, and returns its rows. Its cost is kept under `words`, less any remark after a colon."""
        command = [*words.partition(":")[0].split(), *arguments, "--json", "-w", root or self.root]
        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as log:
            command = [sys.executable, "-c", _WITH_IMPORTS_TIMED, *map(str, command)]
            with subprocess.Popen(command, stdout=out, stderr=log) as process:
                _, ended, usage = os.wait4(process.pid, 0)
            out.seek(0)
            log.seek(0)
            *complaints, last = log.read().splitlines()
            imports_s, peak_kb = map(float, last.split())
            assert os.waitstatus_to_exitcode(ended) == status, (words, complaints)
            work_s = usage.ru_utime + usage.ru_stime - imports_s
            self.costs[words] = Cost(imports_s, work_s, round(peak_kb / 1024))
            print(f"{words}: {work_s:.2f} s", file=sys.stderr)
            return [json.loads(line) for line, _ in zip(out, range(1000), strict=False)]

    def call(self, name, *arguments):
        self.costs[f"{name}()"] = Cost(0, apart(_time_call, self.root, name, arguments), 0)


def _time_call(root, name, arguments):
    function, workspace = getattr(crackscout, name), crackscout.Workspace(root)
    started = time.process_time()
    function(workspace, *arguments)
    return time.process_time() - started


def apart(function, *arguments):
    """Calls it in another process, so that it leaves nothing loaded for the next."""
    with multiprocessing.Pool(1) as pool:
        return pool.apply(function, arguments)


def _build_large(folder, count):
    large_workspace.build(folder, count).checkpoint()


def frames(timer, folder, scratch, scale):
    """10,000 and 100,000 frames, in inspections of 5,000"""
    if not (kept := folder / f"large{10 * scale}k").exists():
        apart(_build_large, kept, 10_000 * scale)
    shutil.copytree(kept / "large", timer.root)
    run, station, site = timer.run, scratch / "station", ("--site", "Bridge 0")
    large_workspace.pretend_surveyed(crackscout.Workspace(timer.root))
    run("status")
    run("export coco", scratch / "all.json", *site)
    run("frames --top 60")
    run("frames")
    frame = run("frames: of one inspection", *site)[0]["id"]
    run("why", frame)
    run("tag element=deck", *site)
    run("elements standoff_m=3", *site)
    run("details client=County", *site)
    run("rig van", "ignore=0 0.8 1 1")
    for name, *arguments in [
        *(["frame_columns"], ["frame_details", frame], ["round_status"], ["recent_tags"], ["findings_version"]),
        *(["list_elements", 1], ["list_retakes", 1], ["too_coarse", 1], ["latest_inspection_id"]),
    ]:
        timer.call(name, *arguments)
    run("scan: 16 more", kept / "card", "--site", "One more")
    for words in "queue --new", "queue", "rounds", "classes", "judge", "reports":
        run(words)
    model = next(row["id"] for row in run("models") if row["family"] == "bridge")
    run("rollback", model)
    run("doctor", status=1)  # since these frames have no originals
    run("forget --yes", "Bridge 1")
    run("enrol drone -o", scratch / "drone", "--address", "127.0.0.1:8883")
    run("pin drone", model)
    run("request", frame)
    run("fleet")
    run("revoke drone")
    crackscout.enrol(crackscout.Workspace(station), "laptop", scratch / "laptop", ["127.0.0.1:8883"])
    run("join", scratch / "laptop")
    run("status: nothing sent yet")


def flight(timer, _, scratch, scale):
    """4 and 40 photos of a drawn wall, and a second visit"""
    run, first = timer.run, ("--date", "2026-06-01")
    photos = apart(fly, card := scratch / "card", SEED, 1 if scale == 1 else 4, 4 if scale == 1 else 10, False)
    run("scan", card, "--site", "Mill", *first)
    run("status --card", card)
    run("findings: the first time")
    listed = run("findings")
    crack = next(row for row in listed if row["class"] == "crack")["id"]
    frame = run("views", crack)[0]["frame"]
    for name, argument in ("findings_in_frame", frame), ("map_uncertainty", frame), ("similar_findings", crack):
        timer.call(name, argument)
    run("review", crack, "--state", "confirmed")
    run("review: all findings", *(row["id"] for row in listed), "--note", "seen")
    run("width", crack, "greatest")
    added = run("add", frame, "20,20", "220,20")[0]["id"]
    run("merge", added, run("split", added, "120,0,240,40")[0]["id"])
    run("undo")
    run("surfaces")
    timer.call("crack_map", 1)
    run("square", frame, "50,50", "350,50", "350,250", "50,250", "--width-mm", 300)
    for kind in "csv", "geojson", "kml", "quantities", "dxf", "html", "pdf", "yolo":
        run(f"export {kind}", scratch / f"out.{kind}")
    run("backup", scratch / "backup.zip")
    run("restore", scratch / "backup.zip", root=scratch / "restored")

    (usb := scratch / "usb").mkdir()
    crackscout.enrol(crackscout.Workspace(scratch / "station"), "laptop", scratch / "laptop", ["127.0.0.1:8883"])
    crackscout.join(crackscout.Workspace(scratch / "restored"), scratch / "laptop")
    run("sync --all --folder", usb, root=scratch / "restored")
    run("station --folder", usb, root=scratch / "station")

    (again := scratch / "again").mkdir()
    for photo in photos:
        cv2.imwrite(again / photo.path.name, cv2.imread(photo.path)[6:, 9:])
    run("scan: a second visit", again, "--site", "Mill", "--date", "2027-06-01")
    run("compare")
    run("import", dataset := write_dataset(scratch / "labelled", photos), root=scratch / "imported")
    run("evaluate", dataset)
    apart(_outline_stains, timer.root)
    run("teach efflorescence")


def _outline_stains(root):
    workspace = crackscout.Workspace(root)
    for stored in crackscout.find_frames(workspace, inspection_id=1):
        shape = crackscout.draw_shape(workspace, stored, "efflorescence", [(40, 60), (200, 60), (120, 200)], "polygon")
        crackscout.save_label(workspace, stored, crackscout.Label(route="mask", annotations=[shape]))


def drive(timer, _, scratch, scale):
    """30 and 300 m of a drawn road"""
    run, road = timer.run, Drive(length_m=30 * scale, stop_at_m=None, seed=SEED)
    card = apart(road.film, scratch / "card")
    run("scan: a video", card / "drive.mp4", "--model", "road", "--track", card / "drive.gpx", "--clock-offset", 0)
    ends = (road.to_picture(0) @ [side, road.chainages[0] + ahead, 1] for side in (-1.8, 1.8) for ahead in (3, 12))
    points = [f"{x / w:.1f},{y / w:.1f}" for x, y, w in ends]
    lens = "--field-of-view", road.view_deg
    run("lane", run("frames: of a drive")[0]["id"], ",".join(points[:2]), ",".join(points[2:]), "--width", 3.6, *lens)
    run("road", write_alignment(card / "line.geojson", road.length_m))
    run("sections: the first time")
    run("sections")
    run("export pdf: of a road", scratch / "road.pdf")


JOBS = {job.__name__: job for job in (frames, flight, drive)}


def main(folder, *names):
    timed = set(TIMED_ELSEWHERE)
    for job in map(JOBS.get, names or JOBS):
        costs = []
        for scale in 1, 10:
            with tempfile.TemporaryDirectory() as scratch:
                job(timer := Timer(Path(scratch, "workspace")), Path(folder), Path(scratch), scale)
            costs.append(timer.costs)
        timed |= {words.split()[0].rstrip(":") for words in costs[0]}
        print(f"\n{job.__doc__}\n{'':28}imports     work   at 10x    peak")
        for words, small in costs[0].items():
            large = costs[1][words]
            peak = f"{large.megabytes:5} MB" if large.megabytes else ""
            flag = "  WORSE THAN LINEAR" * (large.work_s > MOST_GROWTH * max(small.work_s, NOISE_S))
            print(
                f"{words:28}{large.imports_s:5.2f} s {small.work_s:6.2f} s {large.work_s:6.2f} s{peak}{flag}",
                flush=True,
            )
    print("", *(f"{name} is timed by {where}" for name, where in TIMED_ELSEWHERE.items()), sep="\n")
    print("Not timed in this run:", *sorted(typer.main.get_command(build_app()).commands.keys() - timed) or ["nothing"])


if __name__ == "__main__":
    main(*sys.argv[1:])
