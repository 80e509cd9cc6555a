"""Drawn samples that stand in for the seed's training data, which is not shipped, so that fine-tuning forgets less."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from crackscout_edge.inference.classes import Classes
from crackscout_models.road_classes import CLASSES
from crackscout_models.synthetic.camera import photograph
from crackscout_models.synthetic.surfaces import aggregate
from crackscout_models.training.drawn import drawn_cracks, drawn_surface
from crackscout_models.training.roadworks import Roadworks, Stock
from crackscout_models.training.samples import Sample, Source, mixture
from crackscout_models.training.sites import drawn_site

_ADDITIONS: dict[Callable[[Roadworks], None], float] = {
    Roadworks.drawn_pothole: 0.55,
    Roadworks.drawn_patch: 0.2,
    Roadworks.lookalike: 0.25,
}


def replay(classes: Classes, own: Source) -> Source:
    """Returns the samples for a family. `own` draws the workspace's, whose asphalt a road's defects are drawn on."""
    cracks = drawn_cracks()
    if not any(kind.directed for kind in classes.defects):
        cracked, sound = (drawn_site(drawn_surface, drawn_surface, cracked=cracked) for cracked in (True, False))
        return mixture([(cracks, 0.3), (cracked, 0.45), (sound, 0.25)])

    def masks_only(rng: Generator, side: int) -> Sample:
        sample = cracks(rng, side)  # a drawn crack is no more longitudinal than transverse
        return Sample(sample.image, sample.segments, np.zeros_like(sample.boxed))

    is_road = classes.defects[: len(CLASSES.defects)] == CLASSES.defects
    return mixture([(masks_only, 0.3), (_with_roadworks(own), 0.7)]) if is_road else masks_only


def _with_roadworks(own: Source) -> Source:
    """Draws the defects that a sound or merely cracked road lacks, and that its labels alone would unteach."""
    rng = np.random.default_rng(0)
    stones = [aggregate(rng, 96, 96).clip(0, 255).astype(np.uint8) for _ in range(8)]
    stock = Stock(potholes=[], patches=[], sound=stones, rubble=stones, skies=stones)

    def draw(rng: Generator, side: int) -> Sample:
        host = own(rng, side)
        road = np.zeros_like(host.boxed)
        for left, top, right, _ in host.xyxy.astype(int).tolist():  # only around and below a defect is it surely road
            road[top:, max(0, left - side // 3) : right + side // 3] = 1
        host = replace(host, unchecked_at=np.zeros_like(road))
        sample = Roadworks(rng, stock, host, road & host.boxed, rng.uniform(0.4, 0.9), 1).add(4, _ADDITIONS)
        return replace(sample, image=photograph(rng, sample.image, 0.5))

    return draw
