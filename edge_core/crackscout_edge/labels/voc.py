"""Pascal VOC: one XML file of boxes per image."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.geometry.masks import Mask
from crackscout_edge.inference.classes import Classes
from crackscout_edge.labels.class_lists import listed_classes
from crackscout_edge.labels.dataset_file import DatasetFile, check_size
from crackscout_edge.labels.exported import Exported, Files, encode_lines, exported_classes
from crackscout_edge.labels.folders import Photos, files_by_stem, pair, read_lines, split_named, subfolder
from crackscout_edge.labels.label import Label, Split
from crackscout_edge.labels.rotated_boxes import bounds_of_rotated, is_upright_box
from crackscout_edge.system.errors import BadContentError
from crackscout_edge.system.files import read_text
from crackscout_edge.system.xml_text import parse_xml

_SIDES = ("xmin", "ymin", "xmax", "ymax")


def read_voc(images: Path | None, annotations: Path, known: Photos | None = None) -> list[DatasetFile]:
    """Reads a folder of VOC files. An image without an XML file has not been labelled."""
    pairs = pair(files_by_stem(annotations, ".xml"), images, known or {}, lambda _: True)
    classes = listed_classes(annotations) or _classes_used(pairs.labels.values())
    return [
        DatasetFile(
            pairs.photos[stem], partial(_read_label, document, classes), source=document, stem=stem, notes=pairs.notes
        )
        for stem, document in pairs.labels.items()
    ]


def listed_splits(root: Path) -> dict[str, Split]:
    """Returns the splits by stem, from ImageSets/*/train.txt and its like. An image on two lists is held out."""
    folder = subfolder(root, "imagesets")
    lists = [(split, path) for path in folder.glob("*/*.txt") if (split := split_named(path.stem))] if folder else []
    lists.sort(key=lambda pair: (pair[0] != "train", pair))
    return {stem.casefold(): split for split, path in lists for stem in read_lines(path)}


def _classes_used(documents: Iterable[Path]) -> tuple[str, ...] | None:
    names = {item.findtext("name", "") for document in documents for item in _parse(document).iterfind(".//object")}
    return tuple(sorted(names)) or None


def _parse(document: Path) -> ElementTree.Element:
    try:
        root = parse_xml(read_text(document))
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise BadContentError(f"{document} is not readable XML ({error})") from error
    if root.tag != "annotation":  # other XML has no objects either, and must not pass for "nothing here"
        raise BadContentError(f"{document} is not a VOC annotation")
    return root


def _read_label(document: Path, classes: tuple[str, ...] | None, width: int, height: int) -> Label:
    root = _parse(document)
    try:
        stated = _number(root.findtext("size/width") or "0"), _number(root.findtext("size/height") or "0")
        annotations = tuple(_read_object(item, width, height) for item in root.iterfind(".//object"))
    except ValueError as error:
        raise BadContentError(f"{document} is not a VOC annotation with a name and box for each object") from error
    check_size(document, stated, width, height)
    return Label.of_shapes(annotations, classes)


def _read_object(item: ElementTree.Element, width: int, height: int) -> Annotation:
    name = item.findtext("name", "")
    if (box := item.find("robndbox")) is not None:  # roLabelImg's
        x, y, across, down, radians = (_number(box.findtext(part, "")) for part in ("cx", "cy", "w", "h", "angle"))
        level = x - across / 2, y - down / 2, x + across / 2, y + down / 2
        return Annotation(name=name, xyxy=bounds_of_rotated(level, math.degrees(radians), width, height))
    outline = [_number(part.text or "") for part in item.iterfind("polygon//*") if re.fullmatch(r"[xy]\d*", part.tag)]
    points = np.reshape(outline, (-1, 2))
    if not is_upright_box(points) and (mask := Mask.from_polygons([points], width, height)):
        return Annotation.of_mask(name, mask)
    left, top, right, bottom = (_number(item.findtext(f"bndbox/{side}", "")) for side in _SIDES)
    if degrees := _number(item.findtext("attributes/attribute[name='rotation']/value") or "0"):
        return Annotation(
            name=name, xyxy=bounds_of_rotated((left, top, right, bottom), degrees, width, height)
        )  # CVAT's, from 0
    # VOC counts pixels from 1 and includes the last.
    return Annotation(name=name, xyxy=(max(left - 1, 0), max(top - 1, 0), min(right, width), min(bottom, height)))


def _number(text: str) -> float:
    if not abs(number := float(text.replace(",", "."))) < 1e7:
        raise ValueError("it is no coordinate")
    return number


def write_voc(items: Sequence[Exported], classes: Classes) -> Files:
    files: Files = {}
    stems = defaultdict(list)
    for item in items:
        files |= item.image_in("JPEGImages")
        files[f"Annotations/{item.stem}.xml"] = partial(_encode_label, item)
        stems[item.split or "train"].append(item.stem)
    files |= {f"ImageSets/Main/{part}.txt": encode_lines(lines) for part, lines in stems.items()}
    files["labelmap.txt"] = encode_lines(f"{name}:::" for name in ("background", *exported_classes(items, classes)))
    return files


def _encode_label(item: Exported) -> bytes:
    def add(parent: ElementTree.Element, **texts: object) -> ElementTree.Element:
        for tag, text in texts.items():
            ElementTree.SubElement(parent, tag).text = str(text)
        return parent

    width, height = item.size
    root = add(ElementTree.Element("annotation"), folder="JPEGImages", filename=item.file_name, segmented=0)
    add(ElementTree.SubElement(root, "size"), width=width, height=height, depth=3)
    for annotation in item.annotations:
        limits = zip(annotation.xyxy, (width, height, width, height), strict=True)
        left, top, right, bottom = (round(min(max(side, 0), limit)) for side, limit in limits)
        entry = add(ElementTree.SubElement(root, "object"), name=annotation.name, truncated=0, difficult=0)
        add(ElementTree.SubElement(entry, "bndbox"), xmin=left + 1, ymin=top + 1, xmax=right, ymax=bottom)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8"))
