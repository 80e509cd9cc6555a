"""The seeds' figures on the held-back sets: python -m tests.benchmarks.accuracy [bridge] [road]

Run it for a release candidate only. Choosing anything by these figures would spoil them.
"""

import json
import sys

import cv2
import numpy as np
from scipy.stats import spearmanr

from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.inference.model import Model
from crackscout_edge.inference.prediction import paint_segments
from crackscout_edge.ingest.pixels import decode
from crackscout_edge.labels.datasets import read_dataset
from crackscout_edge.selection import score
from crackscout_edge.selection.categories import with_clusters
from crackscout_edge.system.settings import ScoreSettings
from crackscout_models import seeds
from crackscout_models.evaluation import judge_all, summarise
from crackscout_models.metrics import Counts, length_found, overlap_counts
from tests.public_data import DATA

LABELLED_SETS = {
    "bridge": ["uav-hairline", "bridge-decks/test", "bridge-decks/val", "masonry", "wall-cracks/images/val"],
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


def wall_photos(model):
    counts, strays, grids = Counts(), 0, json.loads((DATA / "wall-photos/cracked_tiles.json").read_text())
    for name, grid in grids.items():
        truth = np.array(grid, bool)
        prediction = model.predict(decode((DATA / "wall-photos" / name).with_suffix(".jpg").read_bytes()))
        cracks = prediction.segments(model.design.classes)
        cells = cracks.reshape(truth.shape[0], CELL_PX, truth.shape[1], CELL_PX).sum(axis=(1, 3))
        counts += overlap_counts(cells >= CRACKED_FROM, truth)
        masks = [item.mask for item in prediction.detections if item.mask]
        strays += sum(not truth[tuple((mask.points() // CELL_PX).T[::-1])].any() for mask in masks)
    return (
        f"cell F1 {counts.f1:.3f} (precision {counts.precision:.3f}, recall {counts.recall:.3f}), "
        f"{strays / len(grids):.1f} detections a photo touch no cracked cell"
    )


def scenery(model):
    paths = [path for pattern in SCENERY for path in (DATA / "cameras/stills").glob(pattern)]
    predictions = [model.predict(decode(path.read_bytes())) for path in paths]
    maps = [prediction.segments(model.design.classes) for prediction in predictions]
    return (
        f"{100 * sum(map(np.count_nonzero, maps)) / sum(cracks.size for cracks in maps):.3f}% of pixels called crack, "
        f"{sum(len(prediction.detections) for prediction in predictions) / len(paths):.1f} detections a photo"
    )


def enlarged_length_found(model, frames, factor):
    """Masks are shrunk again before they are compared, so that the tolerance grows with the crack."""
    classes, counts = model.design.classes, Counts()
    for image, label in frames:
        size = image.shape[1::-1]
        prediction = model.predict(cv2.resize(image, None, fx=factor, fy=factor, interpolation=cv2.INTER_CUBIC))
        found = cv2.resize(255 * prediction.segments(classes), size, interpolation=cv2.INTER_AREA) > 127
        counts += length_found(found, paint_segments(label.annotations, classes, *size) > 0)
    return counts.recall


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
            print("wall-photos", precision, wall_photos(model))
            print("scenery", precision, scenery(model))
        frames = load("wall-cracks/images/val", classes)
        for factor in (1, 2, 4, 8):
            found = enlarged_length_found(models["int8"], frames, factor)
            print(f"wall-cracks val enlarged {factor}x: {found:.1%} of the length found")


if __name__ == "__main__":
    for family in sys.argv[1:] or LABELLED_SETS:
        report(family)
