"""The `bridge` seed: real cracks, real clean concrete with drawn hairlines, and scenery that holds no crack."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from crackscout_edge.geometry.arrays import Floats, Image
from crackscout_edge.inference.classes import Classes, DefectClass
from crackscout_edge.inference.manifest import Design, RegionRule
from crackscout_edge.labels.label import Label, LabelledImage
from crackscout_edge.labels.voc import read_voc
from crackscout_edge.labels.yolo import read_yolo
from crackscout_models.recipes.data import is_held_out, read_image
from crackscout_models.recipes.recipe import Ingredients, Recipe
from crackscout_models.recipes.road import CLASSES as ROAD_CLASSES
from crackscout_models.synthetic.camera import photograph
from crackscout_models.synthetic.lookalikes import add_lookalikes, clutter, cover_part
from crackscout_models.synthetic.noise import log_uniform, pick
from crackscout_models.training.drawn import Backdrop, drawn_cracks, drawn_surface
from crackscout_models.training.loop import Schedule
from crackscout_models.training.samples import UNKNOWN, Sample, Scene, Source, crops_of, drawn_sample, mixture

CLASSES = Classes(defects=(DefectClass(name="crack", segment="crack", aliases=("cracks",)),), segments=("crack",))
_SAMPLE_PHOTOS = {
    "skimage.data": "astronaut.png brick.png camera.png chelsea.png coffee.png grass.png gravel.png rocket.jpg",
    "sklearn.datasets.images": "china.jpg china.jpg china.jpg flower.jpg",  # the only one with trees and roofs
}
_VERGE_ROWS = 150  # the top of a forward-facing road frame: vegetation, barriers and signs


def gather(data: Path) -> Ingredients:
    walls = read_yolo(data / "wall-cracks/images/train", data / "wall-cracks/labels/train")
    scenes = [Scene.from_label(*wall.load(CLASSES), CLASSES) for wall in walls if not is_held_out(wall.path.stem)]
    clean, held_out_clean = _tiles(data / "wall-tiles/clean")
    cracked, _ = _tiles(data / "wall-tiles/cracked")
    photos = [
        read_image(Path(str(files(package) / name)))
        for package, names in _SAMPLE_PHOTOS.items()
        for name in names.split()
    ]
    verges = [read_image(path)[:_VERGE_ROWS] for path in sorted((data / "road-masks/train/images").iterdir())]

    # Formwork seams are the commonest false alarm, yet few tiles show one, so those tiles are drawn more often.
    clean += 3 * sorted(clean, key=_seam_strength)[-len(clean) // 7 :]

    tile_of, asphalt_of = _views(clean, (0.6, 1.3)), _views(_sound_asphalt(data), (0.8, 1.8))
    photo_of, verge_of = _views(photos, (0.4, 1.8)), _views(verges, (0.6, 1.8))

    def surface_of(rng: Generator, side: int) -> Floats:
        return (tile_of, asphalt_of, drawn_surface)[rng.choice(3, p=[0.6, 0.15, 0.25])](rng, side)

    def scenery_of(rng: Generator, side: int) -> Floats:
        view = (photo_of if rng.random() < 0.6 else verge_of)(rng, side)
        if rng.random() < 0.4:
            clutter(rng, view, [surface_of(rng, side), photo_of(rng, side), verge_of(rng, side)])
        return view

    def stage(scales: tuple[float, float], open_share: float, *shares: float) -> Source:
        sources = [
            crops_of(scenes, scales),
            _transplants(scenes, surface_of),
            drawn_cracks(surface_of, scenery_of, open_share),
            _without_cracks(tile_of, tile_of),
            _without_cracks(scenery_of, surface_of),
            _cracked_somewhere(cracked),
        ]
        return mixture(list(zip(sources, shares, strict=True)))

    hairlines = stage((0.6, 1.2), 0, 0.24, 0.11, 0.35, 0.09, 0.13, 0.08)
    all_widths = stage((0.75, 1.25), 0.2, 0.27, 0.07, 0.33, 0.09, 0.12, 0.12)
    held_out = [wall.load(CLASSES) for wall in walls if is_held_out(wall.path.stem)]
    return Ingredients(
        (hairlines, all_widths), held_out + [LabelledImage(tile, Label(route="dual")) for tile in held_out_clean]
    )


def _tiles(folder: Path) -> tuple[list[Image], list[Image]]:
    """Those that train and those held out, split by source photo."""
    paths = sorted(folder.iterdir())
    held_out = {path for path in paths if is_held_out(path.stem.split("-")[0])}
    return [read_image(path) for path in paths if path not in held_out], [read_image(path) for path in sorted(held_out)]


def _seam_strength(tile: Image) -> float:
    """How sharply some row or column of a half tile stands out from its neighbours."""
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


def _views(images: Sequence[Image], scales: tuple[float, float]) -> Backdrop:
    def view(rng: Generator, side: int) -> Floats:
        image = pick(rng, images)
        centre = rng.uniform(0.3, 0.7, 2) * image.shape[1::-1]
        angle = 90 * rng.integers(4) + (rng.uniform(0, 90) if rng.random() < 0.4 else 0)
        warp: Floats = cv2.getRotationMatrix2D(tuple(centre), float(angle), log_uniform(rng, *scales))
        warp[:, 2] += side / 2 - centre
        return cv2.warpAffine(image, warp, (side, side), borderMode=cv2.BORDER_REFLECT_101).astype(np.float32)

    return view


def _transplants(scenes: Sequence[Scene], surface_of: Backdrop) -> Source:
    """Real close-up cracks, shrunk to hairlines and laid onto other surfaces."""

    def draw(rng: Generator, side: int) -> Sample:
        donor = pick(rng, scenes).crop(rng, side, log_uniform(rng, 0.35, 0.8))
        mask = cv2.dilate((donor.segments == 1).astype(np.uint8), np.ones((3, 3), np.uint8))  # shrinking broke it
        grey = cv2.cvtColor(donor.image, cv2.COLOR_RGB2GRAY)
        filled = cv2.morphologyEx(grey, cv2.MORPH_CLOSE, np.ones((15, 15), np.uint8))
        darkness = 1 - (grey.astype(np.float32) + 1) / (filled.astype(np.float32) + 1)
        darkness = np.maximum(darkness - np.median(darkness[::4, ::4]), 0) * cv2.blur(mask.astype(np.float32), (3, 3))
        deepest = float(np.percentile(darkness[mask > 0], 90)) if mask.any() else 1
        surface = surface_of(rng, side)
        faintest = min(0.6, 0.1 + 2 * float(np.std(np.diff(surface[::4, :, 1])) / surface[::4, :, 1].mean()))
        add_lookalikes(rng, surface, 0.7)
        surface *= 1 - np.minimum(darkness * log_uniform(rng, faintest, 0.75) / max(deepest, 0.05), 0.9)[..., None]
        return Sample(photograph(rng, surface), mask, np.ones_like(mask), donor.xyxy, donor.class_ids)

    return draw


def _without_cracks(view_of: Backdrop, other_of: Backdrop) -> Source:
    def draw(rng: Generator, side: int) -> Sample:
        view = view_of(rng, side)
        for _ in range(rng.choice([0, 0, 1, 2])):
            cover_part(rng, view, (view_of if rng.random() < 0.5 else other_of)(rng, side))
        add_lookalikes(rng, view, 0.3)
        return drawn_sample(photograph(rng, view), np.zeros((side, side), np.uint8))

    return draw


def _cracked_somewhere(tiles: Sequence[Image]) -> Source:
    def draw(rng: Generator, side: int) -> Sample:
        tile = cv2.resize(np.rot90(pick(rng, tiles), int(rng.integers(4))), (side, side))
        unknown = np.full((side, side), UNKNOWN, np.uint8)
        return Sample(photograph(rng, tile, 0.6), unknown, np.zeros_like(unknown), cracked_somewhere=True)

    return draw


RECIPE = Recipe(
    design=Design(
        family="bridge",
        classes=CLASSES,
        deep=False,
        regions_absorb_boxes=True,
        regions=RegionRule(link=0.1, min_pixels=100),
    ),
    stages=(
        Schedule(steps=6000, learning_rate=3e-3, detector_weight=0.2),
        Schedule(steps=2000, learning_rate=1e-3, detector_weight=0.4, seed=1),
    ),
    gather=gather,
)
