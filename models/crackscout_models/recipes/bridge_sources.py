"""The kinds of sample that the `bridge` seed trains on, made from its public photos."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from crackscout_edge.geometry.arrays import Floats, Image
from crackscout_models.network import Network
from crackscout_models.recipes.bridge_data import Photos, WeaklyLabelled, scene_with
from crackscout_models.synthetic.camera import photograph
from crackscout_models.synthetic.joints import boards, brickwork
from crackscout_models.synthetic.lookalikes import add_lookalikes, clutter, cover_part
from crackscout_models.synthetic.noise import log_uniform, pick
from crackscout_models.training.drawn import Backdrop, drawn_surface
from crackscout_models.training.samples import UNKNOWN, Sample, Scene, Source, drawn_sample
from crackscout_models.training.teacher import crack_probability, mean_of_views, pseudo_label


class Backdrops:
    """Random views that hold no crack."""

    def __init__(self, photos: Photos) -> None:
        self.tile, self.asphalt = _views(photos.clean_tiles, (0.6, 1.3)), _views(photos.asphalt, (0.8, 1.8))
        self.sample_photo, self.verge = _views(photos.sample_photos, (0.4, 1.8)), _views(photos.verges, (0.6, 1.8))
        self.lookalike, self.aerial = (
            _views(photos.lookalikes, (0.5, 1.4), 0.15),
            _views(photos.aerial, (0.3, 1.4), 0.15),
        )
        self.street = _views(photos.streets, (0.7, 3.5), 0.1)
        self.site = _views([scene.image for scene in photos.spalls if not len(scene.xyxy)], (0.3, 1.3), 0.1)
        self.overview = _views(_sound_windows(photos.overviews), (0.7, 1.5))

    def surface(self, rng: Generator, side: int) -> Floats:
        return (self.tile, self.asphalt, drawn_surface)[rng.choice(3, p=[0.6, 0.15, 0.25])](rng, side)

    def old_surface(self, rng: Generator, side: int) -> Floats:
        """Returns concrete as an old bridge has it: board-marked, or with its seams and pores dark with dirt."""
        kind = rng.choice(4, p=[0.5, 0.2, 0.15, 0.15])
        view = (self.surface, self.tile, self.overview, self.site)[kind](rng, side)
        if kind in (1, 2):
            view *= ((view[..., 1] + 1) / (view[..., 1].mean() + 1))[..., None].clip(0.3, 1.2) ** rng.uniform(0.3, 1.8)
        if rng.random() < (0.45 if kind == 0 else 0.1):
            boards(rng, view)
        return view

    def masonry(self, rng: Generator, side: int) -> Floats:
        view = self.surface(rng, side)
        brickwork(rng, view)
        return view

    def scenery(self, rng: Generator, side: int) -> Floats:
        view = (self.sample_photo if rng.random() < 0.6 else self.verge)(rng, side)
        if rng.random() < 0.4:
            clutter(rng, view, [self.surface(rng, side), self.sample_photo(rng, side), self.verge(rng, side)])
        return view

    def surroundings(self, rng: Generator, side: int) -> Floats:
        return (self.street, self.aerial, self.scenery)[rng.choice(3, p=[0.45, 0.25, 0.3])](rng, side)


def _sound_windows(scenes: Sequence[Scene], side: int = 256) -> list[Image]:
    return [
        scene.image[top : top + side, left : left + side]
        for scene in scenes
        for top in range(0, scene.image.shape[0] - side + 1, side // 2)
        for left in range(0, scene.image.shape[1] - side + 1, side // 2)
        if not scene.segments[top : top + side, left : left + side].any()
    ]


def pseudo_labelled(teacher: Network, photos: Sequence[WeaklyLabelled]) -> list[Scene]:
    """Returns the photos in which the teacher outlines a crack, with its outline."""
    scenes = [scene_with(image, pseudo_label(mean_of_views(teacher, image), allowed)) for image, allowed in photos]
    return [scene for scene in scenes if len(scene.xyxy)]


def without_label_noise(teacher: Network, scene: Scene) -> Scene:
    """Makes unknown the pale rim of a rough polygon, and any crack that the teacher sees and the polygons leave out."""
    drawn = (scene.segments == 1).view(np.uint8)
    darkness = cv2.morphologyEx(cv2.blur(scene.image[..., 1], (2, 2)), cv2.MORPH_BLACKHAT, _square(31))
    dark = (darkness > 0.4 * cv2.dilate(darkness * drawn, _square(15))) * drawn
    core = cv2.dilate(dark | cv2.erode(drawn, _square(9)), _square(4))
    rim = (drawn > core) & (cv2.dilate(core, _square(9)) > 0)
    left_out = (crack_probability(teacher, [scene.image])[0] > 0.4) & (cv2.dilate(drawn, _square(9)) == 0)
    return replace(scene, segments=np.where(rim | left_out, UNKNOWN, scene.segments).astype(np.uint8))


def _square(side: int) -> Image:
    return np.ones((side, side), np.uint8)


def _views(images: Sequence[Image], scales: tuple[float, float], margin: float = 0.3) -> Backdrop:
    def view(rng: Generator, side: int) -> Floats:
        image = pick(rng, images)
        centre = rng.uniform(margin, 1 - margin, 2) * image.shape[1::-1]
        angle = 90 * rng.integers(4) + (rng.uniform(0, 90) if rng.random() < 0.4 else 0)
        warp: Floats = cv2.getRotationMatrix2D(tuple(centre), float(angle), log_uniform(rng, *scales))
        warp[:, 2] += side / 2 - centre
        return cv2.warpAffine(image, warp, (side, side), borderMode=cv2.BORDER_REFLECT_101).astype(np.float32)

    return view


def transplants(
    scenes: Sequence[Scene], surface_of: Backdrop, scales: tuple[float, float] = (0.35, 0.8), faintest: float = 0.1
) -> Source:
    """Lays real close-up cracks, by default shrunk to hairlines, onto other surfaces."""

    def draw(rng: Generator, side: int) -> Sample:
        donor = pick(rng, scenes).crop(rng, side, log_uniform(rng, *scales))
        mask = cv2.dilate((donor.segments == 1).astype(np.uint8), np.ones((3, 3), np.uint8))  # shrinking broke it
        grey = cv2.cvtColor(donor.image, cv2.COLOR_RGB2GRAY)
        filled = cv2.morphologyEx(grey, cv2.MORPH_CLOSE, _square(round(19 * scales[1])))
        darkness = 1 - (grey.astype(np.float32) + 1) / (filled.astype(np.float32) + 1)
        darkness = np.maximum(darkness - np.median(darkness[::4, ::4]), 0) * cv2.blur(mask.astype(np.float32), (3, 3))
        deepest = float(np.percentile(darkness[mask > 0], 90)) if mask.any() else 1
        surface = surface_of(rng, side)
        least = min(0.6, faintest + 2 * float(np.std(np.diff(surface[::4, :, 1])) / surface[::4, :, 1].mean()))
        add_lookalikes(rng, surface, 0.7)
        surface *= 1 - np.minimum(darkness * log_uniform(rng, least, 0.75) / max(deepest, 0.05), 0.9)[..., None]
        return Sample(photograph(rng, surface), mask, np.ones_like(mask), donor.xyxy, donor.class_ids)

    return draw


def without_cracks(view_of: Backdrop, other_of: Backdrop) -> Source:
    def draw(rng: Generator, side: int) -> Sample:
        view = view_of(rng, side)
        for _ in range(rng.choice([0, 0, 1, 2])):
            cover_part(rng, view, (view_of if rng.random() < 0.5 else other_of)(rng, side))
        add_lookalikes(rng, view, 0.3)
        return drawn_sample(photograph(rng, view), np.zeros((side, side), np.uint8))

    return draw


def cracked_somewhere(tiles: Sequence[Image]) -> Source:
    def draw(rng: Generator, side: int) -> Sample:
        tile = cv2.resize(np.rot90(pick(rng, tiles), int(rng.integers(4))), (side, side))
        unknown = np.full((side, side), UNKNOWN, np.uint8)
        return Sample(photograph(rng, tile, 0.6), unknown, np.zeros_like(unknown), cracked_somewhere=True)

    return draw


def enlarged_texture(walls: Sequence[Scene], tiles: Sequence[Image]) -> Source:
    """Draws sound plaster and concrete as a soft lens shows them, with their grain run into false hairlines."""
    plaster, concrete = _views(_sound_windows(walls, 128), (1.8, 5)), _views(tiles, (1.3, 3.5))

    def draw(rng: Generator, side: int) -> Sample:
        view = (plaster if rng.random() < 0.7 else concrete)(rng, side)
        return drawn_sample(photograph(rng, view), np.zeros((side, side), np.uint8))

    return draw
