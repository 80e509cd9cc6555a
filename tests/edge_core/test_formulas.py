"""Each of the protocol's formulas, against values worked out by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crackscout_edge.inference import uncertainty
from crackscout_edge.inference.consensus import match_passes
from crackscout_edge.inference.prediction import Uncertainty
from crackscout_edge.selection import routing, score
from crackscout_edge.selection.morphology import Morphology, describe, differs
from crackscout_edge.system.settings import DuplicateSettings, ScoreSettings

H_QUARTER = 0.811278  # -(0.25 log2 0.25 + 0.75 log2 0.75)
SQUARE, HALF_SHIFTED = [0, 0, 10, 10], [5, 0, 15, 10]  # their IoU is 50 / 150


def near(value):
    return pytest.approx(value, abs=1e-4)


def test_entropy_is_in_bits():
    assert uncertainty.entropy(np.array([0, 0.25, 0.5, 1])) == near([0, H_QUARTER, 1, 0])


def test_u_det_counts_a_miss_as_zero_and_is_zero_with_no_detection():
    assert uncertainty.u_det(np.array([[1.0, 0.0], [0.5, 0.0]])) == near((1 + H_QUARTER) / 2)
    assert uncertainty.u_det(np.zeros((0, 20))) == 0


def test_u_seg_spreads_over_the_pixels_that_are_surely_background():
    assert uncertainty.u_seg(np.array([0.5, 0.25]), 10) == near((1 + H_QUARTER) / 10)


def test_a_seg_looks_only_above_one_half():
    assert uncertainty.a_seg(np.array([0.75, 1.0, 0.5, 0.2])) == near(H_QUARTER / 2)
    assert uncertainty.a_seg(np.array([0.2])) == 0


@pytest.mark.parametrize(
    ("probability", "xyxy", "expected"),
    [
        ([0.9, 0.5], [SQUARE, SQUARE], 0.2),  # the spread of the probability
        ([0.8, 0.8], [SQUARE, HALF_SHIFTED], 2 / 3),  # the boxes' dispersion
        ([0.8, 0.0], [SQUARE, SQUARE], 1.0),  # only one pass found it
        ([0.6, 0.6, 0.0], [SQUARE, SQUARE, HALF_SHIFTED], 0.08**0.5),  # a miss has no box
    ],
)
def test_a_det(probability, xyxy, expected):
    assert uncertainty.a_det(np.array([probability]), np.array([xyxy], float)) == near(expected)


def test_u_mixes_both_heads():
    measured = Uncertainty(u_det=0.6, u_seg=0.004, u_seg_regions=0.3, a_det=0, a_seg=0)
    assert score.uncertainty(measured, 0.5, ScoreSettings(segmenter_uncertainty="frame")) == near(0.302)
    assert score.uncertainty(measured, 0.5, ScoreSettings()) == near(0.5 * 0.6 + 0.5 * 0.3)
    assert score.uncertainty(measured, 0.1, ScoreSettings()) == near(0.5 * 0.6 + 0.5 * 1)


def test_u_follows_the_expected_error_unless_the_settings_ask_for_entropy():
    measured = Uncertainty(u_det=0.6, u_seg=0, u_seg_regions=0.3, a_det=0, a_seg=0, expected_errors=[[1, 0], [0.5, 0]])
    assert score.uncertainty(measured, 0.5, ScoreSettings()) == near(0.75)
    assert score.uncertainty(measured, 0.5, ScoreSettings(uncertainty="entropy")) == near(0.45)


def test_redundancy_takes_the_nearest_labelled_frames():
    frame, labelled = np.array([[2.0, 0]]), np.array([[1.0, 0], [0, 3], [-1, 0]])
    assert score.redundancy(frame, labelled, 2) == near([0.75])  # cosines 1 and 0
    assert score.redundancy(frame, labelled, 5) == near([0.5])
    assert np.isnan(score.redundancy(frame, labelled[:0], 5)).all()


def test_coverage_leaves_out_unknown_dimensions_and_falls_back_on_clusters():
    labelled = {"surface": {"concrete": 3, "steel": 1}, "source": {"a": 4}, "cluster": {"0": 1, "1": 3}}
    assert score.coverage({"surface": "steel", "source": "b", "distance": "far", "cluster": "1"}, labelled) == near(
        0.875
    )
    assert score.coverage({"cluster": "1"}, labelled) == near(0.25)
    assert np.isnan(score.coverage({"cluster": "1"}, {}))


def test_score_renormalises_over_the_available_terms():
    u, c, r = np.array([[0.8, 0.8, 0.8], [0.5, np.nan, np.nan], [0.25, 0.25, np.nan]])
    assert score.score(u, c, r, ScoreSettings()) == near([0.5, (0.4 - 0.05) / 0.7, 0.8])


def test_routing_thresholds_are_quantiles_over_the_more_probable_half():
    values = np.array([0.1, 0.2, 0.3, 0.4, 0.5])
    pool = values, 2 * values, values[::-1]
    assert routing.thresholds(*pool, ScoreSettings(false_alarm_share=0)) == near((0.4, 0.8, 0, False))
    assert routing.thresholds(*pool, ScoreSettings()) == near((0.25, 0.5, 0.3, False))
    assert routing.thresholds(*pool, ScoreSettings(), by_error=True) == near((0.4, 0.15, 0, True))


@pytest.mark.parametrize(
    ("a_det", "a_seg", "probability", "route"),
    [
        (0.5, 0.1, 1, "box"),
        (0.1, 0.9, 0.3, "mask"),
        (0.5, 0.9, 1, "dual"),
        (0.4, 0.8, 1, "box"),
        (0.5, 0.9, 0.2, "box"),
    ],
)
def test_route(a_det, a_seg, probability, route):
    assert routing.route(a_det, a_seg, probability, routing.Limits(0.4, 0.8, 0.3)) == route


def test_by_error_a_frame_with_no_detection_needs_twice_the_uncertainty_for_a_mask():
    limits = routing.Limits(0.4, 0.15, 0, by_error=True)
    assert [routing.route(0, u, best, limits) for u, best in [(0.2, 0.1), (0.2, 0), (0.4, 0)]] == [
        "mask",
        "box",
        "mask",
    ]


def test_passes_are_matched_when_different_proposals_win_the_nms():
    xyxy = np.tile(np.array([SQUARE, [1, 0, 11, 10], [50, 50, 60, 60]], float), (2, 1, 1))
    probability = np.array([[[0.9], [0.6], [0.5]], [[0.6], [0.7], [0.001]]])
    found = match_passes(probability, xyxy, np.zeros(3, bool))
    assert found.probability == near(np.array([[0.9, 0.7], [0.5, 0]]))
    assert found.mean_xyxy == near(np.array([[0.5, 0, 10.5, 10], [50, 50, 60, 60]]))
    assert len(match_passes(probability, xyxy, np.ones(3, bool)).proposals) == 3


def bar(left, top, width, height):
    return np.indices((width, height)).reshape(2, -1).T + np.array([left, top])


def test_morphology():
    level = describe(bar(0, 0, 90, 3), frame_diagonal=100)
    assert (level.orientation, level.branched) == ("horizontal", False)
    assert (level.length, level.width) == pytest.approx((1, 0.03), rel=0.06)
    tee = describe(np.vstack([bar(0, 0, 3, 90), bar(3, 40, 40, 3)]), 100)
    assert (tee.orientation, tee.branched) == ("vertical", True)
    assert describe(np.vstack([bar(at, at, 3, 1) for at in range(80)]), 100).orientation == "oblique"


@pytest.mark.parametrize(
    ("change", "expected"),
    [({"length": 1.15}, False), ({"length": 1.25}, True), ({"width": 0.15}, True), ({"branched": True}, True)],
)
def test_morphology_exception(change, expected):
    plain = Morphology(length=1, width=0.01, branched=False, orientation="vertical")
    assert differs(plain, plain.model_copy(update=change), DuplicateSettings()) is expected
    assert not differs(None, plain, DuplicateSettings())


@given(st.lists(st.floats(0, 1), min_size=3, max_size=3), st.floats(0, 1))
def test_more_uncertainty_never_lowers_a_score(terms, other):
    u, c, r = (np.array([term, term]) for term in terms)
    u[1] = max(u[0], other)
    lower, higher = score.score(u, c, r, ScoreSettings())
    assert -0.2 - 1e-9 <= lower <= higher <= 0.8 + 1e-9
