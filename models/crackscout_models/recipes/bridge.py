"""The `bridge` seed: it learns cracks first, and then, as its own teacher, what else a bridge shows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crackscout_edge.inference.manifest import Design, RegionRule
from crackscout_models.network import Network
from crackscout_models.recipes.bridge_data import CLASSES, Photos, WeaklyLabelled
from crackscout_models.recipes.bridge_sources import (
    Backdrops,
    cracked_somewhere,
    enlarged_texture,
    pseudo_labelled,
    transplants,
    without_cracks,
    without_label_noise,
)
from crackscout_models.recipes.recipe import Ingredients, Recipe
from crackscout_models.training.drawn import drawn_cracks
from crackscout_models.training.loop import Schedule
from crackscout_models.training.samples import Source, crops_of, mixture
from crackscout_models.training.sites import drawn_site, furnished
from crackscout_models.training.teacher import hard_negatives


def gather(data: Path) -> Ingredients:
    photos = Photos.read(data)
    hairlines = _cracks(photos, (0.6, 1.2), 0, (0.24, 0.11, 0.35, 0.09, 0.13, 0.08))
    all_widths = _cracks(photos, (0.75, 1.25), 0.2, (0.27, 0.07, 0.33, 0.09, 0.12, 0.12))
    sources = (
        lambda _: hairlines,
        lambda _: all_widths,
        partial(_sites, photos, _STAGES[2], _BROAD, old=False, tries=4000),
        partial(_sites, photos, _STAGES[3], _STRICT, old=True, tries=5000),
        partial(_sites, photos, _STAGES[4], _LONG, old=True, tries=6000),
        partial(_sites, photos, _STAGES[5], _SOFT, old=True, tries=3000),
    )
    return Ingredients(sources, photos.held_out)


def _cracks(photos: Photos, scales: tuple[float, float], open_share: float, shares: Sequence[float]) -> Source:
    """Mixes real and drawn cracks with clean concrete and a little scenery."""
    views = Backdrops(photos)
    sources = [
        crops_of(photos.walls, scales),
        transplants(photos.walls, views.surface),
        drawn_cracks(views.surface, views.scenery, open_share),
        without_cracks(views.tile, views.tile),
        without_cracks(views.scenery, views.surface),
        cracked_somewhere(photos.cracked_tiles),
    ]
    return mixture(list(zip(sources, shares, strict=True)))


class _Shares(NamedTuple):
    """Of the samples in a stage that has a teacher."""

    walls: float
    hairlines: float
    rough: float
    transplanted: float
    drawn: float
    gaping: float
    masonry: float
    overviews: float
    spalls: float
    soft: float
    negatives: float
    mined: float


def _sites(photos: Photos, schedule: Schedule, shares: _Shares, teacher: Network, *, old: bool, tries: int) -> Source:
    """Mixes cracks among look-alikes, real cracks as the teacher outlines them, and the teacher's false alarms."""
    views = Backdrops(photos)
    surface = views.old_surface if old else views.surface
    walls = [without_label_noise(teacher, scene) for scene in photos.walls]
    tiles = [WeaklyLabelled(tile, np.ones(tile.shape[:2], bool)) for tile in photos.cracked_tiles]
    hairlines, rough = (pseudo_labelled(teacher, part) for part in (tiles, photos.boxed_cracks))
    negatives = mixture(
        [
            (drawn_site(surface, views.surroundings, cracked=False), 0.42),
            (without_cracks(views.surroundings, surface), 0.36),
            (without_cracks(views.lookalike, views.tile), 0.1),
            (without_cracks(surface, surface), 0.3) if old else (without_cracks(views.tile, views.tile), 0.12),
        ]
    )
    soft = enlarged_texture(walls, photos.clean_tiles)
    to_mine = mixture([(negatives, 1), (soft, 0.7)]) if shares.soft else negatives
    mined = hard_negatives(teacher, to_mine, np.random.default_rng(schedule.seed), schedule.side, tries)
    fills = schedule.side / 192  # a larger crop needs a larger scale, or it would reach beyond the photo
    return mixture(
        [
            (furnished(crops_of(walls, (0.45 * fills, 1.7), 0, on_defect=0.7), 0.35), shares.walls),
            (furnished(crops_of(hairlines, (0.75 * fills, 1.7), 0, on_defect=0.7), 0.5), shares.hairlines),
            (furnished(crops_of(rough, (0.7 * fills, 1.4), 0, on_defect=0.8), 0.3), shares.rough),
            (transplants(photos.walls, surface), shares.transplanted),
            (drawn_site(surface, views.surroundings, cracked=True), shares.drawn),
            (drawn_cracks(surface, open_share=0.7), shares.gaping),
            (transplants(photos.walls, views.masonry, (0.5, 1.3), faintest=0.45), shares.masonry),
            (crops_of(photos.overviews, (0.3, 1.2)), shares.overviews),
            (crops_of(photos.spalls, (0.2, 1.0)), shares.spalls),
            (soft, shares.soft),
            (negatives, shares.negatives),
            (mined, shares.mined),
        ]
    )


_BROAD = _Shares(0.19, 0.12, 0.07, 0.06, 0.29, 0, 0, 0.015, 0.025, 0, 0.12, 0.11)
_STRICT = _Shares(0.2, 0.09, 0.06, 0.07, 0.26, 0, 0, 0.01, 0.03, 0, 0.11, 0.17)
_LONG = _Shares(0.2, 0.09, 0.06, 0.08, 0.23, 0.04, 0.04, 0.015, 0.03, 0, 0.115, 0.1)
_SOFT = _LONG._replace(soft=0.12, negatives=0.08, mined=0.13)
_FOURTH = Schedule(
    steps=5500, learning_rate=1.6e-3, batch_size=12, side=224, detector_weight=0.3, detector_every=4, seed=3
)
_STAGES = (
    Schedule(steps=6000, learning_rate=3e-3, detector_weight=0.2),
    Schedule(steps=2000, learning_rate=1e-3, detector_weight=0.4, seed=1),
    Schedule(steps=5000, learning_rate=2.5e-3, side=192, detector_weight=0.3, detector_every=4, seed=2),
    _FOURTH,
    replace(_FOURTH, steps=18000, learning_rate=1.8e-3, echoes=3, muon=True, seed=4),
    replace(_FOURTH, steps=2200, learning_rate=3e-4, echoes=2, muon=True, seed=5),
)
RECIPE = Recipe(
    design=Design(
        family="bridge",
        classes=CLASSES,
        deep=False,
        regions_absorb_boxes=True,
        regions=RegionRule(pixel=0.4, link=0.05, min_pixels=170, sure_from=0.72, sure_pixels=850),
        tile_px=1536,
        coarse_scales=2,
        coarse_regions=RegionRule(link=0.2, min_pixels=150, sure_from=0.72),
    ),
    stages=_STAGES,
    gather=gather,
    pruned_before=3,
)
