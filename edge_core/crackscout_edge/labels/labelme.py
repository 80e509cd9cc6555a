"""labelme: one JSON file of shapes beside each image."""

import base64
import io
import json
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any

import numpy as np
import PIL.Image
import PIL.ImageDraw
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.geometry.masks import Mask
from crackscout_edge.inference.classes import Classes
from crackscout_edge.labels.class_lists import listed_classes
from crackscout_edge.labels.dataset_file import DatasetFile, check_size
from crackscout_edge.labels.exported import Exported, Files, encode_lines, exported_classes
from crackscout_edge.labels.folders import Photos, image_beside, look_up, photo_named
from crackscout_edge.labels.label import Label
from crackscout_edge.labels.mask_png import encode_png
from crackscout_edge.system.errors import BadContentError, first_problem
from crackscout_edge.system.files import read_text

_LINE_WIDTH_PX = 10  # as labelme's own converters draw a line
_BOXES = ("rectangle", "oriented_rectangle", "rotation")  # the last is X-AnyLabeling's
_Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]


class _Shape(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    label: str
    points: list[tuple[_Coordinate, _Coordinate]] = Field(min_length=1)
    shape_type: str | None = None
    group_id: str | None = None
    mask: str | None = None


class _Document(BaseModel):
    shapes: list[_Shape]
    image_path: str = Field(alias="imagePath")
    image_data: str | None = Field(None, alias="imageData")
    width: int | None = Field(None, alias="imageWidth")
    height: int | None = Field(None, alias="imageHeight")


def is_labelme(path: Path) -> bool:
    return bool(re.search(r'"imagePath"|"shapes"\s*:', read_text(path)))


def read_labelme(paths: Sequence[Path], photos: Photos) -> list[DatasetFile]:
    """Reads labelme files. Their classes are those of a list such as labels.txt, or else all that they use."""
    documents = {}
    for path in paths:  # only whether it has an image inside is kept, as all of them would not fit in memory
        document = _parse(path)
        documents[path] = document.model_copy(update={"image_data": document.image_data and "inside"})
    used = tuple(sorted({shape.label for document in documents.values() for shape in document.shapes}))
    classes = (listed_classes(paths[0].parent) if paths else ()) or used or None
    return [_read_file(path, document, classes, photos) for path, document in documents.items()]


def _read_file(path: Path, document: _Document, classes: tuple[str, ...] | None, photos: Photos) -> DatasetFile:
    """Finds a document's image.

    The copy of the image inside the file comes last, because labelme compresses it anew.
    """
    stem = PureWindowsPath(document.image_path).stem.casefold()
    renamed = path.stem + PureWindowsPath(document.image_path).suffix  # with its image, after it was labelled
    beside = (image_beside(path, name, ("", "images")) for name in (document.image_path, renamed))
    photo = next(filter(None, beside), None) or look_up(stem, photos)
    read_label = partial(_read_label, path, document, classes)
    if photo is None and document.image_data:
        return DatasetFile(path, read_label, source=path, stem=stem, read_embedded=partial(_read_embedded, path))
    return DatasetFile(photo or photo_named(stem, photos, path), read_label, source=path, stem=stem)


def _parse(path: Path) -> _Document:
    try:
        return _Document.model_validate_json(read_text(path))
    except ValidationError as error:
        raise BadContentError(f"{path} is not a labelme file ({first_problem(error)})") from error


def _read_embedded(path: Path) -> bytes:
    try:
        return base64.b64decode(_parse(path).image_data or "")
    except ValueError as error:
        raise BadContentError("its imageData is not base64") from error


def _read_label(path: Path, document: _Document, classes: tuple[str, ...] | None, width: int, height: int) -> Label:
    check_size(path, (document.width or 0, document.height or 0), width, height)
    instances = defaultdict(list)
    for number, shape in enumerate(document.shapes):
        instances[(shape.label, shape.group_id) if shape.group_id else number].append(shape)
    try:
        annotations = tuple(_read_instance(shapes, width, height) for shapes in instances.values())
    except ValueError as error:
        raise BadContentError(f"{path}: {error}") from error
    return Label.of_shapes(annotations, classes)


def _read_instance(shapes: Sequence[_Shape], width: int, height: int) -> Annotation:
    """Joins one instance's shapes.

    Rectangles alone, turned or not, give a box. Other shapes are drawn as labelme draws them.
    """
    drawn = [shape for shape in shapes if shape.shape_type not in _BOXES]
    if not drawn:
        corners = np.vstack([shape.points for shape in shapes])
        return Annotation(name=shapes[0].label, xyxy=(*corners.min(axis=0), *corners.max(axis=0)))
    canvas = PIL.Image.new("L", (width, height))
    for shape in drawn:
        _draw(shape, canvas)
    if not (window := canvas.getbbox()) or not (mask := Mask.from_pixels(np.asarray(canvas.crop(window)), *window[:2])):
        raise ValueError(f"a shape of {shapes[0].label!r} covers no pixel of the image")
    return Annotation.of_mask(shapes[0].label, mask)


def _draw(shape: _Shape, canvas: PIL.Image.Image) -> None:
    pen, kind, points = PIL.ImageDraw.Draw(canvas), shape.shape_type or "polygon", shape.points
    if kind in ("polygon", "quadrilateral") and len(points) >= 3:
        pen.polygon(points, fill=1, outline=1)
    elif kind in ("line", "linestrip") and len(points) >= 2:
        pen.line(points, fill=1, width=_LINE_WIDTH_PX)
    elif kind == "circle" and len(points) == 2:
        pen.circle(points[0], math.dist(*points), fill=1, outline=1)
    elif kind == "mask" and shape.mask:
        left, top = np.min(points, axis=0).astype(int).tolist()
        canvas.paste(1, (left, top), _decode_mask(shape.mask, canvas))
    else:
        raise ValueError(f"a {kind!r} shape of {len(points)} points gives neither a box nor a mask")


def _decode_mask(text: str, canvas: PIL.Image.Image) -> PIL.Image.Image:
    try:
        with PIL.Image.open(io.BytesIO(base64.b64decode(text)), formats=["PNG"]) as mask:
            if mask.width <= canvas.width + 1 and mask.height <= canvas.height + 1:  # its window includes both ends
                return PIL.Image.fromarray(np.asarray(mask.convert("L")) > 0)
    except (OSError, SyntaxError, ValueError) as error:
        raise ValueError("a mask is not a PNG in base64") from error
    raise ValueError("a mask is larger than its image")


def write_labelme(items: Sequence[Exported], classes: Classes) -> Files:
    files: Files = {"labels.txt": encode_lines(exported_classes(items, classes))}
    for item in items:
        files |= item.image_in(".") | {f"{item.stem}.json": partial(_encode_label, item)}
    return files


def _encode_label(item: Exported) -> bytes:
    document: dict[str, Any] = {
        "version": "5.4.1",
        "flags": {},
        "shapes": [_shape_of(annotation) for annotation in item.annotations],
        "imagePath": item.file_name,
        "imageData": None,
        "imageHeight": item.size[1],
        "imageWidth": item.size[0],
    }
    return json.dumps(document, indent=2).encode()


def _shape_of(annotation: Annotation) -> dict[str, Any]:
    shape: dict[str, Any] = {"label": annotation.name, "group_id": None, "description": "", "flags": {}}
    if not annotation.mask:
        return shape | {"shape_type": "rectangle", "points": [annotation.xyxy[:2], annotation.xyxy[2:]], "mask": None}
    left, top, right, bottom = annotation.mask.xyxy
    pixels = base64.b64encode(encode_png(annotation.mask.pixels().view(np.uint8))).decode()
    return shape | {"shape_type": "mask", "points": [[left, top], [right - 1, bottom - 1]], "mask": pixels}
