"""Training samples as a bridge shows them: cracks of every age among joints, paint, pipes and plants."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from crackscout_edge.geometry.arrays import Floats, Image
from crackscout_models.synthetic import fixtures, joints, markings
from crackscout_models.synthetic.camera import photograph
from crackscout_models.synthetic.cracks import draw_any_crack
from crackscout_models.synthetic.ink import blank
from crackscout_models.synthetic.lookalikes import add_lookalikes, cover_part, shadow
from crackscout_models.synthetic.noise import log_uniform
from crackscout_models.synthetic.weathered import draw_broken_crack, draw_filled_crack
from crackscout_models.training.drawn import Backdrop
from crackscout_models.training.samples import UNKNOWN, Sample, Source, drawn_sample

# In the order in which they cover each other.
_CHANCES: dict[Callable[[Generator, Floats], Floats], float] = {
    markings.peeling: 0.12,
    markings.run_off: 0.12,
    joints.joint: 0.25,
    joints.edge: 0.18,
    markings.handwriting: 0.12,
    markings.graffiti: 0.12,
    fixtures.gauge: 0.03,
    fixtures.pipes: 0.14,
    fixtures.plants: 0.09,
}
_CRACK_SHARES: dict[Callable[[Generator, Floats], Image], float] = {
    draw_any_crack: 0.72,
    draw_broken_crack: 0.16,
    draw_filled_crack: 0.12,
}


def furnish(rng: Generator, surface: Floats, segments: Image, plenty: float) -> None:
    """Draws look-alikes over a surface. Where they hide a crack, `segments` becomes unknown."""
    for draw, chance in _CHANCES.items():
        if rng.random() < chance * plenty:
            segments[(draw(rng, surface) > 0.5) & (segments > 0)] = UNKNOWN


def drawn_site(surface_of: Backdrop, scenery_of: Backdrop, *, cracked: bool) -> Source:
    def draw(rng: Generator, side: int) -> Sample:
        # A lens that resolves less than its sensor gives a soft, enlarged view.
        own_side = round(side / log_uniform(rng, 1, 2.2)) if rng.random() < 0.3 else side
        surface = surface_of(rng, own_side)
        segments = blank(surface)
        if rng.random() < 0.15:
            along_joints = joints.brickwork(rng, surface)
            if cracked:
                paths = along_joints if rng.random() < 0.65 else None
                segments |= (draw_broken_crack if rng.random() < 0.6 else draw_any_crack)(rng, surface, paths=paths)
            furnish(rng, surface, segments, 0.2)
        else:
            add_lookalikes(rng, surface, 0.9 if cracked else 0.6)
            for kind in rng.choice(len(_CRACK_SHARES), cracked * rng.choice([1, 1, 2]), p=[*_CRACK_SHARES.values()]):
                segments |= [*_CRACK_SHARES][kind](rng, surface)
            furnish(rng, surface, segments, 0.45 if cracked else 1.4)
        if rng.random() < 0.1:
            segments[cover_part(rng, surface, scenery_of(rng, own_side)) > 0.5] = 0
        if rng.random() < 0.08:
            shadow(rng, surface)
        surface = cv2.resize(surface, (side, side), interpolation=cv2.INTER_CUBIC)
        segments = cv2.resize(segments, (side, side), interpolation=cv2.INTER_NEAREST_EXACT)
        if side > 1.5 * own_side:  # the label's margin was enlarged too
            segments = cv2.erode(segments, np.ones((3, 3), np.uint8))
        return drawn_sample(photograph(rng, surface), segments)

    return draw


def furnished(real: Source, share: float) -> Source:
    """Draws look-alikes over a `share` of real samples, so that what is drawn is no sign of a drawn crack."""

    def draw(rng: Generator, side: int) -> Sample:
        sample = real(rng, side)
        surface, segments = sample.image.astype(np.float32), sample.segments.copy()
        if rng.random() < share:
            add_lookalikes(rng, surface, 0.7)
            furnish(rng, surface, segments, 0.6)
        return replace(sample, image=photograph(rng, surface), segments=segments)

    return draw
