"""YOLO: one text file per image, with a box or a polygon on each line."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml

from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.geometry.masks import Mask
from crackscout_edge.geometry.outlines import trace_outline
from crackscout_edge.inference.classes import Classes
from crackscout_edge.labels.class_lists import find_class_list, is_class_list
from crackscout_edge.labels.dataset_file import DatasetFile
from crackscout_edge.labels.exported import Exported, Files, encode_lines, exported_classes
from crackscout_edge.labels.folders import Photos, files_by_stem, pair
from crackscout_edge.labels.label import Label, Route
from crackscout_edge.labels.rotated_boxes import bounds_of, is_parallelogram, is_upright_box
from crackscout_edge.system.errors import BadContentError
from crackscout_edge.system.files import read_text

_EDGE_TOLERANCE = 0.05  # exporters let boxes overhang a little
_CORNER_TOLERANCE = 0.5  # and a turned box's corners far more
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,2})?", re.IGNORECASE)


class _Dialect(NamedTuple):
    """What a set's lines mean. One line alone cannot tell, since a turned box is written like a polygon."""

    names: dict[int, str]
    extra_columns: int  # that all lines have, beyond the one that an odd count shows
    has_polygons: bool
    has_rotated_boxes: bool


def read_yolo(
    images: Path | None, labels: Path, known: Photos | None = None, default_names: Sequence[str] = ()
) -> list[DatasetFile]:
    """Reads a folder of YOLO files.

    An image without a text file shows nothing, as YOLO's own tools read it, unless a text file has no image.
    """
    texts = {stem: text for stem, text in files_by_stem(labels, ".txt").items() if not is_class_list(text)}
    pairs = pair(texts, images, known or {}, is_yolo)
    lines = [
        words for text in pairs.labels.values() for line in read_text(text).splitlines() if (words := _words(line))
    ]
    dialect, notes = _dialect_of(lines, labels, default_names)
    if not pairs.unmatched and (bare := len(pairs.photos) - len(pairs.labels)):
        notes.append(f"images without a label file were taken to show no defect ({bare:,})")
    return [
        DatasetFile(
            image,
            partial(_read_label, pairs.labels.get(stem), dialect),
            source=pairs.labels.get(stem),
            stem=stem,
            boxes_as_polygons=dialect.has_polygons,
            notes=(*notes, *pairs.notes * bool(pairs.unmatched)),
        )
        for stem, image in pairs.photos.items()
        if stem in pairs.labels or not pairs.unmatched
    ]


def is_yolo(text: Path) -> bool:
    """Whether a text file is a label, and not a read-me or a list of images or classes."""
    first = next(filter(None, map(_words, read_text(text).splitlines())), None)
    return not is_class_list(text) and (not first or (len(first) > 1 and all(map(_NUMBER.fullmatch, first[1:]))))


def _words(line: str) -> list[str]:
    line = line.partition("#")[0]
    has_decimal_commas = "." not in line and re.search(r"\s\d+,\d", line)
    return (line.replace(",", ".") if has_decimal_commas else line.replace(",", " ")).replace(";", " ").split()


def _dialect_of(lines: Sequence[list[str]], labels: Path, default_names: Sequence[str]) -> tuple[_Dialect, list[str]]:
    notes, kinds = [], {words[0] for words in lines}
    if listed := find_class_list(labels):
        names = listed.names
    elif kinds and not any(map(_NUMBER.fullmatch, kinds)):
        names = dict(enumerate(sorted(kinds)))
    elif len(default_names) == 1 and kinds <= {"0", "0.0"}:
        names = {0: default_names[0]}
        notes.append(f"no list names the classes, so class 0 was taken for {names[0]}")
    else:
        raise BadContentError(f"no data.yaml, classes.txt or obj.names names the classes of {labels}")
    # A box with a confidence and a track's number is as long as a triangle.
    extra = 2 if lines and all(len(words) == 7 and words[-1].isdecimal() for words in lines) else 0
    if extra or any(len(words) % 2 == 0 for words in lines):
        notes.append("what follows a box or polygon was taken for a confidence or a track's number, and not used")
    shapes = [words[1:] for words in lines if len(words) - extra > 6]
    corners = [np.reshape(words[:8], (4, 2)).astype(float) for words in shapes if _has_four_points(words)]
    is_boxy = bool(shapes) and len(corners) == len(shapes)
    are_rotated = (
        is_boxy and not all(map(is_upright_box, corners)) and 2 * sum(map(is_parallelogram, corners)) >= len(corners)
    )
    if are_rotated:
        notes.append("every polygon has four corners, so they were taken for turned boxes, and gave the box round each")
    elif is_boxy:
        notes.append("every polygon has four corners and was filled as a mask; if they are boxes, export them as such")
    return _Dialect(names, extra, bool(shapes) and not are_rotated, are_rotated), notes


def _has_four_points(words: list[str]) -> bool:
    return len(words) in (8, 9) and all(map(_NUMBER.fullmatch, words))


def _read_label(text: Path | None, dialect: _Dialect, width: int, height: int) -> Label:
    annotations = []
    for number, line in enumerate(read_text(text).splitlines() if text else [], 1):
        try:
            annotations += [_read_line(words, dialect, width, height)] if (words := _words(line)) else []
        except ValueError as error:
            raise BadContentError(f"line {number} of {text}: {error}") from error
    route: Route = "dual" if dialect.has_polygons else "box"
    return Label(route=route, annotations=tuple(annotations), classes=tuple(dialect.names.values()))


def _read_line(words: list[str], dialect: _Dialect, width: int, height: int) -> Annotation:
    name, *numbers = words[: len(words) - dialect.extra_columns]
    if len(numbers) < 4 or not all(map(_NUMBER.fullmatch, numbers)):
        raise ValueError("expected a class and then a box or a polygon")
    if _NUMBER.fullmatch(name):
        if float(name) not in dialect.names:
            raise ValueError(f"class {name} has no name")
        name = dialect.names[int(float(name))]
    values = list(map(float, numbers))
    if len(values) % 2 and not (0 <= (extra := values.pop()) <= 1 or numbers[-1].isdecimal()):
        raise ValueError(f"its last number, {extra:g}, is no confidence; export turned boxes by their four corners")
    tolerance = _CORNER_TOLERANCE if dialect.has_rotated_boxes else _EDGE_TOLERANCE
    if not all(-tolerance <= value <= 1 + tolerance for value in values):
        raise ValueError("coordinates must be shares of the image, from 0 to 1")
    points = np.reshape(values, (-1, 2)) * [width, height]
    if len(points) == 2:
        low, high = points[0] - points[1] / 2, points[0] + points[1] / 2
        return Annotation(name=name, xyxy=(*low.clip(0), *np.minimum(high, [width, height])))
    if dialect.has_rotated_boxes:
        return Annotation(name=name, xyxy=bounds_of(points, width, height))
    if mask := Mask.from_polygons([points], width, height):
        return Annotation.of_mask(name, mask)
    return Annotation(name=name, xyxy=(*points.min(axis=0), *points.max(axis=0)))  # thinner than a pixel


def write_yolo(items: Sequence[Exported], classes: Classes) -> Files:
    """Returns files for Ultralytics, which takes boxes or polygons but not both: with any mask, boxes are polygons."""
    names = exported_classes(items, classes)
    polygons = any(annotation.mask for item in items for annotation in item.annotations)
    files: Files = {}
    parts: dict[str, str] = {}
    for item in items:
        part = item.split or "train"
        parts[part] = f"images/{part}"
        files |= item.image_in(parts[part])
        files[f"labels/{part}/{item.stem}.txt"] = partial(_encode_label, item, names, polygons)
    # Ultralytics refuses a set without both keys. Frames that are held out must never stand in for `train`.
    stand_in = {} if "val" in parts else {"val": parts.get("train", "images/test")}
    warning = b"# No frame is for validation, so the scores on val say nothing of new frames.\n" * bool(stand_in)
    description = {"train": "images/train", **parts, **stand_in, "names": dict(enumerate(names))}
    files["data.yaml"] = warning + yaml.safe_dump(description, encoding="utf-8", allow_unicode=True, sort_keys=False)
    files["classes.txt"] = encode_lines(names)
    return files


def _encode_label(item: Exported, names: list[str], polygons: bool) -> bytes:
    lines = []
    for annotation in item.annotations:
        low, high = np.reshape(annotation.xyxy, (2, 2)).clip(0, item.size)
        if annotation.mask:
            points = trace_outline(annotation.mask)
        elif polygons:
            points = boxes.corners(np.r_[low, high])
        else:
            points = np.array([(low + high) / 2, high - low])
        shares = " ".join(f"{share:.7f}" for share in (points / item.size).ravel())
        lines.append(f"{names.index(annotation.name)} {shares}\n")
    return "".join(lines).encode()
