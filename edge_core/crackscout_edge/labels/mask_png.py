"""Mask PNGs: one per image, in which a pixel's value is its class."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
import PIL.Image

from crackscout_edge.arrays import Image
from crackscout_edge.errors import BadContentError
from crackscout_edge.labels.folders import class_names, images_by_stem
from crackscout_edge.labels.label import Label, LabelledFile, split_instances

_ANTIALIASED_FROM = 128


def read_mask_pngs(photos: Mapping[str, Path], masks: Path, default_names: tuple[str, ...]) -> list[LabelledFile]:
    """Value 1 is the first class of classes.txt after its background line, else the first of `default_names`."""
    names = [name for name in class_names(masks) or default_names if name.strip("_").casefold() != "background"]
    found = []
    for stem, mask in images_by_stem(masks).items():
        photo = photos.get(stem) or photos.get(stem.removesuffix("_mask"))
        if photo is None:
            raise BadContentError(f"the mask {mask} has no image of the same name")
        found.append(LabelledFile(photo, partial(_read_label, mask, names)))
    return found


def _read_label(path: Path, names: list[str], width: int, height: int) -> Label:
    indices = _read_indices(path, width, height, single_class=len(names) == 1)
    if indices.max() > len(names):
        raise BadContentError(f"{path} holds the value {indices.max()}, but the classes are only {', '.join(names)}")
    annotations = [item for index, name in enumerate(names, 1) for item in split_instances(name, indices == index)]
    return Label(route="mask", annotations=tuple(annotations))


def _read_indices(path: Path, width: int, height: int, *, single_class: bool) -> Image:
    try:
        with PIL.Image.open(path) as mask:
            if mask.size != (width, height):
                raise BadContentError(f"{path} is {mask.width}x{mask.height}, but its image is {width}x{height}")
            values = np.asarray(mask if len(mask.getbands()) == 1 else mask.convert("RGB"))
    except OSError as error:
        raise BadContentError(f"{path} is not a readable image") from error
    values = values.max(axis=2) if values.ndim == 3 else values
    if single_class and values.max() >= _ANTIALIASED_FROM:  # white on black
        return (values >= _ANTIALIASED_FROM).astype(np.uint8)
    return values.astype(np.uint16)


def write_mask_png(path: Path, indices: Image) -> None:
    PIL.Image.fromarray(indices).save(path, compress_level=3)
