"""Recognising a labelled dataset by how its folders lie."""

from collections.abc import Mapping
from pathlib import Path

from crackscout_edge.classes import Classes
from crackscout_edge.errors import BadContentError, CrackscoutError
from crackscout_edge.labels.coco import read_coco
from crackscout_edge.labels.folders import images_by_stem, subfolder
from crackscout_edge.labels.label import LabelledFile, Split
from crackscout_edge.labels.mask_png import read_mask_pngs
from crackscout_edge.labels.voc import read_voc
from crackscout_edge.labels.yolo import read_yolo

Dataset = dict[Split | None, list[LabelledFile]]  # None: its folders do not say
_SPLITS: dict[str, Split] = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
_IMAGE_FOLDERS = ("images", "jpegimages", "img")
_LABEL_FOLDERS = ("masks", "labels", "annotations")


def read_dataset(path: Path, classes: Classes, known_photos: Mapping[str, Path] | None = None) -> Dataset:
    """`known_photos`, by lower-case stem, stand in for images that the dataset does not include."""
    if not path.exists():
        raise CrackscoutError(f"{path} does not exist")
    path, known = path.resolve(), known_photos or {}
    if path.suffix.lower() == ".json":
        root, files = path.parent, read_coco(path, known)
    else:
        root = path.parent if path.is_file() or path.name.casefold() in _IMAGE_FOLDERS else path
        files = _read_folder(root, classes, known)
        children = [] if files else sorted(child for child in root.iterdir() if child.is_dir())
        files += [file for child in children for file in _read_folder(child, classes, known)]
    if not files:
        raise BadContentError(f"{path} holds no COCO file, nor images beside a masks, labels or annotations folder")
    dataset: Dataset = {}
    for file in files:
        folders = file.path.relative_to(root.parent).parts[:-1] if file.path.is_relative_to(root) else (root.name,)
        split = next((_SPLITS[name.casefold()] for name in reversed(folders) if name.casefold() in _SPLITS), None)
        dataset.setdefault(split, []).append(file)
    return dataset


def _read_folder(folder: Path, classes: Classes, known: Mapping[str, Path]) -> list[LabelledFile]:
    images, labels = subfolder(folder, *_IMAGE_FOLDERS), subfolder(folder, *_LABEL_FOLDERS)
    if folder.parent.name.casefold() in _IMAGE_FOLDERS and (above := subfolder(folder.parents[1], *_LABEL_FOLDERS)):
        images, labels = folder, subfolder(above, folder.name.casefold())  # one split of images/val and labels/val
    if labels is None and images is None and (folder / "classes.txt").exists() and not any(folder.glob("*.json")):
        only_masks = all(file.suffix.lower() == ".png" for file in folder.iterdir() if file.name != "classes.txt")
        labels = folder if only_masks else None  # as `export masks` leaves it
    suffixes = {file.suffix.lower() for file in labels.rglob("*") if file.name != "classes.txt"} if labels else set()
    if labels and images and ".xml" in suffixes:
        return read_voc(images, labels)
    if labels and images and ".txt" in suffixes:
        return read_yolo(images, labels)
    if labels and suffixes & {".png", ".tif", ".tiff", ".jpg"}:
        return read_mask_pngs(images_by_stem(images) if images else known, labels, classes.segments)
    documents = sorted(document for place in (folder, labels) if place for document in place.glob("*.[jJ][sS][oO][nN]"))
    return [file for document in documents for file in read_coco(document, known)]
