"""Finding the track that a camera wrote for a video."""

import os
import re
from contextlib import suppress
from pathlib import Path

_SUFFIXES = (".srt", ".ass", ".gpx", ".nmea", ".nma", ".gps", ".csv", ".dat", ".log")  # the likeliest first
_TRACK_FOLDER = re.compile(r"\d*(gps|gpx|nmea)(data|logs?)?", re.IGNORECASE)


def find_sidecars(video: Path) -> list[Path]:
    """Returns the files that may be its track, the likeliest first.

    They lie beside it or in a GPS folder of its card. They have its name or, as a track that several cameras or
    clips share, a date with which its name starts.
    """
    folders = [
        place / name for place in video.parents[:4] for name in _names_in(place) if _TRACK_FOLDER.fullmatch(name)
    ]
    own = video.stem.casefold()
    files = [
        folder / name
        for folder in (video.parent, *folders)
        for name in _names_in(folder)
        if name.lower().endswith(_SUFFIXES)
        and own.startswith(stem := name.rpartition(".")[0].casefold())
        and ((stem == own and folder == video.parent) or len(re.findall(r"\d", stem)) >= 8)
    ]
    return sorted(files, key=lambda file: (-len(file.stem), _SUFFIXES.index(file.suffix.lower())))


def _names_in(folder: Path) -> list[str]:
    with suppress(OSError):
        return sorted(os.listdir(folder))  # noqa: PTH208 (a card has thousands of clips, and paths are slow to make)
    return []
