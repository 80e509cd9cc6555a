"""From a card to an issued PDF, beside the peer's bare pass: python -m tests.benchmarks.whole_job PEER_FOLDER [FRAMES]

The flights are cut from the wall photos, enlarged so that each frame has 20 MP. The second has twice the frames.
"""

import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks import scan_speed  # first, as it limits numpy's threads as the command line does

# isort: split
import cv2
import numpy as np

import crackscout

SIZE = 5472, 3648


def both_clocks():
    return np.array([time.perf_counter(), time.process_time()])


def job_seconds(card):
    """In a running program, so without its imports, but with loading the detector."""
    with tempfile.TemporaryDirectory() as folder:
        started, workspace = both_clocks(), crackscout.Workspace(Path(folder, "workspace"))
        frames = crackscout.scan(workspace, card, tags={"mm_per_px": "0.2"}).scored
        crackscout.export_findings(workspace, "pdf", Path(folder, "report.pdf"))
        return (both_clocks() - started) / frames


def fly(folder, frames):
    """Two rows along the wall photos laid side by side, at 75% overlap."""
    wall = cv2.hconcat([cv2.resize(cv2.imread(path), (5862, SIZE[1] * 5 // 4)) for path in scan_speed.PHOTOS])
    folder.mkdir()
    for number in range(frames):
        left, top = number // 2 * SIZE[0] // 4, number % 2 * SIZE[1] // 4
        cv2.imwrite(folder / f"{number:03}.jpg", wall[top : top + SIZE[1], left : left + SIZE[0]])
    return folder


def main(peer_folder, frames=12):
    graph, threads = scan_speed.fastest_peer(peer_folder)
    with tempfile.TemporaryDirectory() as scratch:
        cards = {"wall photos": (scan_speed.PHOTOS, cv2.imread(scan_speed.PHOTOS[0]).shape[:2], 3)}
        for count in frames, 2 * frames:
            cards[f"a flight of {count}"] = fly(Path(scratch, str(count)), count), SIZE, 1
        job_seconds(scan_speed.PHOTOS[0])
        for name, (card, size, repeats) in cards.items():
            tiles = scan_speed.peer_tiles(size)
            runs = [
                (job_seconds(card), scan_speed.peer_seconds(graph, tiles, threads, both_clocks)) for _ in range(repeats)
            ]
            for clock, job, peer in zip(("elapsed", "processor"), *np.median(runs, axis=0), strict=True):
                print(
                    f"{name}, {clock}: {job:.2f} s a frame; the peer {peer:.2f} s; {peer / job:.2f}x as fast",
                    flush=True,
                )


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
