"""The seeds' figures on the held-back sets: python -m tests.benchmarks.accuracy [bridge] [road]

Run it for a release candidate only. Choosing anything by these figures would spoil them.
"""

import sys

import numpy as np
from scipy.stats import spearmanr

from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.inference.model import Model
from crackscout_edge.labels.datasets import read_dataset
from crackscout_edge.selection import score
from crackscout_edge.selection.categories import with_clusters
from crackscout_edge.system.settings import ScoreSettings
from crackscout_models import seeds
from crackscout_models.evaluation import judge_all, summarise
from tests.public_data import DATA

LABELLED_SETS = {
    "bridge": ["uav-hairline", "bridge-decks/test", "bridge-decks/val", "masonry", "wall-cracks/images/val"],
    "road": ["road-boxes/val", "road-masks/val"],
}


def load(name, classes):
    return [file.load(classes) for part in read_dataset(DATA / name, classes).values() for file in part]


def uncertainties(model, outcomes):
    typical = model.bundle.manifest.typical_entropy
    return np.array([score.uncertainty(item.prediction.uncertainty, typical, ScoreSettings()) for item in outcomes])


def acquisition_scores(model, outcomes):
    arrays, embeddings = model.bundle.arrays, np.array([item.prediction.embedding for item in outcomes])
    categories = with_clusters([{}] * len(outcomes), embeddings, arrays.cluster_centres)
    c = np.array([score.coverage(known, model.bundle.manifest.labelled_counts) for known in categories])
    r = score.redundancy(embeddings, arrays.labelled_embeddings, 5)
    return score.score(uncertainties(model, outcomes), c, r, ScoreSettings())


def report(family):
    bundle = Bundle.parse(seeds.bundle_path(family).read_bytes())
    models, classes = (
        {name: Model(bundle, precision=name) for name in ("int8", "float")},
        bundle.manifest.design.classes,
    )
    for name in LABELLED_SETS[family]:
        frames = load(name, classes)
        outcomes = {precision: list(judge_all(model, frames)) for precision, model in models.items()}
        for precision in models:
            print(name, precision, summarise(outcomes[precision], classes))
        agreement = spearmanr(*(acquisition_scores(models[key], outcomes[key]) for key in models)).statistic
        print(name, f"rank correlation of INT8 and float scores: {agreement:.3f}")


if __name__ == "__main__":
    for family in sys.argv[1:] or LABELLED_SETS:
        report(family)
