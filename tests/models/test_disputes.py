import numpy as np
import pytest

from crackscout_edge.geometry.annotation import Annotation, drawn_along
from crackscout_models.disputes import find_disagreements, judged_scores, sample_of
from crackscout_models.gate import explain_refusal


def line(y, left, right):
    return drawn_along("crack", [np.array([[left, y], [right, y]])], 2000, 500)


@pytest.fixture
def found(seed):
    """The new model lengthens one crack, drops a second and adds a box. A shift of 2 px is no disagreement."""
    current, new = (
        [line(50, 10, 310), line(200, 10, 110)],
        [line(52, 10, 1310), Annotation(name="crack", xyxy=(0, 300, 40, 330))],
    )
    return find_disagreements("frame", current, new, seed.manifest.design)


def test_only_what_one_model_lacks_is_disputed_and_a_long_stretch_is_shown_in_part(found):
    (dropped, longer, box), agreed = found
    assert agreed == pytest.approx(300, abs=8)
    assert [(item.by_new, item.is_whole) for item in found[0]] == [(False, True), (True, True), (True, True)]
    assert [dropped.length_px, longer.length_px, box.length_px] == pytest.approx([100, 1000, 40], abs=10)
    assert longer.shape.xyxy == pytest.approx((655, 52, 975, 53), abs=8)


def test_answers_score_both_models_and_explain_a_refusal(found):
    places, _ = found
    judged = [
        (item.model_copy(update={"length_px": px}), real)
        for item, px, real in zip(places, (100, 200, 50), (True, True, False), strict=True)
    ]
    before, after = (judged_scores(judged, 300, of_new=of_new) for of_new in (False, True))
    assert before == {"judged_iou": 0.6667, "places_right": 2, "false_findings": 0, "missed crack": 1}
    assert after == {"judged_iou": 0.7692, "places_right": 1, "false_findings": 1, "missed crack": 1}
    assert [example["fault"] for example in explain_refusal(judged)[0]] == ["missed", "false"]


def test_a_sample_stands_for_the_whole_length_of_each_model_and_its_order_gives_nothing_away(found):
    rng = np.random.default_rng(0)
    many = [found[0][0].model_copy(update={"length_px": 10.0 * n, "by_new": n > 40}) for n in range(1, 61)]
    samples = [sample_of(many, 10, rng) for _ in range(300)]
    assert {len(sample) for sample in samples} == {10}
    assert np.mean([sum(item.length_px for item in own if not item.by_new) for own in samples]) == pytest.approx(
        8200, rel=0.07
    )
    assert np.mean([own[0].by_new for own in samples]) == pytest.approx(
        np.mean([own[-1].by_new for own in samples]), abs=0.1
    )
    assert sorted(item.length_px for item in sample_of(many[:3], 10, rng)) == [10, 20, 30]
