"""The public photos that the `bridge` seed learns from, less the groups that are held out."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import numpy as np
import PIL.Image

from crackscout_edge.geometry.annotation import split_instances
from crackscout_edge.geometry.arrays import Bools, Image
from crackscout_edge.inference.classes import Classes, DefectClass
from crackscout_edge.labels.label import Label, LabelledImage
from crackscout_edge.labels.voc import read_voc
from crackscout_edge.labels.yolo import read_yolo
from crackscout_models.recipes.data import is_held_out, read_image
from crackscout_models.road_classes import CLASSES as ROAD_CLASSES
from crackscout_models.synthetic.cracks import with_label_margin
from crackscout_models.training.samples import UNKNOWN, Scene

CLASSES = Classes(defects=(DefectClass(name="crack", segment="crack", aliases=("cracks",)),), segments=("crack",))
_SAMPLE_PHOTOS = {
    "skimage.data": "astronaut.png brick.png camera.png chelsea.png coffee.png grass.png gravel.png rocket.jpg",
    "sklearn.datasets.images": "china.jpg china.jpg china.jpg flower.jpg",  # the only one with trees and roofs
}
_VERGE_ROWS = 150  # the top of a forward-facing road frame: vegetation, barriers and signs
_STREET_SHARE = 0.55  # of a windscreen frame, from the top: walls, poles, wires, trees and railings
_OVERVIEW_CELL_PX = 64
_ROAD_FRAME_STEP = 3  # neighbouring frames show much the same


class WeaklyLabelled(NamedTuple):
    image: Image
    allowed: Bools  # where its boxes or its tile's label allow a crack


@dataclass(frozen=True)
class Photos:
    walls: list[Scene]
    clean_tiles: list[Image]
    cracked_tiles: list[Image]
    asphalt: list[Image]
    sample_photos: list[Image]
    verges: list[Image]
    lookalikes: list[Image]
    aerial: list[Image]
    streets: list[Image]
    overviews: list[Scene]
    spalls: list[Scene]
    boxed_cracks: list[WeaklyLabelled]
    held_out: list[LabelledImage]

    @classmethod
    def read(cls, data: Path) -> Photos:
        walls = read_yolo(data / "wall-cracks/images/train", data / "wall-cracks/labels/train")
        clean, held_out_clean = _tiles(data / "wall-tiles/clean")
        # Formwork seams are the commonest false alarm, yet few tiles show one, so those tiles are drawn more often.
        clean += 3 * sorted(clean, key=_seam_strength)[-len(clean) // 7 :]
        streets = [read_image(path) for path in _training_files(data / "road-windscreen")]
        return cls(
            walls=[Scene.from_label(*wall.load(CLASSES), CLASSES) for wall in walls if not is_held_out(wall.path.stem)],
            clean_tiles=clean,
            cracked_tiles=_tiles(data / "wall-tiles/cracked")[0],
            asphalt=_sound_asphalt(data),
            sample_photos=[
                read_image(Path(str(files(package) / name)))
                for package, names in _SAMPLE_PHOTOS.items()
                for name in names.split()
            ],
            verges=[read_image(path)[:_VERGE_ROWS] for path in sorted((data / "road-masks/train/images").iterdir())],
            lookalikes=_tiles(data / "wall-lookalikes")[0],
            aerial=[read_image(path) for path in _training_files(data / "scenery")],
            streets=[image[: int(_STREET_SHARE * len(image))] for image in streets],
            overviews=_overviews(data / "wall-overviews"),
            spalls=_spalls(data / "spalls"),
            boxed_cracks=_quay_cracks(data / "quays") + _road_cracks(data / "road-boxes/train"),
            held_out=[wall.load(CLASSES) for wall in walls if is_held_out(wall.path.stem)]
            + [LabelledImage(tile, Label(route="dual")) for tile in held_out_clean],
        )


def scene_with(image: Image, segments: Image) -> Scene:
    """Returns a scene in which each connected run of crack pixels is one instance."""
    label = Label(route="dual", annotations=tuple(split_instances("crack", (segments == 1).view(np.uint8))))
    return replace(Scene.from_label(image, label, CLASSES), segments=segments)


def _training_files(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.rglob("*.jpg")) if not is_held_out(path.stem)]


def _overviews(folder: Path) -> list[Scene]:
    """Returns whole walls as a coarse scale sees them. Cells that hold a crack are unknown."""
    cracked, scenes = json.loads((folder / "cracked_tiles.json").read_text()), []
    for path in _training_files(folder):
        cells = np.array(cracked[path.name], np.uint8) * UNKNOWN
        scenes.append(scene_with(read_image(path), cells.repeat(_OVERVIEW_CELL_PX, 0).repeat(_OVERVIEW_CELL_PX, 1)))
    return scenes


def _spalls(folder: Path) -> list[Scene]:
    """Returns photos in which only the cracks are marked: a spall's rim and a bar are no cracks."""
    scenes = []
    for path in _training_files(folder / "images"):
        with PIL.Image.open(folder / "masks" / f"{path.stem}.png") as indices:
            scenes.append(scene_with(read_image(path), with_label_margin(np.array(indices) == 1)))
    return scenes


def _within(image: Image, boxes: Iterable[Iterable[float]]) -> WeaklyLabelled:
    allowed = np.zeros(image.shape[:2], bool)
    for box in boxes:
        left, top, right, bottom = (max(0, round(side)) for side in box)
        allowed[top:bottom, left:right] = True
    return WeaklyLabelled(image, allowed)


def _quay_cracks(folder: Path) -> list[WeaklyLabelled]:
    """Reads the YOLO boxes directly, as the set has no class list."""
    tiles = []
    for path in _training_files(folder):
        image, rows = read_image(path), np.array(path.with_suffix(".txt").read_text().split(), float).reshape(-1, 5)
        middles, halves = rows[:, 1:3] * len(image), rows[:, 3:] * len(image) / 2
        tiles.append(_within(image, np.hstack([middles - halves, middles + halves])))
    return tiles


def _road_cracks(folder: Path) -> list[WeaklyLabelled]:
    frames = [
        frame.load(ROAD_CLASSES) for frame in read_voc(folder / "images", folder / "annotations")[::_ROAD_FRAME_STEP]
    ]
    return [
        _within(image, [item.xyxy for item in label.annotations if ROAD_CLASSES.kind_of(item.name) == "crack"])
        for image, label in frames
    ]


def _tiles(folder: Path) -> tuple[list[Image], list[Image]]:
    """Returns the tiles that train and those held out, split by source photo."""
    paths = sorted(folder.iterdir())
    held_out = {path for path in paths if is_held_out(path.stem.split("-")[0])}
    return [read_image(path) for path in paths if path not in held_out], [read_image(path) for path in sorted(held_out)]


def _seam_strength(tile: Image) -> float:
    """Measures how sharply some row or column of a half tile stands out from its neighbours."""
    grey = tile[..., 1].astype(np.float32)
    halves = [half for plane in (grey, grey.T) for half in np.array_split(plane, 2)]
    return max(
        float(np.abs(np.convolve(half.mean(axis=0), [1, 1, 0, -2, -2, 0, 1, 1], "valid")).max()) for half in halves
    )


def _sound_asphalt(data: Path, side: int = 192) -> list[Image]:
    """Squares of road that no defect's box touches."""
    squares = []
    for frame in read_voc(data / "road-boxes/train/images", data / "road-boxes/train/annotations"):
        image, label = frame.load(ROAD_CLASSES)
        for top, left in np.ndindex(3, 3):
            x, y = left * 160, top * 160
            boxes = (item.xyxy for item in label.annotations)
            if not any(x1 < x + side and x2 > x and y1 < y + side and y2 > y for x1, y1, x2, y2 in boxes):
                squares.append(image[y : y + side, x : x + side])
    return squares
