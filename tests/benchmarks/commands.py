"""Every command that reads a whole workspace, on a large one.

python -m tests.benchmarks.commands FOLDER [FRAMES]
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import crackscout
from tests import large_workspace
from tests.commands import COMMAND


def measure(*arguments):
    started = time.perf_counter()
    with subprocess.Popen(
        [*COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    name = " ".join(str(word) for word in arguments[:3] if not isinstance(word, Path) and word != "-w")
    seconds, code = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
    print(f"{name:32}{seconds:6.2f} s {usage.ru_maxrss >> 10:5} MB, status {code}", flush=True)


def main(folder, count="100000"):
    folder = Path(folder)
    if not folder.exists():  # apart, since a command's peak memory starts from this process's
        builder = multiprocessing.Process(target=large_workspace.build, args=(folder, int(count)))
        builder.start()
        builder.join()
    workspace = crackscout.Workspace(folder / "large")
    frame, site = workspace.value("select id from frames")[:12], ("--site", "Bridge 0")
    measure("--help")
    with tempfile.TemporaryDirectory() as scratch:
        for arguments in [
            ["status"],
            ["frames", "--top", 60],
            ["frames", "--json"],
            ["why", frame],
            ["tag", "element=deck", *site],
            ["scan", folder / "card", "--site", "One more"],
            ["queue", "--new"],
            ["queue"],
            ["rounds"],
            ["models"],
            ["classes"],
            ["fleet"],
            ["export", "coco", Path(scratch, "all.json"), *site],
            ["doctor"],  # it ends with status 1, since these frames have no originals
        ]:
            measure(*arguments, "-w", workspace.root)
        station = crackscout.Workspace(Path(scratch, "station"))
        crackscout.enrol(station, "laptop", Path(scratch, "enrolment"), ["127.0.0.1:8883"])
        crackscout.join(workspace, Path(scratch, "enrolment"))
        measure("status", "--json", "-w", workspace.root)  # now with a backlog to count
        workspace.sql("delete from facts where name in ('enrolment', 'station')")


if __name__ == "__main__":
    main(*sys.argv[1:])
