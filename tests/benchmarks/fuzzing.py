"""Fuzzes the track or the label parsers, from the tests' own files. It needs atheris.

python -m tests.benchmarks.fuzzing tracks|labels PROCESSOR_SECONDS
"""

import os
import shutil
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["crackscout_edge"]):
    from crackscout_edge.ingest.capture import Capture
    from crackscout_edge.ingest.tracks.formats import read_track
    from crackscout_edge.ingest.tracks.gpmf import track_of_gpmf
    from crackscout_edge.ingest.tracks.track import moment_of
    from crackscout_edge.labels.datasets import read_dataset
    from crackscout_edge.system.errors import BadContentError

from crackscout_models.synthetic.drive import write_gpx
from tests.edge_core.test_embedded_tracks import device, gps5, gps9
from tests.edge_core.test_flight_logs import LOGS
from tests.edge_core.test_tool_layouts import LAYOUTS
from tests.labelling import HEIGHT, WIDTH, classes_of

WORDS = [
    "nan",
    "inf",
    "1e999",
    "-1",
    "0",
    "9" * 30,
    "null",
    "[]",
    "{}",
    "true",
    '""',
    "²",
    "٣",
    "\0",
    "+99:99",
    "255",
]


def read_any_track(folder):
    packet = folder / "gpmf"
    track = track_of_gpmf([(0, 1, packet.read_bytes())]) if packet.exists() else read_track(folder / "log.txt")
    for second in track.seconds[0], track.seconds[-1], sum(track.seconds[:2]) / 2:
        moment_of(second, track.clock)
        Capture(**track.at(second))


def read_any_labels(folder):
    for files in read_dataset(folder, classes_of("road"), {"my wall": folder, "my_wall": folder}).values():
        for file in files:
            file.checked_label(classes_of("road"), WIDTH, HEIGHT)


def main(kind, seconds):
    scratch = Path(tempfile.mkdtemp())
    if kind == "tracks":
        points = write_gpx(scratch / "a.gpx", ("2026-05-12T08:00:00Z", 47, 8), ("2026-05-12T10:00:09+02:00", 47, 9))
        texts = {tool: text for tool, (text, *_) in LOGS.items()} | {"GPX": points.read_text()}
        sets, read = {tool: {"log.txt": text} for tool, text in texts.items()}, read_any_track
        sets["GoPro"] = {"gpmf": device(gps5([47, 48]), gps9([(47, 3)]))}
    else:
        sets, read = {tool: members for tool, (_, members) in LAYOUTS.items()}, read_any_labels
    targets, runs, faults = [], Counter(), set()  # an input's first byte chooses the file that the rest replaces
    (corpus := scratch / "corpus").mkdir()
    for number, (tool, members) in enumerate(sets.items()):
        folder = scratch / str(number) / "a/b"
        for name, content in members.items():
            if not name.endswith("/") and not name.startswith("__"):
                (path := folder / name.replace("\\", "/")).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content := content.encode() if isinstance(content, str) else content)
                (corpus / str(len(targets))).write_bytes(bytes([len(targets)]) + content)
                targets.append((tool, folder, path, content))
    (scratch / "words").write_text(
        "".join('"\\x' + word.encode().hex(" ").replace(" ", "\\x") + '"\n' for word in WORDS)
    )
    deadline = time.process_time() + seconds

    def try_one(data):
        tool, folder, path, sound = targets[data[0] % len(targets) if data else 0]
        path.write_bytes(data[1:])
        try:
            with suppress(BadContentError), warnings.catch_warnings():
                warnings.simplefilter("error", RuntimeWarning)
                read(folder)
        except Exception as error:
            ours = [frame for frame in traceback.extract_tb(error.__traceback__) if "crackscout_edge" in frame.filename]
            if (fault := (type(error), (ours and f"{ours[-1].filename}:{ours[-1].lineno}") or "")) not in faults:
                faults.add(fault)
                print(f"FAULT {fault[1]} {error!r:.200}\n    {path.name}: {data[1:]!r:.600}", flush=True)
        path.write_bytes(sound)
        runs[tool if kind == "tracks" else path.suffix] += 1
        if time.process_time() > deadline:
            print(f"{runs.total():,} inputs, {len(faults)} faults: {dict(runs)}", flush=True)
            shutil.rmtree(scratch)
            os._exit(bool(faults))

    atheris.Setup(
        [sys.argv[0], str(corpus), f"-dict={scratch / 'words'}", "-seed=1", "-timeout=30", "-verbosity=0"], try_one
    )
    atheris.Fuzz()


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]))
