"""The day of a photo that bears no date, from the photos beside it."""

from bisect import bisect_left
from datetime import date
from functools import lru_cache
from pathlib import Path

from crackscout_edge.ingest.metadata import read_capture
from crackscout_edge.ingest.sources import IMAGE_SUFFIXES, read_photo
from crackscout_edge.system.errors import BadContentError

_NEIGHBOURS = 20  # on each side, and as many from all over the folder, so that one photo does not cost reading all


def date_from_folder(path: Path) -> date | None:
    """Returns the day of the last dated photo before it in its folder, by name, or else of one after it."""
    names = _photos_in(path.parent, path.parent.stat().st_mtime_ns)
    place = bisect_left(names, path.name)
    before, after = names[max(0, place - _NEIGHBOURS) : place][::-1], names[place + 1 : place + _NEIGHBOURS]
    spread = names[:: 1 + len(names) // _NEIGHBOURS]
    return next(filter(None, (_date_of(path.with_name(name)) for name in (*before, *after, *spread))), None)


@lru_cache(maxsize=8)
def _photos_in(folder: Path, changed_ns: int) -> list[str]:
    return sorted(path.name for path in folder.iterdir() if path.suffix.lower() in IMAGE_SUFFIXES)


def _date_of(path: Path) -> date | None:
    try:
        return _date_in_file(path, path.stat().st_mtime_ns)
    except (OSError, BadContentError):
        return None


@lru_cache(maxsize=1000)
def _date_in_file(path: Path, changed_ns: int) -> date | None:
    return read_capture(read_photo(path)).day
