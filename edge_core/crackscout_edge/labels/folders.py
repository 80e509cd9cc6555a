"""Pairing a dataset's images with the label files that lie beside them."""

from collections.abc import Iterable
from pathlib import Path

from crackscout_edge.errors import BadContentError
from crackscout_edge.files import read_text
from crackscout_edge.ingest.sources import find_images


def class_names(folder: Path) -> list[str] | None:
    """The lines of the nearest classes.txt, in the dataset's folder or up to two above it."""
    for place in (folder, *folder.resolve().parents[:2]):
        if (listing := place / "classes.txt").is_file():
            return [line.strip() for line in read_text(listing).splitlines() if line.strip()]
    return None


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
