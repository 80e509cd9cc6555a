"""Finding and reading the image files under what the user points at."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from crackscout_edge.errors import BadContentError, CrackscoutError
from crackscout_edge.ingest.pixels import MAX_FILE_BYTES
from crackscout_edge.workspace.workspace import DATABASE_NAME

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".tif", ".tiff"})
# Photos that we cannot decode are still listed, so that they are reported and not silently left on the card.
_OTHER_PHOTO_SUFFIXES = frozenset({".heic", ".heif", ".webp", ".bmp", ".avif"})


def find_images(sources: Iterable[Path]) -> list[Path]:
    found: dict[Path, None] = {}
    for source in sources:
        if not source.exists():
            raise CrackscoutError(f"{source} does not exist")
        if source.is_dir():
            found.update((path, None) for path in walk_files(source.resolve()) if _is_worth_reading(path))
        else:
            found[source.resolve()] = None
    return list(found)


def _is_worth_reading(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES | _OTHER_PHOTO_SUFFIXES or path.is_dir()


def walk_files(root: Path) -> Iterator[Path]:
    """Every file that is not hidden or part of a workspace, and then every folder that could not be listed."""
    unreadable: list[OSError] = []
    for folder, subfolders, names in os.walk(root, onerror=unreadable.append):
        if DATABASE_NAME in names:
            subfolders.clear()
            continue
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        yield from (Path(folder, name) for name in sorted(names) if not name.startswith("."))
    yield from (Path(error.filename) for error in unreadable)  # reading them reports the reason


def read_file(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise BadContentError(f"it is larger than the limit of {MAX_FILE_BYTES >> 20} MB")
        return path.read_bytes()
    except OSError as error:
        raise BadContentError(f"it cannot be read: {error.strerror}") from error
