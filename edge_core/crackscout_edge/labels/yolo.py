"""YOLO: one text file per image, with a box or a polygon on each line."""

from functools import partial
from pathlib import Path

import numpy as np
import yaml

from crackscout_edge.errors import BadContentError
from crackscout_edge.files import read_text
from crackscout_edge.labels.folders import by_stem, class_names, images_by_stem
from crackscout_edge.labels.label import Annotation, Label, LabelledFile
from crackscout_edge.masks import Mask

_EDGE_TOLERANCE = 0.05  # exporters let boxes overhang a little


def read_yolo(images: Path, labels: Path) -> list[LabelledFile]:
    """An image without a text file shows nothing, as YOLO's own tools read it."""
    names = _names(labels)
    texts = by_stem(labels.rglob("*.[tT][xX][tT]"), labels)
    has_polygons = any(len(line.split()) > 6 for text in texts.values() for line in read_text(text).splitlines())
    return [
        LabelledFile(image, partial(_read_label, texts.get(stem), names, has_polygons))
        for stem, image in images_by_stem(images).items()
    ]


def _names(labels: Path) -> dict[int, str]:
    for place in (labels, *labels.resolve().parents[:2]):
        for description in sorted(place.glob("*.y*ml")):
            try:
                content = yaml.safe_load(read_text(description))
            except yaml.YAMLError as error:
                raise BadContentError(f"{description} is not valid YAML") from error
            if isinstance(content, dict) and isinstance(names := content.get("names"), dict | list):
                numbered = names.items() if isinstance(names, dict) else enumerate(names)
                return {int(number): str(name) for number, name in numbered}
    if listed := class_names(labels):
        return dict(enumerate(listed))
    raise BadContentError(f"no data.yaml or classes.txt names the classes of {labels}")


def _read_label(text: Path | None, names: dict[int, str], has_polygons: bool, width: int, height: int) -> Label:
    annotations = []
    for number, line in enumerate(read_text(text).splitlines() if text else [], 1):
        try:
            annotations += _read_line(line, names, width, height)
        except ValueError as error:
            raise BadContentError(f"line {number} of {text}: {error}") from error
    return Label(route="dual" if has_polygons else "box", annotations=tuple(annotations))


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
