"""Scoring a bundle on labelled frames, through the same path as a scan."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.geometry.arrays import Bools, Image
from crackscout_edge.inference.classes import Classes
from crackscout_edge.inference.model import Model
from crackscout_edge.inference.prediction import Detection, Prediction, paint_segments
from crackscout_edge.labels.clicks import overlaps_of
from crackscout_edge.labels.label import Label, LabelledImage
from crackscout_edge.system.parallel import map_in_order
from crackscout_models import metrics
from crackscout_models.metrics import Counts

_SPECK_PX = 20  # painted masks are full of stray pixels, which are no defects
_RECALL_DETECTIONS = 100


@dataclass(frozen=True)
class Outcome:
    """One frame's prediction, held against its label. Parts that the label cannot judge are None or empty."""

    label: Label
    prediction: Prediction
    pixels: Counts | None
    centre_line: Counts | None
    judged: list[Detection]  # rejected ones too, since average precision spans all thresholds
    box_correct: Bools
    mask_correct: Bools
    missed: Counter[str]  # true defects, by kind
    false_findings: int  # detections that lie on no true defect of their kind


def judge_all(model: Model, frames: Iterable[LabelledImage], classes: Classes | None = None) -> Iterator[Outcome]:
    """Yields each frame's outcome. `classes` may hold more than the model knows."""
    classes = classes or model.design.classes
    return map_in_order(lambda frame: judge(model.predict(frame.image), frame.label, classes), frames, model.threads)


def judge(prediction: Prediction, label: Label, classes: Classes) -> Outcome:
    label = label.without_areas(classes)  # the network does not look for them
    prediction = label.checked_detections(prediction)
    checked = label.checked_pixels(prediction.width, prediction.height)
    pixels = centre_line = None
    if label.teaches_segmenter:
        predicted = prediction.segments(classes) * checked
        truth = paint_segments(label.annotations, classes, prediction.width, prediction.height) * checked
        pixels, centre_line = (
            metrics.overlap_counts(predicted, truth),
            metrics.centre_line_counts(predicted > 0, truth > 0),
        )
    everything = sorted(prediction.detections + prediction.rejected, key=lambda item: -item.probability)
    judged = [
        item
        for item in (everything if label.teaches_detector(classes) else [])
        for left, top, right, bottom in [item.xyxy]
        if checked[
            min(int(top + bottom) // 2, prediction.height - 1), min(int(left + right) // 2, prediction.width - 1)
        ]
    ]
    truths = label.annotations
    box_correct = metrics.match(judged, truths, overlaps_of(judged, truths))
    mask_correct = metrics.match(judged, truths, metrics.mask_overlaps(judged, truths))
    missed = Counter(
        kind
        for defect in truths
        for kind in [classes.kind_of(defect.name)]
        if not (defect.mask and defect.mask.area < _SPECK_PX)
        and metrics.is_missed(defect, [item for item in prediction.detections if classes.kind_of(item.name) == kind])
    )
    false = sum(is_real(item, label, checked, classes) is False for item in prediction.detections)
    return Outcome(label, prediction, pixels, centre_line, judged, box_correct, mask_correct, missed, false)


def is_real(shape: Annotation, label: Label, checked: Image, classes: Classes) -> bool | None:
    """Whether a quarter or more of a shape lies on labelled defects of its kind. None if the label is silent there."""
    points = shape.mask.points() if shape.mask else np.reshape(shape.xyxy, (1, 2, 2)).mean(axis=1).astype(int)
    xs, ys = points.clip(0, np.array(checked.shape[::-1]) - 1).T
    if not label.checks(shape.name) or checked[ys, xs].mean() < 0.5:
        return None
    kind = classes.kind_of(shape.name)
    return not metrics.is_missed(shape, [item for item in label.annotations if classes.kind_of(item.name) == kind])


def evaluate(model: Model, frames: Iterable[LabelledImage], classes: Classes | None = None) -> dict[str, float]:
    return summarise(list(judge_all(model, frames, classes)), classes or model.design.classes)


def summarise(outcomes: Sequence[Outcome], classes: Classes) -> dict[str, float]:
    scores: dict[str, float] = {"frames": len(outcomes)}
    pixels = sum((outcome.pixels for outcome in outcomes if outcome.pixels), Counts())
    lines = sum((outcome.centre_line for outcome in outcomes if outcome.centre_line), Counts())
    if pixels.hits + pixels.misses:
        scores |= {"iou": pixels.iou, "dice": pixels.f1, "precision": pixels.precision, "recall": pixels.recall}
        scores |= {"centre_line_iou": lines.iou, "centre_line_recall": lines.recall}
    boxed = [outcome for outcome in outcomes if outcome.label.teaches_detector(classes)]
    if any(outcome.label.annotations for outcome in boxed):
        scores |= _detection_scores(boxed)
    kinds = sorted({classes.kind_of(item.name) for outcome in outcomes for item in outcome.label.annotations})
    scores |= {f"missed {kind}": sum(outcome.missed[kind] for outcome in outcomes) for kind in kinds}
    scores["false_findings"] = sum(outcome.false_findings for outcome in outcomes)
    return {name: round(value, 4) for name, value in scores.items()}


def _detection_scores(outcomes: Sequence[Outcome]) -> dict[str, float]:
    truth_counts = Counter(item.name for outcome in outcomes for item in outcome.label.annotations)
    judged = [(item, item in outcome.prediction.detections) for outcome in outcomes for item in outcome.judged]
    names, probability = (
        np.array([item.name for item, _ in judged], str),
        np.array([item.probability for item, _ in judged]),
    )
    accepted = np.array([flag for _, flag in judged], bool)

    def by_class(correct: Bools) -> dict[str, float]:
        return {
            name: metrics.average_precision(probability[names == name], correct[names == name], count)
            for name, count in sorted(truth_counts.items())
        }

    correct = np.concatenate([outcome.box_correct for outcome in outcomes])
    hits = int(correct[accepted].sum())
    counts = Counts(hits, int(accepted.sum()) - hits, truth_counts.total() - hits)
    recalled = Counter(
        item.name
        for outcome in outcomes
        for item, is_correct in zip(outcome.judged[:_RECALL_DETECTIONS], outcome.box_correct, strict=False)
        if is_correct
    )
    scores = {
        "box_ap50": float(np.mean(list(by_class(correct).values()))),
        "box_ar50": float(np.mean([recalled[name] / count for name, count in truth_counts.items()])),
        "detection_precision": counts.precision,
        "detection_recall": counts.recall,
        "detection_f1": counts.f1,
        "calibration_error": metrics.calibration_error(probability[accepted], correct[accepted]),
    }
    if len(truth_counts) > 1:
        scores |= {f"box_ap50 {name}": value for name, value in by_class(correct).items()}
    if all(outcome.label.teaches_segmenter for outcome in outcomes):
        mask_correct = np.concatenate([outcome.mask_correct for outcome in outcomes])
        scores["mask_ap50"] = float(np.mean(list(by_class(mask_correct).values())))
    return scores
