"""Crack widths from profiles of darkness, to a fraction of a pixel.

Across a crack the image is a dark bar of width w and depth d, blurred by s. A thin black crack and a wider grey one
look almost alike, so no single fit will do: every (w, s, d) is weighed by how well it fits and how plausible it is.
A crack is either open, and nearly black, or partly filled. What open cracks look like is fitted to cracks that were
measured with a gauge, by `crackscout_models.width_fitting`, which credits the data.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict
from scipy.special import ndtr

from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.survey.profiles import OFFSETS

MODEL_FILE = Path(__file__).with_name("width_model.json")
_WIDTHS = np.geomspace(0.2, 20, 100, dtype=np.float32)
BLURS = np.geomspace(0.5, 2.4, 11, dtype=np.float32)[:, None]
_FOCUS = 7  # the fit minds the surface less and less beyond this offset
_STAIN_SHARE, _STAIN_SIZE = 0.1, 3  # the part of the surface's texture that is coarser than its grain
_INDEPENDENT_SAMPLES, _MODEL_ERROR = 20, 3e-5
_FILLED_SHARE, _FILLED_FROM = 0.5, 1.8  # a filled crack any finer cannot be told from an open one
NINE_IN_TEN = 1.645  # standard deviations to each side
_FAINTEST = 0.02


class CrackPrior(NamedTuple):
    """A prior: normal in the depth, and log-normal in the blur of lens, pixel and resampling together."""

    depth: float
    depth_spread: float
    blur: float
    blur_spread: float


_FILLED = CrackPrior(0.75, 0.1, 0.8, 0.15)


class BarFits(NamedTuple):
    """Least-squares fits of each bar to each profile: profile x blur x width."""

    log_likelihood: Floats
    depth: Floats
    depth_variance: Floats


class WidthModel(BaseModel):
    model_config = ConfigDict(frozen=True)

    open_crack: CrackPrior
    scatter: float  # the interval's margin at a width of one pixel, for all that a blurred bar does not explain

    def estimate(self, darkness: Floats) -> Floats:
        """Returns (low, best, high) for each profile of one crack, in their unit; NaN if they show no dark line."""
        if np.median(darkness[:, np.abs(OFFSETS) <= 1].max(axis=1)) < _FAINTEST:
            return np.full((len(darkness), 3), np.nan)
        return self.widths(fit_bars(darkness))

    def widths(self, fits: BarFits) -> Floats:
        """Returns (low, best, high) from the posterior of each profile's log width."""
        filled_share = _FILLED_SHARE / (1 + (_FILLED_FROM / _WIDTHS) ** 6)
        logs = np.stack([_log_evidence(fits, self.open_crack), _log_evidence(fits, _FILLED)])
        is_open, is_filled = np.exp(np.maximum(logs - logs.max(axis=(0, 2, 3), keepdims=True), -50)).sum(axis=2)
        posterior = (1 - _FILLED_SHARE) * is_open + filled_share * is_filled
        posterior /= posterior.sum(axis=1, keepdims=True)
        mean = posterior @ np.log(_WIDTHS)[:, None]
        spread = np.sqrt((posterior * (np.log(_WIDTHS) - mean) ** 2).sum(axis=1, keepdims=True))
        best, sides = np.exp(mean), np.array([-1, 0, 1])
        margins = np.hypot(best * np.expm1(NINE_IN_TEN * spread * sides), self.scatter * np.sqrt(best))
        return np.maximum(best + margins * sides, 0)


@cache
def shipped_model() -> WidthModel:
    return WidthModel.model_validate_json(MODEL_FILE.read_bytes())


def fit_bars(darkness: Floats) -> BarFits:
    whitening, bars, energy = _bars()
    curves = darkness.astype(np.float32) @ whitening
    shared = (curves @ bars).reshape(-1, *energy.shape)
    depth = shared / energy
    residue = (curves**2).sum(axis=1)[:, None, None] - shared * depth
    # What the best fit leaves is the surface's own texture.
    noise = (np.maximum(residue.min(axis=(1, 2), keepdims=True), 0) + _MODEL_ERROR) / _INDEPENDENT_SAMPLES
    return BarFits(residue / (-2 * noise), depth, noise / energy)


@cache
def _bars() -> tuple[Floats, Floats, Floats]:
    """Returns the matrix that whitens the surface's texture, the whitened bars as columns, and their energies."""
    offsets = OFFSETS.astype(float)
    grain = np.diag(np.exp(0.5 * (offsets / _FOCUS) ** 2))
    stains = _STAIN_SHARE * np.exp(-0.5 * (np.subtract.outer(offsets, offsets) / _STAIN_SIZE) ** 2)
    shading = 100 * (1 + np.outer(offsets, offsets))  # so large that it counts neither for nor against any width
    whitening = np.linalg.cholesky(np.linalg.inv(grain + stains + shading)).astype(np.float32)
    half, blur = _WIDTHS[:, None] / 2, BLURS[:, None]
    bars = (ndtr((OFFSETS + half) / blur) - ndtr((OFFSETS - half) / blur)) @ whitening
    return whitening, bars.reshape(-1, len(OFFSETS)).T, (bars**2).sum(axis=2)


def _log_evidence(fits: BarFits, prior: CrackPrior) -> Floats:
    """Returns the log probability of each profile and blur given the width, with the depth integrated out."""
    variance = fits.depth_variance + prior.depth_spread**2
    depth = np.log(fits.depth_variance / variance) - (fits.depth - prior.depth) ** 2 / variance
    blur = -((np.log(BLURS / prior.blur) / prior.blur_spread) ** 2) - 2 * np.log(np.float32(prior.blur_spread))
    return fits.log_likelihood + 0.5 * (depth + blur)
