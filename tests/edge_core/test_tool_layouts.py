"""Datasets laid out as CVAT, Label Studio and labelme hand them out, and broken ones."""

import base64
import io
import json
import zipfile

import numpy as np
import PIL.Image
import pytest
import yaml

from crackscout_edge.inference.classes import Classes
from crackscout_edge.labels.datasets import read_dataset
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


def indexed(ground, value, xyxy=(12, 16, 36, 32), corner=None):
    mode = {1: "L", 3: "RGB", 4: "RGBA"}[np.size(ground)]
    mask, content = PIL.Image.new(mode, (WIDTH, HEIGHT), ground), io.BytesIO()
    mask.paste(value, xyxy)
    if corner:
        mask.paste(corner, (0, 48, 12, 64))
    mask.save(content, "PNG")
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
    "turned COCO": (BOX, {"a.json": coco("my wall.jpg", bbox=[16, 12, 16, 24], attributes={"rotation": "90"})}),
    "COCO as text": (
        BOX,
        {
            "a.json": coco(
                "/srv/my wall.jpg", ("48", 64.0), image_id="0", category_id=1.0, bbox=["12", "16", "24", "16"]
            ),
            "notes.json": "{}",
            "job.json": "[1]",
        },
    ),
    "COCO with boxes as polygons": (
        BOX,
        {"a.json": coco("my wall.jpg", segmentation=[12, 16, 36, 16, 36, 32, 12, 32])},
    ),
    "turned VOC": (
        BOX,
        {
            "Annotations/my wall.xml": "<annotation><object><name>pothole</name><bndbox><xmin>16</xmin><ymin>12</ymin>"
            "<xmax>32</xmax><ymax>36,0</ymax></bndbox><attributes><attribute><name>rotation</name><value>270.0</value>"
            "</attribute></attributes></object></annotation>"
        },
    ),
    "roLabelImg": (
        BOX,
        {
            "my wall.xml": "<annotation><path>Brücke</path><object><name>pothole</name><robndbox><cx>24</cx><cy>24</cy>"
            "<w>16</w><h>24</h><angle>1.5707963</angle></robndbox></object></annotation>".encode("cp1252")
        },
    ),
    "YOLO OBB": (BOX, {"classes.txt": "pothole", "labels/my wall.txt": "0 .25 .375 .5 .25 .75 .375 .5 .5"}),
    "YOLO with a confidence": (BOX, {"_darknet.labels": "pothole", "labels/my wall.jpg.txt": YOLO_BOX + " 0.87"}),
    "YOLO with a track": (BOX, {"label_list.txt": "0: Potholes", "labels/my wall.txt": YOLO_BOX + " 0.87 1"}),
    "YOLO by name, with commas": (
        BOX,
        {"labels/my wall.txt": "pothole 0,5 0,375 0,5 0,25", "labels/README.txt": "By Jo"},
    ),
    "YOLO, wrapped, from Windows": (
        BOX,
        {"a\\b\\notes.json": '{"categories": [{"id": 0, "name": "pothole"}]}', "a\\b\\labels\\my wall.txt": YOLO_BOX},
    ),
    "labelme2voc": (
        BLOCK,
        {"class_names.txt": "_background_\ncrack\npothole", "SegmentationClassPNG/my wall.png": indexed(0, 2)},
    ),
    "masks by value": (
        BLOCK,
        {
            "_classes.csv": "sep=;\nPixel Value;Class;Checked\n0.0;background;yes\n7.0;pothole;yes\n;;",
            "labels/my wall_gt.png": indexed(0, 7),
            "labels/README.txt": "By Jo",
        },
    ),
    "masks by colour": (BLOCK, {"class_dict.csv": "name,r,g,b\npothole,250,50,83", "gt/my wall.png": coloured()}),
    "masks on a clear layer": (
        BLOCK,
        {"classes.txt": "pothole", "masks/my wall.png": indexed((0,) * 4, (0, 0, 0, 255))},
    ),
    **{
        f"labelme {kind}": (BOX, {"a.json": labelme((kind, [[12, 24], [24, 16], [36, 24], [24, 32]]))})
        for kind in ("oriented_rectangle", "rotation")
    },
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


def test_label_studios_name_for_a_frame_finds_it_unless_two_share_that(tmp_path):
    members = {"classes.txt": "pothole", "labels/0a1b2c3d-Pier_1.txt": YOLO_BOX}
    office = Office(tmp_path, {"Pier (1).jpg": None})
    office.take(zipped(tmp_path / "job.zip", members))
    assert office["Pier (1).jpg"].label.annotations == (BOX,)
    office.add(write_photo(tmp_path / "Pier 1.jpg"))
    with pytest.raises(BadContentError, match="nor one frame"):
        office.take(tmp_path / "job.zip")


@pytest.fixture
def photos(tmp_path):
    return {name: write_photo(tmp_path / f"new/{name}.jpg").read_bytes() for name in "abcd"}


def test_label_files_that_fit_no_image_never_become_nothing_here(office, tmp_path, photos):
    members = {"classes.txt": "pothole"} | {f"images/{name}.jpg": photo for name, photo in photos.items()}
    with pytest.raises(BadContentError, match=r"2 label files have the name of no image, such as .*a_7c.txt"):
        office.take(zipped(tmp_path / "job.zip", members | {f"labels/{name}_7c.txt": YOLO_BOX for name in "ab"}))
    report = office.take(zipped(tmp_path / "job.zip", members | {f"labels/{name}.txt": YOLO_BOX for name in "abx"}))
    assert (report.labels, [note[:24] for note in report.notes]) == (
        {"train": 2},
        ["images without a label f", "label files that fit no "],
    )


def test_splits_are_found_in_roboflows_masks_and_in_the_names_of_coco_files(office, tmp_path, photos):
    masks = {f"{part}/_classes.csv": "Pixel Value, Class\n0, background\n1, pothole" for part in ("train", "valid")}
    for part, name in ("train", "a"), ("valid", "b"):
        masks |= {f"{part}/{name}.rf.0f.jpg": photos[name], f"{part}/{name}.rf.0f_mask.png": indexed(0, 1)}
    assert office.take(zipped(tmp_path / "masks.zip", masks)).labels == {"train": 1, "val": 1}
    assert office["b.rf.0f.jpg"].label.annotations == (BLOCK,)
    files = {"annotations/train.json": coco("c.jpg"), "annotations/instances_val2017.json": coco("D:\\old\\D.JPG")}
    files |= {"images/c.jpg": photos["c"], "images/june/d.jpg": photos["d"]}
    assert office.take(zipped(tmp_path / "coco.zip", files)).labels == {"train": 1, "val": 1}


def test_rdds_nested_annotations_are_paired_and_a_folder_that_lies_apart_is_named(office, tmp_path, photos):
    members = {"images/a.jpg": photos["a"], "annotations/xmls/a.xml": voc(), "old/a.xml": voc()}
    [note] = office.take(zipped(tmp_path / "job.zip", members)).notes
    assert (office["a.jpg"].label.annotations, note.replace("\\", "/").endswith("such as old/a.xml")) == ((BOX,), True)


IGNORED = {"label": "__ignore__", "shape_type": "rectangle", "points": [[0, 48], [12, 64]]}
POTHOLE = {"label": "pothole", "points": [[12, 16], [35, 16], [35, 31], [12, 31]]}


@pytest.mark.parametrize(
    "members",
    [
        {"a.json": labelme(shapes=[IGNORED, POTHOLE], imagePath="other.jpg")},
        {"classes.txt": "pothole", "masks/other.png": indexed(0, 1, corner=255)},
    ],
)
def test_an_ignored_region_is_neither_a_defect_nor_sound(office, tmp_path, members):
    report = office.take(zipped(tmp_path / "job.zip", members))
    label, expected = office["other.jpg"].label, np.ones((HEIGHT, WIDTH))
    expected[48:, :12] = 0
    assert (label.annotations, report.partly_checked, "ignored" in report.notes[0]) == ((BLOCK,), 0, True)
    assert (label.checked_pixels(WIDTH, HEIGHT) == expected).all()


def test_yolo_with_no_list_has_the_one_class_of_a_family_that_has_one(tmp_path):
    write_photo(tmp_path / "a/b/set/tile.jpg").with_suffix(".txt").write_text(YOLO_BOX)
    one_class = Classes(defects=[{"name": "crack"}], segments=["crack"])
    [file] = read_dataset(tmp_path / "a/b/set", one_class)[None]
    assert file.load(one_class).label.annotations == (box("crack", *BOX.xyxy),)
    assert file.notes == ("no list names the classes, so class 0 was taken for crack",)


def test_exports_have_the_keys_that_cvat_and_ultralytics_need(tmp_path):
    office = Office(tmp_path, {"a.jpg": Labelling(split="train", label=Label(route="box", annotations=(BOX,)))})
    assert json.loads(office.export("coco", tmp_path / "a.json").read_text())["annotations"][0]["segmentation"] == []
    described = yaml.safe_load((office.export("yolo", tmp_path / "yolo") / "data.yaml").read_text())
    assert described["train"] == described["val"] == "images/train"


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
    ({"labels/my wall.txt": YOLO_BOX, "data.yaml": "names:\n\t0: crack"}, "data.yaml is not valid YAML at line 2"),
    ({"result.json": coco("my wall.jpg", bbox=[0.2, 0.2, 0.5, 0.25])}, "in shares of the image"),
    ({"labels/my wall.txt": YOLO_BOX + " 1.57", "classes.txt": "pothole"}, "wall.txt: .*by their four corners"),
    ({"labels/my wall.txt": "a pothole, left", "classes.txt": "pothole"}, "wall.txt: expected a class"),
    ({"labels/my wall.txt": YOLO_BOX}, "no data.yaml, classes.txt or obj.names"),
    ({"masks/my wall.png": indexed(100, 200), "classes.txt": "pothole"}, "wall.png .*much of it is grey"),
    ({"masks/my wall.png": indexed(255, 0, (12, 16, 14, 32)), "classes.txt": "crack"}, "wall.png .*nearly all white"),
    (
        {"masks/my wall.png": indexed((0, 0, 0), (255, 0, 0), corner=(0, 255, 0)), "classes.txt": "crack"},
        "several colours",
    ),
    ({"masks/my wall.png": indexed(0, 255), "classes.txt": "82553 pothole"}, "classes.txt must have numbers from 0"),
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


def test_an_ignored_colour_is_not_taken_for_sound_where_the_list_names_no_background(tmp_path):
    write_photo(tmp_path / "set/images/a.jpg")
    (tmp_path / "set/masks").mkdir()
    (tmp_path / "set/labelmap.txt").write_text("pothole:255,0,0::\n__ignore__:9,9,9::\n")
    colours = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    colours[: HEIGHT // 2] = 9
    PIL.Image.fromarray(colours).save(tmp_path / "set/masks/a.png")
    (office := Office(tmp_path, {})).take(tmp_path / "set")
    assert office["a.jpg"].label.checked == ((0, HEIGHT / 2, WIDTH, HEIGHT),)
