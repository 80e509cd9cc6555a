"""Training samples with drawn cracks and lookalikes, on real or drawn surfaces."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.random import Generator

from crackscout_edge.geometry.arrays import Floats
from crackscout_models.synthetic.camera import photograph
from crackscout_models.synthetic.cracks import draw_any_crack, draw_open_crack
from crackscout_models.synthetic.lookalikes import add_lookalikes, cover_part
from crackscout_models.synthetic.surfaces import aggregate, concrete
from crackscout_models.training.samples import Sample, Source, drawn_sample

Backdrop: TypeAlias = Callable[[Generator, int], Floats]  # a square float RGB view with no crack in it


def drawn_surface(rng: Generator, side: int) -> Floats:
    return (concrete if rng.random() < 0.55 else aggregate)(rng, side, side)


def drawn_cracks(
    surface_of: Backdrop = drawn_surface, scenery_of: Backdrop | None = None, open_share: float = 0.25
) -> Source:
    def draw(rng: Generator, side: int) -> Sample:
        surface, mask = surface_of(rng, side), np.zeros((side, side), np.uint8)
        add_lookalikes(rng, surface)
        for _ in range(rng.choice([0, 1, 2, 3], p=[0.2, 0.55, 0.2, 0.05])):
            mask |= (draw_open_crack if open_share and rng.random() < open_share else draw_any_crack)(rng, surface)
        if scenery_of and rng.random() < 0.1:
            mask[cover_part(rng, surface, scenery_of(rng, side)) > 0.5] = 0
        return drawn_sample(photograph(rng, surface), mask)

    return draw
