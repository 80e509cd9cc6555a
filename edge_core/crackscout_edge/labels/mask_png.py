"""Mask PNGs: one per image, in which a pixel's value or colour is its class."""

import io
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import PIL.Image

from crackscout_edge.geometry.annotation import split_instances
from crackscout_edge.geometry.arrays import Image
from crackscout_edge.inference.classes import Classes
from crackscout_edge.inference.prediction import paint_segments
from crackscout_edge.labels.dataset_file import DatasetFile, check_size
from crackscout_edge.labels.exported import Exported, Files
from crackscout_edge.labels.folders import images_by_stem, look_up, nearby_folders, photo_named, read_lines
from crackscout_edge.labels.label import Label
from crackscout_edge.system.errors import BadContentError

_ANTIALIASED_FROM = 128
_LABELMAP_LINE = re.compile(r"([^:]+):\s*(?:(\d{1,3})\s*,\s*(\d{1,3})\s*,\s*(\d{1,3}))?\s*(?::.*)?")
_Colours = dict[tuple[int, ...], str]


class _Legend(NamedTuple):
    names: list[str]  # by value, from 1
    colours: _Colours
    white: int | None  # the value that white on black stands for, where that is clear


def read_mask_pngs(photos: Mapping[str, Path], masks: Path, default_names: tuple[str, ...]) -> list[DatasetFile]:
    """Value 1 is the first listed class after the background, else the first of `default_names`."""
    listed, colours = _read_classes(masks)
    names = [name for name in listed or default_names if not _is_background(name)]
    files, found = images_by_stem(masks), []
    legend = _Legend(names, colours, _white_class(masks, names, is_listed=bool(listed)))
    classes = tuple(names) if listed or len(names) == 1 else _classes_used(files.values(), legend)
    for stem, mask in files.items():
        stem = stem if look_up(stem, photos) else stem.removesuffix("_mask")
        read_label = partial(_read_label, mask, legend, classes)
        found.append(DatasetFile(photo_named(stem, photos, mask), read_label, source=mask, stem=stem))
    return found


def _is_background(name: str) -> bool:
    return name.strip("_").casefold() == "background"


def _read_classes(masks: Path) -> tuple[list[str], _Colours]:
    """From the nearest classes.txt, or labelmap.txt as CVAT writes it."""
    for place in nearby_folders(masks):
        if (listing := place / "classes.txt").is_file():
            return read_lines(listing), {}
        if (listing := place / "labelmap.txt").is_file():
            lines = [_LABELMAP_LINE.fullmatch(line) for line in read_lines(listing) if not line.startswith("#")]
            entries = [line.groups() for line in lines if line]
            colours = {tuple(map(int, rgb)): name for name, *rgb in entries if all(rgb)}
            if len(entries) < len(lines) or 0 < len(colours) < len(entries):
                raise BadContentError(f"{listing} must give each class a colour of its own, as name:R,G,B::")
            return [name for name, *_ in entries], colours
    return [], {}


def _white_class(masks: Path, names: list[str], *, is_listed: bool) -> int | None:
    """Returns the value of the only class or, with no list, of the only one that its folders are named for."""
    if len(names) == 1:
        return 1
    folders = "" if is_listed else " ".join(place.name for place in nearby_folders(masks)).casefold()
    words = re.sub(r"[\W\d_]+", " ", f" {folders} ")
    named = [
        value for value, name in enumerate(map(str.casefold, names), 1) if f" {name} " in words or f" {name}s " in words
    ]
    return named[0] if len(named) == 1 else None


def _classes_used(masks: Iterable[Path], legend: _Legend) -> tuple[str, ...] | None:
    used = {int(index) for path in masks for index in np.flatnonzero(np.bincount(_read_indices(path, legend).ravel()))}
    return tuple(name for index, name in enumerate(legend.names, 1) if index in used) or None


def _read_label(path: Path, legend: _Legend, classes: tuple[str, ...] | None, width: int, height: int) -> Label:
    indices, names = _read_indices(path, legend, (width, height)), legend.names
    if (highest := indices.max()) > len(names):
        advice = "; for white on black, name the one class in a classes.txt" * bool(highest >= _ANTIALIASED_FROM)
        raise BadContentError(f"{path} holds the value {highest}, but the classes are only {', '.join(names)}{advice}")
    annotations = [item for index, name in enumerate(names, 1) for item in split_instances(name, indices == index)]
    return Label(route="mask", annotations=tuple(annotations), classes=classes)


def _read_indices(path: Path, legend: _Legend, size: tuple[int, int] | None = None) -> Image:
    try:
        with PIL.Image.open(path) as mask:
            check_size(path, mask.size, *size or mask.size)
            coloured = bool(legend.colours) and mask.mode in ("P", "RGB", "RGBA")
            values = np.asarray(mask.convert("RGB") if coloured or len(mask.getbands()) > 1 else mask)
    except (OSError, SyntaxError, ValueError, PIL.Image.DecompressionBombError) as error:  # all mean a damaged file
        raise BadContentError(f"{path} is not a readable image") from error
    return _by_colour(path, values, legend.names, legend.colours) if coloured else _by_value(values, legend.white)


def _by_value(values: Image, white: int | None) -> Image:
    values = values.max(axis=2) if values.ndim == 3 else values
    if white and values.max() >= _ANTIALIASED_FROM:
        return (values >= _ANTIALIASED_FROM).astype(np.uint8) * np.uint8(white)
    return values.astype(np.uint16)


def _by_colour(path: Path, rgb: Image, names: list[str], colours: _Colours) -> Image:
    indices = np.full(rgb.shape[:2], -1, np.int16)
    for colour, name in ({(0, 0, 0): "background"} | colours).items():
        indices[cv2.inRange(rgb, np.array(colour), np.array(colour)) > 0] = (
            names.index(name) + 1 if name in names else 0
        )
    if indices.min() < 0:
        raise BadContentError(
            f"{path} holds the colour {rgb[indices < 0][0].tolist()}, which labelmap.txt does not list"
        )
    return indices.astype(np.uint16)


def write_mask_pngs(items: Sequence[Exported], classes: Classes) -> Files:
    def encode(item: Exported) -> bytes:
        return encode_png(paint_segments(item.annotations, classes, *item.size))

    masks = {f"{item.stem}.png": partial(encode, item) for item in items}
    return {"classes.txt": "\n".join(["background", *classes.mask_names, ""]).encode(), **masks}


def encode_png(indices: Image) -> bytes:
    content = io.BytesIO()
    PIL.Image.fromarray(indices).save(content, "PNG", compress_level=3)
    return content.getvalue()


def write_mask_png(path: Path, indices: Image) -> None:
    path.write_bytes(encode_png(indices))
