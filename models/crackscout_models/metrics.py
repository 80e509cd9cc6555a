"""How well predictions agree with labels. Counts are pooled over a set, and the background never counts."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.geometry.arrays import Bools, Floats, Ints
from crackscout_edge.geometry.skeleton import skeleton_of
from crackscout_edge.labels.clicks import overlaps_of

CENTRE_LINE_TOLERANCE_PX = 4
MATCH_IOU = 0.5
FOUND_FROM = 0.25


@dataclass(frozen=True)
class Counts:
    hits: int = 0
    false_alarms: int = 0
    misses: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(self.hits + other.hits, self.false_alarms + other.false_alarms, self.misses + other.misses)

    @property
    def iou(self) -> float:
        return self.hits / max(self.hits + self.false_alarms + self.misses, 1)

    @property
    def f1(self) -> float:
        """Returns the harmonic mean of precision and recall. Over pixels, this is Dice."""
        return 2 * self.hits / max(2 * self.hits + self.false_alarms + self.misses, 1)

    @property
    def precision(self) -> float:
        return self.hits / max(self.hits + self.false_alarms, 1)

    @property
    def recall(self) -> float:
        return self.hits / max(self.hits + self.misses, 1)


def overlap_counts(predicted: Ints | Bools, truth: Ints | Bools) -> Counts:
    """Counts the pixels that agree and differ in two index maps or masks, where 0 is the background."""
    hits = int(np.count_nonzero((predicted == truth) & (truth != 0)))
    return Counts(hits, int(np.count_nonzero(predicted)) - hits, int(np.count_nonzero(truth)) - hits)


def centre_line_counts(predicted: Bools, truth: Bools) -> Counts:
    """Forgives how wide a crack was drawn: only the skeletons must run close together."""
    predicted_line, true_line = skeleton_of(predicted) > 0, skeleton_of(truth) > 0
    near_predicted, near_truth = _near(predicted_line), _near(true_line)
    hits = int((true_line & near_predicted).sum())
    return Counts(hits, int((predicted_line & ~near_truth).sum()), int(true_line.sum()) - hits)


def length_found(predicted: Bools, truth: Bools) -> Counts:
    """Counts the true centre line on or near a predicted mask, and the rest of it. A wide crack's middle is vague."""
    true_line = skeleton_of(truth) > 0
    hits = int((true_line & _near(predicted)).sum())
    return Counts(hits, 0, int(true_line.sum()) - hits)


def _near(pixels: Bools) -> Bools:
    offsets = np.arange(-CENTRE_LINE_TOLERANCE_PX, CENTRE_LINE_TOLERANCE_PX + 1)
    disc = (np.hypot(offsets[:, None], offsets) <= CENTRE_LINE_TOLERANCE_PX).astype(np.uint8)
    return cv2.dilate(pixels.astype(np.uint8), disc) > 0


def is_missed(defect: Annotation, found: Sequence[Annotation]) -> bool:
    """Whether what was found of its kind fails to mark even a quarter of a true defect, however it is cut up."""
    left, top, right, bottom = (round(side) for side in defect.xyxy)
    corner, reach = np.array([left, top]) - CENTRE_LINE_TOLERANCE_PX, 2 * CENTRE_LINE_TOLERANCE_PX
    marked = np.zeros((bottom - top + reach + 1, right - left + reach + 1), bool)
    window = np.array([[*corner, *(corner + marked.shape[::-1])]])
    for item in found:
        if item.mask and defect.mask:
            points = item.mask.points()
            marked[tuple((points[boxes.contain(window, points)[0]] - corner).T[::-1])] = True
        else:
            x1, y1, x2, y2 = (np.rint(item.xyxy).astype(int) - np.tile(corner, 2)).clip(0)
            marked[y1:y2, x1:x2] = True
    if defect.mask:
        marked = _near(marked)[tuple((defect.mask.points() - corner).T[::-1])]
    return bool(marked.mean() < FOUND_FROM)


def mask_overlaps(found: Sequence[Annotation], truth: Sequence[Annotation]) -> Floats:
    overlaps = np.zeros((len(found), len(truth)))
    for row, column in np.argwhere(overlaps_of(found, truth) > 0).tolist():
        if (first := found[row].mask) and (second := truth[column].mask):
            shared = len(np.intersect1d(first.points() @ [1, 1 << 20], second.points() @ [1, 1 << 20]))
            overlaps[row, column] = shared / (first.area + second.area - shared)
    return overlaps


def match(found: Sequence[Annotation], truth: Sequence[Annotation], overlaps: Floats) -> Bools:
    """Returns which of `found`, given best first, claim a true instance of their own class."""
    correct, free = np.zeros(len(found), bool), np.ones(len(truth), bool)
    for index, item in enumerate(found):
        offers = overlaps[index] * (free & np.array([other.name == item.name for other in truth], bool))
        if offers.max(initial=0) >= MATCH_IOU:
            correct[index], free[offers.argmax()] = True, False
    return correct


def average_precision(probability: Floats, correct: Bools, truth_count: int) -> float:
    """Returns COCO's AP: the mean of the best precision at or beyond each of 101 levels of recall."""
    hits = np.cumsum(correct[np.argsort(-probability, kind="stable")])
    precision = np.maximum.accumulate((hits / np.arange(1, len(hits) + 1))[::-1])[::-1]
    return float(np.append(precision, 0)[np.searchsorted(hits / truth_count, np.linspace(0, 1, 101))].mean())


def calibration_error(probability: Floats, correct: Bools, bins: int = 10) -> float:
    """Returns the expected gap between a detection's probability and how often such detections are right."""
    gaps = np.bincount(np.minimum((probability * bins).astype(int), bins - 1), probability - correct, minlength=bins)
    return float(np.abs(gaps).sum() / max(len(probability), 1))
