"""Mask PNGs: one per image, in which a pixel's value or colour is its class."""

import io
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import cv2
import numpy as np
import PIL.Image

from crackscout_edge.geometry.annotation import split_instances
from crackscout_edge.geometry.arrays import Image
from crackscout_edge.inference.classes import Classes
from crackscout_edge.inference.prediction import paint_segments
from crackscout_edge.ingest.pixels import MAX_PIXELS
from crackscout_edge.labels.class_lists import ClassList, Colours, find_class_list
from crackscout_edge.labels.dataset_file import DatasetFile, check_size
from crackscout_edge.labels.exported import Exported, Files, encode_lines
from crackscout_edge.labels.folders import Photos, images_by_stem, look_up, nearby_folders, photo_named
from crackscout_edge.labels.ignore_regions import IGNORE, is_background, is_ignored
from crackscout_edge.labels.label import Label
from crackscout_edge.system.errors import BadContentError

_ANTIALIASED_FROM = 128
_IGNORED_VALUE = 255  # among class indices
_SAMPLED_MASKS = 50
_MASK_AFFIX = re.compile(r"[-_.](masks?|gt|labels?|seg|segmentation|annotation)$|(?<![^/])(mask|gt|label)[-_]")


@dataclass(frozen=True)
class _Legend:
    names: dict[int, str]  # by value, without the background
    colours: Colours
    white: int | None  # the value that white on black stands for, where that is clear
    masks: Sequence[Path]

    def holds_indices(self, values: Image) -> bool:
        present = _values_in(values) - {_IGNORED_VALUE}
        return bool(present) and present <= self.names.keys()

    @cached_property
    def is_indexed(self) -> bool:
        """Whether the set's values are class indices, so that a mask of 0 and 255 alone is not white on black."""
        sample = self.masks[:: 1 + len(self.masks) // _SAMPLED_MASKS]
        return any(self.holds_indices(_grey(_read_pixels(path))) for path in sample)


def read_mask_pngs(
    photos: Photos, masks: Path, default_names: tuple[str, ...], files: Mapping[str, Path] | None = None
) -> list[DatasetFile]:
    """Reads a folder of masks.

    Value 1 is the first listed class after the background, else the first of `default_names`. `files`, by stem, are the
    masks where the folder holds other images too.
    """
    listed, files = find_class_list(masks), images_by_stem(masks) if files is None else files
    names = _names_by_value(listed) if listed else dict(enumerate(default_names, 1))
    defects = {value: name for value, name in names.items() if not is_ignored(name)}
    white = _white_class(masks, defects, is_listed=bool(listed))
    legend = _Legend(names, listed.colours if listed else {}, white, list(files.values()))
    classes = tuple(names.values()) if listed or len(names) == 1 else _classes_used(files.values(), legend)
    order = ", ".join(f"{value} for {name}" for value, name in names.items())
    is_clear = len(names) == 1 or (listed and listed.file.parent in nearby_folders(masks)[:2])
    source = listed.file if listed else "the model's order, as no list names them"
    notes = () if is_clear else (f"the masks' values were taken as {order}, from {source}",)
    found = []
    for stem, mask in files.items():
        stem = stem if look_up(stem, photos) else image_stem_of(stem)
        read_label = partial(_read_label, mask, legend, classes)
        found.append(DatasetFile(photo_named(stem, photos, mask), read_label, source=mask, stem=stem, notes=notes))
    return found


def image_stem_of(mask_stem: str) -> str:
    return _MASK_AFFIX.sub("", mask_stem, count=1)


def _names_by_value(listed: ClassList) -> dict[int, str]:
    """Returns the class of each pixel value.

    A list's own numbers are the values, unless it gives 0 to a class: then the first class is 1.
    """
    first = listed.names.get(0, "background")
    if is_background(first) or (is_ignored(first) and first != IGNORE):
        return {value: name for value, name in listed.names.items() if value and not is_background(name)}
    return dict(enumerate((name for name in listed.names.values() if not is_background(name) and name != IGNORE), 1))


def _white_class(masks: Path, names: dict[int, str], *, is_listed: bool) -> int | None:
    """Returns the value of the only class or, with no list, of the only one that its folders are named for."""
    if len(names) == 1:
        return min(names)
    folders = "" if is_listed else " ".join(place.name for place in nearby_folders(masks)).casefold()
    words = re.sub(r"[\W\d_]+", " ", f" {folders} ")
    named = [value for value, name in names.items() if re.search(f" {re.escape(name.casefold())}s? ", words)]
    return named[0] if len(named) == 1 else None


def _classes_used(masks: Iterable[Path], legend: _Legend) -> tuple[str, ...] | None:
    used: set[int] = set()
    for path in masks:
        with suppress(BadContentError):  # it is refused when its label is read
            used |= _values_in(_read_indices(path, legend))
    return tuple(name for index, name in legend.names.items() if index in used) or None


def _values_in(indices: Image) -> set[int]:
    """Returns those other than the background's."""
    return set(np.flatnonzero(np.bincount(indices.ravel())).tolist()) - {0}


def _read_label(path: Path, legend: _Legend, classes: tuple[str, ...] | None, width: int, height: int) -> Label:
    indices, names = _read_indices(path, legend, (width, height)), {_IGNORED_VALUE: IGNORE} | legend.names
    present = sorted(_values_in(indices))
    annotations = [item for index in present for item in split_instances(names[index], indices == index)]
    return Label(route="mask", annotations=tuple(annotations), classes=classes)


def _read_pixels(path: Path, size: tuple[int, int] | None = None, *, as_colours: bool = False) -> Image:
    try:
        with PIL.Image.open(path, formats=["PNG", "JPEG", "TIFF", "BMP", "WEBP"]) as mask:
            check_size(path, mask.size, *size or mask.size)
            if mask.width * mask.height > MAX_PIXELS:
                raise BadContentError(f"{path} is over the limit of {MAX_PIXELS // 10**6} MP")
            if mask.mode == "1" or (len(mask.getbands()) == 1 and not (as_colours and mask.mode == "P")):
                return np.asarray(mask.convert("L") if mask.mode == "1" else mask)
            rgba = np.asarray(mask.convert("RGBA"))
    except (OSError, SyntaxError, ValueError) as error:  # all mean a damaged file
        raise BadContentError(f"{path} is not a readable image") from error
    rgb, alpha = rgba[..., :3], rgba[..., 3]
    if alpha.min() == alpha.max():
        return np.ascontiguousarray(rgb)
    return rgb * (alpha[..., None] > 0) if rgb.any() else alpha  # painted on a clear layer, perhaps in black


def _grey(pixels: Image) -> Image:
    return np.nan_to_num(pixels.max(axis=2) if pixels.ndim == 3 else pixels).clip(0, 65535).astype(np.uint16)


def _read_indices(path: Path, legend: _Legend, size: tuple[int, int] | None = None) -> Image:
    pixels = _read_pixels(path, size, as_colours=bool(legend.colours))
    if legend.colours and pixels.ndim == 3:
        return _by_colour(path, pixels, legend)
    values = _grey(pixels)
    unlisted = _values_in(values) - legend.names.keys()
    if not unlisted or (unlisted == {_IGNORED_VALUE} and (legend.holds_indices(values) or legend.is_indexed)):
        return values
    if not legend.white or max(unlisted) < _ANTIALIASED_FROM:
        advice = "; for white on black, name the one class in a classes.txt" * (max(unlisted) >= _ANTIALIASED_FROM)
        known = ", ".join(legend.names.values())
        raise BadContentError(f"{path} holds the value {max(unlisted)}, but the classes are only {known}{advice}")
    is_set = values >= _ANTIALIASED_FROM
    if problem := _why_not_white_on_black(pixels, values, is_set, legend.names[legend.white]):
        raise BadContentError(f"{path} is not a mask in white on black: {problem}")
    return is_set.astype(np.uint16) * np.uint16(legend.white)


def _why_not_white_on_black(pixels: Image, values: Image, is_set: Image, name: str) -> str | None:
    if np.count_nonzero((values > 32) & (values < 0.8 * values.max())) > values.size / 4:
        return "much of it is grey"
    if name.casefold() == "crack" and is_set.mean() > 0.9:
        return "it is nearly all white"
    if pixels.ndim == 3:
        hues = np.bincount((pixels[is_set] > values[is_set, None] // 2) @ [1, 2, 4])
        if np.count_nonzero(hues > 0.02 * hues.sum()) > 1:
            return "it has several colours, which a labelmap.txt must name, as crack:255,0,0::"
    return None


def _by_colour(path: Path, rgb: Image, legend: _Legend) -> Image:
    indices = np.full(rgb.shape[:2], -1, np.int32)
    values = {IGNORE: _IGNORED_VALUE} | {name: value for value, name in legend.names.items()}
    for colour, name in ({(0, 0, 0): "background"} | legend.colours).items():
        indices[cv2.inRange(rgb, np.array(colour), np.array(colour)) > 0] = values.get(name, 0)
    if indices.min() < 0:
        raise BadContentError(
            f"{path} holds the colour {rgb[indices < 0][0].tolist()}, which its list of classes lacks"
        )
    return indices


def write_mask_pngs(items: Sequence[Exported], classes: Classes) -> Files:
    def encode(item: Exported) -> bytes:
        return encode_png(paint_segments(item.annotations, classes, *item.size))

    masks = {f"{item.stem}.png": partial(encode, item) for item in items}
    return {"classes.txt": encode_lines(["background", *classes.mask_names]), **masks}


def encode_png(indices: Image) -> bytes:
    content = io.BytesIO()
    PIL.Image.fromarray(indices).save(content, "PNG", compress_level=3)
    return content.getvalue()


def write_mask_png(path: Path, indices: Image) -> None:
    path.write_bytes(encode_png(indices))
