"""Thinning a mask to its centre line."""

import numpy as np

from crackscout_edge.geometry.arrays import Bools, Image


def skeleton_of(pixels: Image | Bools) -> Image:
    from skimage.morphology import skeletonize  # imported late, as it takes longer than a whole small frame

    return np.asarray(skeletonize(pixels), np.uint8)
