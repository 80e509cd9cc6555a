"""Scan speed and memory, beside the peer: python -m tests.benchmarks.scan_speed [PEER_FOLDER]"""

import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command line does

import numpy as np
import psutil

import crackscout
from crackscout_edge.inference.runtime import onnxruntime
from crackscout_edge.ingest.pixels import decode, encode_jpeg
from crackscout_edge.system.parallel import usable_cores
from crackscout_models.synthetic.cracks import draw_crack
from tests.commands import COMMAND
from tests.public_data import DATA

PHOTOS = sorted((DATA / "wall-photos").glob("*.jpg"))
PEER_TILE, PEER_STEP = 640, 512
REPEATS = 5


def scan_seconds(sources, model="bridge", passes=20, clock=time.perf_counter):
    """For each frame, from file to stored copy, committed row and ranking. Loading the model is left out."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "settings.toml").write_text(f"[inference]\npasses = {passes}")
        workspace, tiny = crackscout.Workspace(Path(folder)), Path(folder, "tiny.jpg")
        tiny.write_bytes(encode_jpeg(np.zeros((8, 8, 3), np.uint8), 90))
        crackscout.scan(workspace, tiny, model=model)
        start = clock()
        crackscout.scan(workspace, tiny, model=model)
        loaded = clock()
        report = crackscout.scan(workspace, sources, model=model)
        return (clock() - loaded - (loaded - start)) / report.scored


def peer_seconds(graph, tiles, threads, clock=time.perf_counter):
    """One bare pass over a frame's tiles: no decoding, no cutting, no post-processing."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    tile = {"images": np.random.default_rng(0).random((1, 3, PEER_TILE, PEER_TILE), np.float32)}
    with ThreadPoolExecutor(usable_cores() // threads) as pool:
        list(pool.map(lambda _: session.run(None, tile) and None, range(4)))
        start = clock()
        list(pool.map(lambda _: session.run(None, tile) and None, range(tiles)))
    return clock() - start


def peer_tiles(size):
    return math.prod(math.ceil((side - PEER_TILE) / PEER_STEP) + 1 for side in size)


def fastest_peer(peer_folder, clock=time.perf_counter):
    """Its graph, and the threads for each tile."""
    setups = [(graph, threads) for graph in sorted(peer_folder.glob("*.onnx")) for threads in {1, usable_cores()}]
    return min(setups, key=lambda setup: peer_seconds(setup[0], 16, setup[1], clock), default=None)


def headline(peer_folder, clock):
    tiles, fastest = peer_tiles(decode(PHOTOS[0].read_bytes()).shape[:2]), fastest_peer(peer_folder, clock)
    runs = [
        (
            scan_seconds(PHOTOS, clock=clock),
            scan_seconds(PHOTOS, passes=1, clock=clock),
            peer_seconds(fastest[0], tiles, fastest[1], clock) if fastest else math.nan,
        )
        for _ in range(REPEATS)
    ]
    twenty, one, peer = map(statistics.median, zip(*runs, strict=True))
    print(f"wall photos: {twenty:.3f} s a frame with T = 20, {twenty / one:.2f}x the time with T = 1")
    if fastest:
        print(
            f"peer ({fastest[0].stem}, {tiles} tiles, {fastest[1]} threads a tile): "
            f"{peer:.2f} s; scan is {peer / twenty:.1f}x faster"
        )


def command_profile(*arguments):
    """Seconds to the first committed frame, and the resident memory in MB every 10 ms."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
        start, first, memory = time.perf_counter(), math.nan, []
        process = psutil.Popen(
            [*COMMAND, "scan", *map(str, arguments), "-w", folder], stdout=subprocess.DEVNULL, stderr=log
        )
        while process.poll() is None:
            memory.append(process.memory_info().rss / 1e6)
            if math.isnan(first) and log.tell():
                first = time.perf_counter() - start
            time.sleep(0.01)
    assert process.returncode == 0
    return first, memory


def write_variants(folder, image, count):
    """Different ids for one picture, so that none is skipped as seen."""
    folder.mkdir()
    jpeg = encode_jpeg(image, 90)
    for number in range(count):
        (folder / f"{number}.jpg").write_bytes(jpeg + number.to_bytes(2, "big"))
    return folder


def main(scratch, peer_folder):
    # Processor time stays comparable on a machine that is busy with other work.
    for name, clock in ("elapsed time", time.perf_counter), ("processor time", time.process_time):
        print(name)
        headline(peer_folder, clock)
    first, memory = command_profile(*PHOTOS)
    print(f"command line: first result after {first:.1f} s, peak memory {max(memory):.0f} MB")
    road = statistics.median(scan_seconds(DATA / "road-boxes/train/images", "road") for _ in range(3))
    print(f"512 px road frames: {1 / road:.0f} a second")

    photo, rng = decode(PHOTOS[0].read_bytes()), np.random.default_rng(0)
    _, memory = command_profile(write_variants(scratch / "large", np.tile(photo, (2, 2, 1))[:6000, :8000], 6))
    print(f"48 MP frames: peak memory {max(memory):.0f} MB")
    _, memory = command_profile(DATA / "wall-cracks/images/train")
    print(
        "1,238 frames: peak memory in each quarter of the run",
        [round(part.max()) for part in np.array_split(memory, 4)],
        "MB",
    )

    tiles = [decode(path.read_bytes()) for path in sorted((DATA / "wall-tiles/clean").iterdir())[:4]]
    clean = np.pad(tiles[0], ((0, 3584 - 256), (0, 4608 - 256), (0, 0)), "symmetric")
    cracked = clean.astype(np.float32)
    for top, left in np.ndindex(14, 18):
        draw_crack(rng, cracked[256 * top :][:256, 256 * left :][:, :256], width_px=2.5, contrast=0.5)
    frames = {"clean": clean, "cracked": cracked.astype(np.uint8)}
    sound, broken = (scan_seconds(write_variants(scratch / name, image, 4)) for name, image in frames.items())
    print(f"a crack in every 256 px cell: {broken / sound:.2f}x the time of a clean frame")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), Path(sys.argv[1] if len(sys.argv) > 1 else "build/peers"))
