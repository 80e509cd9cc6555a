import json
import shutil

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO

import crackscout
from crackscout_edge.inference.prediction import paint_segments
from crackscout_edge.labels.datasets import read_dataset
from crackscout_edge.labels.yolo import read_yolo
from crackscout_edge.system.errors import BadContentError, CrackscoutError
from crackscout_edge.workspace.revisions import current_labels
from crackscout_models.synthetic.drone_photo import write_dataset
from crackscout_models.synthetic.flight import HEIGHT, WIDTH
from tests.labelling import classes_of


def painted(workspace):
    labels = current_labels(workspace).items()
    return {
        key: paint_segments(item.label.annotations, classes_of("bridge"), WIDTH, HEIGHT).tobytes()
        for key, item in labels
    }


def yolo_folder(root, image, text):
    for part in ("Images", "labels"):
        (root / part).mkdir(parents=True, exist_ok=True)
    shutil.copy(image, root / "Images/One.JPG")
    (root / "data.yaml").write_text("names: [Crack]")
    (root / "labels/one.txt").write_bytes(text.encode())
    return root


@pytest.mark.parametrize("kind", ["coco", "masks"])
def test_export_and_import_lose_no_pixel(scanned, card, flight, tmp_path, kind):
    crackscout.import_labels(scanned, write_dataset(tmp_path / "truth", flight))
    crackscout.export_frames(scanned, kind, tmp_path / "out")
    other = crackscout.Workspace(tmp_path / "other")
    crackscout.scan(other, card)
    assert crackscout.import_labels(other, tmp_path / "out").new_frames == 0
    assert painted(other) == painted(scanned)
    assert set(painted(other).values()) == {frame.mask.tobytes() for frame in flight}


def test_pycocotools_reads_the_same_pixels_as_the_mask_export(scanned, tmp_path):
    crackscout.export_frames(scanned, "coco", tmp_path / "found.json")
    crackscout.export_frames(scanned, "masks", tmp_path / "masks")
    coco = COCO(str(tmp_path / "found.json"))
    assert any("score" in item for item in coco.anns.values())
    for image in coco.imgs.values():
        drawn = sum(coco.annToMask(item) for item in coco.imgToAnns[image["id"]] if item["segmentation"])
        assert (cv2.imread(str((tmp_path / "masks" / image["file_name"]).with_suffix(".png")), 0) == drawn).all()


def test_export_keeps_frames_of_one_name_apart_and_writes_over_nothing(workspace, flight, tmp_path):
    for folder, frame in zip("ab", flight[1:], strict=False):
        (tmp_path / folder).mkdir()
        crackscout.scan(workspace, shutil.copy(frame.path, tmp_path / folder / "DJI_0001.JPG"))
    crackscout.export_frames(workspace, "masks", tmp_path / "out")
    assert len(list((tmp_path / "out").glob("DJI_0001_*.png"))) == 2
    with pytest.raises(CrackscoutError, match="already exists"):
        crackscout.export_frames(workspace, "masks", tmp_path / "out")


def test_a_label_finds_its_frame_by_pixels_when_the_file_was_saved_again(scanned, flight, tmp_path):
    root = write_dataset(tmp_path / "set", flight[1:2])
    photo = next((root / "images").iterdir())
    cv2.imwrite(str(photo.with_suffix(".png")), cv2.imread(str(photo)))
    photo.unlink()
    assert crackscout.import_labels(scanned, root).new_frames == 0


def test_one_bad_label_imports_nothing(scanned, flight, tmp_path):
    root = write_dataset(tmp_path / "set", flight)
    cv2.imwrite(str(root / "masks" / f"{flight[-1].path.stem}.png"), np.zeros((5, 5), np.uint8))
    with pytest.raises(BadContentError, match="is 5x5, but its image is 640x480"):
        crackscout.import_labels(scanned, root)
    assert current_labels(scanned) == {}


def test_a_folder_named_val_never_trains_and_keeps_its_split(scanned, flight, tmp_path):
    assert crackscout.import_labels(scanned, write_dataset(tmp_path / "Val", flight[:2])).labels == {"val": 2}
    report = crackscout.import_labels(scanned, write_dataset(tmp_path / "more", flight[:3]))
    assert (report.labels, report.unchanged) == ({"val": 2, "train": 1}, 2)


def test_yolo_as_windows_saves_it(workspace, flight, tmp_path):
    crackscout.import_labels(
        workspace, yolo_folder(tmp_path / "set", flight[1].path, "\ufeff\r\n0\t0.5 0.5  0.25 0.5 \r\n\r\n")
    )
    [labelling] = current_labels(workspace).values()
    assert [(item.name, item.xyxy) for item in labelling.label.annotations] == [("crack", (240, 120, 400, 360))]


@pytest.mark.parametrize(
    ("line", "cause"), [("3 .5 .5 .1 .1", "class 3"), ("0 50 50 9 9", "from 0 to 1"), ("0 .5", "a box or")]
)
def test_a_bad_yolo_line_is_named(workspace, flight, tmp_path, line, cause):
    with pytest.raises(BadContentError, match=f"line 2 of .*{cause}"):
        crackscout.import_labels(workspace, yolo_folder(tmp_path / "set", flight[1].path, f"\n{line}"))


@given(st.lists(st.floats(0, 1).map(str) | st.sampled_from(["nan", "x", "-1", "1e9"]), max_size=9))
def test_any_yolo_line_is_read_within_the_frame_or_refused(tmp_path_factory, flight, words):
    root = yolo_folder(tmp_path_factory.getbasetemp() / "yolo", flight[1].path, " ".join(["0", *words]))
    try:
        label = read_yolo(root / "Images", root / "labels")[0].read_label(64, 48)
    except BadContentError:
        return
    assert [item.lies_within(64, 48) for item in label.annotations] == [True]


def test_coco_polygons_and_an_unknown_class(workspace, flight, tmp_path):
    shutil.copy(flight[1].path, tmp_path / "a.jpg")
    document = {
        "images": [{"id": 7, "file_name": "C:\\photos\\a.jpg"}],
        "annotations": [{"image_id": 7, "category_id": 1, "segmentation": [[10, 10, 30, 10, 30, 20, 10, 20]]}],
    }
    (tmp_path / "set.json").write_text(json.dumps(document | {"categories": [{"id": 1, "name": "moss"}]}))
    with pytest.raises(BadContentError, match="'moss' is not one of crack"):
        crackscout.import_labels(workspace, tmp_path / "set.json")
    (tmp_path / "set.json").write_text(json.dumps(document | {"categories": [{"id": 1, "name": "Crack"}]}))
    crackscout.import_labels(workspace, tmp_path / "set.json")
    [item] = next(iter(current_labels(workspace).values())).label.annotations
    assert (item.xyxy, item.mask.area) == ((10, 10, 30, 20), 200)


@pytest.mark.parametrize(
    ("name", "family", "sizes"),
    [
        ("wall-cracks", "bridge", {"train": 1238, "val": 200}),
        ("bridge-decks", "bridge", {None: 875, "val": 105, "test": 153}),
        ("uav-hairline", "bridge", {None: 32}),
        ("road-boxes", "road", {"train": 520, "val": 95}),
        ("road-masks", "road", {"train": 130, "val": 30}),
    ],
)
def test_the_public_sets_are_read_as_they_lie(data, name, family, sizes):
    parts = read_dataset(data / name, classes_of(family))
    assert {split: len(files) for split, files in parts.items()} == sizes
    assert all(any(file.load(classes_of(family)).label.annotations for file in files[:9]) for files in parts.values())
