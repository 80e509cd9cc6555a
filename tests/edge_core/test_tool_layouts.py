"""Datasets laid out as CVAT, Label Studio and labelme hand them out, and broken ones."""

import base64
import io
import json
import zipfile

import numpy as np
import PIL.Image
import pytest

from crackscout_edge.labels.label import Label
from crackscout_edge.system.errors import BadContentError
from crackscout_edge.workspace.revisions import Labelling, current_labels
from tests.labelling import HEIGHT, WIDTH, Office, block, box, write_photo

BOX, BLOCK = box("pothole", 12, 16, 36, 32), block("pothole", 12, 16, 36, 32)
YOLO_BOX, YOLO_POLYGON = "0 .5 .375 .5 .25", "0 .25 .25 .75 .25 .75 .5 .25 .5"
LABELMAP = "# label:color_rgb:parts:actions\nbackground:0,0,0::\npothole:250,50,83::\n"


def coco(file_name, size=(WIDTH, HEIGHT), **shape):
    image = {"id": 0, "file_name": file_name, "width": size[0], "height": size[1]}
    annotation = {"image_id": 0, "category_id": 1, "bbox": [12, 16, 24, 16], "segmentation": []} | shape
    return json.dumps({"images": [image], "annotations": [annotation], "categories": [{"id": 1, "name": "pothole"}]})


def voc(size=(WIDTH, HEIGHT), name="pothole"):
    sides = "<xmin>13.0</xmin><ymin>17</ymin><xmax>36</xmax><ymax>32</ymax>"
    item = f"<object><name>{name}</name><bndbox>{sides}</bndbox></object>" if name else ""
    return f"<annotation><size><width>{size[0]}</width><height>{size[1]}</height></size>{item}</annotation>"


def labelme(*shapes, **fields):
    listed = [{"label": "pothole", "shape_type": kind, "points": points, "group_id": 1} for kind, points in shapes]
    return json.dumps({"shapes": listed, "imagePath": "..\\photos\\my wall.jpg"} | fields)


def coloured(colour=(250, 50, 83), turns=0):
    pixels, content = np.zeros((HEIGHT, WIDTH, 3), np.uint8), io.BytesIO()
    pixels[16:32, 12:36] = colour
    PIL.Image.fromarray(np.rot90(pixels, turns)).save(content, "PNG")
    return content.getvalue()


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.fixture
def office(tmp_path):
    return Office(tmp_path, {"my wall.jpg": Labelling(split="val", label=Label(route="box")), "other.jpg": None})


RUNS = {"size": [HEIGHT, WIDTH], "counts": [12 * HEIGHT + 16, *[16, HEIGHT - 16] * 23, 16, 12 * HEIGHT + 32]}
LAYOUTS = {
    "CVAT COCO": (BLOCK, {"annotations/instances_default.json": coco("my wall.jpg", segmentation=RUNS)}),
    "CVAT YOLO 1.1": (BOX, {"obj.names": "pothole", "train.txt": "x", "obj_train_data/my wall.txt": YOLO_BOX}),
    "CVAT Ultralytics": (
        BLOCK,
        {"data.yaml": "names: {0: pothole}", "train.txt": "x", "labels/train/my wall.txt": YOLO_POLYGON},
    ),
    "CVAT VOC": (BOX, {"Annotations/my wall.xml": voc(), "ImageSets/Main/default.txt": "my wall"}),
    "CVAT VOC with shapes": (
        BLOCK,
        {
            "Annotations/my wall.xml": voc(name=""),
            "SegmentationClass/my wall.png": coloured(),
            "labelmap.txt": LABELMAP,
        },
    ),
    "CVAT masks": (
        BLOCK,
        {"SegmentationClass/my wall.png": coloured(), "SegmentationObject/my wall.png": b"", "labelmap.txt": LABELMAP},
    ),
    "Label Studio COCO": (BOX, {"images/": "", "result.json": coco("../../upload/1/0a1b2c3d-my_wall.jpg")}),
    "Label Studio YOLO": (
        BOX,
        {"images/": "", "classes.txt": "pothole", "notes.json": "{}", "labels/0a1b2c3d-my_wall.txt": YOLO_BOX},
    ),
    "Label Studio VOC": (BOX, {"images/": "", "Annotations/0a1b2c3d__my%20wall.xml": voc()}),
    "labelme box": (BOX, {"job/a.json": labelme(("rectangle", [[36, 32], [12, 16]])), "__MACOSX/._a.json": ""}),
    "labelme group": (
        BLOCK,
        {"a.json": labelme(*[("polygon", [[x, 16], [x + 11, 16], [x + 11, 31], [x, 31]]) for x in (12, 24)])},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_zip_without_images_finds_its_frame_and_keeps_it_held_out(office, tmp_path, layout):
    expected, members = LAYOUTS[layout]
    assert office.take(zipped(tmp_path / "job.zip", members)).labels == {"val": 1}
    assert office["my wall.jpg"].label.annotations == (expected,)
    assert office["other.jpg"] is None


def test_a_zip_brings_its_own_frames_under_its_own_path(office, tmp_path):
    photo = write_photo(tmp_path / "new.jpg").read_bytes()
    members = {"obj.names": "pothole", "obj_valid_data/new.jpg": photo, "obj_valid_data/new.txt": YOLO_BOX}
    assert office.take(zipped(tmp_path / "job.zip", members)).labels == {"val": 1}
    assert office.workspace.value("select path from frames where path like '%new.jpg'").startswith(
        str(tmp_path / "job.zip")
    )


def test_labelme_brings_an_image_that_is_only_inside_its_file(office, tmp_path):
    photo = base64.b64encode(write_photo(tmp_path / "elsewhere/new.jpg").read_bytes()).decode()
    (tmp_path / "new.json").write_text(labelme(("line", [[5, 9], [30, 9]]), imagePath="new.jpg", imageData=photo))
    assert office.take(tmp_path / "new.json").new_frames == 1
    assert office["new.json"].label.annotations[0].mask.height == 10


def test_a_path_in_a_label_file_is_not_followed_out_of_the_dataset(office, tmp_path):
    for name in (str(write_photo(tmp_path / "private.jpg")), "../../private.jpg", "x" * 300 + "\0.jpg"):
        (document := tmp_path / "a/b/set.json").parent.mkdir(parents=True, exist_ok=True)
        document.write_text(coco(name))
        with pytest.raises(BadContentError, match="neither in the dataset"):
            office.take(document)


TURNED = "is 64x48, but its image is 48x64 upright: the tool ignored the EXIF orientation"
BROKEN = [
    ({"result.json": coco("my wall.jpg", (HEIGHT, WIDTH))}, f"result.json {TURNED}"),
    ({"result.json": coco("my wall.jpg", segmentation=RUNS | {"counts": "ooooooooooooooO"})}, "broken segmentation"),
    ({"Annotations/my wall.xml": voc((HEIGHT, WIDTH))}, f"wall.xml {TURNED}"),
    ({"masks/my wall.png": coloured(turns=1)}, f"wall.png {TURNED}"),
    ({"a.json": labelme(imageWidth=HEIGHT, imageHeight=WIDTH)}, f"a.json {TURNED}"),
    ({"a.json": labelme(("point", [[1, 1]]))}, "a.json: a 'point' shape"),
    ({"a.json": labelme(("polygon", [[1, 1], [1e30, 1], [5, 5]]))}, "a.json is not a labelme file"),
    ({"Annotations/my wall.xml": '<!DOCTYPE a [<!ENTITY b "pothole">]>' + voc(name="&b;")}, "wall.xml .*DOCTYPE"),
    ({"Annotations/my wall.xml": "<annotations/>"}, "wall.xml is not a VOC annotation"),
    ({"Annotations/my wall.xml": voc(name="rust")}, "wall.xml: the class 'rust'"),
    ({"Annotations/my wall.xml": voc(), "Annotations/lost.xml": voc()}, "lost.xml labels 'lost'"),
    ({"Annotations/my wall.xml": voc(), "crackscout.jsonl": "{}"}, "crackscout.jsonl is damaged"),
    ({"SegmentationClass/my wall.png": coloured((1, 2, 3)), "labelmap.txt": LABELMAP}, r"colour \[1, 2, 3\]"),
    ({"labels/my wall.txt": YOLO_BOX, "data.yaml": "a: &a [x, x]\nnames: [*a, *a]"}, "data.yaml must be a list"),
    ({"../outside.txt": ""}, "points outside it"),
    ({"C:\\outside.txt": ""}, "points outside it"),
]


@pytest.mark.parametrize(("members", "cause"), BROKEN)
def test_a_broken_dataset_is_named_and_changes_nothing(office, tmp_path, members, cause):
    before = current_labels(office.workspace)
    with pytest.raises(BadContentError, match=cause) as refusal:
        office.take(zipped(tmp_path / "job.zip", members))
    assert str(tmp_path / "job.zip") in str(refusal.value)
    assert current_labels(office.workspace) == before


def test_a_zip_bomb_and_a_cut_zip_are_refused(office, tmp_path, monkeypatch):
    monkeypatch.setattr("crackscout_edge.labels.archives._ALWAYS_ALLOWED_BYTES", 1 << 20)
    bomb = zipped(tmp_path / "job.zip", {"labels/a.txt": bytes(4 << 20)})
    with pytest.raises(BadContentError, match="would unpack to 4 MB"):
        office.take(bomb)
    bomb.write_bytes(bomb.read_bytes()[:-30])
    with pytest.raises(BadContentError, match="cannot be unpacked"):
        office.take(bomb)


@pytest.mark.parametrize(
    ("folder", "name"),
    [("Cracks_2026", "crack"), ("potholes", "pothole"), ("crackscout", None), ("crack-pothole", None)],
)
def test_white_on_black_among_several_classes_is_the_one_that_its_folder_names(folder, name, tmp_path):
    office, masks = Office(tmp_path / "office", {"a.jpg": None}), tmp_path / "sets" / folder / "masks"
    masks.mkdir(parents=True)
    pixels = np.zeros((HEIGHT, WIDTH), np.uint8)
    pixels[10:30, 5:9] = 255
    PIL.Image.fromarray(pixels).save(masks / "a.png")
    if name:
        office.take(masks.parent)
        label = office["a.jpg"].label
        assert [(item.name, item.xyxy) for item in label.annotations] == [(name, (5, 10, 9, 30))]
        assert label.checks(name)
        assert not label.checks("patch")
    else:
        with pytest.raises(BadContentError, match="name the one class in a classes"):
            office.take(masks.parent)
