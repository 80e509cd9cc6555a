import json
import shutil
from unittest.mock import patch

import cv2
import numpy as np
import PIL.Image
import pymupdf
import pytest
from hypothesis import given

import crackscout
from crackscout import Annotation, Label, Mask, Workspace
from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.inference.second_look import areas, backbone
from crackscout_edge.inference.second_look.fitting import fit_head
from crackscout_edge.inference.second_look.heads import LIKELY, AreaHeads, Head, Heads, shipped_heads
from crackscout_edge.inference.second_look.lines import line_features, look_at_line
from crackscout_edge.ingest.pixels import decode
from crackscout_edge.system.errors import BadContentError
from crackscout_edge.workspace import bundles
from crackscout_edge.workspace.validation import LabelSets
from crackscout_models.families import find_bundle
from crackscout_models.synthetic import cracks, fixtures, joints, markings, surfaces
from tests import drawing
from tests.commands import invoke
from tests.record.walls import publish
from tests.sync.conversation import Conversation, joined

HEIGHT, WIDTH = 360, 504
STAIN = np.s_[196:308, 308:448]  # the first crack runs through it


def stained(rng):
    """The JPEG of a wall with a long crack, a short one and a stain."""
    wall = drawing.plain_surface(rng, HEIGHT, WIDTH)
    wall[STAIN] *= (1.1, 0.65, 0.35)
    drawing.engrave(wall, drawing.wavy_line(rng, (250, 250), 440, 0.02), 3, 0.75)
    drawing.engrave(wall, drawing.wavy_line(rng, (120, 70), 110, 0.1), 3, 0.75)
    return drawing.expose(rng, wall)


@pytest.fixture(scope="module")
def photo(tmp_path_factory):
    (path := tmp_path_factory.mktemp("photo") / "wall.jpg").write_bytes(stained(np.random.default_rng(0)))
    return path


@pytest.fixture(scope="module")
def taught(seed):
    """The seed with heads of its own, which doubt short lines and call an orange stain rust."""
    rng, size = np.random.default_rng(1), len(shipped_heads("bridge").lines["crack"].weights)
    weights = np.zeros(size)
    weights[768] = 5  # the log of length over width
    views = [areas.view_features(decode(stained(rng)), 36) for _ in range(2)]
    truth = np.zeros((HEIGHT, WIDTH), np.float32)
    truth[STAIN] = 1
    truth = cv2.resize(truth, views[0].shape[1::-1], interpolation=cv2.INTER_AREA).ravel() > 0.5
    heads = Heads(
        lines={"crack": Head(mean=np.zeros(size), weights=weights, bias=-5 * np.log(35))},
        areas=AreaHeads(
            patches={"rust": fit_head(np.vstack(views).reshape(-1, 768), np.tile(truth, 2))},
            region=Head(mean=np.zeros(5), weights=(0, 4, 0, 0, 0), bias=-4 * np.log(1.8)),
        ),
    )
    return Bundle.pack(seed.manifest.model_copy(update={"release": 1}), seed.graphs, seed.arrays, heads)


def survey(workspace, bundle, photo):
    publish(workspace, bundle)
    crackscout.scan(workspace, photo, site="Mill Bridge", tags={"mm_per_px": "0.5"})
    return crackscout.list_surveys(workspace)[0]


@pytest.fixture(scope="module")
def _surveyed_once(tmp_path_factory, taught, photo):
    survey(workspace := Workspace(tmp_path_factory.mktemp("looked")), taught, photo)
    workspace.sql("pragma wal_checkpoint(truncate)")
    return workspace


@pytest.fixture
def surveyed(_surveyed_once, tmp_path):
    return Workspace(shutil.copytree(_surveyed_once.root, tmp_path / "surveyed"))


def masks_of(workspace, folder, *flags):
    invoke("export", "masks", folder, *flags, "-w", workspace.root)
    return np.array((folder / "classes.txt").read_text().splitlines())[np.array(PIL.Image.open(folder / "wall.png"))]


def test_a_doubtful_finding_is_counted_apart_and_is_one_flag_away(surveyed, tmp_path):
    crack, _ = likely = crackscout.list_findings(surveyed)
    [doubtful] = crackscout.list_findings(surveyed, doubtful=True)
    assert [row["class"] for row in likely] == ["crack", "rust"]
    assert doubtful["probability"] < LIKELY < crack["probability"]
    assert (doubtful["severity"], crack["severity"] is not None) == (None, True)
    listed = invoke("findings", "-w", surveyed.root)
    assert "2 findings" in listed.stdout
    assert "Left out 1 doubtful detection" in listed.stderr
    assert json.loads(invoke("findings", "--doubtful", "--json", "-w", surveyed.root).stdout) == doubtful

    crackscout.export_findings(surveyed, "pdf", tmp_path / "report.pdf")
    report = "".join(page.get_text() for page in pymupdf.open(tmp_path / "report.pdf"))
    assert ("1 doubtful" in report, crack["id"] in report, doubtful["id"] in report) == (True, True, False)
    assert "cm²" in report
    assert "crack" not in masks_of(surveyed, tmp_path / "likely")[:140]
    assert "crack" in masks_of(surveyed, tmp_path / "all", "--doubtful")[:140]


@pytest.mark.parametrize("word", ["confirmed", "gauged", "boxed"])
def test_what_a_person_stands_behind_is_never_doubtful(surveyed, word):
    [doubtful] = crackscout.list_surveys(surveyed)[0].doubtful
    if word == "boxed":
        box = Annotation(name="crack", xyxy=doubtful.best_view.xyxy)
        label = Label(route="box", annotations=[box], checked=[box.xyxy])
        crackscout.save_label(surveyed, crackscout.find_frames(surveyed)[0], label)
    else:
        crackscout.review(surveyed, doubtful, **{"state": word} if word == "confirmed" else {"gauged_width_mm": 1})
    rows = {row["id"]: row for row in crackscout.list_findings(surveyed)}
    assert (len(rows), crackscout.list_findings(surveyed, doubtful=True)) == (3, [])
    assert rows[doubtful.id]["severity"]


def test_an_area_defect_has_an_area_and_shares_its_place_with_a_crack(surveyed, tmp_path):
    rust = crackscout.list_findings(surveyed)[1]
    assert (rust["area"], rust["length"]) == (pytest.approx(112 * 140 * 0.5**2, rel=0.15), None)
    assert crackscout.list_findings(surveyed, units="us")[1]["area"] == pytest.approx(rust["area"] / 25.4**2, abs=0.01)
    inside = masks_of(surveyed, tmp_path / "masks")[STAIN][14:-14, 14:-14]
    assert (inside == "rust").mean() > 0.75
    assert (inside == "crack").any(axis=0).mean() > 0.5  # the detector sees it less well on the dark stain

    crackscout.export_frames(surveyed, "coco", tmp_path / "all.json")
    coco = json.loads((tmp_path / "all.json").read_text())
    [rust_id] = (item["id"] for item in coco["categories"] if item["name"] == "rust")
    [whole] = (item for item in coco["annotations"] if item["category_id"] == rust_id)
    assert whole["area"] * 0.5**2 == pytest.approx(rust["area"])


def test_a_label_overrules_an_area_defect_only_if_it_checked_that_class(surveyed):
    [stored] = crackscout.find_frames(surveyed)
    crackscout.save_label(surveyed, stored, Label(route="dual"))
    assert [row["class"] for row in crackscout.list_findings(surveyed)] == ["rust"]
    crackscout.save_label(surveyed, stored, Label(route="dual", classes=["crack", "rust"]))
    assert crackscout.list_findings(surveyed) == []


def test_prelabels_hold_what_is_likely_and_an_editor_that_drops_an_area_defect_denies_it(surveyed):
    [stored] = crackscout.find_frames(surveyed)
    crack, rust = (item.annotation for item in crackscout.prelabels_for(surveyed, stored))
    assert (crack.name, crack.xyxy[1] > 140, rust.name) == ("crack", True, "rust")
    label = Label(route="dual", annotations=[crack])
    crackscout.accept_draft(surveyed, stored, label, route="dual", seconds=1, clicks=1)
    assert crackscout.label_of(surveyed, stored.frame.id).classes == ("crack", "rust")
    assert [row["class"] for row in crackscout.list_findings(surveyed)] == ["crack"]


@pytest.mark.parametrize("prompt", ["click", "box"])
def test_an_area_is_outlined_from_a_click_or_a_loose_box(surveyed, prompt):
    [stored], (rows, columns) = crackscout.find_frames(surveyed), STAIN
    corners = np.array([[columns.start, rows.start], [columns.stop, rows.stop]])
    given = corners + np.array([[-12], [12]]) if prompt == "box" else [corners[0] + 30]
    shape = crackscout.draw_shape(
        surveyed, stored, "rust", np.clip(given, 0, [stored.frame.stats.width, stored.frame.stats.height]), "area"
    )
    beyond = shape.mask.without(stain := Mask.from_pixels(np.ones((112, 140)), *corners[0].tolist()))
    assert (shape.mask.area - beyond.area) / (stain.area + beyond.area) > 0.85


def test_area_labels_are_findings_and_leave_the_crack_model_alone(surveyed, tmp_path):
    [stored] = crackscout.find_frames(surveyed)
    crack = Annotation.of_mask("crack", Mask.from_pixels(np.ones((5, 200)), 30, 248))
    lime = Annotation.of_mask("Efflorescence", Mask.from_pixels(np.ones((40, 60)), 50, 230))
    scores = []
    for number, shapes in enumerate([[crack], [crack, lime]]):
        crackscout.save_label(surveyed, stored, Label(route="dual", annotations=shapes))
        crackscout.export_frames(surveyed, "coco", tmp_path / str(number))
        scores.append(
            (crackscout.evaluate(surveyed, tmp_path / str(number)), LabelSets.of(surveyed, "bridge").training)
        )
    assert scores[0] == scores[1]
    [row] = (row for row in crackscout.list_findings(surveyed) if row["class"] == "efflorescence")
    assert (row["state"], row["area"]) == ("unreviewed", 40 * 60 * 0.5**2)

    saved = crackscout.label_of(surveyed, stored.frame.id)
    assert masks_of(surveyed, tmp_path / "masks")[250, 60] == "crack"
    crackscout.import_labels(surveyed, tmp_path / "masks")
    assert crackscout.label_of(surveyed, stored.frame.id) == saved  # with what the crack hid


def test_a_station_with_only_the_card_agrees_with_its_device(taught, photo, tmp_path):
    office = Workspace(tmp_path / "office")
    publish(office, taught)
    device = joined(office, tmp_path / "device", "crew", "[sync]\noriginals_per_inspection = 0\n")
    found = survey(device, taught, photo)
    Conversation(device, office).finish()
    assert [stored.storage for stored in crackscout.find_frames(office)] == ["none"]
    [received] = crackscout.list_surveys(office)
    assert (received.findings, received.doubtful) == (found.findings, found.doubtful)


def test_only_other_heads_make_it_look_again(surveyed, taught):
    before = crackscout.list_findings(surveyed)
    manifest = taught.manifest.model_copy(update={"release": 2})
    publish(surveyed, Bundle.pack(manifest, taught.graphs, taught.arrays, taught.heads))
    with patch.object(backbone, "_session", side_effect=AssertionError):
        assert crackscout.list_findings(surveyed) == before
    publish(surveyed, Bundle.pack(manifest, taught.graphs, taught.arrays, Heads()))
    assert [row["class"] for row in crackscout.list_findings(surveyed)] == ["crack", "crack"]


def test_a_bundle_without_heads_gets_those_that_ship_for_its_family(workspace, seed):
    publish(workspace, seed)
    publish(workspace, find_bundle(None, "road"))
    assert seed.heads is None
    assert set(bundles.current_heads(workspace, "road").boxes) == {"crack", "pothole", "patch"}
    assert set(bundles.current_heads(workspace, "bridge").areas.patches) == {"spall", "rust", "exposed rebar"}


def test_a_bundle_whose_heads_do_not_fit_is_refused(seed):
    misfit = Heads.model_construct(lines={"crack": Head(mean=(0,), weights=(1,), bias=0)})
    with pytest.raises(BadContentError, match="damaged"):
        Bundle.pack(seed.manifest, seed.graphs, seed.arrays, misfit)


@given(drawing.scribbles())
def test_any_mask_has_finite_features(pixels):
    image = np.zeros((240, 320, 3), np.uint8)
    with patch("crackscout_edge.inference.second_look.crops.patch_features", return_value=np.ones((8, 8, 768))):
        if mask := Mask.from_pixels(pixels):
            assert np.isfinite(list(line_features(image, Annotation.of_mask("crack", mask), 1.0))).all()


@pytest.mark.parametrize("xyxy", [(0, 0, 0, 0), (-5, 3, 900, 4), (2, 1, 30, 9)])
def test_any_box_in_any_frame_gets_a_probability(xyxy):
    image, heads = np.zeros((10, 700, 3), np.uint8), shipped_heads("bridge")
    assert 0 <= look_at_line(image, Annotation(name="crack", xyxy=xyxy), 0.5, heads.lines["crack"]).probability <= 1
    assert areas.find_areas(image, heads.areas) == []


def test_the_shipped_head_tells_drawn_cracks_from_drawn_lookalikes():
    """Both get the same probability from the detector, so only the second look can part them."""
    rng, head = np.random.default_rng(7), shipped_heads("bridge").lines["crack"]

    def is_likely(draw):
        while not (mask := Mask.from_pixels(draw(rng, surface := surfaces.concrete(rng, 320, 320)) > 0.5)):
            pass  # a faint drawing covers nothing
        shape = Annotation.of_mask("crack", mask)
        return look_at_line(surface.clip(0, 255).astype(np.uint8), shape, 0.4, head).probability >= LIKELY

    assert sum(map(is_likely, 6 * [cracks.draw_any_crack, cracks.draw_open_crack])) >= 10
    assert sum(map(is_likely, 3 * [markings.handwriting, markings.graffiti, joints.joint, fixtures.pipes])) <= 2


def test_the_shipped_heads_outline_a_real_spall_and_no_sound_wall(data):
    heads = shipped_heads("bridge").areas
    path = sorted((data / "spalls/images").iterdir())[7]
    truth, found = np.array(PIL.Image.open(data / "spalls/masks" / f"{path.stem}.png")) > 1, np.zeros((720, 1080), "u1")
    for item, _ in areas.find_areas(decode(path.read_bytes()), heads):
        item.mask.paint(found)
    assert (truth & found).sum() / (truth | found).sum() > 0.7
    assert areas.find_areas(decode((data / "wall-overviews/7069.jpg").read_bytes()), heads) == []


def test_a_rough_surface_is_a_spall_only_where_sound_concrete_surrounds_it(data):
    heads, wall = shipped_heads("bridge").areas, decode((data / "wall-overviews/7069.jpg").read_bytes())[:504, :504]
    rough = decode(sorted((data / "spalls/images").iterdir())[14].read_bytes())[200:560, 250:610]
    spalled = np.where(
        cv2.circle(np.zeros_like(wall), (250, 250), 100, (1, 1, 1), -1), cv2.resize(rough, (504, 504)), wall
    )
    found = [areas.find_areas(image, heads) for image in (spalled, rough)]
    assert [sum(item.probability >= LIKELY for item, _ in each) for each in found] == [1, 0]
