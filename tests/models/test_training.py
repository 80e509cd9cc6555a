import numpy as np
import pytest
import torch
from scipy.ndimage import distance_transform_edt

import crackscout
from crackscout_edge.geometry.annotation import Annotation, split_instances
from crackscout_edge.inference.model import Model
from crackscout_edge.ingest.pixels import decode
from crackscout_edge.labels.label import Label
from crackscout_models import seeds
from crackscout_models.checkpoint import load_checkpoint
from crackscout_models.network import Network, RegionOutput, with_classes
from crackscout_models.recipes.bridge import CLASSES
from crackscout_models.synthetic.drone_photo import write_dataset
from crackscout_models.training.consistency import consistency, disagreement
from crackscout_models.training.drawn import drawn_cracks
from crackscout_models.training.loop import Schedule, fit
from crackscout_models.training.rehearsal import pseudo_labelled, trust_in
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


def test_rehearsal_teaches_only_around_sure_cracks_and_is_trusted_only_as_far_as_labels_agree(seed, flight):
    frame, model = max(flight, key=lambda frame: frame.mask.sum()), Model(seed)
    image, cracks = decode(frame.path.read_bytes()), split_instances("crack", frame.mask.astype(np.uint8))
    clean = Scene.from_label(image, Label(route="dual"), CLASSES)
    guess, from_crack = pseudo_labelled(model, clean), distance_transform_edt(frame.mask == 0)
    assert np.median(from_crack[guess.segments == 1]) < 2 < np.median(from_crack[guess.segments == 0]) < 15
    assert (guess.segments == UNKNOWN).mean() > 0.7
    assert not guess.boxed.any()
    for route in ("box", "mask"):
        assert (
            trust_in(model, [Scene.from_label(image, Label(route="dual", annotations=cracks).only(route), CLASSES)])
            > 0.9
        )
    assert trust_in(model, [clean]) == 0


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


def test_consistency_is_zero_for_mirrored_answers_and_ignores_the_background():
    def answer(logits, xyxy):
        return RegionOutput(torch.tensor([logits]).float(), torch.tensor([xyxy]).float(), None, None)

    proposed = torch.tensor([[10.0, 0, 30, 20]])
    seen = answer([[0, 1]], [[10, 0, 30, 20]])
    assert disagreement(seen, answer([[0, 1]], [[70, 0, 90, 20]]), proposed, 100) == 0
    assert disagreement(seen, answer([[0, 1]], [[70, 0, 80, 20]]), proposed, 100) == pytest.approx(0.25)
    assert disagreement(seen, answer([[0, -1]], [[70, 0, 90, 20]]), proposed, 100) == pytest.approx(np.tanh(0.5))
    assert disagreement(answer([[0, -4]], [[0, 0, 9, 9]]), answer([[0, -6]], [[0, 0, 9, 9]]), proposed, 100) == 0


def test_consistency_teaches_the_region_head_but_not_the_proposals(seed):
    network = load_checkpoint(seeds.checkpoint_path("bridge").read_bytes(), seed.manifest.design)
    statistics = [buffer.clone() for buffer in network.train().buffers()]
    consistency([drawn_cracks()] * 4, 160, 2, absorb=True)(network, np.random.default_rng(0), 1).backward()
    assert all(map(torch.equal, statistics, network.buffers()))
    assert network.region.logits.weight.grad.any()
    assert network.dense.logits.weight.grad is None


def test_adding_a_class_does_not_change_what_is_said_of_the_old_ones(seed):
    old = load_checkpoint(seeds.checkpoint_path("bridge").read_bytes(), seed.manifest.design)
    new = with_classes(old, CLASSES.with_class("spalling", has_masks=True))
    pixels, rois, shape = torch.randn(1, 3, 64, 64), torch.tensor([[0.0, 5, 5, 40, 50]]), torch.ones(1, 5)
    fine, context = new.trunk(pixels)
    assert torch.allclose(new.segment(fine)[:, :1], old.segment(old.trunk(pixels)[0]), atol=1e-4)
    assert new.segment(fine)[:, 1].max() < 0
    answers = (
        net.region(context, rois, torch.tensor([prior]), shape, torch.ones(1, 1, 96))
        for net, prior in [(old, [1.0]), (new, [1.0, -8])]
    )
    assert torch.allclose(*(answer.logits[..., :2] for answer in answers), atol=1e-4)


def test_a_model_that_learnt_wrong_labels_is_not_published(scanned, flight, tmp_path):
    wrong = [type(frame)(frame.path, np.roll(frame.mask, 60, axis=0), 0, None, False) for frame in flight[7:]]
    crackscout.import_labels(scanned, write_dataset(tmp_path / "train", wrong))
    crackscout.import_labels(scanned, write_dataset(tmp_path / "val", flight[1:7]))
    (scanned.root / "settings.toml").write_text(
        "[rounds]\nverdict_labels = 3\n[training]\nlearning_rate = 0.01\nreplay_share = 0"
    )
    report = crackscout.train(crackscout.Workspace(scanned.root), steps=12)
    assert (report.published, report.after["iou"] < report.before["iou"]) == (False, True)
    examples = crackscout.refusal_examples(scanned)
    assert "misses this crack" in examples[0].words
    assert "Add or label real defects" in report.next_step
    assert {model["release"] for model in crackscout.list_models(scanned)} == {0}
