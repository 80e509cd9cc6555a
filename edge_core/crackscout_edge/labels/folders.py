"""Pairing a dataset's images with the label files that lie beside them."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple, Protocol, TypeVar
from urllib.parse import unquote

from crackscout_edge.ingest.sources import find_images, walk_files
from crackscout_edge.labels.label import Split
from crackscout_edge.system.errors import BadContentError
from crackscout_edge.system.files import read_text

Found = TypeVar("Found", covariant=True)
_SPLITS: dict[Split, str] = {"train": "train(ing)?", "val": "val(id|idation)?", "test": "test(ing)?"}
IMAGE_FOLDERS = ("images", "jpegimages", "img", "image", "imgs", "img_dir", "photos")
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")  # Label Studio's


class Lookup(Protocol[Found]):
    """A dictionary, or anything else that finds by name without having to list every name."""

    def get(self, name: str, /) -> Found | None: ...


Photos = Lookup[Path]  # by lower-case stem; a workspace's also by frame id and pixel hash


def split_named(name: str) -> Split | None:
    form = r"(obj_)?{}([-_ ]?(20\d\d|set|data))?"
    return next((split for split, word in _SPLITS.items() if re.fullmatch(form.format(word), name.casefold())), None)


def nearby_folders(folder: Path) -> tuple[Path, ...]:
    """Returns where a dataset may list its classes: in the labels' folder, or up to two above it."""
    return folder, *folder.resolve().parents[:2]


def read_lines(path: Path) -> list[str]:
    return [line.strip() for line in read_text(path).splitlines() if line.strip()]


def subfolder(folder: Path, *names: str) -> Path | None:
    """Returns the first child with one of these names, in any letter case."""
    children = {child.name.casefold(): child for child in folder.iterdir() if child.is_dir()}
    return next((children[name] for name in names if name in children), None)


def by_stem(paths: Iterable[Path], root: Path) -> dict[str, Path]:
    """Indexes files by their path below `root`, without suffix or letter case."""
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


def look_up(stem: str, table: Lookup[Found]) -> Found | None:
    """Finds by a lower-case stem that a tool may have put in a folder, quoted, given a prefix or left its suffix."""
    name = re.sub(r"\.(jpe?g|png|tiff?)$", "", unquote(stem.rpartition("/")[2]).casefold())
    spellings = (stem, stem.rpartition("/")[2], name, _UPLOAD_PREFIX.sub("", name))
    return next(filter(None, map(table.get, spellings)), None)


def photo_named(stem: str, photos: Photos, source: Path) -> Path:
    if found := look_up(stem, photos):
        return found
    raise BadContentError(f"{source} labels {stem!r}, which is neither in the dataset nor one frame of the workspace")


def with_bare_names(photos: Mapping[str, Path]) -> dict[str, Path]:
    """Returns photos by stem, and also by their name without its folders, where only one has that."""
    uses = Counter(stem.rpartition("/")[2] for stem in photos)
    return {name: photo for stem, photo in photos.items() if uses[name := stem.rpartition("/")[2]] == 1} | dict(photos)


def own_photos_or(images: Path | None, known: Photos) -> Photos:
    """Returns the dataset's own images or, if it came without any, the workspace's frames."""
    return with_bare_names(images_by_stem(images) if images else {}) or known


def as_uploaded(stem: str) -> str:
    """Returns a name as Label Studio stores it, which makes Pier_1 of Pier (1)."""
    return re.sub(r"[^-\w.]", "", stem.strip().replace(" ", "_"))


class Pairs(NamedTuple):
    photos: dict[str, Path]  # by stem
    labels: dict[str, Path]  # by their photo's stem
    unmatched: list[Path]

    @property
    def notes(self) -> tuple[str, ...]:
        bare = len(self.photos) - len(self.labels)
        return (f"images without a label file were skipped ({bare:,})",) if bare else ()


def pair(labels: Mapping[str, Path], images: Path | None, known: Photos, is_label: Callable[[Path], bool]) -> Pairs:
    """Pairs label files with the dataset's own images or, if it came without any, with the workspace's frames.

    A few label files may have lost their images, but if half have, the names are wrong.
    """
    if not (own := images_by_stem(images) if images else {}):
        real = {stem: file for stem, file in labels.items() if look_up(stem, known) or is_label(file)}
        return Pairs({stem: photo_named(stem, known, file) for stem, file in real.items()}, real, [])
    stems, names = {photo: stem for stem, photo in own.items()}, with_bare_names(own)
    pairs = Pairs(own, {stem: file for stem, file in labels.items() if stem in own}, [])
    for stem, file in labels.items():
        if stem not in own and is_label(file):
            photo = look_up(stem, names)
            if not photo or pairs.labels.setdefault(stems[photo], file) != file:
                pairs.unmatched.append(file)
    if pairs.unmatched and len(pairs.unmatched) >= len(pairs.labels):
        raise BadContentError(
            f"{len(pairs.unmatched):,} label files have the name of no image, such as {pairs.unmatched[0]}, "
            f"while the images have names like {next(iter(own.values())).name}"
        )
    return pairs


def image_beside(document: Path, file_name: str, subfolders: Sequence[str]) -> Path | None:
    """Finds the image that a label file names.

    A path in a label file is followed only as far as the parent of that file's folder.
    """
    name, here = PureWindowsPath(file_name), document.parent
    spellings = (name.name,) if name.anchor else (name.as_posix(), name.name)
    folders = [root / below for root in (here, here.parent) for below in subfolders]
    places = (Path(os.path.normpath(folder / spelling)) for spelling in spellings for folder in folders)
    is_file = os.path.isfile  # unlike Path.is_file, it takes a name that is too long for one that is not there
    return next((place for place in places if place.is_relative_to(here.parent) and is_file(place)), None)
