"""Ranking, filtering and routing a large pool from stored scores and matches, then filling a batch.

python -m tests.benchmarks.ranking FOLDER [FRAMES]
"""

import sys
import time
from pathlib import Path

import crackscout
from crackscout_edge.pipeline.rank import rank
from crackscout_models.families import find_bundle
from tests import large_workspace


def main(folder, count="100000"):
    folder = Path(folder)
    workspace = crackscout.Workspace(folder / "large") if folder.exists() else large_workspace.build(folder, int(count))
    bundle = find_bundle(workspace, "bridge")
    workspace.sql("update inspections set ranked_as = null")
    for name, work in (
        ("rank", lambda: rank(workspace, bundle)),
        ("new batch", lambda: crackscout.next_batch(workspace, new=True)),
    ):
        started = time.perf_counter()
        work()
        print(f"{name}: {time.perf_counter() - started:.1f} s")
    print(crackscout.status(workspace)["status"])


if __name__ == "__main__":
    main(*sys.argv[1:])
