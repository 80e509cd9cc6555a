from dataclasses import replace

import numpy as np
import pytest
import torch

from crackscout_models.recipes.road import training_samples
from crackscout_models.recipes.road_data import ALL_BUT_POTHOLES, RoadFrames, Street
from crackscout_models.recipes.road_views import random_view, turned, warped
from crackscout_models.road_classes import POTHOLE, POTHOLE_SEGMENT
from crackscout_models.training.echoing import reoriented
from crackscout_models.training.first_stage import Dense
from crackscout_models.training.losses import dense_loss
from crackscout_models.training.samples import Sample


def frame_of(side=384):
    """With a pothole and a patch. Its left half is silent on all but potholes."""
    image, ones = np.random.default_rng(0).integers(90, 150, (side, side, 3), np.uint8), np.ones((side, side), np.uint8)
    segments, unchecked_at = 0 * ones, 0 * ones
    segments[20:100, 30:110], unchecked_at[:, : side // 2] = POTHOLE_SEGMENT, ALL_BUT_POTHOLES
    xyxy = np.array([[30, 20, 110, 100], [280, 30, 350, 90]], np.float32)
    return Sample(image, segments, ones, xyxy, np.array([POTHOLE, 5]), unchecked_at=unchecked_at)


def test_a_class_carries_no_loss_where_its_source_did_not_look_for_it():
    sample = replace(frame_of(), xyxy=np.zeros((0, 4), np.float32), class_ids=np.zeros(0, int))
    logits, centres = torch.zeros(1, 2, 5, requires_grad=True), torch.tensor([[8.0, 200], [376, 200]])
    dense_loss(Dense(logits, torch.zeros(1, 2, 4), centres, 384), [sample]).backward()
    assert (logits.grad[0] != 0).tolist() == [[False, False, False, True, False], 5 * [True]]


@pytest.mark.parametrize("seed", range(6))
def test_boxes_masks_and_silences_move_with_their_pixels(seed):
    rng, frame = np.random.default_rng(seed), frame_of()
    sample = warped(frame, random_view(rng, frame, 384, 300), (384, 384))
    sample = reoriented(rng, turned(sample) if seed % 2 else sample, turnable=False)
    ys, xs = np.nonzero(sample.segments == POTHOLE_SEGMENT)
    assert sample.xyxy[0] == pytest.approx([xs.min(), ys.min(), xs.max(), ys.max()], abs=8)
    assert set(sample.unchecked_at[ys, xs]) == {ALL_BUT_POTHOLES}


def test_every_source_draws_whole_samples_with_all_classes():
    frames = [frame_of()]
    road = np.zeros((384, 384), np.uint8)
    road[200:360, 40:340] = 1
    source = training_samples(RoadFrames(frames, frames, frames, [Street(frames[0], road)], frames, []))
    rng = np.random.default_rng(0)
    samples = [source(rng, 256) for _ in range(120)]
    assert {(sample.image.shape, sample.image.dtype.name) for sample in samples} == {((256, 256, 3), "uint8")}
    assert set(np.concatenate([sample.class_ids for sample in samples])) == {1, 2, 3, 4, 5}
    xyxy = np.vstack([sample.xyxy for sample in samples])
    assert ((xyxy[:, :2] >= 0) & (xyxy[:, :2] < xyxy[:, 2:]) & (xyxy[:, 2:] <= 256)).all()
