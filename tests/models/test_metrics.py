import numpy as np
import pytest

from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.geometry.masks import Mask
from crackscout_edge.labels.clicks import overlaps_of
from crackscout_models import metrics
from crackscout_models.gate import validation_score
from crackscout_models.metrics import Counts


def test_iou_leaves_out_the_background_and_minds_the_class():
    counts = metrics.overlap_counts(np.array([1, 1, 2, 0, 0, 0]), np.array([1, 0, 1, 1, 0, 0]))
    assert counts == Counts(hits=1, false_alarms=2, misses=2)
    assert (counts.iou, counts.f1, counts.precision) == pytest.approx((0.2, 1 / 3, 1 / 3))


@pytest.mark.parametrize(("offset", "expected"), [(4, Counts(40, 0, 0)), (5, Counts(0, 40, 40))])
def test_centre_lines_may_lie_four_pixels_apart(offset, expected):
    predicted, truth = np.zeros((2, 30, 60), bool)
    predicted[10 + offset, 10:50] = truth[10, 10:50] = True
    assert metrics.centre_line_counts(predicted, truth) == expected


def test_a_true_box_is_claimed_only_once_and_only_by_its_class():
    truth = [Annotation(name="crack", xyxy=(0, 0, 10, 10))]
    found = [Annotation(name=name, xyxy=(0, 0, 10, 9)) for name in ("patch", "crack", "crack")]
    assert metrics.match(found, truth, overlaps_of(found, truth)).tolist() == [False, True, False]


def test_average_precision():
    # Precision is 1 up to recall 0.25 (26 levels), 2/3 up to 0.5 (25 levels), and 0 beyond.
    value = metrics.average_precision(np.array([0.9, 0.8, 0.7]), np.array([True, False, True]), 4)
    assert value == pytest.approx((26 + 25 * 2 / 3) / 101)
    assert metrics.average_precision(np.zeros(0), np.zeros(0, bool), 4) == 0


def test_calibration_error():
    probability, correct = np.array([0.95, 0.95, 0.25, 0.25]), np.array([True, True, True, False])
    assert metrics.calibration_error(probability, correct) == pytest.approx((0.05 + 0.25) / 2)


def test_cracks_alone_are_scored_by_their_centre_line():
    scores = {"box_ap50": 0.2, "iou": 0.4, "centre_line_iou": 0.9, "missed crack": 0}
    assert validation_score(scores) == 0.9
    assert validation_score(scores | {"missed pothole": 0}) == pytest.approx(0.3)


def test_the_validation_score_uses_what_the_labels_can_give():
    assert (
        validation_score({"box_ap50": 0.8, "iou": 0.4}),
        validation_score({"box_ap50": 0.8}),
        validation_score({}),
    ) == pytest.approx((0.6, 0.8, 0))


def test_a_crack_is_missed_only_if_less_than_a_quarter_of_it_is_marked():
    def line(row, length):
        return Annotation.of_mask("crack", Mask.from_points(np.arange(length), np.full(length, row)))

    crack = line(2, 200)
    assert [metrics.is_missed(crack, found) for found in ([], [line(5, 60)], [line(5, 30)], [line(9, 200)])] == [
        True,
        False,
        True,
        True,
    ]
    boxed = Annotation(name="crack", xyxy=(0, 0, 100, 100))
    assert [metrics.is_missed(boxed, [Annotation(name="crack", xyxy=(0, 0, side, 100))]) for side in (50, 10)] == [
        False,
        True,
    ]
