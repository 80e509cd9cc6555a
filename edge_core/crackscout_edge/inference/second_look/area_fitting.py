"""Fitting the head of an area class to outlines."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from crackscout_edge.geometry.arrays import Bools, Floats, Image
from crackscout_edge.inference.second_look.areas import CLOSE_PATCHES, GLANCE_PATCHES, view_features
from crackscout_edge.inference.second_look.fitting import fit_head
from crackscout_edge.inference.second_look.heads import Head

_PATCHES_OF_A_VIEW = 130
_SHOWN, _HIDDEN = 0.4, 0.3  # shares of a patch
_FOLDS = 4
_BOOSTS = (0.0, 0.5, 1.0, 1.5, 2.0)  # logits; a defect that fills few patches leaves its head timid


class Patches(NamedTuple):
    """One view of a frame, with a row for each patch."""

    features: Floats
    shown: Floats  # the share of it that shows the class
    hidden: Floats  # and that nobody has looked at

    @classmethod
    def of(cls, features: Floats, shown: Bools, hidden: Bools) -> "Patches":
        shares = (share_of_patches(pixels, features.shape).ravel() for pixels in (shown, hidden))
        return cls(features.reshape(-1, features.shape[2]), *shares)


class OutlinedFrame(NamedTuple):
    close: Patches
    glance: Patches

    @classmethod
    def of(cls, image: Image, shown: Bools, hidden: Bools) -> "OutlinedFrame":
        return cls(*(Patches.of(view_features(image, size), shown, hidden) for size in (CLOSE_PATCHES, GLANCE_PATCHES)))


def share_of_patches(pixels: Bools, shape: tuple[int, ...]) -> Floats:
    return cv2.resize(pixels.astype(np.float32), shape[1::-1], interpolation=cv2.INTER_AREA)


def fit_patch_head(views: Sequence[Patches]) -> Head:
    """Returns the head that says whether a patch shows the class."""
    rng, rows, truths, weights = np.random.default_rng(0), [], [], []
    for features, shown, hidden in views:
        # Sound patches are many, so they are sampled, and weighted for those that are left out.
        chance = np.where(shown > 0.1, 1, min(1, _PATCHES_OF_A_VIEW * (1 if shown.any() else 0.3) / len(shown)))
        chosen = (rng.random(len(shown)) < chance) & (hidden < _HIDDEN)
        rows.append(features[chosen])
        truths.append(shown[chosen] > _SHOWN)
        weights.append(chance[chosen] ** -0.5)
    return fit_head(np.vstack(rows), np.concatenate(truths), np.concatenate(weights))


def is_telling(frame: OutlinedFrame) -> bool:
    """Whether a frame has both a patch that shows the class and one that does not."""
    shown = frame.close.shown[frame.close.hidden < _HIDDEN]
    return bool((shown > _SHOWN).any() and (shown == 0).any())


def fit_area_head(frames: Sequence[OutlinedFrame], shipped: Head | None) -> tuple[Head, float]:
    """Returns a class's head, and its IoU on frames that were held out in turn. At least two must be telling.

    A `shipped` head has half of the say, since it knows other sites.
    """

    def fitted(chosen: Sequence[OutlinedFrame]) -> Head:
        head = fit_patch_head([view for frame in chosen for view in frame])
        return head.averaged_with(shipped) if shipped else head

    frames, held_out = sorted(frames, key=is_telling), []
    for fold in range(min(_FOLDS, len(frames))):
        head = fitted([frame for number, frame in enumerate(frames) if number % _FOLDS != fold])
        held_out += [(head.logits(frame.close.features), frame.close) for frame in frames[fold::_FOLDS]]
    logits, shown = np.hstack([np.array([each, view.shown])[:, view.hidden < _HIDDEN] for each, view in held_out])
    iou = {boost: shown[logits > -boost].sum() / np.maximum(shown, logits > -boost).sum() for boost in _BOOSTS}
    boost = max(iou, key=iou.__getitem__)
    return fitted(frames).boosted(boost), float(iou[boost])
