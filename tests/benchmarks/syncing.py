"""Sync with real processes and both brokers: python -m tests.benchmarks.syncing [faults] [slow] [fast] [fleet]"""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil

import crackscout
from crackscout_edge.workspace.frames import find_frames
from tests.commands import wait_until
from tests.public_data import DATA
from tests.sync.rig import BROKERS, Rig, add_photos, assert_same_content, survive_faults

rng = np.random.default_rng(0)


def faults(rig):
    return f"all arrived once and whole after {dict(survive_faults(rig, 100, seed=BROKERS.index(rig.broker) + 1))}"


def useful_share(rig, bits_per_second, seconds):
    """From the first chunk of an original, so the window's growth counts against it."""
    name = f"d{bits_per_second}"
    device = rig.device(name, rig.proxy(bits_per_second, 0.3).port)
    add_photos(device, 1, 20_000_000, rng)
    partial = rig.station.root / "incoming" / name / device.value("select id from frames")
    rig.start_syncing(device)
    first, start = wait_until(lambda: partial.exists() and partial.stat().st_size), time.monotonic()
    time.sleep(seconds)
    return device, 8 * (partial.stat().st_size - first) / (time.monotonic() - start) / bits_per_second


def slow(rig):
    _, crawling = useful_share(rig, 64_000, 15)
    rig.kill("device")
    device, share = useful_share(rig, 1_000_000, 30)
    delays = []
    for photo in sorted((DATA / "wall-photos").glob("*.jpg"))[:3]:
        crackscout.scan(device, photo)
        start = time.monotonic()
        wait_until(lambda photo=photo: find_frames(rig.station, path=str(photo.resolve())))
        delays.append(time.monotonic() - start)
    return (
        f"useful bytes {share:.0%} of 1 Mbit/s and {crawling:.0%} of 64 kbit/s; "
        f"a new card took at most {max(delays):.1f} s"
    )


def fast(rig):
    device = rig.device("drone")
    add_photos(device, 80, 6_000_000, rng)
    start = time.monotonic()
    crackscout.sync(device, everything=True)
    seconds = time.monotonic() - start
    assert_same_content(device, rig.station)
    return f"{device.value('select total(size_bytes) from frames') / seconds / 1e6:.0f} MB/s, connecting included"


def fleet(rig):
    devices = [rig.device(f"d{number}") for number in range(50)]
    for device in devices:
        add_photos(device, 4, 3_000_000, rng)
    processes, start, peaks = [psutil.Process(process.pid) for process in rig.processes.values()], time.monotonic(), []
    all_started = None
    with ThreadPoolExecutor(len(devices)) as pool:
        runs = [pool.submit(crackscout.sync, device, everything=True) for device in devices]
        while not all(run.done() for run in runs):
            peaks.append(sum(process.memory_info().rss for process in processes))
            if not all_started and rig.station.value("select count(distinct origin) from frames") == len(devices):
                all_started = time.monotonic() - start
            time.sleep(0.1)
    assert sum(run.result().delivered["original"] for run in runs) == 200
    return (
        f"50 devices had each delivered something after {all_started:.0f} s "
        f"and all 600 MB after {time.monotonic() - start:.0f} s; "
        f"station and broker peaked at {max(peaks) / 1e6:.0f} MB"
    )


if __name__ == "__main__":
    for name in sys.argv[1:] or ("slow", "fast", "fleet", "faults"):
        for broker in BROKERS:
            with tempfile.TemporaryDirectory() as scratch, Rig(Path(scratch), broker) as rig:
                print(f"{name}, {broker}: {globals()[name](rig)}", flush=True)
