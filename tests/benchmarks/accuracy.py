"""The seeds' figures on the held-back sets: python -m tests.benchmarks.accuracy [bridge] [road]

Run it for a release candidate only. Choosing anything by these figures would spoil them.
"""

import json
import sys

import numpy as np
from scipy.stats import spearmanr

from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.inference.model import Model
from crackscout_edge.ingest.pixels import decode
from crackscout_edge.labels.datasets import read_dataset
from crackscout_edge.selection import score
from crackscout_edge.selection.categories import with_clusters
from crackscout_edge.system.settings import InferenceSettings, ScoreSettings
from crackscout_models import seeds
from crackscout_models.evaluation import judge_all, summarise
from crackscout_models.metrics import Counts, overlap_counts
from tests.public_data import DATA

LABELLED_SETS = {
    "bridge": ["uav-hairline", "bridge-decks/test", "bridge-decks/val", "wall-cracks/images/val"],
    "road": ["road-boxes/val", "road-masks/val"],
}
SCENERY = ["autel_*", "dji_mavic*", "dji_phantom*", "google_*", "orientation_*", "png_*", "samsung_*", "sony_*"]
CELL_PX, CRACKED_FROM = 256, 100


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


def cell_f1(model):
    counts = Counts()
    for name, grid in json.loads((DATA / "wall-photos/cracked_tiles.json").read_text()).items():
        path = (DATA / "wall-photos" / name).with_suffix(".jpg")
        truth = np.array(grid, bool)
        cracks = model.predict(decode(path.read_bytes())).segments(model.design.classes)
        cells = cracks.reshape(truth.shape[0], CELL_PX, truth.shape[1], CELL_PX).sum(axis=(1, 3))
        counts += overlap_counts(cells >= CRACKED_FROM, truth)
    return {"f1": round(counts.f1, 4), "precision": round(counts.precision, 4), "recall": round(counts.recall, 4)}


def scenery_percent(model):
    paths = [path for pattern in SCENERY for path in (DATA / "cameras/stills").glob(pattern)]
    maps = [model.predict(decode(path.read_bytes())).segments(model.design.classes) for path in paths]
    return round(100 * sum(map(np.count_nonzero, maps)) / sum(cracks.size for cracks in maps), 4)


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
    if family == "bridge":
        for precision, model in models.items():
            print("wall-photos", precision, cell_f1(model))
            print("scenery", precision, scenery_percent(model), "% of pixels called crack")
        frames = load("bridge-decks/val", classes)
        for passes in (20, 1):
            model = Model(bundle, InferenceSettings(passes=passes))
            outcomes = list(judge_all(model, frames))
            correlation = spearmanr(uncertainties(model, outcomes), [1 - item.centre_line.iou for item in outcomes])
            print(
                f"bridge-decks/val, T = {passes}: rank correlation of uncertainty and error {correlation.statistic:.3f}"
            )


if __name__ == "__main__":
    for family in sys.argv[1:] or LABELLED_SETS:
        report(family)
