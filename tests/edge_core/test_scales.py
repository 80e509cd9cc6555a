import cv2
import numpy as np
import pytest

from crackscout_edge.inference.manifest import Design, RegionRule
from crackscout_edge.inference.model import Model
from crackscout_edge.inference.regions import CellMap, find_regions
from crackscout_edge.inference.scales import coarser_views, with_coarser
from crackscout_edge.ingest.pixels import decode
from crackscout_models.metrics import length_found, overlap_counts
from tests import drawing
from tests.bundles import redesigned

RULE = RegionRule(min_pixels=50, sure_from=0.7)


def band(side, rows, columns, probability=0.9):
    dense = np.zeros((1, side, side), np.float32)
    dense[0, slice(*rows), slice(*columns)] = probability
    return CellMap.from_dense(dense, 0)


def boxes_of(cells):
    return [region.xyxy for region in find_regions(cells, RULE)]


def enlarged_crack(factor):
    rng = np.random.default_rng(1)
    wall, line = drawing.plain_surface(rng, 64, 120), drawing.wavy_line(rng, (60, 32), 130, 0.1, waviness=1.6)
    for stretch in np.array_split(line[(line[:, 0] > 0) & (line[:, 0] < 119)], 60):  # its lips are ragged
        drawing.engrave(wall, stretch, rng.uniform(6, 9.5), 0.4)
    truth = np.zeros(wall.shape[:2], np.uint8)
    drawing.label_mask(line, wall.shape, 8).paint(truth)
    image = cv2.resize(decode(drawing.expose(rng, wall)), None, fx=factor, fy=factor, interpolation=cv2.INTER_CUBIC)
    return image, truth > 0


@pytest.mark.parametrize("factor", [6, 16, 30])
def test_a_crack_up_to_240_px_wide_is_one_detection_that_fills_it(model, factor):
    image, truth = enlarged_crack(factor)
    prediction = model.predict(image)
    found = prediction.segments(model.design.classes)[factor // 2 :: factor, factor // 2 :: factor] > 0
    assert [item.probability > 0.3 for item in prediction.detections] == [True]
    assert length_found(found, truth).recall > 0.95
    assert overlap_counts(found, truth).iou > 0.6


def test_an_ignored_zone_hides_a_wide_crack_too(model):
    assert model.predict(enlarged_crack(16)[0], ((0, 0, 1, 1),)).detections == ()


def test_a_design_that_names_no_coarse_scale_runs_at_one_scale(seed):
    stored = seed.manifest.design.model_dump(exclude={"coarse_scales", "coarse_regions"})
    model = Model(redesigned(seed, **dict(Design.model_validate(stored))))
    image, truth = enlarged_crack(16)
    assert model.predict(image).segments(model.design.classes).mean() < 0.2 * truth.mean()


def test_what_both_scales_see_keeps_its_fine_outline():
    joined = with_coarser(band(256, (100, 105), (0, 256)), band(64, (23, 28), (0, 64)), RULE)
    assert boxes_of(joined) == [(0, 100, 256, 105)]


def test_the_coarse_scale_continues_a_crack_that_the_fine_one_loses():
    joined = with_coarser(band(256, (100, 105), (0, 90)), band(64, (20, 32), (0, 64)), RULE)
    assert boxes_of(joined) == [(0, 84, 252, 124)]  # less the rim of one coarse pixel
    assert len(np.unique(joined.rows * 64 + joined.columns)) == len(joined.rows)


@pytest.mark.parametrize("coarse", [band(64, (20, 32), (0, 64), 0.6), band(64, (20, 26), (0, 6))])
def test_a_faint_or_small_coarse_region_adds_nothing(coarse):
    assert boxes_of(with_coarser(band(256, (0, 0), (0, 0)), coarse, RULE)) == []


@pytest.mark.parametrize(
    ("shape", "expected"), [((1003, 2001), [(250, 500), (62, 125)]), ((300, 2001), [(75, 500)]), ((100, 2001), [])]
)
def test_views_stop_before_they_are_too_small(shape, expected):
    assert [view.shape[:2] for view in coarser_views(np.zeros((*shape, 3), np.uint8), 2)] == expected


def test_two_close_hairlines_stay_two_detections(model, tmp_path):
    photos, _ = drawing.fly_three_cracks(tmp_path)
    assert len(model.predict(decode((photos / "00_02.jpg").read_bytes())).detections) == 3


def test_an_unsure_region_is_a_rejected_proposal(seed):
    rule = seed.manifest.design.regions.model_copy(update={"sure_from": 1.0, "sure_pixels": None})
    prediction = Model(redesigned(seed, regions=rule)).predict(enlarged_crack(2)[0])
    assert not prediction.detections
    assert any(item.mask for item in prediction.rejected)


@pytest.mark.parametrize(("length", "probability", "sure"), [(30, 0.6, False), (30, 0.8, True), (200, 0.6, True)])
def test_a_faint_region_is_sure_only_if_it_is_large(length, probability, sure):
    [region] = find_regions(band(256, (100, 105), (0, length), probability), RULE)
    assert region.is_sure(RULE.model_copy(update={"sure_pixels": 800})) == sure
