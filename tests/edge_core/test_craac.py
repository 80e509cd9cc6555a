from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.inference.manifest import Template
from crackscout_edge.inference.prediction import Detection, Prediction
from crackscout_edge.labels.clicks import count_clicks
from crackscout_edge.labels.corrections import Prelabel, merged, prelabels_of, templates_of
from crackscout_edge.labels.label import Label
from crackscout_edge.selection import craac
from crackscout_edge.system.settings import CraacSettings, Settings

FRAME = "0" * 64


def box(left, name="a", width=100, height=100):
    return Annotation(name=name, xyxy=(left, 0, left + width, height))


def found(left, probability, name="a", losses=(0, 0), **sides):
    xyxy = box(left, **sides).xyxy
    return Detection(
        name=name, xyxy=xyxy, probability=probability, source="box", box_loss=losses[0], mask_loss=losses[1]
    )


def test_the_five_scores_add_up_as_in_the_paper():
    instances = craac.Instances.of(
        [found(0, 0.9, "a", (1, 2)), found(0, 0.7, "b", (2, 0))], [found(0, 0.1, "b", (3, 1))]
    )
    settings = CraacSettings(class_weights={" B ": 5})
    rarity = craac.rarities(["a", "b", "unseen"], {"a": 30, "b": 10}, settings)
    assert rarity == {"a": 0.25, "b": 3.75, "unseen": 1}
    scores = craac.five_scores(instances, rarity, has_masks=True)
    assert scores == pytest.approx((2, 1, 2, 0.2, 2))
    assert craac.informativeness(scores, settings) == pytest.approx(1 + 0.5 + 0.2 + 0.2 + 2)
    assert craac.five_scores(instances, rarity, has_masks=False).M is None


def test_a_frame_with_no_instance_has_only_its_predicted_losses():
    scores = craac.five_scores(craac.Instances.of([], [found(0, 0.1, losses=(1, 3))]), {}, has_masks=True)
    assert craac.informativeness(scores, CraacSettings()) == 2


@pytest.mark.parametrize(
    ("prelabels", "truth", "clicks"),
    [
        ([], [], 0),
        ([box(0)], [], 1),
        ([], [box(0)], 6),
        ([box(5)], [box(0)], 0),
        ([box(5, "b")], [box(0)], 2),
        ([box(25)], [box(0)], 4),
        ([box(25, "b")], [box(0)], 6),
        ([box(40)], [box(0)], 7),
        ([box(0, "b"), box(5)], [box(0)], 1),
    ],
)
def test_clicks(prelabels, truth, clicks):
    assert count_clicks(prelabels, truth) == clicks


BOXES = st.lists(st.builds(box, st.integers(0, 300), st.sampled_from("ab"), st.integers(20, 200)), max_size=6)


@given(BOXES, BOXES)
def test_correcting_never_costs_more_than_starting_afresh_and_the_truth_costs_nothing(prelabels, truth):
    assert count_clicks(prelabels, truth) <= len(prelabels) + count_clicks([], truth)
    assert count_clicks(truth, truth) == 0


@pytest.mark.parametrize(
    ("other", "joined"), [(box(90), True), (box(110), False), (box(50, "b"), False), (box(50, width=55), False)]
)
def test_merging_needs_one_class_like_areas_and_close_centres(other, joined):
    result = merged([Prelabel(box(0)), Prelabel(other)], 500, CraacSettings())
    assert result == ([Prelabel(box(0, width=190), "merged")] if joined else [Prelabel(box(0)), Prelabel(other)])


def test_templates_record_each_action_of_the_reviewer(seed):
    detections = found(0, 0.9), found(200, 0.9), found(400, 0.9)
    prediction = Prediction(2000, 100, detections, (found(800, 0.3), found(1000, 0.01)), None, None, None)
    label = Label(route="box", annotations=[box(20), box(200, "b"), box(600)])
    actions = {item.xyxy[0]: item.action for item in templates_of(FRAME, prediction, label, seed.manifest, 0.1)}
    assert actions == {0: "keep", 200: "change", 400: "delete", 600: "add", 800: "ignore"}


def corrected(seed, item, *votes, is_proposal=False, **settings):
    """Each vote is an action, and its template's cosine with the item."""
    templates = [
        Template(frame_id=FRAME, xyxy=box(0).xyxy, action=action, predicted="a", corrected="b") for action, _ in votes
    ]
    embeddings = np.array([(cosine, np.sqrt(1 - cosine**2)) for _, cosine in votes]) + 3
    bundle = replace(
        seed,
        manifest=seed.manifest.model_copy(update={"templates": templates}),
        arrays=replace(seed.arrays, template_embeddings=embeddings, instance_mean=np.full(2, 3)),
    )
    lists = ((), (item,)) if is_proposal else ((item,), ())
    prediction = Prediction(500, 500, *lists, None, None, np.array([[4.0, 3]]))
    settings = Settings(rounds={"policies": {"bridge": "craac"}}, craac={"correct": True, **settings})
    return [(prelabel.annotation.name, prelabel.correction) for prelabel in prelabels_of(prediction, bundle, settings)]


def test_an_instance_takes_the_action_of_its_nearest_templates(seed):
    item, kept, changed = found(0, 0.9), [("a", None)], [("b", "changed")]
    assert corrected(seed, item, ("change", 0.8)) == changed
    assert corrected(seed, item, ("change", 0.6)) == kept
    assert corrected(seed, item, ("change", 0.9), ("keep", 0.8)) == changed
    assert corrected(seed, item, ("change", 0.9), ("keep", 0.8), ("keep", 0.75), ("change", 0.72)) == kept
    assert corrected(seed, found(0, 0.9, width=130), ("change", 0.9)) == kept
    assert corrected(seed, found(0, 0.9, "c"), ("change", 0.9)) == [("c", None)]
    assert corrected(seed, item, ("change", 0.9), correct=False) == kept


def test_deletion_is_off_until_its_threshold_is_lowered(seed):
    assert corrected(seed, found(0, 0.9), ("delete", 1.0)) == [("a", None)]
    assert corrected(seed, found(0, 0.9), ("delete", 0.95), delete_similarity=0.9) == []


def test_a_rejected_proposal_is_added_only_if_reviewers_added_its_like(seed):
    assert corrected(seed, found(0, 0.15), ("add", 0.8), is_proposal=True) == [("b", "added")]
    assert corrected(seed, found(0, 0.03), ("add", 0.8), is_proposal=True) == []
    assert corrected(seed, found(0, 0.15), ("add", 0.8), ("ignore", 0.9), is_proposal=True) == []
