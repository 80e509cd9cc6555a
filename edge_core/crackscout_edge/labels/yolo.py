"""YOLO: one text file per image, with a box or a polygon on each line."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import yaml

from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.geometry.masks import Mask
from crackscout_edge.geometry.outlines import trace_outline
from crackscout_edge.inference.classes import Classes
from crackscout_edge.labels.dataset_file import DatasetFile
from crackscout_edge.labels.exported import Exported, Files, exported_classes
from crackscout_edge.labels.folders import files_by_stem, nearby_folders, photos_for, read_lines
from crackscout_edge.labels.label import Label
from crackscout_edge.system.errors import BadContentError
from crackscout_edge.system.files import read_text

_EDGE_TOLERANCE = 0.05  # exporters let boxes overhang a little


def read_yolo(images: Path | None, labels: Path, known: Mapping[str, Path] | None = None) -> list[DatasetFile]:
    """An image without a text file shows nothing, as YOLO's own tools read it."""
    names = _names(labels)
    texts = {stem: text for stem, text in files_by_stem(labels, ".txt").items() if stem != "classes"}
    has_polygons = any(len(line.split()) > 6 for text in texts.values() for line in read_text(text).splitlines())
    return [
        DatasetFile(
            image,
            partial(_read_label, texts.get(stem), names, has_polygons),
            source=texts.get(stem),
            stem=stem,
            boxes_as_polygons=has_polygons,
        )
        for stem, image in photos_for(texts, images, known or {}).items()
    ]


def _names(labels: Path) -> dict[int, str]:
    for place in nearby_folders(labels):
        for description in sorted(place.glob("*.y*ml")):
            if names := _names_in_yaml(description):
                return names
        for listing in (place / "classes.txt", place / "obj.names"):
            if listing.is_file():
                return dict(enumerate(read_lines(listing)))
    raise BadContentError(f"no data.yaml, classes.txt or obj.names names the classes of {labels}")


def _names_in_yaml(description: Path) -> dict[int, str]:
    try:
        content = yaml.load(read_text(description), yaml.BaseLoader)  # it builds only text, so "no" stays a name
    except (yaml.YAMLError, RecursionError) as error:
        raise BadContentError(f"{description} is not valid YAML") from error
    if not isinstance(content, dict) or not isinstance(names := content.get("names"), dict | list):
        return {}
    numbered = list(names.items() if isinstance(names, dict) else enumerate(names))
    if not all(str(number).isdecimal() and isinstance(name, str) for number, name in numbered):
        raise BadContentError(f"the names in {description} must be a list, or a name for each class number")
    return {int(number): name for number, name in numbered}


def _read_label(text: Path | None, names: dict[int, str], has_polygons: bool, width: int, height: int) -> Label:
    annotations = []
    for number, line in enumerate(read_text(text).splitlines() if text else [], 1):
        try:
            annotations += _read_line(line, names, width, height)
        except ValueError as error:
            raise BadContentError(f"line {number} of {text}: {error}") from error
    return Label(route="dual" if has_polygons else "box", annotations=tuple(annotations), classes=tuple(names.values()))


def _read_line(line: str, names: dict[int, str], width: int, height: int) -> list[Annotation]:
    if not line.strip():
        return []
    class_number, *values = map(float, line.split())
    if class_number not in names:
        raise ValueError(f"class {class_number:g} has no name")
    if len(values) < 4 or len(values) % 2:
        raise ValueError("expected a class and then a box or a polygon")
    if not all(-_EDGE_TOLERANCE <= value <= 1 + _EDGE_TOLERANCE for value in values):
        raise ValueError("coordinates must be shares of the image, from 0 to 1")
    name, points = names[int(class_number)], np.reshape(values, (-1, 2)) * [width, height]
    if len(points) == 2:
        low, high = points[0] - points[1] / 2, points[0] + points[1] / 2
        return [Annotation(name=name, xyxy=(*low.clip(0), *np.minimum(high, [width, height])))]
    if mask := Mask.from_polygons([points], width, height):
        return [Annotation.of_mask(name, mask)]
    return [Annotation(name=name, xyxy=(*points.min(axis=0), *points.max(axis=0)))]  # thinner than a pixel


def write_yolo(items: Sequence[Exported], classes: Classes) -> Files:
    """In Ultralytics' layout, which takes boxes or polygons but not both: with any mask, boxes become rectangles."""
    names = exported_classes(items, classes)
    polygons = any(annotation.mask for item in items for annotation in item.annotations)
    files: Files = {}
    parts: dict[str, str] = {}
    for item in items:
        part = item.split or "train"
        parts[part] = f"images/{part}"
        files |= item.image_in(parts[part])
        files[f"labels/{part}/{item.stem}.txt"] = partial(_encode_label, item, names, polygons)
    description = {**parts, "names": dict(enumerate(names))}
    files["data.yaml"] = yaml.safe_dump(description, encoding="utf-8", allow_unicode=True, sort_keys=False)
    files["classes.txt"] = "".join(f"{name}\n" for name in names).encode()
    return files


def _encode_label(item: Exported, names: list[str], polygons: bool) -> bytes:
    lines = []
    for annotation in item.annotations:
        low, high = np.reshape(annotation.xyxy, (2, 2)).clip(0, item.size)
        if annotation.mask:
            points = trace_outline(annotation.mask)
        elif polygons:
            points = np.array([low, [high[0], low[1]], high, [low[0], high[1]]])
        else:
            points = np.array([(low + high) / 2, high - low])
        shares = " ".join(f"{share:.7f}" for share in (points / item.size).ravel())
        lines.append(f"{names.index(annotation.name)} {shares}\n")
    return "".join(lines).encode()
