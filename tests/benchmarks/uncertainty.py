"""How well uncertainty ranks frames by their wrong centre-line length.

python -m tests.benchmarks.uncertainty [SET...]

The last two of the usual sets are held back: score them for a release candidate only.
"""

import sys

from scipy.stats import spearmanr

from crackscout_edge.inference.model import Model
from crackscout_edge.selection import score
from crackscout_edge.system.settings import ScoreSettings
from crackscout_models.evaluation import judge_all
from crackscout_models.families import find_bundle
from tests.benchmarks.accuracy import load


def correlations(model, frames):
    outcomes, typical = list(judge_all(model, frames)), model.bundle.manifest.typical_entropy
    wrong = [item.centre_line.false_alarms + item.centre_line.misses for item in outcomes]
    return {
        kind: spearmanr(
            [
                score.uncertainty(item.prediction.uncertainty, typical, ScoreSettings(uncertainty=kind))
                for item in outcomes
            ],
            wrong,
        ).statistic
        for kind in ("error", "entropy")
    }


if __name__ == "__main__":
    seed = Model(find_bundle(None, "bridge"))
    for name in sys.argv[1:] or ("bridge-decks/val", "uav-hairline", "masonry"):
        found = correlations(seed, load(name, seed.design.classes))
        print(name, *(f"{kind} {value:.3f}" for kind, value in found.items()), sep=", ")
