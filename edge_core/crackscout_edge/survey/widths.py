"""Crack widths from intensity profiles, to a fraction of a pixel.

Across a crack the image is a dark bar of width w and depth d, blurred by s. A thin black crack and a wider grey one
look almost alike, so no single fit will do. Every (w, s, d) is weighed by how well it fits and how plausible it is,
with s and d shared along the crack, and the interval spans what remains likely.
"""

from functools import cache

import numpy as np
from scipy.special import logsumexp, ndtr

from crackscout_edge.geometry.arrays import Floats

OFFSETS = np.arange(-12, 12.01, 0.5, dtype=np.float32)  # where a profile is sampled, in pixels from the centre line
WIDEST = 14.0  # in such pixels; a wider fit has run into the end of its range
_WIDTHS = np.geomspace(0.15, 15, 130)
_BLURS = np.geomspace(0.45, 3.0, 22)
_DEPTHS = np.arange(0.1, 0.99, 0.03)
_TYPICAL_BLUR, _BLUR_SPREAD = 0.95, 0.3  # lens, pixel and resampling together; the spread is of the logarithm
_TYPICAL_DEPTH, _DEPTH_SPREAD = 0.72, 0.17  # an open crack returns little light
_INDEPENDENT_PROFILES = 6  # errors of the model repeat along a crack, so more profiles than this prove no more
_MODEL_ERROR = 0.004
_INTERVAL = (0.04, 0.5, 0.96)
_MARGIN_PX, _MARGIN_SHARE = 0.12, 0.025
_FAINTEST = 0.03


@cache
def _bars() -> Floats:
    """blur x width x offset."""
    half, blur = _WIDTHS[None, :, None] / 2, _BLURS[:, None, None]
    return _without_trend(ndtr((OFFSETS + half) / blur) - ndtr((OFFSETS - half) / blur)).astype(np.float32)


def _without_trend(curves: Floats) -> Floats:
    """Shading across the crack must not count for or against any width."""
    return curves - curves.mean(axis=-1, keepdims=True) - (curves @ OFFSETS / (OFFSETS @ OFFSETS))[..., None] * OFFSETS


def estimate_widths(profiles: Floats, magnification: float = 1.0) -> Floats:
    """(low, best, high) for each profile of darkness, from 0 at the surface to 1 at black; NaN if none shows a crack.

    `magnification` is how many image pixels one unit of OFFSETS spans, for cracks too wide for the profile.
    """
    curves, bars = _without_trend(profiles).astype(np.float32), _bars()
    if not len(curves) or np.median(profiles[:, np.abs(OFFSETS) <= 1].max(axis=1)) < _FAINTEST:
        return np.full((len(curves), 3), np.nan)
    shared, energy = np.einsum("po,bwo->pbw", curves, bars, optimize=True), (bars**2).sum(axis=2)
    weights = _weigh(curves, shared, energy, magnification)

    order = np.argsort(-weights, axis=None)
    likely = order[: np.searchsorted(np.cumsum(weights.flat[order]), 0.995) + 1]
    blurs, depths = np.unravel_index(likely, weights.shape)
    fitted = np.stack(
        [
            _WIDTHS[(_DEPTHS[d] * energy[b] - 2 * shared[:, b]).argmin(axis=1)]
            for b, d in zip(blurs, depths, strict=True)
        ]
    )
    by_width = np.argsort(fitted.mean(axis=1))
    quantiles = np.searchsorted(np.cumsum(weights.flat[likely[by_width]]) / weights.flat[likely].sum(), _INTERVAL)
    widths = np.sort(fitted[by_width[quantiles]].T, axis=1) * magnification
    return np.maximum(widths + (_MARGIN_PX + _MARGIN_SHARE * widths) * [-1, 0, 1], 0)


def _weigh(curves: Floats, shared: Floats, energy: Floats, magnification: float) -> Floats:
    """The posterior over blur x depth."""
    some = np.linspace(0, len(curves) - 1, min(len(curves), 16)).astype(int)
    curves, shared, depths = curves[some], shared[some, :, None], _DEPTHS[:, None].astype(np.float32)
    misfit = (curves**2).sum(axis=1)[:, None, None, None] - 2 * depths * shared + depths**2 * energy[:, None]
    # The best fit's residue is the surface's own texture. Its grain is about two pixels, or four samples.
    noise = 4 * (np.maximum(misfit.min(axis=(1, 2, 3), keepdims=True), 0) / len(OFFSETS) + _MODEL_ERROR**2)
    fit = (-misfit.min(axis=3, keepdims=True) / (2 * noise)).sum(axis=(0, 3)) * min(
        1, _INDEPENDENT_PROFILES / len(some)
    )
    blur_prior = -0.5 * (np.log(_BLURS * magnification / _TYPICAL_BLUR) / (_BLUR_SPREAD * magnification)) ** 2
    log_weights = fit + blur_prior[:, None] - 0.5 * ((_DEPTHS - _TYPICAL_DEPTH) / _DEPTH_SPREAD) ** 2
    return np.exp(log_weights - logsumexp(log_weights))
