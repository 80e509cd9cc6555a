"""Pairing a dataset's images with the label files that lie beside them."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import TypeVar
from urllib.parse import unquote

from crackscout_edge.ingest.sources import find_images, walk_files
from crackscout_edge.labels.label import Split
from crackscout_edge.system.errors import BadContentError
from crackscout_edge.system.files import read_text

Found = TypeVar("Found")
_SPLITS: dict[str, Split] = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")  # Label Studio's


def split_named(name: str) -> Split | None:
    return _SPLITS.get(re.sub(r"^obj_(.*)_data$", r"\1", name.casefold()))


def nearby_folders(folder: Path) -> tuple[Path, ...]:
    """Where a dataset may list its classes: in the labels' folder, or up to two above it."""
    return folder, *folder.resolve().parents[:2]


def read_lines(path: Path) -> list[str]:
    return [line.strip() for line in read_text(path).splitlines() if line.strip()]


def listed_classes(folder: Path, file_name: str) -> tuple[str, ...]:
    """Returns the names in the nearest list of classes with this file name. After a colon comes a colour."""
    listing = next((place / file_name for place in nearby_folders(folder) if (place / file_name).is_file()), None)
    return tuple(line.partition(":")[0] for line in read_lines(listing)) if listing else ()


def subfolder(folder: Path, *names: str) -> Path | None:
    """The first child with one of these names, in any letter case."""
    children = {child.name.casefold(): child for child in folder.iterdir() if child.is_dir()}
    return next((children[name] for name in names if name in children), None)


def by_stem(paths: Iterable[Path], root: Path) -> dict[str, Path]:
    """Files by their path below `root`, without suffix or letter case."""
    found: dict[str, Path] = {}
    for path in paths:
        key = path.relative_to(root).with_suffix("").as_posix().casefold()
        if found.setdefault(key, path) != path:
            raise BadContentError(f"{found[key]} and {path.name} share a name, so their labels cannot be told apart")
    return found


def images_by_stem(folder: Path) -> dict[str, Path]:
    return by_stem(find_images([folder]), folder.resolve())


def files_by_stem(folder: Path, suffix: str) -> dict[str, Path]:
    return by_stem((path for path in walk_files(folder) if path.suffix.lower() == suffix), folder)


def look_up(stem: str, table: Mapping[str, Found]) -> Found | None:
    """By a lower-case stem that a tool may have put in a folder, quoted or given a prefix."""
    name = unquote(stem.rpartition("/")[2]).casefold()
    spellings = (stem, stem.rpartition("/")[2], name, _UPLOAD_PREFIX.sub("", name))
    return next((table[spelling] for spelling in spellings if spelling in table), None)


def photo_named(stem: str, photos: Mapping[str, Path], source: Path) -> Path:
    if found := look_up(stem, photos):
        return found
    raise BadContentError(f"{source} labels {stem!r}, which is neither in the dataset nor one frame of the workspace")


def photos_for(labels: Mapping[str, Path], images: Path | None, known: Mapping[str, Path]) -> dict[str, Path]:
    """The dataset's own images or, if it came without any, the workspace's frames that its label files name."""
    own = images_by_stem(images) if images else {}
    return own or {stem: photo_named(stem, known, source) for stem, source in labels.items()}


def image_beside(document: Path, file_name: str, subfolders: Sequence[str]) -> Path | None:
    """A path in a label file is followed only as far as the parent of that file's folder."""
    name, here = PureWindowsPath(file_name), document.parent
    spellings = (name.name,) if name.anchor else (name.as_posix(), name.name)
    folders = [root / below for root in (here, here.parent) for below in subfolders]
    places = (Path(os.path.normpath(folder / spelling)) for spelling in spellings for folder in folders)
    is_file = os.path.isfile  # unlike Path.is_file, it takes a name that is too long for one that is not there
    return next((place for place in places if place.is_relative_to(here.parent) and is_file(place)), None)
