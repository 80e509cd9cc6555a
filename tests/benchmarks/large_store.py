"""Processor time of the outbox, an idle sync, an import and a backup, on a copy of a large workspace.

python -m tests.benchmarks.large_store FOLDER [FRAMES]
"""

import shutil
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import crackscout
from crackscout_edge.pipeline import label_import
from crackscout_edge.pipeline.rank import rank
from crackscout_edge.system.files import sha256
from crackscout_edge.workspace.deliveries import station_of
from crackscout_edge.workspace.frames import copy_path
from crackscout_models.families import find_bundle
from crackscout_sync.outbox import Outbox
from tests import large_workspace
from tests.sync.rig import Rig

LABELS, IDLE_S, EPOCH = 2000, 60, "0" * 16


@contextmanager
def timed(name):
    started = time.process_time()
    yield
    print(f"{name:48}{time.process_time() - started:6.2f} s", flush=True)


def pretend_delivered(device, station):
    """Leaves both as a survey of every frame and a whole sync would, as far as the device can tell."""
    deliver = "insert into deliveries select ?, ?, frame_id, frame_id, ?, 1, null from rankings where {} order by 3"
    large_workspace.pretend_surveyed(device)
    with device.writing():
        for kind, which in ("card", "true"), ("survey", "true"), ("original", "status != 'duplicate'"):
            device.sql(deliver.format(which), station_of(device), kind, EPOCH)
    station.sql("insert into epochs values (?, 1)", EPOCH)


def idle(device):
    stop, welcome = threading.Event(), threading.Event()
    options = {"once": False, "stop": stop, "progress": lambda *_: welcome.set()}
    (syncing := threading.Thread(target=crackscout.sync, args=[device], kwargs=options)).start()
    assert welcome.wait(60)
    time.sleep(15)
    with timed(f"{IDLE_S} s of idle sync"):
        time.sleep(IDLE_S)
    stop.set()
    syncing.join()


def import_by_name(workspace, folder, count):
    folder.mkdir(parents=True)
    (folder / "classes.txt").write_text("crack\n")
    for number in range(0, count, max(1, count // LABELS)):
        (folder / f"DJI_{number:06}.txt").write_text("0 0.5 0.5 0.2 0.3\n")
    bundle = find_bundle(workspace, "bridge")
    with timed(f"importing {LABELS} labels without images"):
        label_import.import_labels(workspace, folder.parent, bundle.manifest)
    with timed("ranking every frame against them"):
        rank(workspace, bundle)


def back_up_and_restore(workspace, scratch, count):
    for content in (str(number).encode() for number in range(count)):  # whose hashes are the frames' ids
        (path := copy_path(workspace, sha256(content))).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    with timed("backup, with originals of a few bytes"):
        crackscout.back_up(workspace, scratch / "all.zip")
    with timed("restore"):
        crackscout.restore(scratch / "all.zip", scratch / "restored")


def main(folder, count="100000"):
    if not (folder := Path(folder)).exists():
        large_workspace.build(folder, int(count)).checkpoint()
    with tempfile.TemporaryDirectory() as scratch, Rig(scratch := Path(scratch), "embedded") as rig:
        shutil.copytree(folder / "large", scratch / "laptop")
        device = rig.device("laptop")
        count = device.value("select count(*) from frames")
        with timed("counting the outbox, with nothing sent"):
            Outbox(device).backlog()
        pretend_delivered(device, rig.station)
        with timed("counting the outbox, with all sent"):
            assert not Outbox(device).backlog().items
        idle(device)
        import_by_name(device, scratch / "dataset/set/labels", count)
        back_up_and_restore(device, scratch, count)
        with timed("forgetting one inspection"):
            crackscout.forget(device, "Bridge 0")


if __name__ == "__main__":
    main(*sys.argv[1:])
