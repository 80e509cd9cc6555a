import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pycocotools import mask as rle

import crackscout
from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.geometry.masks import Mask
from crackscout_edge.geometry.outlines import trace_outline
from crackscout_edge.inference.prediction import paint_segments
from crackscout_edge.labels.label import Label
from crackscout_edge.labels.round_trip import restore_lost_parts
from crackscout_edge.labels.sidecar import SIDECAR_NAME
from crackscout_edge.system.errors import BadContentError, CrackscoutError
from crackscout_edge.workspace.revisions import Labelling, current_labels, save_label
from tests.counting import frames_read
from tests.labelling import HEIGHT, WIDTH, Office, block, box, classes_of, write_photo

FORMATS = ["coco", "yolo", "voc", "labelme", "masks"]
RING = Annotation.of_mask("pothole", Mask.from_pixels(np.pad(np.zeros((3, 4)), 2, constant_values=1), 20, 30))
HAIRLINE = Annotation.of_mask("longitudinal crack", Mask.from_pixels(np.eye(9) + np.eye(9, k=5), 0, 0))
PATCH = box("patch", 3.25, 40.5, 17.75, 60.125)
RICH = Label(route="dual", annotations=(RING, PATCH, HAIRLINE))
LABELLINGS = {
    "a & b's.jpg": Labelling(split="val", label=RICH),
    "partly.jpg": Labelling(split="train", label=Label(route="dual", annotations=(RING,), checked=((15, 25, 35, 45),))),
    "nothing.jpg": Labelling(split="test", label=Label(route="mask")),
    "boxes é.jpg": Labelling(split="train", label=Label(route="box", annotations=(box("pothole", -2, 5, 9.5, 9),))),
    "semantic.jpg": Labelling(split="train", label=Label(route="mask", annotations=(block("crack", 1, 2, 30, 3),))),
}

pixel_windows = arrays(bool, st.tuples(st.integers(1, 9), st.integers(1, 9)), fill=st.nothing()).filter(np.any)
masks = st.builds(Mask.from_pixels, pixel_windows, st.integers(0, WIDTH - 9), st.integers(0, HEIGHT - 9))
names = st.sampled_from(["transverse crack", "pothole", "patch", "crack"])
spans = st.tuples(st.floats(-3, 50), st.floats(0, 20))
boxes = st.builds(lambda name, x, y: box(name, x[0], y[0], sum(x), sum(y)), names, spans, spans)
labellings = st.builds(
    Labelling,
    split=st.sampled_from(["train", "val", "test"]),
    label=st.builds(
        Label,
        route=st.sampled_from(["box", "mask", "dual"]),
        annotations=st.lists(st.builds(Annotation.of_mask, names, masks) | boxes, max_size=4).map(tuple),
        checked=st.none() | st.just(((2, 3, 20, 30),)),
    ),
)


def drop_record(out):
    """As a tool does that makes a dataset of its own."""
    (out / SIDECAR_NAME).unlink(missing_ok=True)
    if (coco := out / "annotations.json").exists():
        coco.write_text(
            json.dumps({key: part for key, part in json.loads(coco.read_text()).items() if key != "crackscout"})
        )


@pytest.fixture
def office(tmp_path):
    return Office(tmp_path / "office", LABELLINGS)


@pytest.mark.parametrize("kind", FORMATS)
def test_a_round_trip_of_turned_frames_loses_nothing(office, tmp_path, kind):
    before, out = current_labels(office.workspace), office.export(kind, tmp_path / "test")
    fresh = Office(tmp_path / "fresh", dict.fromkeys(LABELLINGS if kind == "masks" else ()))
    fresh.take(shutil.make_archive(tmp_path / "sent", "zip", out))
    assert current_labels(fresh.workspace) == before
    assert office.take(out).unchanged == len(before)
    drop_record(out)
    assert office.take(out.rename(tmp_path / "returned")).unchanged == len(before)


@pytest.fixture(scope="module")
def one_frame(tmp_path_factory):
    return Office(tmp_path_factory.mktemp("one"), {"one.jpg": None})


@pytest.mark.parametrize("kind", FORMATS)
@settings(max_examples=25)
@given(labellings)
def test_any_label_comes_back_as_it_went(one_frame, kind, labelling):
    with tempfile.TemporaryDirectory() as folder:
        one_frame.label("one.jpg", labelling)
        out = one_frame.export(kind, Path(folder))
        assert one_frame.take(out).unchanged == 1
        drop_record(out)
        assert one_frame.take(out).unchanged == 1


@pytest.mark.parametrize("kind", ["coco", "yolo", "labelme"])
def test_the_formats_themselves_hold_every_pixel(office, tmp_path, kind):
    drop_record(out := office.export(kind, tmp_path / "out"))
    fresh = Office(tmp_path / "fresh", {})
    fresh.take(out)
    ring, patch, hairline = fresh["a & b's.jpg"].label.annotations
    assert (ring, hairline) == (RING, HAIRLINE)
    assert patch.xyxy == pytest.approx(PATCH.xyxy, abs=0.5)


@given(masks)
def test_pycocotools_fills_an_outline_with_exactly_its_mask(mask):
    [code] = rle.frPyObjects([trace_outline(mask).ravel().tolist()], HEIGHT, WIDTH)
    assert Mask.from_pixels(np.ascontiguousarray(rle.decode(code))) == mask


@pytest.mark.parametrize("with_record", [True, False])
def test_an_edited_box_wins_and_its_neighbours_keep_their_masks(office, tmp_path, with_record):
    out = office.export("voc", tmp_path / "out")
    if not with_record:
        drop_record(out)
    for name in ("a & b's", "partly"):
        document = out / f"Annotations/{name}.xml"
        document.write_text(document.read_text().replace("<xmax>28<", "<xmax>40<"))
    report = office.take(out)
    assert (report.replaced, report.partly_checked) == (2, 1)
    moved = box("pothole", 20, 30, 40, 37)
    assert office["a & b's.jpg"] == Labelling(
        split="val", label=Label(route="dual", annotations=(PATCH, HAIRLINE, moved))
    )
    assert office["partly.jpg"].label.checked == ((15, 25, 35, 45), moved.xyxy)


def test_replace_takes_the_files_at_their_word(office, tmp_path):
    office.take(office.export("voc", tmp_path / "out"), replace=True)
    boxed = Label(route="box", annotations=(box("pothole", *RING.xyxy),))
    assert office["partly.jpg"].label == boxed.checking_all(classes_of("road"))


def test_a_renamed_box_keeps_its_mask_and_a_deleted_one_goes():
    returned = Label(route="box", annotations=(box("alligator crack", *RING.xyxy),))
    assert restore_lost_parts(returned, RICH, classes_of("road"), WIDTH, HEIGHT).annotations == (
        Annotation.of_mask("alligator crack", RING.mask),
    )


def test_a_painted_mask_wins_and_leaves_other_instances_alone(office, tmp_path):
    path = office.export("masks", tmp_path / "out") / "a & b's.png"
    pixels = np.array(PIL.Image.open(path))
    pixels[32:35, 22:26] = 2
    PIL.Image.fromarray(pixels).save(path)
    office.take(path.parent)
    annotations = office["a & b's.jpg"].label.annotations
    assert annotations == (PATCH, HAIRLINE, block("pothole", *RING.mask.xyxy))
    assert (paint_segments(annotations, classes_of("road"), WIDTH, HEIGHT) == pixels).all()


def test_an_untouched_export_does_not_undo_a_newer_label(office, tmp_path):
    out = office.export("yolo", tmp_path / "out")
    office.label("nothing.jpg", newer := Labelling(split="test", label=RICH))
    office.take(out)
    assert office["nothing.jpg"] == newer


def test_an_export_never_leaves_a_frame_in_two_splits(office, tmp_path):
    out = office.export("yolo", tmp_path / "out")
    office.label("partly.jpg", Labelling(split="val", label=RICH))
    with pytest.raises(CrackscoutError, match="holds partly in another split"):
        office.export("yolo", out)


def test_a_missing_yolo_file_erases_nothing_but_an_empty_one_does(office, tmp_path):
    drop_record(out := office.export("yolo", tmp_path / "out"))
    (out / "labels/train/partly.txt").unlink()
    (out / "labels/train/semantic.txt").write_text("")
    assert office.take(out).replaced == 1
    assert office["semantic.jpg"].label.annotations == ()


def test_a_frame_with_neither_label_nor_detections_is_left_out(tmp_path):
    out = Office(tmp_path / "office", {"unseen.jpg": None}).export("yolo", tmp_path / "out")
    assert not list(out.rglob("unseen*"))


def test_an_exported_name_never_finds_a_namesake(office, tmp_path):
    out = office.export("masks", tmp_path / "out")
    other = Office(tmp_path / "other", dict.fromkeys(name for name in LABELLINGS if name != "partly.jpg"))
    other.add(write_photo(tmp_path / "partly.jpg", seed="another wall"))
    with pytest.raises(BadContentError, match=r"partly\.png labels 'partly', which is neither"):
        other.take(out)


def test_detections_return_as_what_the_labeller_saw_and_displace_no_label(scanned, tmp_path):
    assert crackscout.export_frames(scanned, "voc", tmp_path / "out", top=3) == 3
    first = json.loads((tmp_path / "out" / SIDECAR_NAME).read_text().splitlines()[0])
    save_label(scanned, first["frame_id"], Labelling(split="train", label=Label(route="mask")))
    report = crackscout.import_labels(scanned, tmp_path / "out")
    assert (report.from_model, report.unchanged, report.replaced) == (2, 1, 0)
    annotations = [item for labelling in current_labels(scanned).values() for item in labelling.label.annotations]
    assert annotations
    assert not any(item.mask for item in annotations)


def test_an_import_reads_only_the_frames_that_it_labels_and_none_of_their_files(tmp_path):
    office = Office(tmp_path, dict.fromkeys(f"pier ({number}).jpg" for number in range(30)))
    shutil.rmtree(office.workspace.root / "frames")  # as when they were scanned in place, on a drive that is away
    (labels := tmp_path / "set" / "labels").mkdir(parents=True)
    (labels / "classes.txt").write_text("pothole\n")
    for name in "pier (1)", "0badcafe-pier_2", f"pier (3)_{office.ids()['pier (3).jpg'][:12]}":
        (labels / f"{name}.txt").write_text("0 0.5 0.5 0.2 0.2\n")
    with frames_read() as parsed:
        assert office.take(labels.parent).labels == {"train": 3}
    assert parsed.call_count == 2 * 3
    assert [number for number in range(30) if office[f"pier ({number}).jpg"]] == [1, 2, 3]


def yolo_set(root, lines_by_image):
    for name, line in lines_by_image.items():
        write_photo(root / "images" / name, seed="one picture")
        (label := (root / "labels" / name).with_suffix(".txt")).parent.mkdir(parents=True, exist_ok=True)
        label.write_text(line)
    (root / "classes.txt").write_text("pothole\n")
    return root


def test_a_refused_dataset_leaves_no_file_behind(tmp_path):
    office = Office(tmp_path, {})
    with pytest.raises(BadContentError, match="class 7 has no name"):
        office.take(yolo_set(tmp_path / "set", {"a.jpg": "0 .5 .5 .2 .2", "b.png": "7 .5 .5 .2 .2"}))
    assert not list(office.workspace.root.glob("frames/*/*"))


def test_one_picture_in_two_new_files_does_not_both_train_and_validate(tmp_path):
    root = yolo_set(tmp_path / "set", dict.fromkeys(["train/a.jpg", "val/b.jpg"], "0 .5 .5 .2 .2"))
    with (root / "images/val/b.jpg").open("ab") as file:
        file.write(b"other metadata")
    assert Office(tmp_path, {}).take(root).labels == {"val": 1}


def test_a_lone_coco_file_is_written_over_only_when_asked(office, tmp_path):
    (out := tmp_path / "corrected.json").write_text("a week of work")
    with pytest.raises(CrackscoutError, match="--replace"):
        office.export("coco", out)
    assert out.read_text() == "a week of work"
