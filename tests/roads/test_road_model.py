import cv2
import numpy as np
import pytest

from crackscout import Annotation
from crackscout_edge.inference.model import Model
from crackscout_edge.inference.proposals import box_voting, propose
from crackscout_edge.inference.second_look import boxes
from crackscout_edge.inference.second_look.boxes import look_at_box
from crackscout_edge.inference.second_look.heads import LINE_FEATURES, shipped_heads
from crackscout_models.families import find_bundle
from crackscout_models.recipes.box_heads import BoxExample, fit_box_heads, is_real_box
from crackscout_models.recipes.road import RECIPE
from crackscout_models.recipes.road_data import pothole_photos
from crackscout_models.road_classes import CLASSES, PATCH, POTHOLE
from crackscout_models.training.replay import replay
from crackscout_models.training.samples import Sample
from tests.models.test_road_recipe import frame_of
from tests.roadway import SHORT_DRIVE


@pytest.fixture(scope="module")
def model():
    return Model(find_bundle(None, "road"))


def test_the_seed_has_its_recipes_design(model):
    assert model.design == RECIPE.design


def test_a_road_and_its_mirror_image_get_the_same_boxes(model):
    image = np.ascontiguousarray(SHORT_DRIVE.picture(3)[-320:, :448])
    own, mirrored = (model.map_frame(view) for view in (image, np.ascontiguousarray(image[:, ::-1])))
    assert np.ptp(own.dense_logits[:, :, 0] - own.dense_logits[:, :, -1]) > 0.1
    assert own.dense_logits == pytest.approx(mirrored.dense_logits[..., ::-1])
    assert own.dense_sides == pytest.approx(mirrored.dense_sides[[2, 1, 0, 3], :, ::-1])


def test_a_box_moves_towards_those_of_its_class_around_it():
    xyxy = np.array([[0, 0, 100, 100], [10, 0, 110, 100], [0, 20, 100, 120], [300, 0, 400, 100]], np.float32)
    logits = np.full((4, 5), -30.0)
    logits[[0, 1, 2, 3], [3, 3, 4, 3]] = 0.1, 0, -1, -0.5
    voted = box_voting(propose(xyxy, logits, [], CLASSES, limit=9, absorb=False), xyxy, logits).xyxy
    assert voted == pytest.approx(np.array([[3.9, 0, 103.9, 100], xyxy[3], xyxy[2]]), abs=0.05)


@pytest.mark.parametrize(
    ("name", "xyxy", "is_real"),
    [
        ("pothole", (35, 25, 105, 95), True),
        ("pothole", (90, 80, 170, 160), None),  # only touches one
        ("pothole", (30, 200, 110, 280), False),
        ("patch", (30, 200, 110, 280), None),  # where nobody looked for patches
        ("patch", (280, 200, 350, 280), False),
    ],
)
def test_a_proposal_is_false_only_where_its_kind_was_looked_for(name, xyxy, is_real):
    assert is_real_box(Annotation(name=name, xyxy=xyxy), frame_of()) is is_real


def test_the_heads_trust_the_detector_as_far_as_unseen_frames_bear_it_out():
    def examples(count, detector):
        for number in range(count):
            features, is_real = rng.normal(size=LINE_FEATURES).astype(np.float32), number % 2 == 0
            features[:40] += 0.5 * is_real
            features[-1] += detector * is_real
            yield BoxExample("van", ("crack", "pothole", "patch")[number % 3], features, is_real)

    rng = np.random.default_rng(0)
    training = list(examples(600, detector=9))
    for detector, (least, most) in {0: (-0.4, 0.4), 2: (1.2, 3)}.items():
        heads, scores = fit_box_heads(training, list(examples(600, detector)))
        assert least < heads["pothole"].weights[-1] < most
        assert scores["pothole: AUC"] > 0.8


def test_the_shipped_heads_tell_a_real_pothole_from_the_asphalt_beside_it(data):
    head, pairs = shipped_heads("road").boxes["pothole"], []
    for image, label in pothole_photos(data)[1][:8]:
        shapes = label.annotations[0], Annotation(name="pothole", xyxy=(0, len(image) - 50, 50, len(image)))
        pairs.append([look_at_box(image, shape, "pothole", 0.5, head).probability for shape in shapes])
    real, beside = np.median(pairs, axis=0)
    assert beside < 0.5 < real


@pytest.mark.parametrize("xyxy", [(40, 20, 300, 330), (0, 0, 1, 1), (-5, 300, 900, 900)])
def test_a_cracks_box_is_judged_by_the_dark_line_in_it(xyxy):
    image = np.full((800, 800, 3), 130, np.uint8)
    cv2.line(image, (50, 30), (290, 320), (40, 40, 40), 4)
    xs, ys = (points := boxes._along_the_crack(image, Annotation(name="transverse crack", xyxy=xyxy))).T
    assert 0 <= points.min() <= points.max() < 800
    if xyxy[0] == 40:
        assert np.abs(xs - np.interp(ys, [30, 320], [50, 290])).max() < 8


def test_fine_tuning_on_cracks_alone_still_sees_potholes_and_patches():
    def cracked(rng, side):
        image, ones = rng.integers(90, 150, (side, side, 3), np.uint8), np.ones((side, side), np.uint8)
        return Sample(image, 0 * ones, ones, np.array([[100, 20, 120, 90]], np.float32), np.array([1]))

    rng, source = np.random.default_rng(0), replay(CLASSES, cracked)
    assert {POTHOLE, PATCH} <= set(np.concatenate([source(rng, 256).class_ids for _ in range(20)]))
