"""The whole loop with sixty labels on real bridge decks: python -m tests.benchmarks.real_decks"""

import tempfile
from pathlib import Path

from tests.e2e.test_loop import run_loop
from tests.public_data import DATA


def main():
    with tempfile.TemporaryDirectory() as folder:
        before, after = run_loop(Path(folder), *(DATA / "bridge-decks" / part for part in ("pool", "val", "test")), 60)
    assert after >= before + 0.02


if __name__ == "__main__":
    main()
