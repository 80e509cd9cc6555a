"""Finding and reading the photos and videos under what the user points at."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from crackscout_edge.ingest.jpeg_damage import has_blank_sectors
from crackscout_edge.ingest.live.names import shown_source
from crackscout_edge.ingest.pixels import MAX_FILE_BYTES
from crackscout_edge.system.errors import BadContentError, CrackscoutError
from crackscout_edge.system.files import DATABASE_NAME, PathLike

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".tif", ".tiff"})
VIDEO_SUFFIXES = frozenset({".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm", ".mts", ".m2ts", ".ts"})
# Photos that we may not decode are still listed, so that they are reported and not silently left on the card.
_PHOTO_SUFFIXES = IMAGE_SUFFIXES | {".heic", ".heif", ".hif", ".webp", ".bmp", ".avif"}
_RAW_SUFFIXES = frozenset({".dng", ".arw", ".gpr", ".cr2", ".cr3", ".nef", ".raf", ".rw2", ".orf", ".iiq"})
# Thumbnails, low-resolution proxies, and what operating systems leave on a card.
_LITTER_FILE = re.compile(
    r"^\.|^lrv_|\.(thm|scr|lrv|lrf)$|[._-](thm|thumb|thumbnail)\.(jpe?g|png)$"
    r"|^(thumbs\.db|desktop\.ini)$",
    re.IGNORECASE,
)
_LITTER_FOLDER = re.compile(
    r"/(\.[^/]*|\d*_?(thm|thmbnl|thumbs?|thumbnails?)|m4root/sub"
    r"|@eadir|__macosx|\$recycle\.bin|system volume information)$",
    re.IGNORECASE,
)


def shown_path(path: Path) -> str:
    return os.fsencode(path).decode(errors="replace")


def expand(source: PathLike) -> list[Path]:
    """Returns the path, or the media and folders that its * and ? match, since Windows' shells leave those to us."""
    if os.path.exists(source):  # noqa: PTH110 (Path.exists raises on a name that is too long)
        return [Path(source)]
    pattern = str(source).replace("[", "[[]") if re.search("[*?]", str(source)) else ""
    matches = sorted(map(Path, glob.glob(pattern)))  # noqa: PTH207 (Path.glob takes no absolute pattern)
    if matches := [path for path in matches if _is_worth_reading(path) and not _is_litter(path)]:
        return matches
    raise CrackscoutError(f"{shown_source(str(source))} {'matches no photo or video' if pattern else 'does not exist'}")


def _is_litter(path: Path) -> bool:
    return bool(_LITTER_FOLDER.search(path.absolute().as_posix()) if path.is_dir() else _LITTER_FILE.search(path.name))


def find_media(sources: Iterable[Path]) -> list[Path]:
    """Lists the photos and videos. A RAW file beside its JPEG is the same frame, and is left out."""
    found: dict[Path, None] = {}
    for source in sources:
        for match in expand(source):
            if match.is_dir():
                found.update((path, None) for path in walk_files(match.resolve()) if _is_worth_reading(path))
            else:
                found[match.resolve()] = None
    developed = {str(path.with_suffix("")).casefold() for path in found if path.suffix.lower() in _PHOTO_SUFFIXES}
    return [
        path
        for path in found
        if path.suffix.lower() not in _RAW_SUFFIXES or str(path.with_suffix("")).casefold() not in developed
    ]


def find_images(sources: Iterable[Path]) -> list[Path]:
    return [path for path in find_media(sources) if not is_video(path)]


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def _is_worth_reading(path: Path) -> bool:
    return (
        path.suffix.lower() in _PHOTO_SUFFIXES
        or path.suffix.lower() in _RAW_SUFFIXES
        or is_video(path)
        or path.is_dir()
    )


def walk_files(root: Path) -> Iterator[Path]:
    """Yields every file that is not litter or part of a workspace, and then every folder that could not be listed."""
    unreadable: list[OSError] = []
    for folder, subfolders, names in os.walk(root, onerror=unreadable.append):
        if DATABASE_NAME in names:
            subfolders.clear()
            continue
        subfolders[:] = sorted(name for name in subfolders if not _LITTER_FOLDER.search(Path(folder, name).as_posix()))
        yield from (Path(folder, name) for name in sorted(names) if not _LITTER_FILE.search(name))
    yield from (Path(error.filename) for error in unreadable)  # reading them reports the reason


def read_photo(path: Path) -> bytes:
    if path.suffix.lower() in _RAW_SUFFIXES:  # it would pass for a TIFF of its own thumbnail
        raise BadContentError("it is a RAW file with no JPEG beside it; develop it first")
    if has_blank_sectors(content := read_file(path)):
        raise BadContentError("the image is damaged: a stretch in its middle is blank")
    return content


def read_file(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise BadContentError(f"it is larger than the limit of {MAX_FILE_BYTES >> 20} MB")
        return path.read_bytes()
    except OSError as error:
        raise BadContentError(f"it cannot be read: {error.strerror}") from error
