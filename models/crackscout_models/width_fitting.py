"""Rebuilds the shipped width model: python -m crackscout_models.width_fitting gauged-widths.csv

The data are from Benz and Rodehorst, "Model-based Crack Width Estimation using Rectangle Transform" (MVA 2021),
github.com/ben-z-original/widthestimation, GPL-3.0. The table has a row for each place that they gauged: `site`,
`gauged_mm`, `mm_per_px`, and a `profile` of grey values across the crack.
"""

import csv
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.stats import median_abs_deviation

from crackscout_edge.geometry.arrays import Floats, Image
from crackscout_edge.survey.profiles import profiles_along
from crackscout_edge.survey.widths import BLURS, MODEL_FILE, CrackPrior, WidthModel, fit_bars

_RESOLVED_PX = 3  # from this width on, a profile shows its depth and its blur
_HELD = 0.92  # over nine in ten, as the next site will differ from those fitted
_ROWS = 64


class GaugedCrack(NamedTuple):
    site: str
    width_px: float
    grey: Image  # the profile, repeated down the picture


def read_gauged(path: Path) -> list[GaugedCrack]:
    with path.open(newline="", encoding="utf-8") as table:
        return [
            GaugedCrack(
                row["site"],
                float(row["gauged_mm"]) / float(row["mm_per_px"]),
                np.tile(np.array(row["profile"].split(), float).round().astype(np.uint8), (_ROWS, 1)),
            )
            for row in csv.DictReader(table)
        ]


def fit_model(cracks: Sequence[GaugedCrack]) -> WidthModel:
    """Takes the depth and blur that real cracks show, and then the least scatter at which enough intervals hold.

    Choosing the depth for the least error instead would follow the habits of whoever held the gauge at one site.
    """
    fits = fit_bars(np.array([_profile_of(crack) for crack in cracks]))
    truth = np.array([crack.width_px for crack in cracks])
    best_fit = fits.log_likelihood.reshape(len(cracks), -1).argmax(axis=1)
    blur, width = np.unravel_index(best_fit, fits.depth.shape[1:])
    resolved = truth >= _RESOLVED_PX
    depths, log_blurs = fits.depth[np.arange(len(cracks)), blur, width][resolved], np.log(BLURS[blur][resolved])
    shown = np.median(depths), _spread(depths), np.exp(np.median(log_blurs)), _spread(log_blurs)
    open_crack = CrackPrior(*(round(float(value), 3) for value in shown))

    low, best, high = WidthModel(open_crack=open_crack, scatter=0).widths(fits).T
    unexplained = np.maximum((truth - best) ** 2 - (np.where(truth < best, low, high) - best) ** 2, 0)
    return WidthModel(open_crack=open_crack, scatter=round(float(np.quantile(np.sqrt(unexplained / best), _HELD)), 3))


def _spread(values: Floats) -> float:
    return float(median_abs_deviation(values, axis=None, scale="normal"))


def _profile_of(crack: GaugedCrack) -> Floats:
    line = np.column_stack([np.full(_ROWS, (crack.grey.shape[1] - 1) / 2), np.arange(_ROWS)])
    return profiles_along(crack.grey, line, np.ones(_ROWS), np.full(_ROWS, max(6, crack.width_px))).darkness[0]


if __name__ == "__main__":
    MODEL_FILE.write_text(fit_model(read_gauged(Path(sys.argv[1]))).model_dump_json() + "\n", encoding="utf-8")
