"""The projection from the second look's features to an appearance: their principal components, half whitened."""

from collections.abc import Sequence

import numpy as np
from sklearn.decomposition import PCA

from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.inference.second_look.appearance import APPEARANCE_BYTES
from crackscout_edge.inference.second_look.heads import PATCH_FEATURES
from crackscout_models.recipes.area_heads import View
from crackscout_models.recipes.line_heads import Example

_SHAPE_WEIGHT = 2.5  # of each feature that is not the backbone's, since they are few
_AREA_PATCHES = 8  # from each view of `spalls`, so that area defects get some components too


def fit_projection(lines: Sequence[Example], views: Sequence[View]) -> Floats:
    """Returns a row for each feature: its mean, and then its weight in each byte of an appearance."""
    rng, features = np.random.default_rng(0), np.array([example.features[0] for example in lines])
    mean, scale = features.mean(axis=0), 1 / features.std(axis=0)
    scale[PATCH_FEATURES:] *= _SHAPE_WEIGHT
    patches = np.vstack(
        [rng.choice(view.features.reshape(-1, PATCH_FEATURES), _AREA_PATCHES) for view in views if view.values.any()]
    )
    padded = np.pad(patches - mean[:PATCH_FEATURES], ((0, 0), (0, len(mean) - PATCH_FEATURES)))
    components = PCA(APPEARANCE_BYTES, random_state=0).fit(np.vstack([features - mean, padded]) * scale)
    weights = scale[:, None] * components.components_.T / components.explained_variance_**0.25
    weights /= np.sqrt(np.square((features - mean) @ weights).sum(axis=1).mean())
    return np.column_stack([mean, weights]).astype(np.float16)
