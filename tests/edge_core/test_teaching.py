import gc
import json
import shutil
import weakref

import cv2
import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

import crackscout
from crackscout import Annotation, CrackscoutError, Label, Mask, Workspace
from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.inference.second_look.appearance import Impression
from crackscout_edge.inference.second_look.correction import Correction
from crackscout_edge.inference.second_look.heads import LINE_FEATURES, Head, Heads, JudgedFinding
from crackscout_edge.workspace.added_classes import with_added_classes
from crackscout_edge.workspace.teaching import taught_heads
from tests import drawing
from tests.commands import invoke
from tests.record.walls import publish
from tests.sync.conversation import Conversation, joined

HEIGHT, WIDTH = 280, 420


def wall_with_a_stem(rng):
    """A crack in the upper half, and a creeper's brown stem with its leaves in the lower."""
    wall = drawing.plain_surface(rng, HEIGHT, WIDTH)
    drawing.engrave(wall, drawing.wavy_line(rng, (210, 50), 300, 0.02), 2.5, 0.75)
    stem = drawing.wavy_line(rng, (210, 225), 300, 0.02, 1.5)
    for x, y in (stem[::250] + rng.choice([-22, 22], (12, 1)) * [0, 1]).astype(int).tolist():
        cv2.circle(wall, (x, y), 8, (120, 190, 90), -1)
    drawing.engrave(wall, stem, 4, 0.7)
    return drawing.expose(rng, wall)


@pytest.fixture(scope="module")
def credulous(seed):
    """The seed, with a head that gives every line 73%."""
    head = Head(mean=np.zeros(LINE_FEATURES), weights=np.zeros(LINE_FEATURES), bias=1)
    manifest = seed.manifest.model_copy(update={"release": 1})
    return Bundle.pack(manifest, seed.graphs, seed.arrays, Heads(lines={"crack": head}))


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("stems"), np.random.default_rng(0)
    for number in range(5):
        (folder / f"{number}.jpg").write_bytes(wall_with_a_stem(rng))
    return sorted(folder.iterdir())


@pytest.fixture(scope="module")
def _overgrown_once(tmp_path_factory, credulous, photos):
    publish(workspace := Workspace(tmp_path_factory.mktemp("overgrown")), credulous)
    crackscout.scan(workspace, photos[:4], site="Mill Bridge")
    crackscout.scan(workspace, photos[4], site="Weir Bridge")
    assert counts(workspace) == (4, 4)
    assert counts(workspace, "Weir Bridge") == (1, 1)
    workspace.checkpoint()
    return workspace


@pytest.fixture
def overgrown(_overgrown_once, tmp_path):
    return Workspace(shutil.copytree(_overgrown_once.root, tmp_path / "overgrown"))


def cracks_and_stems(workspace, site="Mill Bridge"):
    found = sorted(crackscout.list_surveys(workspace, site=site)[0].findings, key=lambda item: item.best_view.path)
    found = [item for item in found if item.state == "unreviewed"]
    return [[item for item in found if (item.best_view.xyxy[1] > HEIGHT / 2) == is_stem] for is_stem in (False, True)]


def counts(workspace, site="Mill Bridge"):
    return tuple(map(len, cracks_and_stems(workspace, site)))


def judge_two_photos(workspace):
    for state, findings in zip(("confirmed", "rejected"), cracks_and_stems(workspace), strict=True):
        for finding in findings[:2]:
            crackscout.review(workspace, finding, state=state)


def test_verdicts_demote_look_alikes_in_other_photos_and_sites_until_they_are_taken_back(overgrown, tmp_path):
    _, stems = cracks_and_stems(overgrown)
    judge_two_photos(overgrown)
    last = crackscout.last_edit(overgrown)
    assert (counts(overgrown), counts(overgrown, "Weir Bridge")) == ((2, 0), (1, 0))
    assert crackscout.get_finding(overgrown, stems[3].id).doubtful
    crackscout.export_frames(overgrown, "masks", tmp_path / "masks", site="Weir Bridge")
    mask = np.array(PIL.Image.open(tmp_path / "masks/4.png"))
    assert (mask[: HEIGHT // 2].any(), mask[HEIGHT // 2 :].any()) == (True, False)

    crackscout.review(overgrown, stems[0], state="unreviewed")
    crackscout.undo_edit(overgrown, last)
    assert (counts(overgrown), counts(overgrown, "Weir Bridge")) == ((2, 4), (1, 1))


def test_the_findings_most_like_a_stem_are_the_other_stems(overgrown):
    _, (first, *others) = cracks_and_stems(overgrown)
    assert set(crackscout.similar_findings(overgrown, first.id, limit=3)) == {item.id for item in others}


def test_a_bundle_takes_the_verdicts_to_a_device_and_counts_each_once(overgrown, credulous, photos, tmp_path):
    judge_two_photos(overgrown)
    heads, expected = taught_heads(overgrown, "bridge"), crackscout.list_surveys(overgrown, site="Weir Bridge")[0]
    release = Bundle.pack(
        credulous.manifest.model_copy(update={"release": 2}), credulous.graphs, credulous.arrays, heads
    )
    publish(device := Workspace(tmp_path / "device"), release)
    crackscout.scan(device, photos[4], site="Weir Bridge")
    assert crackscout.list_surveys(device)[0].doubtful == expected.doubtful != []
    publish(overgrown, release)
    assert taught_heads(overgrown, "bridge") == heads


def test_a_crews_verdicts_teach_an_office_that_has_no_originals(credulous, photos, tmp_path):
    publish(office := Workspace(tmp_path / "office"), credulous)
    device = joined(office, tmp_path / "device", "crew", "[sync]\noriginals_per_inspection = 0\n")
    publish(device, credulous)
    crackscout.scan(device, photos[:3], site="Mill Bridge")
    cracks, stems = cracks_and_stems(device)
    for crack, stem in zip(cracks[:2], stems, strict=False):
        crackscout.review(device, crack, state="confirmed")
        crackscout.reject_detection(
            device, stem.best_view.frame_id, crackscout.outline_of(device, "crack", stem.best_view)
        )
    Conversation(device, office).finish()
    assert counts(office) == counts(device) == (1, 0)


def impression(probability, *bytes_):
    return Impression(probability, np.pad(np.int8(bytes_), (0, 64 - len(bytes_))).tobytes().hex())


@given(st.lists(st.tuples(st.floats(0, 1), st.integers(-30, 30)), min_size=1, max_size=30), st.booleans())
def test_like_verdicts_move_near_findings_their_way_and_leave_far_ones_alone(judged, is_real):
    correction = Correction([JudgedFinding("", "crack", is_real, impression(*item)) for item in judged])
    near, far = correction.probabilities([impression(0.5, 0), impression(0.5, *12 * [127])])
    assert near >= 0.5 if is_real else near <= 0.5
    assert far == pytest.approx(0.5, abs=0.02)


def patched_wall(rng, path):
    """Saves a wall with a patch of honeycomb, and returns the patch's mask."""
    wall, (left, top) = drawing.plain_surface(rng, 168, 224), rng.integers(10, (120, 80)).tolist()
    for x, y in rng.integers((left, top), (left + 90, top + 70), (130, 2)).tolist():
        cv2.circle(wall, (x, y), 2, (50, 50, 50), -1)
    path.write_bytes(drawing.expose(rng, wall))
    return Mask.from_pixels(np.ones((70, 90)), left, top)


def test_a_new_area_class_is_found_from_a_few_outlines_here_and_on_a_device(workspace, seed, tmp_path):
    rng, paths = np.random.default_rng(0), [tmp_path / f"{number}.jpg" for number in range(4)]
    masks = {path.name: patched_wall(rng, path) for path in paths}
    crackscout.scan(workspace, paths[:3], site="Mill Bridge")
    crackscout.add_class(workspace, "honeycomb")
    with pytest.raises(CrackscoutError, match=r"at least 2 photos.*has them in 0"):
        crackscout.teach_area(workspace, "honeycomb")
    with pytest.raises(CrackscoutError, match="the detector finds 'crack'"):
        crackscout.teach_area(workspace, "Crack")
    for stored in crackscout.find_frames(workspace):
        shape = Annotation.of_mask("honeycomb", masks[stored.frame.path[-5:]])
        crackscout.save_label(workspace, stored, Label(route="dual", annotations=[shape]))
    taught = json.loads(invoke("teach", "Honeycomb", "--json", "-w", workspace.root).stdout)
    assert (taught["outlines"], taught["iou"] > 0.6) == (3, True)

    manifest = with_added_classes(workspace, seed.manifest)
    assert manifest.design.classes == seed.manifest.design.classes  # the network is not asked to learn it too
    publish(
        device := Workspace(tmp_path / "device"),
        Bundle.pack(manifest, seed.graphs, seed.arrays, taught_heads(workspace, "bridge")),
    )

    def areas_found(where):
        crackscout.scan(where, paths[3], site="Weir Bridge")
        return [
            row["area"] for row in crackscout.list_findings(where, site="Weir Bridge") if row["class"] == "honeycomb"
        ]

    assert areas_found(workspace) == areas_found(device) == [pytest.approx(70 * 90, rel=0.3)]
    crackscout.forget_area(workspace, "honeycomb")
    assert areas_found(workspace) == []


def test_confirming_doubtful_findings_brings_back_their_look_alikes_and_confirming_likely_ones_does_not():
    def after_confirming(probability):
        judged = [JudgedFinding("", "crack", True, impression(probability, 0, 20 * number)) for number in range(3)]
        return Correction(judged).probabilities([impression(0.2, 60, 20)])[0]

    assert after_confirming(0.6) < 0.5 < after_confirming(0.2)


def test_rejections_alone_move_only_close_look_alikes_and_confirmations_let_them_reach_further():
    rejected = [JudgedFinding("", "crack", False, impression(0.8, 0, number)) for number in range(8)]
    confirmed = [JudgedFinding("", "crack", True, impression(0.8, 0, number, 0, 0, 127, 127)) for number in range(30)]
    close, loose = impression(0.8, 40), impression(0.8, 110, 0, 110)
    assert (Correction(rejected[:1]).probabilities([close, loose]) > 0.5).tolist() == [True, True]
    assert (Correction(rejected).probabilities([close, loose]) > 0.5).tolist() == [False, True]
    assert (Correction(rejected + confirmed).probabilities([close, loose]) > 0.5).tolist() == [False, False]


def test_what_was_fitted_does_not_keep_a_workspace_and_its_database_open(overgrown):
    workspace = Workspace(overgrown.root)
    crackscout.list_findings(workspace)
    reference = weakref.ref(workspace)
    del workspace
    gc.collect()
    assert reference() is None
