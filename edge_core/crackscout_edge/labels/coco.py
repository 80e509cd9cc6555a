"""COCO: one JSON file, with polygons or run-length masks."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from pycocotools import mask as rle
from pydantic import BaseModel, FiniteFloat, NonNegativeInt, ValidationError

from crackscout_edge.errors import BadContentError
from crackscout_edge.files import read_text
from crackscout_edge.inference.prediction import Detection
from crackscout_edge.ingest.frame import Frame
from crackscout_edge.labels.label import Annotation, Label, LabelledFile
from crackscout_edge.masks import Mask, run_length_code
from crackscout_edge.settings import first_problem


class _RunLengths(BaseModel):
    size: tuple[int, int]
    counts: str | list[NonNegativeInt]


class _Annotation(BaseModel):
    image_id: int | str
    category_id: int | str
    bbox: list[FiniteFloat] = []
    segmentation: list[list[FiniteFloat]] | _RunLengths | None = None


class _Image(BaseModel):
    id: int | str
    file_name: str
    width: int | None = None
    height: int | None = None


class _Category(BaseModel):
    id: int | str
    name: str


class _Document(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation] = []
    categories: list[_Category]


def read_coco(path: Path, photos: Mapping[str, Path]) -> list[LabelledFile]:
    """An image is looked for beside the file, and then by its stem among `photos`."""
    try:
        document = _Document.model_validate_json(read_text(path))
    except ValidationError as error:
        raise BadContentError(f"{path} is not a COCO file ({first_problem(error)})") from error
    names = {category.id: category.name for category in document.categories}
    by_image = defaultdict(list)
    for item in document.annotations:
        by_image[item.image_id].append(item)
    if strays := by_image.keys() - {image.id for image in document.images}:
        raise BadContentError(f"{path} has annotations for the image {strays.pop()}, which it does not list")
    has_masks = any(item.segmentation for item in document.annotations)
    return [
        LabelledFile(
            _find_image(path, image, photos), partial(_read_label, image, by_image[image.id], names, has_masks)
        )
        for image in document.images
    ]


def _find_image(document: Path, image: _Image, photos: Mapping[str, Path]) -> Path:
    name, here = PureWindowsPath(image.file_name), document.parent
    split = document.stem.rpartition("_")[2]  # instances_val.json describes the folder val
    folders = [root / below for root in (here, here.parent) for below in ("", "images", f"images/{split}", split)]
    places = [folder / spelling for spelling in (name.as_posix(), name.name) for folder in folders]
    if found := next((place for place in places if place.is_file()), None) or photos.get(name.stem.casefold()):
        return found
    raise BadContentError(f"{document} names the image {image.file_name!r}, which is not there")


def _read_label(
    image: _Image,
    items: Sequence[_Annotation],
    names: Mapping[int | str, str],
    has_masks: bool,
    width: int,
    height: int,
) -> Label:
    if (image.width or width, image.height or height) != (width, height):
        raise BadContentError(
            f"{image.file_name} was labelled at {image.width}x{image.height}, but is {width}x{height} upright"
        )
    annotations = []
    for item in items:
        if item.category_id not in names:
            raise BadContentError(f"an annotation of {image.file_name} has the unknown category {item.category_id}")
        try:
            mask = _read_mask(item.segmentation, width, height)
        except ValueError as error:
            raise BadContentError(f"an annotation of {image.file_name} has a broken segmentation") from error
        if mask:
            annotations.append(Annotation.of_mask(names[item.category_id], mask))
        elif len(item.bbox) == 4:
            left, top, across, down = item.bbox
            annotations.append(Annotation(name=names[item.category_id], xyxy=(left, top, left + across, top + down)))
        else:
            raise BadContentError(f"an annotation of {image.file_name} has neither a box nor a mask")
    return Label(route="dual" if has_masks else "box", annotations=tuple(annotations))


def _read_mask(segmentation: list[list[float]] | _RunLengths | None, width: int, height: int) -> Mask | None:
    if not isinstance(segmentation, _RunLengths):
        return Mask.from_polygons([np.reshape(points, (-1, 2)) for points in segmentation or ()], width, height)
    if segmentation.size != (height, width):
        raise ValueError("the mask has another size than its image")
    counts = segmentation.counts
    if isinstance(counts, list):
        if sum(counts) != width * height:
            raise ValueError("the runs do not fill the image")
        counts = rle.frPyObjects(segmentation.model_dump(), height, width)["counts"].decode()
    whole = Mask(left=0, top=0, width=width, height=height, counts=counts)
    if whole.area and not whole.lies_within(width, height):
        raise ValueError("the runs do not fill the image")
    return Mask.from_points(*whole.points().T) if whole.area else None


def coco_document(frames: Iterable[tuple[str, Frame, Sequence[Annotation]]], names: Sequence[str]) -> dict[str, Any]:
    """From (file name, frame, annotations). What a model found has a score; what a person accepted has none."""
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    category_ids = {name: number for number, name in enumerate(names, 1)}
    for file_name, frame, items in frames:
        width, height = frame.looks.width, frame.looks.height
        images.append(
            {"id": len(images) + 1, "file_name": file_name, "width": width, "height": height, "frame_id": frame.id}
        )
        for item in items:
            left, top, right, bottom = item.xyxy
            entry: dict[str, Any] = {
                "id": len(annotations) + 1,
                "image_id": len(images),
                "category_id": category_ids.setdefault(item.name, len(category_ids) + 1),
                "bbox": [left, top, round(right - left, 3), round(bottom - top, 3)],
                "area": item.mask.area if item.mask else round((right - left) * (bottom - top), 3),
                "iscrowd": 0,
            }
            if item.mask:
                xs, ys = item.mask.points().T
                entry["segmentation"] = {"size": [height, width], "counts": run_length_code(xs, ys, width, height)}
            annotations.append(entry | {"score": item.probability} if isinstance(item, Detection) else entry)
    categories = [{"id": number, "name": name} for name, number in category_ids.items()]
    return {
        "info": {"description": "crackscout"},
        "images": images,
        "annotations": annotations,
        "categories": categories,
    }
