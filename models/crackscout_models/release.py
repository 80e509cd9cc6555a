"""From trained weights to a bundle: export, quantise, calibrate, and measure what scoring needs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression

from crackscout_edge.geometry.arrays import Floats, Image, logit
from crackscout_edge.inference.bundle import MAX_PASSES, Arrays, Bundle
from crackscout_edge.inference.manifest import Calibration, Design, Manifest, Template
from crackscout_edge.inference.model import Model
from crackscout_edge.inference.prediction import standardise
from crackscout_edge.labels.clicks import count_clicks
from crackscout_edge.labels.corrections import offered
from crackscout_edge.labels.label import LabelledImage
from crackscout_edge.selection.categories import count_categories, with_clusters
from crackscout_edge.system.parallel import map_in_order
from crackscout_models import graphs, network, quantise
from crackscout_models.evaluation import Outcome, judge_all

_CLUSTERS = 8
_THRESHOLDS = (0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.65, 0.8)
_PLAUSIBLE_BOX = 0.1  # hopeless boxes are so many that they would decide the fit
_FEWEST_TO_CALIBRATE = 15  # of right and of wrong detections each


def export_bundle(trained: network.Network, manifest: Manifest, calibration_images: Sequence[Image]) -> Bundle:
    """Returns a bundle that runs, with raw probabilities and raw embeddings."""
    tile = graphs.export_tile(trained)
    int8, fine_scale = quantise.int8_tile(tile, calibration_images, manifest.design.clip_percentile)
    exported = {
        "tile.int8.onnx": int8,
        "tile.float.onnx": quantise.float_tile(tile),
        "cells.onnx": graphs.export_cells(trained),
        "region.onnx": graphs.export_region(trained),
    }
    rng, width = np.random.default_rng(0), 2 * network.CONTEXT_CHANNELS
    arrays = Arrays(
        cell_dropout=_dropout_masks(rng, network.FINE_CHANNELS, network.CELL_DROPOUT),
        region_dropout=_dropout_masks(rng, network.REGION_CHANNELS, network.REGION_DROPOUT),
        embedding_mean=np.zeros(width),
        embedding_spread=np.ones(width),
        cluster_centres=np.zeros((1, width)),
        labelled_embeddings=np.zeros((0, width)),
    )
    raw = {
        "fine_scale": fine_scale,
        "region_calibration": Calibration(),
        "box_calibration": Calibration(),
        "templates": (),
    }
    serialised = {name: graph.SerializeToString() for name, graph in exported.items()}
    return Bundle.pack(manifest.model_copy(update=raw), serialised, arrays)


def _dropout_masks(rng: np.random.Generator, channels: int, rate: float) -> Floats:
    """Returns masks that drop each channel exactly once in every 1 / rate passes, so 20 fixed passes favour none."""
    period = round(1 / rate)
    turns = [rng.permutation(channels) % period for _ in range(-(-MAX_PASSES // period))]
    return np.array([turn != step for turn in turns for step in range(period)])[:MAX_PASSES] / (1 - rate)


def calibrated(raw: Bundle, held_out: Iterable[LabelledImage], fallback: Manifest) -> Bundle:
    """Fits probabilities on frames that did not train the network; with too few, keeps `fallback`'s fit."""
    outcomes = list(judge_all(Model(raw), held_out))
    update = {
        "region_calibration": _fit_calibration(outcomes, "region") or fallback.region_calibration,
        "box_calibration": _fit_calibration(outcomes, "box") or fallback.box_calibration,
    }
    return Bundle.pack(raw.manifest.model_copy(update=update), raw.graphs, raw.arrays)


def _fit_calibration(outcomes: Sequence[Outcome], source: str) -> Calibration | None:
    pairs = [
        (item.probability, correct)
        for outcome in outcomes
        for item, correct in zip(outcome.judged, outcome.box_correct, strict=True)
        if item.source == source and (source == "region" or item.probability >= _PLAUSIBLE_BOX)
    ]
    probability, correct = np.array(pairs).reshape(-1, 2).T
    if min(correct.sum(), (1 - correct).sum()) < _FEWEST_TO_CALIBRATE:
        return None
    fitted = LogisticRegression(C=10).fit(logit(probability)[:, None], correct)
    return Calibration(slope=fitted.coef_.item(), intercept=fitted.intercept_.item()) if fitted.coef_ > 0 else None


def prelabel_threshold(outcomes: Sequence[Outcome], design: Design) -> float | None:
    """Returns the threshold that leaves the fewest clicks. None for a family of masks, which clicks do not measure."""
    boxed = [
        outcome for outcome in outcomes if outcome.label.teaches_detector(design.classes) and not outcome.label.checked
    ]
    if design.regions_absorb_boxes or not boxed:
        return None

    def clicks(threshold: float) -> int:
        return sum(count_clicks(offered(item.prediction, threshold)[0], item.label.annotations) for item in boxed)

    return min(_THRESHOLDS, key=clicks)


def with_templates(bundle: Bundle, reviewed: Iterable[tuple[Image, Sequence[Template]]]) -> Bundle:
    """Returns the bundle with these templates, each embedded afresh from its image region."""
    model, templates, embeddings = Model(bundle), list[Template](), []
    for image, own in reviewed:
        templates += own
        embeddings.append(model.embed(image, np.array([template.xyxy for template in own]).reshape(-1, 4)))
    if not templates:
        return bundle
    arrays = replace(
        bundle.arrays, template_embeddings=np.vstack(embeddings), instance_mean=np.vstack(embeddings).mean(axis=0)
    )
    return Bundle.pack(bundle.manifest.model_copy(update={"templates": tuple(templates)}), bundle.graphs, arrays)


def with_statistics(
    raw: Bundle, labelled: Iterable[Image], categories: Sequence[Mapping[str, str]], others: Iterable[Image]
) -> Bundle:
    """Describes the labelled set. `others` widen the sample that standardises embeddings and places clusters."""
    model = Model(raw)
    predictions = [item for images in (labelled, others) for item in map_in_order(model.predict, images, model.threads)]
    embeddings = np.array([prediction.embedding for prediction in predictions])
    mean, spread = embeddings.mean(axis=0), embeddings.std(axis=0)
    spread = np.maximum(spread, 0.2 * np.median(spread) + 1e-6)  # a nearly dead channel must not amplify its noise
    standard = standardise(embeddings, mean, spread)
    centres = KMeans(min(_CLUSTERS, len(standard)), n_init=3, random_state=0).fit(standard).cluster_centers_
    own = standard[: len(categories)]
    entropies = [item.uncertainty.u_seg_regions for item in predictions if item.uncertainty.u_seg_regions > 0]
    update = {
        "typical_entropy": float(np.median(entropies)) if entropies else raw.manifest.typical_entropy,
        "labelled_counts": count_categories(with_clusters(categories, own, centres)),
    }
    arrays = replace(
        raw.arrays, embedding_mean=mean, embedding_spread=spread, cluster_centres=centres, labelled_embeddings=own
    )
    return Bundle.pack(raw.manifest.model_copy(update=update), raw.graphs, arrays)
