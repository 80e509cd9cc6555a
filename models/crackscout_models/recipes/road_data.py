"""The road sets as training frames. Each says only what its source checked."""

from __future__ import annotations

import zlib
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from crackscout_edge.geometry.arrays import Floats, Image
from crackscout_edge.inference.model import Model
from crackscout_edge.inference.regions import CELL
from crackscout_edge.labels.folders import images_by_stem
from crackscout_edge.labels.label import Label, LabelledImage
from crackscout_edge.labels.mask_png import read_mask_pngs
from crackscout_edge.labels.voc import read_voc
from crackscout_edge.labels.yolo import read_yolo
from crackscout_models.families import find_bundle
from crackscout_models.recipes.data import groups_by_file_name, is_held_out, read_image
from crackscout_models.recipes.road_surface import road_probability
from crackscout_models.road_classes import ALLIGATOR, CLASSES, CRACK_SEGMENT, PATCH
from crackscout_models.training.samples import UNKNOWN, Sample, Scene
from crackscout_models.training.teacher import pseudo_label

_CRACK_BITS, _POTHOLE_BIT, _PATCH_BIT = 0b00111, 0b01000, 0b10000  # as in `Sample.unchecked_at`
ALL_BUT_POTHOLES = _CRACK_BITS | _PATCH_BIT
_LARGEST_HELD_OUT_GROUP = 12  # a few scenes are so long that holding one out would starve training
_HELD_OUT_POTHOLES = 25  # the last ones, since neighbouring photos show the same hole
OFF_ROAD_BELOW, _ON_ROAD_FROM = 0.25, 0.7
# Model-labelled: the windscreen frames whose road may show a pothole. Of the rest, those from India show no defect.
_ROUGH = [
    "India_000413",
    "India_000541",
    "India_001092",
    "India_001968",
    "India_002683",
    "India_003038",
    "India_003166",
    "India_003730",
    "India_004435",
    "India_005132",
    "India_005924",
    "India_005960",
    "India_006508",
    "India_006569",
    "India_007347",
    "India_007380",
    "India_008006",
    "India_009480",
    "India_009779",
    "Japan_000132",
    "Japan_000195",
    "Japan_000359",
    "Japan_006618",
    "Japan_011500",
    "Japan_012905",
    "Japan_013055",
]


@dataclass(frozen=True)
class Street:
    frame: Sample
    road: Image  # 1 where the teacher is sure of the road's surface


@dataclass(frozen=True)
class RoadFrames:
    boxed: list[Sample]  # all classes, from a motorbike
    masked: list[Sample]  # cracks and potholes, from a survey van
    potholes: list[Sample]  # potholes alone, on foot
    streets: list[Street]  # unlabelled, through a windscreen
    scenery: list[Sample]  # no road, from the air
    held_out: list[LabelledImage]

    @classmethod
    def read(cls, data: Path) -> RoadFrames:
        boxed, held_out = boxed_frames(data)
        potholes, held_out_potholes = pothole_photos(data)
        masked = _masked_frames(data / "road-masks/train") + _masked_frames(data / "road-masks-more")
        streets = [path for path in sorted((data / "road-windscreen").glob("*.jpg")) if not is_held_out_street(path)]
        teacher = Model(find_bundle(None, "bridge"))
        return cls(
            boxed=[_with_crack_masks(teacher, _sample(frame)) for frame in boxed],
            masked=[_from_masks(frame) for frame in masked],
            potholes=[_sample(frame, ALL_BUT_POTHOLES) for frame in potholes],
            streets=_streets(streets, potholes, boxed),
            scenery=[
                _sample(LabelledImage(read_image(path), Label(route="dual")))
                for path in sorted((data / "scenery").glob("*.jpg"))
            ],
            held_out=held_out + held_out_potholes,
        )


def held_out_views(data: Path) -> dict[str, list[Sample]]:
    """Returns the frames that never train, by their camera."""
    (boxed, other_scenes), (potholes, other_potholes) = boxed_frames(data), pothole_photos(data)
    paths = sorted((data / "road-windscreen").glob("*.jpg"))
    streets = zip(paths, _streets(paths, potholes, boxed), strict=True)
    return {
        "motorbike": [_sample(frame) for frame in other_scenes],
        "van": [_from_masks(frame) for frame in _masked_frames(data / "road-masks/val")],
        "on foot": [_sample(frame, ALL_BUT_POTHOLES) for frame in other_potholes],
        "windscreen": [street.frame for path, street in streets if is_held_out_street(path)],
    }


def is_held_out_street(path: Path) -> bool:
    """Whether a windscreen frame is in the quarter that never trains, where findings above the road are counted."""
    return zlib.crc32(path.stem.encode()) % 4 == 0


def boxed_frames(data: Path) -> tuple[list[LabelledImage], list[LabelledImage]]:
    """Returns the frames that train, and those held out."""
    groups = groups_by_file_name(data / "road-boxes/metadata.csv")
    sizes = Counter(groups.values())
    groups |= groups_by_file_name(data / "road-boxes-more/metadata.csv")
    parts: dict[bool, list[LabelledImage]] = {False: [], True: []}
    for folder in (data / "road-boxes/train", data / "road-boxes-more"):
        for item in read_voc(folder / "images", folder / "annotations"):
            group = groups[item.path.name]
            parts[sizes[group] <= _LARGEST_HELD_OUT_GROUP and is_held_out(group)].append(item.load(CLASSES))
    return parts[False], parts[True]


def pothole_photos(data: Path) -> tuple[list[LabelledImage], list[LabelledImage]]:
    """Returns the photos that train, and those held out."""
    loaded = (item.load(CLASSES) for item in read_yolo(data / "potholes/images", data / "potholes/labels"))
    photos = [LabelledImage(image, label.checking(["pothole"], CLASSES)) for image, label in loaded]
    return photos[:-_HELD_OUT_POTHOLES], photos[-_HELD_OUT_POTHOLES:]


def _masked_frames(folder: Path) -> list[LabelledImage]:
    items = read_mask_pngs(images_by_stem(folder / "images"), folder / "masks", CLASSES.segments)
    return [item.load(CLASSES) for item in items]


def with_pothole_boxes(frame: LabelledImage) -> LabelledImage:
    """Returns a frame that has masks as one that has the boxes of its potholes, less stray pixels."""
    holes = [item for item in frame.label.annotations if item.name == "pothole" and item.mask and item.mask.area > 20]
    label = Label(route="dual", annotations=tuple(holes)).only("box")
    return LabelledImage(frame.image, label.checking(["pothole"], CLASSES))


def _sample(frame: LabelledImage, unchecked_bits: int = 0) -> Sample:
    scene = Scene.from_label(*frame, CLASSES)
    unchecked_at = np.full_like(scene.boxed, unchecked_bits)
    return Sample(scene.image, scene.segments, scene.boxed, scene.xyxy, scene.class_ids, unchecked_at=unchecked_at)


def _with_crack_masks(teacher: Model, frame: Sample) -> Sample:
    """Lets the `bridge` seed outline the cracks in a frame's boxes. Where it sees none in a box, that is unknown."""
    cells = teacher.map_frame(frame.image).cells
    grid = np.zeros((-(-cells.height // CELL), -(-cells.width // CELL), CELL, CELL), np.float32)
    grid[cells.rows, cells.columns] = cells.probability[:, 0].reshape(-1, CELL, CELL)
    probability = grid.swapaxes(1, 2).reshape(len(grid) * CELL, -1)[: cells.height, : cells.width]
    allowed, unknown = np.zeros((2, *probability.shape), bool)
    for (left, top, right, bottom), class_id in zip(frame.xyxy.astype(int), frame.class_ids, strict=True):
        (allowed if class_id <= ALLIGATOR else unknown)[top:bottom, left:right] |= class_id != PATCH
    segments = pseudo_label(probability**0.6, allowed)  # the box is evidence too
    far = cv2.dilate((segments == CRACK_SEGMENT).view(np.uint8), np.ones((15, 15), np.uint8)) == 0
    segments[unknown | (allowed & far)] = UNKNOWN
    return replace(frame, segments=segments)


def _from_masks(frame: LabelledImage) -> Sample:
    """Converts a van's frame. A pothole's mask gives its box, a crack's gives no class, and patches are unchecked."""
    segments = Scene.from_label(*frame, CLASSES).segments
    cracks = cv2.dilate((segments == CRACK_SEGMENT).view(np.uint8), np.ones((3, 3), np.uint8))
    segments[(cracks > 0) & (segments == 0)] = CRACK_SEGMENT  # as wide as the other sources' masks
    unchecked_at = cv2.dilate(cracks, np.ones((61, 61), np.uint8)) * _CRACK_BITS + _PATCH_BIT
    return replace(_sample(with_pothole_boxes(frame)), segments=segments, unchecked_at=unchecked_at)


def _streets(paths: list[Path], potholes: list[LabelledImage], boxed: list[LabelledImage]) -> list[Street]:
    images = [read_image(path) for path in paths]
    roads = road_probability(images, [frame.image for frame in potholes[::24] + boxed[::50]])
    return [_street(path.stem, *frame) for path, *frame in zip(paths, images, roads, strict=True)]


def _street(stem: str, image: Image, probability: Floats) -> Street:
    probability = cv2.resize(probability, image.shape[1::-1])
    unchecked = _POTHOLE_BIT * (stem in _ROUGH) | ALL_BUT_POTHOLES * (stem in _ROUGH or "Japan" in stem)
    unchecked_at = (probability > OFF_ROAD_BELOW).view(np.uint8) * np.uint8(unchecked)
    segments = (unchecked_at > 0).view(np.uint8) * np.uint8(UNKNOWN)
    frame = Sample(image, segments, np.ones_like(segments), unchecked_at=unchecked_at)
    return Street(frame, (probability > _ON_ROAD_FROM).view(np.uint8))
