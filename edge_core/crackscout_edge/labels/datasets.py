"""Recognising a labelled dataset by how its folders lie."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.inference.classes import Classes
from crackscout_edge.ingest.sources import IMAGE_SUFFIXES, walk_files
from crackscout_edge.labels.coco import read_coco
from crackscout_edge.labels.dataset_file import DatasetFile
from crackscout_edge.labels.folders import images_by_stem, look_up, split_named, subfolder
from crackscout_edge.labels.label import Label, Split
from crackscout_edge.labels.labelme import is_labelme, read_labelme
from crackscout_edge.labels.mask_png import read_mask_pngs
from crackscout_edge.labels.sidecar import SIDECAR_NAME, Sent, photos_as_sent, read_sidecar
from crackscout_edge.labels.voc import listed_splits, read_voc
from crackscout_edge.labels.yolo import read_yolo
from crackscout_edge.system.errors import BadContentError, CrackscoutError

Dataset = dict[Split | None, list[DatasetFile]]  # None: its folders do not say
_IMAGE_FOLDERS = ("images", "jpegimages", "img")
_LABEL_FOLDERS = ("masks", "labels", "annotations")


def read_dataset(path: Path, classes: Classes, known_photos: Mapping[str, Path] | None = None) -> Dataset:
    """`known_photos`, by lower-case stem, id or pixel hash, stand in for images that the dataset does not include."""
    if not path.exists():
        raise CrackscoutError(f"{path} does not exist")
    path, known = path.resolve(), known_photos or {}
    root = path.parent if path.is_file() or path.name.casefold() in _IMAGE_FOLDERS else path
    if path.suffix.lower() == ".json":
        records = read_sidecar(root)
        files = _with_records(_read_documents([path], photos_as_sent(known, records)), records, {})
    else:
        files = _read_folder(root, classes, known)
        children = [] if files else sorted(child for child in root.glob("[!.]*") if child.is_dir())
        files += [file for child in children for file in _read_folder(child, classes, known)]
    if not files:
        raise BadContentError(f"{path} holds no COCO file, nor labels in the YOLO, VOC, labelme or mask PNG format")
    dataset: Dataset = {}
    for file in files:
        dataset.setdefault(file.split or _split_by_folders(file, root), []).append(file)
    return dataset


def _split_by_folders(file: DatasetFile, root: Path) -> Split | None:
    place = next((path for path in (file.path, file.source) if path and path.is_relative_to(root)), None)
    folders = place.relative_to(root).parts[:-1] if place else ()
    own_name = () if file.went_out_labelled else (root.name,)  # an export may be called anything
    return next(filter(None, map(split_named, reversed((*own_name, *folders)))), None)


def _read_folder(folder: Path, classes: Classes, known: Mapping[str, Path]) -> list[DatasetFile]:
    images, labels, top = subfolder(folder, *_IMAGE_FOLDERS), subfolder(folder, *_LABEL_FOLDERS), folder
    if folder.parent.name.casefold() in _IMAGE_FOLDERS and (above := subfolder(folder.parents[1], *_LABEL_FOLDERS)):
        # One split of images/val and labels/val.
        images, labels, top = folder, subfolder(above, folder.name.casefold()), above.parent
    records = read_sidecar(top)
    known = photos_as_sent(known, records)
    files = _read_layout(folder, images, labels, classes, known)
    if coloured := subfolder(folder, "segmentationclass"):
        photos = (images_by_stem(images) if images else {}) or known
        files = _join_boxes_and_masks(files, read_mask_pngs(photos, coloured, classes.segments))
    return _with_records(files, records, listed_splits(top))


def _with_records(
    files: list[DatasetFile], records: Mapping[str, Sent], splits: Mapping[str, Split]
) -> list[DatasetFile]:
    return [
        replace(file, sent=file.sent or look_up(file.stem, records), split=file.split or splits.get(file.stem))
        for file in files
    ]


def _read_layout(
    folder: Path, images: Path | None, labels: Path | None, classes: Classes, known: Mapping[str, Path]
) -> list[DatasetFile]:
    if darknet := sorted(folder.glob("obj_*_data")):
        return [file for part in darknet for file in read_yolo(part, part, known)]
    if labels is None and images is None:
        images, labels = _flat_layout(folder)
    label_files = list(walk_files(labels)) if labels else []
    suffixes = {file.suffix.lower() for file in label_files if file.name != "classes.txt"}
    if labels and ".xml" in suffixes:
        return read_voc(images, labels, known)
    if labels and ".txt" in suffixes:
        return read_yolo(images, labels, known)
    if labels and suffixes & IMAGE_SUFFIXES:
        return read_mask_pngs((images_by_stem(images) if images else {}) or known, labels, classes.segments)
    places = {place for place in (folder, labels, images) if place}
    documents = sorted(document for place in places for document in place.glob("[!.]*.[jJ][sS][oO][nN]"))
    return _read_documents(documents, known)


def _flat_layout(folder: Path) -> tuple[Path | None, Path | None]:
    """The folders of images and of labels, where label files lie in `folder` itself."""
    files = [file for file in folder.glob("[!.]*") if file.is_file() and file.name not in ("classes.txt", SIDECAR_NAME)]
    suffixes = {file.suffix.lower() for file in files}
    if ".json" in suffixes:
        return None, None
    if (folder / "classes.txt").exists() and suffixes == {".png"}:
        return None, folder  # as `export masks` leaves it
    photos = {file.stem.casefold() for file in files if file.suffix.lower() in IMAGE_SUFFIXES}
    paired = any(file.suffix.lower() in (".txt", ".xml") and file.stem.casefold() in photos for file in files)
    return (folder, folder) if paired or suffixes == {".xml"} else (None, None)


def _read_documents(documents: list[Path], known: Mapping[str, Path]) -> list[DatasetFile]:
    kinds = {document: is_labelme(document) for document in documents}
    files = read_labelme([document for document in documents if kinds[document]], known)
    return files + [file for document in documents if not kinds[document] for file in read_coco(document, known)]


def _join_boxes_and_masks(boxed: list[DatasetFile], masked: list[DatasetFile]) -> list[DatasetFile]:
    """VOC keeps an image's boxes in one file and its drawn shapes in another."""
    files = {file.stem: file for file in boxed}
    for file in masked:
        other = files.get(file.stem)
        files[file.stem] = replace(file, read_label=partial(_read_both, other, file)) if other else file
    return list(files.values())


def _read_both(boxed: DatasetFile, masked: DatasetFile, width: int, height: int) -> Label:
    boxes, masks = boxed.read_label(width, height), masked.read_label(width, height)
    both = {"classes": (*(boxes.classes or ()), *(masks.classes or ())) or None}
    if not masks.annotations:
        return boxes.model_copy(update=both)

    def is_drawn(box: Annotation) -> bool:
        points = (item.mask.points() for item in masks.annotations if item.mask and item.name == box.name)
        return any(((xy >= box.xyxy[:2]) & (xy < box.xyxy[2:])).all(axis=1).any() for xy in points)

    only_boxed = [box for box in boxes.annotations if not is_drawn(box)]
    joined = Label(route="dual", annotations=(*masks.annotations, *only_boxed)) if only_boxed else masks
    return joined.model_copy(update=both)
