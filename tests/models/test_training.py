import numpy as np
import pytest
import torch

import crackscout
from crackscout_edge.errors import CrackscoutError
from crackscout_edge.labels.label import Annotation, Label, split_instances
from crackscout_models.network import Network
from crackscout_models.recipes.bridge import CLASSES
from crackscout_models.synthetic.flight import write_dataset
from crackscout_models.training.drawn import drawn_cracks
from crackscout_models.training.loop import Schedule, fit
from crackscout_models.training.samples import UNKNOWN, Scene


def crack_label(route, **more):
    pixels = np.zeros((2000, 2000), np.uint8)
    pixels[100:106, 50:400] = 1
    [item] = split_instances("crack", pixels)
    annotation = Annotation(name="crack", xyxy=item.xyxy) if route == "box" else item
    return np.dstack([pixels * 255] * 3), Label(route=route, annotations=[annotation], **more)


@pytest.mark.parametrize(
    ("route", "segmenter", "detector"), [("box", False, True), ("mask", True, False), ("dual", True, True)]
)
def test_each_route_teaches_its_own_head_and_only_where_checked(route, segmenter, detector):
    scene = Scene.from_label(*crack_label(route, checked=[(0, 0, 500, 500)]), CLASSES)
    assert np.count_nonzero(scene.segments != UNKNOWN) == 500 * 500 * segmenter
    assert (scene.boxed.sum(), len(scene.xyxy)) == (500 * 500 * detector, detector)


def test_crops_of_a_large_frame_keep_pixels_masks_and_boxes_together():
    rng, with_boxes = np.random.default_rng(0), 0
    for excerpt in Scene.from_label(*crack_label("dual"), CLASSES).excerpts(rng, 400, 30):
        sample = excerpt.crop(rng, 256, 1.0)
        for box in sample.xyxy:
            ys, xs = np.nonzero(sample.segments == 1)
            assert box == pytest.approx([xs.min(), ys.min(), xs.max() + 1, ys.max() + 1], abs=2.5)
            assert sample.image[ys, xs].mean() > 180
            with_boxes += 1
    assert with_boxes > 5


def test_an_interrupted_training_ends_with_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr("crackscout_models.training.loop._SAVE_EVERY", 2)

    def train(state_file, on_step=lambda *_: None):
        torch.manual_seed(0)
        network = Network(CLASSES, deep=False)
        fit(
            network,
            drawn_cracks(),
            Schedule(4, 1e-3, batch_size=2, side=96),
            absorb=True,
            state_file=state_file,
            on_step=on_step,
        )
        return network.cells.weight

    def power_cut(step, _):
        if step == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "state", power_cut)
    steps = []
    assert torch.allclose(train(tmp_path / "state", lambda step, _: steps.append(step)), train(None), atol=1e-5)
    assert steps == [3, 4]


def test_a_model_that_learnt_wrong_labels_is_not_published(scanned, flight, tmp_path):
    wrong = [type(frame)(frame.path, np.roll(frame.mask, 60, axis=0), 0, None, False) for frame in flight[7:]]
    crackscout.import_labels(scanned, write_dataset(tmp_path / "train", wrong))
    with pytest.raises(CrackscoutError, match="no validation label"):
        crackscout.train(scanned)
    crackscout.import_labels(scanned, write_dataset(tmp_path / "val", flight[1:7]))
    (scanned.root / "settings.toml").write_text("[training]\nlearning_rate = 0.01\nreplay_share = 0")
    report = crackscout.train(crackscout.Workspace(scanned.root), steps=12)
    assert (report.published, report.after["iou"] < report.before["iou"]) == (False, True)
    assert {model["release"] for model in crackscout.list_models(scanned)} == {0}
