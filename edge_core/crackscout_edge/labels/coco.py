"""COCO: one JSON file, with polygons or run-length masks."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any

import numpy as np
from pycocotools import mask as rle
from pydantic import BaseModel, BeforeValidator, Field, NonNegativeInt, ValidationError

from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.geometry.masks import Mask, run_length_code
from crackscout_edge.inference.classes import Classes
from crackscout_edge.inference.prediction import Detection
from crackscout_edge.ingest.sources import find_images
from crackscout_edge.labels.dataset_file import DatasetFile, check_size
from crackscout_edge.labels.exported import Exported, Files, exported_classes
from crackscout_edge.labels.folders import (
    IMAGE_FOLDERS,
    Photos,
    image_beside,
    look_up,
    photo_named,
    split_named,
    subfolder,
)
from crackscout_edge.labels.ignore_regions import IGNORE
from crackscout_edge.labels.label import Label
from crackscout_edge.labels.rotated_boxes import bounds_of_rotated, is_upright_box
from crackscout_edge.labels.sidecar import ExportRecord, PhotosAsExported, index_by_stem
from crackscout_edge.system.errors import BadContentError, first_problem
from crackscout_edge.system.files import read_text

_Id = Annotated[str, BeforeValidator(lambda value: str(value).strip().removesuffix(".0"))]  # 7, "7" and 7.0 are one
_Coordinate = Annotated[float, Field(ge=-1e7, le=1e7)]


def _nested(polygons: object) -> object:
    """Puts the list round a lone polygon, which some tools leave out."""
    is_flat = isinstance(polygons, list) and polygons and not isinstance(polygons[0], list)
    return [polygons] if is_flat else polygons


class _RunLengths(BaseModel):
    size: tuple[int, int]
    counts: str | list[NonNegativeInt]


class _Attributes(BaseModel):
    rotation: _Coordinate | None = None  # CVAT's, in degrees about the centre


class _Annotation(BaseModel):
    image_id: _Id
    category_id: _Id
    bbox: list[_Coordinate] | None = None
    segmentation: Annotated[list[list[_Coordinate]] | _RunLengths | None, BeforeValidator(_nested)] = None
    attributes: Annotated[_Attributes, BeforeValidator(lambda value: value if isinstance(value, dict) else {})] = (
        _Attributes()
    )
    ignore: bool | None = None

    @property
    def outlines_its_box(self) -> bool:
        polygons = self.segmentation if isinstance(self.segmentation, list) and self.bbox else []
        return len(polygons) == 1 and len(polygons[0]) % 2 == 0 and is_upright_box(np.reshape(polygons[0], (-1, 2)))


class _Image(BaseModel):
    id: _Id
    file_name: str
    width: int | None = None
    height: int | None = None
    frame_id: str = ""


class _Category(BaseModel):
    id: _Id
    name: str


class _Document(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation] = []
    categories: list[_Category]
    crackscout: list[ExportRecord] = []  # inside the file, because a COCO file often travels alone


def is_coco(path: Path) -> bool:
    return bool(re.search(r'"(images|annotations)"\s*:\s*\[', read_text(path)))


def read_coco(path: Path, photos: Photos) -> list[DatasetFile]:
    """Reads a COCO file. An image is looked for beside the file, and then by its id or stem among `photos`."""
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
    if len({image.id for image in document.images}) < len(document.images) or len(names) < len(document.categories):
        raise BadContentError(f"{path} gives two images, or two categories, one id")
    sides = [value for item in document.annotations if not item.segmentation for value in item.bbox or ()]
    if (
        not document.crackscout
        and sides
        and all(0 <= side <= 1 for side in sides)
        and 0 < min(sides[2:4], default=0) < 1
    ):
        raise BadContentError(f"the boxes of {path} are in shares of the image, and COCO's are in pixels")
    outlined = [item for item in document.annotations if item.segmentation]
    has_masks = not all(item.outlines_its_box for item in outlined)
    notes = ("every polygon is just its box, so only the boxes were taken",) if outlined and not has_masks else ()
    split = None if document.crackscout else next(filter(None, map(split_named, re.split(r"[-_. ]", path.stem))), None)
    elsewhere = cache(partial(_images_near, path))
    part = path.stem.rpartition("_")[2]  # instances_val.json describes the folder val
    records = index_by_stem(document.crackscout)
    photos = PhotosAsExported(photos, records)
    files = []
    for image in document.images:
        stem = PureWindowsPath(image.file_name).stem.casefold()
        beside = image_beside(path, image.file_name, ("", "images", f"images/{part}", part))
        photo = beside or photos.get(image.frame_id) or look_up(stem, elsewhere()) or photo_named(stem, photos, path)
        files.append(
            DatasetFile(
                photo,
                partial(_read_label, f"{image.file_name} in {path}", image, by_image[image.id], names, has_masks),
                source=path,
                stem=stem,
                split=split,
                notes=notes,
                record=look_up(stem, records),
            )
        )
    return files


def _images_near(document: Path) -> dict[str, Path]:
    """Returns by stem the images in the dataset's folder of them, for a file whose paths are another machine's."""
    top = document.parents[1] if document.parent.name.casefold() == "annotations" else document.parent
    images = find_images([folder]) if (folder := subfolder(top, *IMAGE_FOLDERS)) else []
    uses = Counter(image.stem.casefold() for image in images)
    return {image.stem.casefold(): image for image in images if uses[image.stem.casefold()] == 1}


def _read_label(
    where: str,
    image: _Image,
    items: Sequence[_Annotation],
    names: Mapping[str, str],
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
            mask = _read_mask(item.segmentation, width, height) if has_masks else None
        except ValueError as error:
            raise BadContentError(f"an annotation of {where} has a broken segmentation") from error
        name = IGNORE if item.ignore else names[item.category_id]
        if mask:
            annotations.append(Annotation.of_mask(name, mask))
        elif item.bbox and len(item.bbox) == 4:
            left, top, across, down = item.bbox
            xyxy, degrees = (left, top, left + across, top + down), item.attributes.rotation
            annotations.append(
                Annotation(name=name, xyxy=bounds_of_rotated(xyxy, degrees, width, height) if degrees else xyxy)
            )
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
    """Returns the COCO file. What a model found has a score; what a person accepted has none."""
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
                "segmentation": [],  # CVAT's reader needs the key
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
        "crackscout": [ExportRecord.of(item).model_dump(mode="json") for item in items],
    }
    return json.dumps(document).encode()
