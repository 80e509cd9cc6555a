"""Widths against a crack gauge, each site held out of the fit in turn: python -m tests.benchmarks.gauged_widths"""

import numpy as np

from crackscout_edge.geometry.masks import Mask
from crackscout_edge.survey.scale import NARROWEST_PX
from crackscout_edge.survey.tracing import trace_crack
from crackscout_models.width_fitting import fit_model, read_gauged
from tests.public_data import DATA


def measure(crack, model):
    """Under a mask 6 px wide down the middle of the picture, however wide the crack is."""
    mask = Mask.from_pixels(np.ones((len(crack.grey), 6), bool), left=crack.grey.shape[1] // 2 - 3)
    return [crack.width_px, *trace_crack(mask, crack.grey, model).widths[0]]


def report(name, rows):
    truth, low, best, high = np.nan_to_num(rows).T  # a crack that shows no dark line counts as 0 px wide
    print(
        f"{name}: {len(rows)} cracks, mean error {np.mean(np.abs(best - truth)):.3f} px, "
        f"bias {np.mean(best - truth):+.3f} px, interval holds {np.mean((low <= truth) & (truth <= high)):.1%}, "
        f"median interval {np.median(high - low):.2f} px, given a width {np.mean(best >= NARROWEST_PX):.1%}"
    )


if __name__ == "__main__":
    cracks, everything = read_gauged(DATA / "gauged-widths.csv"), []
    for site in sorted({crack.site for crack in cracks}):
        model = fit_model([crack for crack in cracks if crack.site != site])
        rows = [measure(crack, model) for crack in cracks if crack.site == site]
        report(site, rows)
        everything += rows
    report("all", everything)
