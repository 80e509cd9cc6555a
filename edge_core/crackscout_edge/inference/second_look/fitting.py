"""Fitting a head. It needs no trainer, and takes well under a second for a few thousand findings."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from crackscout_edge.geometry.arrays import Bools, Floats
from crackscout_edge.inference.second_look.heads import PATCH_FEATURES, Head

_BACKBONE_SCALE = 0.04  # the backbone's many features are held back harder than the few others
_OTHER_SCALE = 0.25


def fit_head(features: Floats, is_real: Bools, weights: Floats | None = None, freedom: float = 1.0) -> Head:
    """Returns a regularised logistic model of these rows. Less `freedom` regularises it more."""
    mean, scale = np.nanmean(features, axis=0), np.full(features.shape[1], _OTHER_SCALE, np.float32)
    if features.shape[1] >= PATCH_FEATURES:
        scale[:PATCH_FEATURES] = _BACKBONE_SCALE
    scale /= np.nanstd(features, axis=0).clip(1e-6)
    scaled = np.nan_to_num(features - mean) * scale
    model = LogisticRegression(C=freedom, max_iter=300, tol=3e-4).fit(scaled, is_real, sample_weight=weights)
    return rounded_head(mean, model.coef_[0] * scale, model.intercept_[0])


def calibrated(head: Head, held_out_logits: Floats, is_real: Bools, weights: Floats | None = None) -> Head:
    """Returns the head after Platt scaling on the logits that heads like it gave to rows they had not seen."""
    model = LogisticRegression().fit(held_out_logits[:, None], is_real, sample_weight=weights)
    slope = model.coef_[0, 0]
    return rounded_head(np.array(head.mean), slope * np.array(head.weights), slope * head.bias + model.intercept_[0])


def rounded_head(mean: Floats, weights: Floats, bias: float) -> Head:
    """Returns a head rounded to five digits, which keeps its file small."""
    mean_digits, weight_digits = (tuple(float(f"{value:.5g}") for value in values) for values in (mean, weights))
    return Head(mean=mean_digits, weights=weight_digits, bias=round(float(bias), 5))
