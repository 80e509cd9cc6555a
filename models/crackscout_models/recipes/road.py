"""The `road` seed: three labelled surveys and unlabelled streets, seen from other mounts, with drawn defects."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from crackscout_edge.geometry.arrays import Floats, Image
from crackscout_edge.inference.manifest import Design
from crackscout_models.recipes.recipe import Ingredients, Recipe
from crackscout_models.recipes.road_data import ALL_BUT_POTHOLES, RoadFrames
from crackscout_models.recipes.road_stock import stock_of
from crackscout_models.recipes.road_views import random_view, through_windscreen, turned, warped
from crackscout_models.road_classes import CLASSES
from crackscout_models.synthetic.camera import photograph
from crackscout_models.synthetic.lookalikes import shadow
from crackscout_models.synthetic.noise import log_uniform, pick
from crackscout_models.training.loop import Schedule
from crackscout_models.training.roadworks import Roadworks
from crackscout_models.training.samples import UNKNOWN, Sample, Source, mixture

_ADDITIONS: dict[Callable[[Roadworks], None], float] = {
    Roadworks.real_pothole: 0.17,
    Roadworks.drawn_pothole: 0.2,
    Roadworks.real_patch: 0.04,
    Roadworks.drawn_patch: 0.11,
    Roadworks.drawn_crack: 0.12,
    Roadworks.drawn_alligator: 0.04,
    Roadworks.sound_road: 0.1,
    Roadworks.lookalike: 0.22,
}
_HOLES: dict[Callable[[Roadworks], None], float] = {Roadworks.drawn_pothole: 0.7, Roadworks.real_pothole: 0.3}


def gather(data: Path) -> Ingredients:
    frames = RoadFrames.read(data)
    varied = training_samples(frames)
    # Warps loosen a thin crack's box, so the last two stages also have frames just as they were labelled.
    fifth, sixth = (mixture([(varied, 1 - share), (_as_filmed(frames.boxed), share)]) for share in (0.5, 0.18))
    return Ingredients((*4 * (lambda _: varied,), lambda _: fifth, lambda _: sixth), frames.held_out)


def _as_filmed(frames: Sequence[Sample]) -> Source:
    def draw(rng: Generator, side: int) -> Sample:
        frame = pick(rng, frames)
        zoom = rng.uniform(1.0, 1.15) * side / len(frame.image)
        left, top = rng.uniform(side - zoom * len(frame.image), 0, 2)
        sample = warped(frame, np.array([[zoom, 0, left], [0, zoom, top], [0, 0, 1]]), (side, side))
        return replace(sample, image=photograph(rng, sample.image, 0.5))

    return draw


def training_samples(frames: RoadFrames) -> Source:
    stock = stock_of(frames)

    def finished(rng: Generator, plain: Sample, road: Image, squash: float, size: float, most: int) -> Sample:
        sample = Roadworks(rng, stock, plain, road, squash, size).add(int(rng.integers(most + 1)), _ADDITIONS)
        if rng.random() < 0.5:
            sample = replace(sample, image=_blended_in(rng, sample.image, plain.image))
        if rng.random() < 0.1:
            shadow(rng, sample.image)
        return replace(sample, image=photograph(rng, _exposed(rng, sample.image), 0.9))

    def pavement(part: Sequence[Sample], short_sides_px: tuple[int, int], on_defect: float, turns: float) -> Source:
        def draw(rng: Generator, side: int) -> Sample:
            frame = pick(rng, part)
            short_side_px = log_uniform(rng, max(short_sides_px[0], 0.95 * side), short_sides_px[1])
            view = random_view(rng, frame, side, short_side_px, on_defect=on_defect)
            sample = warped(frame, view, (side, side))
            sample = turned(sample) if rng.random() < turns else sample
            return finished(rng, sample, sample.boxed, rng.uniform(0.4, 1), 1, 3)

        return draw

    def street(rng: Generator, side: int) -> Sample:
        host, zoom = pick(rng, frames.streets), log_uniform(rng, 0.95, 2.0)
        is_repaved = rng.random() < 0.35
        donor = pick(rng, pick(rng, [frames.boxed, frames.boxed, frames.potholes]))
        frame = through_windscreen(rng, host, donor) if is_repaved else host.frame
        view = random_view(rng, frame, side, 384 * zoom, top=0.6 if rng.random() < 0.8 else 0)
        road = cv2.warpPerspective(host.road, view, (side, side), flags=cv2.INTER_NEAREST)
        sample = warped(frame, view, (side, side))
        return finished(rng, sample, road, rng.uniform(0.25, 0.6), 0.5 * zoom, 2 if is_repaved else 6)

    def close_up(rng: Generator, side: int) -> Sample:
        image, ones = cv2.resize(pick(rng, stock.sound), (side, side)), np.ones((side, side), np.uint8)
        sample = Sample(image, ones * UNKNOWN, ones, unchecked_at=ones * ALL_BUT_POTHOLES)
        sample = Roadworks(rng, stock, sample, ones, rng.uniform(0.4, 0.9), side / 80).add(2, _HOLES)
        return finished(rng, sample, ones, 0.6, 1, 1)

    def scenery(rng: Generator, side: int) -> Sample:
        frame = pick(rng, frames.scenery)
        sample = warped(frame, random_view(rng, frame, side, side * rng.uniform(1, 1.5)), (side, side))
        return replace(sample, image=photograph(rng, sample.image))

    return mixture(
        [
            (pavement(frames.boxed, (260, 470), 0.4, 0.2), 0.5),
            (pavement(frames.potholes, (250, 660), 0.6, 0.1), 0.14),
            (pavement(frames.masked, (320, 700), 0.8, 0.05), 0.13),
            (street, 0.2),
            (close_up, 0.05),
            (scenery, 0.015),
        ]
    )


def _blended_in(rng: Generator, worked: Floats, plain: Image) -> Floats:
    """Returns the view with its additions fainter and softer, as dust and a windscreen leave real ones."""
    return plain + rng.uniform(0.55, 1.0) * cv2.GaussianBlur(worked - plain, (0, 0), rng.uniform(0.3, 0.9))


def _exposed(rng: Generator, view: Floats) -> Floats:
    """Returns the view as haze or dusk shows it, or as a photo that was given more punch."""
    if rng.random() < 0.6:
        return view
    contrast, mean = log_uniform(rng, 0.6, 2.0), float(view[::8, ::8].mean())
    return cv2.addWeighted(view, contrast, view, 0, mean * (1 - contrast)) * log_uniform(rng, 0.55, 1.2)


_WITH_MUON = partial(Schedule, weight_decay=0.06, echoes=2, muon=True)
_FIRST_LAYERS = "trunk.stem", "trunk.to_stride_4", "trunk.to_stride_8"
_STAGES = (
    Schedule(steps=3600, learning_rate=1.5e-3, batch_size=12, side=320, weight_decay=0.05),
    Schedule(steps=4400, learning_rate=1.2e-3, batch_size=10, side=352, weight_decay=0.08, seed=1),
    _WITH_MUON(2450, 1.5e-3, batch_size=12, side=256, frozen=_FIRST_LAYERS[:2], decay=0.56, seed=2),
    # Small crops are cheap, but teach no box as long as a frame.
    _WITH_MUON(1800, 7e-4, batch_size=8, side=352, frozen=_FIRST_LAYERS, seed=3),
    _WITH_MUON(340, 3.5e-4, batch_size=8, side=352, frozen=_FIRST_LAYERS, seed=4),
    _WITH_MUON(6500, 1.1e-3, batch_size=16, side=352, frozen=_FIRST_LAYERS[:2], seed=5),
)
RECIPE = Recipe(
    design=Design(
        family="road",
        classes=CLASSES,
        deep=True,
        short_side_px=384,
        clip_percentile=99.99,  # the deep trunk has rare huge activations; clipping them halves the INT8 error
        regions_absorb_boxes=False,
        averages_boxes=True,
        region_threshold=0.4,
        box_threshold=0.2,
    ),
    stages=_STAGES,
    gather=gather,
    averaged_stage=6,
)
