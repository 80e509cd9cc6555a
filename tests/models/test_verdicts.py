"""Verdicts as training data: they say what the person said, and no more."""

import numpy as np
import pytest

import crackscout
from crackscout_edge.geometry.annotation import Annotation, drawn_along
from crackscout_edge.labels.label import Label
from crackscout_edge.pipeline.training_verdicts import FrameVerdicts, TrainingVerdicts
from crackscout_edge.system.settings import TrainingSettings
from crackscout_edge.workspace.validation import hold_out
from crackscout_models.recipes import bridge, road
from crackscout_models.schedule import steps_for, worth_in_masks
from crackscout_models.training.samples import UNKNOWN
from crackscout_models.training.verdicts import verdict_scenes

IMAGE = np.zeros((200, 200, 3), np.uint8)


def line(*points):
    return drawn_along("crack", [np.array(points)], 200, 200)


def test_only_the_pixels_spoken_of_carry_a_loss():
    drawn, confirmed, rejected = line((10, 30), (190, 30)), line((10, 80), (190, 80)), line((100, 60), (100, 190))
    real, false = verdict_scenes(IMAGE, FrameVerdicts([drawn], [confirmed], [rejected]), bridge.CLASSES)
    column = real.segments[:, 50]
    assert set(np.unique(real.segments)) == {1, UNKNOWN}
    assert (column[:50] == 1).sum() == drawn.mask.height
    assert 0 < (column[50:] == 1).sum() < confirmed.mask.height
    assert set(np.unique(false.segments)) == {0, UNKNOWN}
    assert (false.segments[150, 100], false.segments[80, 100], false.segments[150, 110]) == (0, UNKNOWN, UNKNOWN)
    assert real.boxed.sum() + false.boxed.sum() == 0


def test_a_verdict_on_a_box_teaches_the_detector_inside_it_and_only_of_its_class():
    kept, dropped = (
        Annotation(name="pothole", xyxy=(10, 10, 50, 50)),
        Annotation(name="patch", xyxy=(100, 100, 120, 190)),
    )
    real, false = verdict_scenes(IMAGE, FrameVerdicts([], [kept], [dropped]), road.CLASSES)
    assert (real.xyxy.tolist(), real.boxed.sum()) == ([[10, 10, 50, 50]], 1600)
    assert (len(false.xyxy), false.boxed.sum()) == (0, 1800)
    assert road.CLASSES.defect_id("pothole") in false.unchecked_classes
    assert road.CLASSES.defect_id("patch") not in false.unchecked_classes
    assert (real.segments == UNKNOWN).all() & (false.segments == UNKNOWN).all()


def test_the_standing_word_on_each_finding_is_what_trains(scanned):
    def counts():
        frames = TrainingVerdicts.of(scanned, "bridge").frames.values()
        return [sum(len(frame[part]) for frame in frames) for part in range(3)]

    [survey] = crackscout.list_surveys(scanned)
    finding = next(item for item in survey.findings if item.name == "crack")
    crackscout.review(scanned, finding, note="damp")
    assert counts() == [0, 0, 0]
    crackscout.review(scanned, finding, state="rejected")
    [_, _, views] = counts()
    assert counts() == [0, 0, views] != [0, 0, 0]
    crackscout.review(scanned, finding, state="unreviewed")
    assert counts() == [0, 0, 0]
    crackscout.review(scanned, finding, gauged_width_mm=0.3)
    assert counts() == [0, views, 0]
    stored = crackscout.resolve_frame(scanned, finding.best_view.frame_id)
    crackscout.add_finding(scanned, stored, "crack", [(5, 5), (90, 5)])
    crackscout.add_finding(scanned, stored, "spall", [(5, 50), (90, 90)])
    assert counts() == [1, views, 0]
    hold_out(scanned, {stored.frame.id: "stretch"})
    assert stored.frame.id not in TrainingVerdicts.of(scanned, "bridge").frames


@pytest.mark.parametrize(
    ("masks", "verdicts", "refining", "otherwise"),
    [(1, 0, 120, 300), (160, 0, 960, 960), (100, 600, 960, 960), (5000, 0, 6000, 6000)],
)
def test_the_schedule_grows_with_the_labels_unless_it_is_set(masks, verdicts, refining, otherwise):
    worth = worth_in_masks([Label(route="mask", annotations=[line((1, 1), (9, 9))])] * masks, verdicts)
    assert steps_for(worth, TrainingSettings(), refines_lines=True) == refining
    assert (steps_for(worth, TrainingSettings()), steps_for(worth, TrainingSettings(steps=7))) == (otherwise, 7)
