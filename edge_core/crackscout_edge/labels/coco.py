"""COCO: one JSON file, with polygons or run-length masks."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from pycocotools import mask as rle
from pydantic import BaseModel, FiniteFloat, NonNegativeInt, ValidationError

from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.geometry.masks import Mask, run_length_code
from crackscout_edge.inference.classes import Classes
from crackscout_edge.inference.prediction import Detection
from crackscout_edge.labels.dataset_file import DatasetFile, check_size
from crackscout_edge.labels.exported import Exported, Files, exported_classes
from crackscout_edge.labels.folders import image_beside, look_up, photo_named, split_named
from crackscout_edge.labels.label import Label
from crackscout_edge.labels.sidecar import Sent, index_by_stem, photos_as_sent
from crackscout_edge.system.errors import BadContentError
from crackscout_edge.system.files import read_text
from crackscout_edge.system.settings import first_problem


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
    frame_id: str = ""


class _Category(BaseModel):
    id: int | str
    name: str


class _Document(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation] = []
    categories: list[_Category]
    crackscout: list[Sent] = []  # inside the file, because a COCO file often travels alone


def read_coco(path: Path, photos: Mapping[str, Path]) -> list[DatasetFile]:
    """An image is looked for beside the file, and then by its id or stem among `photos`."""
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
    part = path.stem.rpartition("_")[2]  # instances_val.json describes the folder val
    records = index_by_stem(document.crackscout)
    photos = photos_as_sent(photos, records)
    files = []
    for image in document.images:
        stem = PureWindowsPath(image.file_name).stem.casefold()
        beside = image_beside(path, image.file_name, ("", "images", f"images/{part}", part))
        files.append(
            DatasetFile(
                beside or photos.get(image.frame_id) or photo_named(stem, photos, path),
                partial(_read_label, f"{image.file_name} in {path}", image, by_image[image.id], names, has_masks),
                source=path,
                stem=stem,
                split=None if beside or records else split_named(part),
                sent=look_up(stem, records),
            )
        )
    return files


def _read_label(
    where: str,
    image: _Image,
    items: Sequence[_Annotation],
    names: Mapping[int | str, str],
    has_masks: bool,
    width: int,
    height: int,
) -> Label:
    check_size(where, (image.width or 0, image.height or 0), width, height)
    annotations = []
    for item in items:
        if item.category_id not in names:
            raise BadContentError(f"an annotation of {where} has the unknown category {item.category_id}")
        try:
            mask = _read_mask(item.segmentation, width, height)
        except ValueError as error:
            raise BadContentError(f"an annotation of {where} has a broken segmentation") from error
        if mask:
            annotations.append(Annotation.of_mask(names[item.category_id], mask))
        elif len(item.bbox) == 4:
            left, top, across, down = item.bbox
            annotations.append(Annotation(name=names[item.category_id], xyxy=(left, top, left + across, top + down)))
        else:
            raise BadContentError(f"an annotation of {where} has neither a box nor a mask")
    return Label(route="dual" if has_masks else "box", annotations=tuple(annotations), classes=tuple(names.values()))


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
    if not whole.is_whole:
        raise ValueError("the runs do not fill the image")
    return Mask.from_points(*whole.points().T) if whole.area else None


def write_coco(items: Sequence[Exported], classes: Classes) -> Files:
    images = {path: read for item in items for path, read in item.image_in("images").items()}
    return {**images, "annotations.json": encode_coco(items, classes)}


def encode_coco(items: Sequence[Exported], classes: Classes) -> bytes:
    """What a model found has a score; what a person accepted has none."""
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    category_ids = {name: number for number, name in enumerate(exported_classes(items, classes), 1)}
    for number, exported in enumerate(items, 1):
        width, height = exported.size
        images.append(
            {
                "id": number,
                "file_name": exported.file_name,
                "width": width,
                "height": height,
                "frame_id": exported.frame.id,
            }
        )
        for item in exported.annotations:
            left, top, right, bottom = item.xyxy
            entry: dict[str, Any] = {
                "id": len(annotations) + 1,
                "image_id": number,
                "category_id": category_ids[item.name],
                "bbox": [left, top, round(right - left, 3), round(bottom - top, 3)],
                "area": item.mask.area if item.mask else round((right - left) * (bottom - top), 3),
                "iscrowd": 0,
            }
            if item.mask:
                xs, ys = item.mask.points().T
                entry["segmentation"] = {"size": [height, width], "counts": run_length_code(xs, ys, width, height)}
            annotations.append(entry | {"score": item.probability} if isinstance(item, Detection) else entry)
    categories = [{"id": number, "name": name} for name, number in category_ids.items()]
    document = {
        "info": {"description": "crackscout"},
        "images": images,
        "annotations": annotations,
        "categories": categories,
        "crackscout": [Sent.of(item).model_dump(mode="json") for item in items],
    }
    return json.dumps(document).encode()
