"""The heads that tell a road's defects from their look-alikes: fitted to proposals whose truth is known."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.inference.model import Model
from crackscout_edge.inference.prediction import Detection
from crackscout_edge.inference.second_look.boxes import box_features
from crackscout_edge.inference.second_look.fitting import fit_head, rounded_head
from crackscout_edge.inference.second_look.heads import PATCH_FEATURES, Head
from crackscout_models.recipes.road import training_samples
from crackscout_models.recipes.road_data import RoadFrames, held_out_views
from crackscout_models.recipes.road_views import warped
from crackscout_models.road_classes import CLASSES, CRACK_SEGMENT, TRANSVERSE
from crackscout_models.training.samples import Sample

_LEAST_PROBABILITY = 0.02  # on its own training frames a detector's mistakes are only faint proposals
_ON_A_DEFECT, _OFF_ANY = 0.5, 0.02  # shares of a box; one in between is left out
_CRACK_PIXELS = 60
_DRAWN_SAMPLES, _DRAWN_SIDE_PX = 500, 384
_KINDS = np.array([CLASSES.kind_of(kind.name) for kind in CLASSES.defects])


class BoxExample(NamedTuple):
    source: str
    kind: str
    features: Floats
    is_real: bool


def is_real_box(found: Detection, frame: Sample) -> bool | None:
    """Whether a detection lies on a labelled defect of its kind. None if that is unclear, or was not checked."""
    kind, box = CLASSES.kind_of(found.name), np.array(found.xyxy)
    same = frame.xyxy[_KINDS[frame.class_ids - 1] == kind]
    shared = boxes.intersection(same, box)
    left, top, right, bottom = box.astype(int).tolist()
    cracked = np.count_nonzero(frame.segments[top:bottom, left:right] == CRACK_SEGMENT) * (kind == "crack")
    if shared.sum() > _ON_A_DEFECT * boxes.area(box) or cracked > _CRACK_PIXELS:
        return True
    rows, columns = np.array([(top + bottom - 1) // 2]), np.array([(left + right - 1) // 2])
    is_checked = (
        frame.boxed[rows, columns].all() and frame.checked_classes(rows, columns, len(_KINDS))[0, kind == _KINDS].all()
    )
    return False if is_checked and not cracked and shared.sum() < _OFF_ANY * boxes.area(box) else None


def _examples_in(model: Model, source: str, frame: Sample, *, with_rejected: bool) -> Iterator[BoxExample]:
    """Yields each detection, or `with_rejected` only the likeliest real and false proposal of each kind."""
    prediction, taken = model.predict(frame.image), set()
    for found in prediction.detections + prediction.rejected * with_rejected:
        kind, is_real = CLASSES.kind_of(found.name), is_real_box(found, frame)
        if is_real is not None and found.probability >= _LEAST_PROBABILITY and (kind, is_real) not in taken:
            taken |= {(kind, is_real)} if with_rejected else set()
            yield BoxExample(source, kind, box_features(frame.image, found, kind, found.probability), is_real)


def training_examples(model: Model, data: Path) -> Iterator[BoxExample]:
    frames, rng = RoadFrames.read(data), np.random.default_rng(0)
    draw = training_samples(frames)
    for source, samples in {
        "motorbike": frames.boxed[::2],
        "lower mount": (_from_a_lower_mount(rng, frame) for frame in frames.boxed if TRANSVERSE in frame.class_ids),
        "van": frames.masked,
        "on foot": frames.potholes,
        "windscreen": [street.frame for street in frames.streets] + frames.scenery,
        "drawn": (draw(rng, _DRAWN_SIDE_PX) for _ in range(_DRAWN_SAMPLES)),
    }.items():
        for frame in samples:
            yield from _examples_in(model, source, frame, with_rejected=True)


def _from_a_lower_mount(rng: Generator, frame: Sample) -> Sample:
    """Returns the frame foreshortened, so that a transverse crack is as thin and straight as through a windscreen."""
    (height, width), squash = frame.image.shape[:2], rng.uniform(0.25, 0.5)
    blurred = replace(frame, image=cv2.GaussianBlur(frame.image, (0, 0), 0.6, sigmaY=0.5 / squash))
    return warped(blurred, np.array([[1, 0, 0], [0, squash, height * (1 - squash) / 2], [0, 0, 1]]), (width, height))


def held_out_examples(model: Model, data: Path) -> Iterator[BoxExample]:
    for source, samples in held_out_views(data).items():
        for frame in samples:
            yield from _examples_in(model, source, frame, with_rejected=False)


def fit_box_heads(
    training: Sequence[BoxExample], held_out: Sequence[BoxExample]
) -> tuple[dict[str, Head], dict[str, float]]:
    """Returns a head for each kind, and scores on the held-out frames.

    The detector is too sure of its own training frames, so only the held-out ones say how far it is to be trusted.
    """
    heads = {kind: _by_appearance([item for item in training if item.kind == kind]) for kind in dict.fromkeys(_KINDS)}
    _, kinds, features, is_real = map(np.array, zip(*held_out, strict=True))
    appearance = [heads[item.kind].logits(item.features) for item in held_out]
    columns = np.column_stack([appearance, features[:, -1], *(kinds == kind for kind in heads)])
    blend = LogisticRegression().fit(columns, is_real)
    appearance_weight, detector_weight, *offsets = blend.coef_[0]
    logits, scores = blend.decision_function(columns), dict[str, float]()
    for kind, offset in zip(heads, offsets, strict=True):
        weights = appearance_weight * np.array(heads[kind].weights)
        weights[-1] = detector_weight
        bias = appearance_weight * heads[kind].bias + offset + blend.intercept_[0]
        heads[kind] = rounded_head(np.array(heads[kind].mean), weights, bias)
        real, false = (kinds == kind) & is_real, (kinds == kind) & ~is_real
        if real.any() and false.any():
            scores |= {
                f"{kind}: AUC": roc_auc_score(is_real[real | false], logits[real | false]),
                f"{kind}: AUC of the detector alone": roc_auc_score(is_real[real | false], features[real | false, -1]),
                f"{kind}: demoted, of {false.sum()} false": np.mean(logits[false] < 0),
                f"{kind}: kept, of {real.sum()} real": np.mean(logits[real] >= 0),
            }
    return heads, scores


def _by_appearance(examples: Sequence[BoxExample]) -> Head:
    """Returns a head of the backbone's features alone. No camera's look, and neither answer, outweighs another."""
    sources, _, features, is_real = map(np.array, zip(*examples, strict=True))
    features[:, PATCH_FEATURES:] = 0
    _, group, sizes = np.unique(np.c_[sources, is_real], axis=0, return_inverse=True, return_counts=True)
    weights = 1 / np.sqrt(sizes[group])
    weights *= len(weights) / 2 / np.where(is_real, weights[is_real].sum(), weights[~is_real].sum())
    return fit_head(features, is_real, weights)
