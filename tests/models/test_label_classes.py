"""A label is silent on the classes that nobody looked for, and a region absorbs only boxes of its own kind."""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import crackscout
from crackscout_edge.inference.prediction import Detection
from crackscout_edge.inference.proposals import propose
from crackscout_edge.inference.regions import CellMap, find_regions
from crackscout_edge.labels.label import Label
from crackscout_edge.labels.sidecar import SIDECAR_NAME
from crackscout_edge.workspace.frames import find_frames
from crackscout_edge.workspace.revisions import Labelling, append, current_label, current_labels
from crackscout_models import seeds
from crackscout_models.checkpoint import load_checkpoint
from crackscout_models.evaluation import judge, summarise
from crackscout_models.network import with_classes
from crackscout_models.recipes import road
from crackscout_models.training.losses import batch_losses
from crackscout_models.training.samples import Scene
from tests.labelling import Office, block, box

CRACKS = ("longitudinal crack", "transverse crack", "alligator crack", "crack")
POTHOLE, PATCH = block("pothole", 5, 5, 20, 20), box("patch", 25, 30, 40, 50)


@pytest.fixture(scope="module")
def classes(seed):
    return seed.manifest.design.classes.with_class("moss", has_masks=True)


@pytest.mark.parametrize(
    ("listed", "checked"),
    [
        (["D40", "manhole"], {"pothole"}),
        (["Crack"], set(CRACKS)),
        (["D00", "D10", "D20"], set(CRACKS)),
        (["D00"], {"longitudinal crack"}),
    ],
)
def test_listed_names_become_the_familys_own(listed, checked):
    label = Label(route="box", classes=listed).in_terms_of(road.CLASSES)
    assert set(label.classes) == checked
    assert label.in_terms_of(road.CLASSES) == label


def test_training_lowers_a_new_class_only_where_it_was_looked_for(seed, classes):
    network = load_checkpoint(
        seeds.bundle_path("bridge").with_suffix(".safetensors").read_bytes(), seed.manifest.design
    )
    network, image = with_classes(network, classes).eval(), np.full((128, 128, 3), 150, np.uint8)

    def losses(label, raised_by):
        def raise_last(logits):
            return logits + raised_by * (torch.arange(logits.shape[1]) == logits.shape[1] - 1)[:, None, None]

        torch.manual_seed(0)
        sample = Scene.from_label(image, label, classes).crop(np.random.default_rng(0), 128, 1.0)
        with pytest.MonkeyPatch.context() as patch, torch.no_grad():
            segment, dense = network.segment, network.dense.forward
            patch.setattr(network, "segment", lambda fine: raise_last(segment(fine)))
            patch.setattr(network.dense, "forward", lambda at: (raise_last(dense(at)[0]), dense(at)[1]))
            return {name: float(loss) for name, loss in batch_losses(network, [sample], absorb=True).items()}

    old = Label(route="dual", classes=["crack"])
    for label, is_taught in (old, False), (old.checking_all(classes), True):
        quiet, loud = losses(label, 0), losses(label, 20)
        assert [loud[name] > quiet.get(name, 0) + 0.001 for name in ("mask", "dense", "region")] == [is_taught] * 3


def test_a_find_of_a_class_that_nobody_looked_for_is_no_false_alarm(model, classes):
    crack, moss = block("crack", 2, 2, 60, 6), block("moss", 10, 30, 40, 60)
    found = [
        Detection(**dict(item), probability=0.9, source="region", box_loss=0, mask_loss=0) for item in (crack, moss)
    ]
    blank = model.predict(np.full((64, 64, 3), 128, np.uint8))
    prediction = replace(blank, detections=tuple(found), rejected=(), instance_embeddings=np.zeros((2, 4)))
    old = Label(route="dual", annotations=[crack], classes=["crack"])
    silent, checked = (
        summarise([judge(prediction, label, classes)], classes) for label in (old, old.checking_all(classes))
    )
    assert (silent["iou"], silent["detection_precision"]) == (1, 1)
    assert (checked["iou"] < 0.3, checked["detection_precision"]) == (True, 0.5)


@pytest.mark.parametrize("has_masks", [True, False])
def test_a_crack_absorbs_the_crack_boxes_along_it_and_no_other(seed, has_masks):
    design = seed.manifest.design
    classes = design.classes.with_class("moss", has_masks=has_masks)
    probability = np.zeros((len(classes.segments), 128, 128), np.float32)
    probability[0, 60:64, 8:120] = 0.99
    regions = find_regions(CellMap.from_dense(probability, design.regions.link), design.regions)
    logits = np.full((2, len(classes.defects)), -9.0)
    logits[0, 0] = logits[1, -1] = 3
    xyxy = np.array([[10, 50, 50, 70], [60, 40, 110, 90]], np.float32)
    proposals = propose(xyxy, logits, regions, classes, limit=9, absorb=True)
    assert proposals.xyxy[~proposals.is_region].tolist() == [[60, 40, 110, 90]]


def test_a_label_checks_the_classes_of_its_day(scanned):
    early, late, partly = find_frames(scanned)[:3]
    crackscout.save_label(scanned, early, Label(route="box"))
    crackscout.save_label(scanned, partly, Label(route="box", checked=[(0, 0, 50, 50)]))
    crackscout.add_class(scanned, "moss")
    crackscout.save_label(scanned, late, Label(route="box"))
    crackscout.save_label(scanned, partly, Label(route="box", checked=[(0, 0, 50, 50), (50, 0, 99, 50)]))
    labels = [current_label(scanned, stored.frame.id).label for stored in (early, late, partly)]
    assert [(label.checks("crack"), label.checks("moss")) for label in labels] == [
        (True, False),
        (True, True),
        (True, False),
    ]


@pytest.mark.parametrize("arrives_later", [False, True])
def test_a_released_label_checks_a_class_only_from_its_first_use_on(tmp_path, arrives_later):
    shutil.unpack_archive(Path(__file__).parents[1] / "stored/0.1.0/workspace.zip", tmp_path)
    with closing(sqlite3.connect(tmp_path / "workspace.sqlite")) as old, old:
        rows = old.execute("select frame_id, content from revisions where kind = 'label' order by rowid").fetchall()
        old.execute("delete from revisions where kind = 'label'")
        old.execute("insert into added_classes values ('bridge', 'moss', 1)")
        texts = [json.loads(content) for _, content in rows[:3]]
        texts[1]["body"]["label"]["annotations"] = [box("moss", 1, 1, 9, 9).model_dump()]
        for number, revision in enumerate([] if arrives_later else texts):
            row = str(number) * 64, revision["frame_id"], json.dumps(revision)
            old.execute("insert into revisions values (?, ?, 'label', 0, ?)", row)
    workspace = crackscout.Workspace(tmp_path)
    for revision in reversed(texts if arrives_later else []):
        append(workspace, json.dumps(revision), hops=1)
    labels = current_labels(workspace)
    assert [set(labels[frame_id].label.classes) for frame_id, _ in rows[:3]] == [{"crack"}, *[{"crack", "moss"}] * 2]


def keep_only_potholes(out, kind):
    """As a dataset that was made elsewhere, by people who looked for nothing else."""
    for name in (SIDECAR_NAME, "labelmap.txt", "labels.txt", "data.yaml"):
        (out / name).unlink(missing_ok=True)
    if kind == "coco":
        document = json.loads((out / "annotations.json").read_text())
        document |= {"crackscout": [], "categories": [c for c in document["categories"] if c["name"] == "pothole"]}
        (out / "annotations.json").write_text(json.dumps(document))
    elif kind in ("yolo", "masks"):
        others = "a\nb\nc\n" if kind == "yolo" else "a\n"
        (out / "classes.txt").write_text(f"{others}pothole\n")
    return out


@pytest.mark.parametrize("kind", ["coco", "yolo", "voc", "labelme", "masks"])
def test_a_dataset_checks_only_its_own_classes_and_leaves_the_others_as_they_were(kind, tmp_path):
    def labelled(*annotations, classes=None):
        return Labelling(split="train", label=Label(route="dual", annotations=annotations, classes=classes))

    maker = Office(tmp_path / "maker", {"a.jpg": labelled(POTHOLE), "b.jpg": labelled()})
    office = Office(tmp_path / "office", {"a.jpg": labelled(PATCH, classes=["patch"]), "b.jpg": None})
    office.take(keep_only_potholes(maker.export(kind, tmp_path / "out"), kind))
    assert office["b.jpg"].label.classes == ("pothole",)
    assert office["a.jpg"].label.classes == ("pothole", "patch")
    assert {item.name for item in office["a.jpg"].label.annotations} == {"pothole", "patch"}


@pytest.mark.parametrize("kind", ["coco", "yolo", "voc", "labelme", "masks"])
def test_a_round_trip_does_not_widen_what_was_checked(kind, tmp_path):
    before = Labelling(split="train", label=Label(route="dual", annotations=[POTHOLE], classes=["pothole"]))
    out = Office(tmp_path / "office", {"a.jpg": before}).export(kind, tmp_path / "out")
    (fresh := Office(tmp_path / "fresh", {"a.jpg": None})).take(out)
    assert fresh["a.jpg"] == before
