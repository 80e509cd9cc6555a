"""The day of a photo that bears no date, from the photos beside it."""

from datetime import date
from functools import lru_cache
from pathlib import Path

from crackscout_edge.ingest.metadata import read_capture
from crackscout_edge.ingest.sources import IMAGE_SUFFIXES, read_photo
from crackscout_edge.system.errors import BadContentError


def date_from_folder(path: Path) -> date | None:
    """Returns the day of the last dated photo before it in its folder, by name, or else of the first after it."""
    return _dates_in(path.parent, path.parent.stat().st_mtime_ns).get(path.name)


@lru_cache(maxsize=8)
def _dates_in(folder: Path, changed_ns: int) -> dict[str, date | None]:
    names = sorted(path.name for path in folder.iterdir())
    own = {name: _date_of(folder / name) for name in names}
    latest, dates = next(filter(None, own.values()), None), {}
    for name in names:
        dates[name] = latest = own[name] or latest
    return dates


def _date_of(path: Path) -> date | None:
    if path.suffix.lower() not in IMAGE_SUFFIXES or not path.is_file():
        return None
    return _date_in_file(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=100_000)
def _date_in_file(path: Path, changed_ns: int) -> date | None:
    """Remembered, since a watched folder changes with each photo that arrives."""
    try:
        taken = read_capture(read_photo(path)).captured_at
    except BadContentError:
        return None
    return taken.date() if taken else None
