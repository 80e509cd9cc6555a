"""A folder that files keep arriving in."""

import time
from contextlib import suppress
from pathlib import Path

from crackscout_edge.ingest.sources import find_media
from crackscout_edge.system.errors import CrackscoutError

_SETTLED_S = 1.0


class WatchedFolder:
    """It is listed again and again, since network shares and camera mounts announce no changes."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.is_there = folder, True
        self._seen: dict[Path, tuple[tuple[int, int], float]] = {}  # size and time of change, and since when
        self._taken: dict[Path, tuple[int, int]] = {}

    def settled(self) -> list[tuple[Path, float]]:
        """Returns the files that have stopped changing, each with the second at which it appeared.

        One that changes comes again.
        """
        try:
            paths, self.is_there = find_media([self.folder]), True
        except CrackscoutError:  # the card is out, or the share is down
            paths, self.is_there = [], False
        now, seen, ready = time.monotonic(), {}, []
        for path in paths:
            with suppress(OSError):
                state = (status := path.stat()).st_size, status.st_mtime_ns
                before, since = self._seen.get(path, (state, now))
                seen[path] = state, since if before == state else now
                if now - seen[path][1] >= _SETTLED_S and self._taken.get(path) != state:
                    ready.append((path, seen[path][1]))
        self._seen, self._taken = seen, {path: state for path, state in self._taken.items() if path in seen}
        return ready

    def mark_taken(self, path: Path) -> None:
        self._taken[path] = self._seen[path][0]
