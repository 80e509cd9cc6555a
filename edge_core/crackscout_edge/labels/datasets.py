"""Recognising a labelled dataset by how its folders lie."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.inference.classes import Classes
from crackscout_edge.ingest.sources import IMAGE_SUFFIXES, walk_files
from crackscout_edge.labels.class_lists import is_class_list
from crackscout_edge.labels.coco import is_coco, read_coco
from crackscout_edge.labels.dataset_file import DatasetFile
from crackscout_edge.labels.folders import (
    IMAGE_FOLDERS,
    Photos,
    look_up,
    own_photos_or,
    split_named,
    subfolder,
)
from crackscout_edge.labels.label import Label, Split
from crackscout_edge.labels.labelme import is_labelme, read_labelme
from crackscout_edge.labels.mask_png import image_stem_of, read_mask_pngs
from crackscout_edge.labels.sidecar import SIDECAR_NAME, ExportRecord, PhotosAsExported, read_sidecar
from crackscout_edge.labels.voc import listed_splits, read_voc
from crackscout_edge.labels.yolo import is_yolo, read_yolo
from crackscout_edge.system.errors import BadContentError, CrackscoutError
from crackscout_edge.system.files import DATABASE_NAME

Dataset = dict[Split | None, list[DatasetFile]]  # None: its folders do not say
_LABEL_FOLDERS = (
    "masks",
    "labels",
    "annotations",
    "mask",
    "label",
    "annotation",
    "ann_dir",
    "gt",
    "ground_truth",
    "xmls",
)
_SAMPLED_FILES = 100
_DEEPEST = 3  # folders below the one given, as a zip often wraps its content in one or two


def read_dataset(path: Path, classes: Classes, known_photos: Photos | None = None) -> Dataset:
    """Reads a dataset in any format, by split.

    `known_photos`, by lower-case stem, id or pixel hash, stand in for images that the dataset does not include.
    """
    if not path.exists():
        raise CrackscoutError(f"{path} does not exist")
    path, known = path.resolve(), known_photos or {}
    root = path.parent if path.is_file() else path
    if path.suffix.lower() == ".json":
        records = read_sidecar(root)
        known = PhotosAsExported(known, records)
        files = _with_records(read_labelme([path], known) if is_labelme(path) else read_coco(path, known), records, {})
    else:
        if not (files := _read_tree(root, classes, known)) and root.name.casefold() in IMAGE_FOLDERS:
            files = _read_folder(root := root.parent, classes, known)
        files = _noting_the_rest(files, root) if files else []
    if not files:
        raise BadContentError(f"{path} holds no COCO file, nor labels in the YOLO, VOC, labelme or mask PNG format")
    dataset: Dataset = {}
    for file in files:
        dataset.setdefault(file.split or _split_by_folders(file, root), []).append(file)
    return dataset


def _read_tree(root: Path, classes: Classes, known: Photos) -> list[DatasetFile]:
    """Reads the folders of the highest level that holds labels, and below that only those named for a split."""
    level = [root]
    for _ in range(_DEEPEST + 1):
        files = [file for folder in level for file in _read_folder(folder, classes, known)]
        level = sorted(child for folder in level for child in folder.glob("[!.]*") if _is_worth_opening(child))
        if files:
            read = {file.source for file in files}
            parts = [file for part in level if split_named(part.name) for file in _read_folder(part, classes, known)]
            return files + [file for file in parts if file.source and file.source not in read]
    return []


def _is_worth_opening(path: Path) -> bool:
    return path.is_dir() and not (path / DATABASE_NAME).exists()


def _noting_the_rest(files: list[DatasetFile], root: Path) -> list[DatasetFile]:
    """Returns the files with a note on any others under `root` that look like labels and were not read."""
    read = {file.source for file in files}
    suffixes = {source.suffix.lower() for source in read if source} - IMAGE_SUFFIXES
    rest = [
        path for path in walk_files(root) if path.suffix.lower() in suffixes and path not in read and _kind_of(path)
    ]
    if not rest:
        return files
    note = (
        f"label files that fit no image or lie apart were not read ({len(rest):,}), such as {rest[0].relative_to(root)}"
    )
    return [replace(file, notes=(*file.notes, note)) for file in files]


def _kind_of(path: Path) -> str | None:
    """Returns the suffix of the format that a file could be a label in."""
    suffix = ".png" if path.suffix.lower() in IMAGE_SUFFIXES else path.suffix.lower()
    if suffix == ".txt":
        return suffix if path.is_file() and is_yolo(path) else None
    if suffix == ".json":
        return suffix if path.is_file() and (is_labelme(path) or is_coco(path)) else None
    return suffix if suffix in (".xml", ".png") else None


def _split_by_folders(file: DatasetFile, root: Path) -> Split | None:
    place = next((path for path in (file.path, file.source) if path and path.is_relative_to(root)), None)
    folders = place.relative_to(root).parts[:-1] if place else ()
    own_name = () if file.was_exported_labelled else (root.name,)  # an export may be called anything
    return next(filter(None, map(split_named, reversed((*own_name, *folders)))), None)


def _read_folder(folder: Path, classes: Classes, known: Photos) -> list[DatasetFile]:
    images, labels, top = subfolder(folder, *IMAGE_FOLDERS), subfolder(folder, *_LABEL_FOLDERS), folder
    if folder.parent.name.casefold() in IMAGE_FOLDERS and (above := subfolder(folder.parents[1], *_LABEL_FOLDERS)):
        # One split of images/val and labels/val.
        images, labels, top = folder, subfolder(above, folder.name.casefold()), above.parent
    records = read_sidecar(top)
    known = PhotosAsExported(known, records)
    files = _read_layout(folder, images, labels, classes, known)
    if coloured := subfolder(folder, "segmentationclasspng", "segmentationclass"):
        files = _join_boxes_and_masks(files, read_mask_pngs(own_photos_or(images, known), coloured, classes.segments))
    return _with_records(files, records, listed_splits(top))


def _with_records(
    files: list[DatasetFile], records: Mapping[str, ExportRecord], splits: Mapping[str, Split]
) -> list[DatasetFile]:
    return [
        replace(file, record=file.record or look_up(file.stem, records), split=file.split or splits.get(file.stem))
        for file in files
    ]


def _read_layout(
    folder: Path, images: Path | None, labels: Path | None, classes: Classes, known: Photos
) -> list[DatasetFile]:
    defects = [kind.name for kind in classes.defects]
    if darknet := sorted(folder.glob("obj_*_data")):
        return [file for part in darknet for file in read_yolo(part, part, known, defects)]
    if labels is None:
        photos, masks = _masks_beside_photos(images or folder)
        if masks:
            return read_mask_pngs(photos, images or folder, classes.segments, masks)
        images, labels = _flat_layout(images or folder) or (images, None)
    kind = _main_kind(labels, holds_photos=labels == images) if labels else None
    if labels and kind == ".xml":
        return read_voc(images, labels, known)
    if labels and kind == ".txt":
        return read_yolo(images, labels, known, defects)
    if labels and kind == ".png":
        return read_mask_pngs(own_photos_or(images, known), labels, classes.segments)
    places = {place for place in (folder, labels, images) if place}
    documents = sorted(document for place in places for document in place.glob("[!.]*.[jJ][sS][oO][nN]"))
    return _read_documents(documents, known)


def _main_kind(labels: Path, *, holds_photos: bool) -> str | None:
    """Returns the likeliest kind of label that a good part of a folder's files are, as it may hold strays too."""
    files = [file for file in walk_files(labels) if not (holds_photos and file.suffix.lower() in IMAGE_SUFFIXES)]
    counts = Counter(filter(None, map(_kind_of, files[:: 1 + len(files) // _SAMPLED_FILES])))
    if not counts:  # labels that are all broken must be refused by line, and not passed over
        return ".txt" if any(file.suffix.lower() == ".txt" and not is_class_list(file) for file in files) else None
    return next(kind for kind in (".xml", ".txt", ".png", ".json") if 2 * counts[kind] >= max(counts.values()))


def _masks_beside_photos(folder: Path) -> tuple[dict[str, Path], dict[str, Path]]:
    """Returns by stem a folder's photos, and the masks that lie among them as NAME_mask.png or NAME.png."""
    files = sorted(file for file in folder.glob("[!.]*") if file.suffix.lower() in IMAGE_SUFFIXES)
    photos = {file.stem.casefold(): file for file in sorted(files, key=lambda file: file.suffix.lower() != ".png")}
    masks = {
        stem: file
        for file in files
        if file.suffix.lower() == ".png" and photos.get(stem := image_stem_of(file.stem.casefold()), file) != file
    }
    has_other_labels = masks and any(_kind_of(file) not in (None, ".png") for file in folder.glob("[!.]*"))
    return photos, {} if has_other_labels else masks


def _flat_layout(folder: Path) -> tuple[Path | None, Path] | None:
    """Returns the folders of images and of labels, where label files lie in `folder` itself."""
    files = [file for file in folder.glob("[!.]*") if file.is_file() and file.name != SIDECAR_NAME]
    suffixes = {file.suffix.lower() for file in files if not is_class_list(file)}
    if (folder / "classes.txt").exists() and suffixes == {".png"}:
        return None, folder  # as `export masks` leaves it
    photos = {file.stem.casefold(): file for file in files if file.suffix.lower() in IMAGE_SUFFIXES}
    texts = [file for file in files if file.suffix.lower() in (".txt", ".xml")]
    is_paired = any(look_up(file.stem.casefold(), photos) for file in texts)
    has_documents = any(_kind_of(file) for file in files if file.suffix.lower() == ".json")
    return (
        (folder, folder)
        if not has_documents and (is_paired or any(file.stat().st_size and _kind_of(file) for file in texts))
        else None
    )


def _read_documents(documents: list[Path], known: Photos) -> list[DatasetFile]:
    kinds = {document: is_labelme(document) for document in documents}
    files = read_labelme([document for document in documents if kinds[document]], known)
    return files + [
        file
        for document in documents
        if not kinds[document] and is_coco(document)
        for file in read_coco(document, known)
    ]


def _join_boxes_and_masks(boxed: list[DatasetFile], masked: list[DatasetFile]) -> list[DatasetFile]:
    """Joins each image's boxes and drawn shapes, which VOC keeps in two files."""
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
