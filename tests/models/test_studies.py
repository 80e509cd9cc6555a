import numpy as np
import pytest

from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.system.settings import Settings
from crackscout_models.road_classes import CLASSES
from crackscout_models.studies import arms
from crackscout_models.studies.arm_summary import summarise_arms
from crackscout_models.studies.results import Curve, Point
from crackscout_models.studies.truth import Truth


def test_every_arm_is_a_valid_setting_and_swept_weights_still_sum_to_one():
    everything = {arm: arms.settings_of(arm, Settings(), "bridge") for arm in arms.expand(["All"])}
    assert len(everything) == 17 + 12 + 4
    for score in (settings.score for settings in everything.values()):
        assert score.uncertainty_weight + score.coverage_weight + score.redundancy_weight == pytest.approx(1)
    moved = everything["uncertainty+0.1"].score
    assert (moved.uncertainty_weight, moved.coverage_weight) == pytest.approx((0.6, 0.24))
    with pytest.raises(CrackscoutError, match="no arm 'best'"):
        arms.expand(["best"])


def curve(scores, clicks, step=10):
    rest = {"labels": 0, "with_defect": 0, "by_site": {}, "passed_gate": True, "would_stop": False}
    points = [Point(cost=step * n, scores={"merit": score, "clicks": clicks}, **rest) for n, score in enumerate(scores)]
    return Curve(arm="", seed=0, points=points)


def test_arms_are_compared_at_matched_cost():
    slow = [curve([0.5, 0.55, 0.6], 100), curve([0.5, 0.55, 0.6], 100)]
    quick = [curve([0.5, 0.7, 0.8], 70, step=20), curve([0.5, 0.68, 0.8], 90, step=20)]
    baseline, other = summarise_arms({"slow": slow, "quick": quick})
    assert (baseline.cost_to_match, other.cost_to_match) == pytest.approx((20, 10.526), abs=1e-3)
    assert other.difference == pytest.approx((0.09, 12.706 * 0.01), abs=1e-4)
    assert other.clicks_saved.mean == pytest.approx(0.2)
    assert (baseline.score.in_words(), other.difference.in_words("+.2f")) == ("0.600 ± 0.000", "+0.09 ± 0.13")


def test_without_a_test_part_whole_groups_of_the_pool_validate(data):
    truth = Truth.read(data / "road-boxes", CLASSES)
    pool, validation = (
        {truth.metadata[file.path.name]["group"] for file in part} for part in (truth.pool, truth.validation)
    )
    assert not pool & validation
    assert (len(truth.pool) + len(truth.validation), len(truth.test), truth.has_masks) == (520, 95, False)
    assert np.isclose(len(truth.validation), 78, atol=26)
