"""Drawn samples that stand in for the seed's training data, which is not shipped, so that fine-tuning forgets less."""

import numpy as np
from numpy.random import Generator

from crackscout_edge.inference.classes import Classes
from crackscout_models.training.drawn import drawn_cracks, drawn_surface
from crackscout_models.training.samples import Sample, Source, mixture
from crackscout_models.training.sites import drawn_site


def replay(classes: Classes) -> Source:
    cracks = drawn_cracks()
    if not any(kind.directed for kind in classes.defects):
        cracked, sound = (drawn_site(drawn_surface, drawn_surface, cracked=cracked) for cracked in (True, False))
        return mixture([(cracks, 0.3), (cracked, 0.45), (sound, 0.25)])

    def masks_only(rng: Generator, side: int) -> Sample:
        sample = cracks(rng, side)  # a drawn crack is no more longitudinal than transverse
        return Sample(sample.image, sample.segments, np.zeros_like(sample.boxed))

    return masks_only
