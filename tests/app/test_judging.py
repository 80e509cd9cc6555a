"""The gate where validation labels cannot decide: people judge the places where the two models disagree."""

import shutil

import cv2
import pytest

import crackscout
from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.labels.label import Label
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.workspace import bundles
from crackscout_edge.workspace.frames import unscored_frames
from crackscout_edge.workspace.predictions import current_detections
from crackscout_edge.workspace.revisions import Labelling, save_label
from crackscout_models import publishing
from tests.commands import invoke, invoke_json
from tests.labelled_wall import configured
from tests.trial import put_on_trial, train_as


@pytest.fixture(scope="module")
def trial_once(_scanned_once, seed, tmp_path_factory):
    workspace = crackscout.Workspace(shutil.copytree(_scanned_once.root, tmp_path_factory.mktemp("trial") / "office"))
    report = put_on_trial(workspace, seed)
    workspace.checkpoint()
    return workspace, report


@pytest.fixture
def on_trial(trial_once, tmp_path):
    return crackscout.Workspace(shutil.copytree(trial_once[0].root, tmp_path / "office"))


def network_in_use(workspace):
    return bundles.manifest_of(workspace, bundles.current_bundle_ids(workspace)["bridge"]).design.regions.min_pixels


def test_a_verdict_alone_trains_and_the_model_waits_to_be_judged_on_other_frames(trial_once, seed):
    workspace, report = trial_once
    disputes = crackscout.list_disputes(workspace)
    assert (report.published, report.labels) == (False, {"train": 0, "val": 0, "verdicts": 1})
    assert len(disputes) == report.disputes > 2
    assert network_in_use(workspace) == seed.manifest.design.regions.min_pixels
    reviewed = workspace.column("select frame_id from marks where revision_id is not null")
    assert not set(reviewed) & {item.frame_id for item in disputes}
    assert {item.words for item in disputes} == {"Is this a crack?"}


def test_the_last_answer_publishes_a_model_that_people_find_right(on_trial, tmp_path):
    here = "-w", on_trial.root
    first, *rest = (str(place["number"]) for place in invoke_json("judge", "--pictures", tmp_path / "places", *here))
    assert cv2.imread(tmp_path / "places" / f"place-{first}.jpg").shape[1] > 1000
    assert len(invoke_json("judge", "--no", ",".join(rest), *here)) == 1
    assert "differ in 1 place" in invoke("rounds", *here).stdout
    [report] = invoke_json("judge", "--unsure", first, *here)
    assert (report["published"], network_in_use(on_trial)) == (True, 10**6)
    assert f"right in {len(rest)} of {len(rest)} places" in report["reason"]
    assert crackscout.list_rounds(on_trial)[-1]["report"]["gain"] > 0
    assert bundles.checkpoint_path(on_trial, report["bundle_id"]).exists()
    assert "No model awaits" in invoke("judge", *here).stdout


def test_a_refusal_shows_examples_and_the_next_step(on_trial):
    before, numbers = network_in_use(on_trial), [item.number for item in crackscout.list_disputes(on_trial)]
    shown = invoke("judge", "--yes", ",".join(map(str, numbers)), "-w", on_trial.root).stdout
    assert "Not published: it is right in 0 of" in shown
    assert "The new model misses this crack." in shown
    assert "Add or label real defects like these" in shown
    assert (network_in_use(on_trial), crackscout.list_disputes(on_trial)) == (before, [])


@pytest.mark.parametrize(
    ("answers", "words"), [({1: "no", 99: "no"}, "no place 99"), ({1: "no", 2: "maybe"}, "no answer")]
)
def test_a_bad_answer_is_refused_with_those_beside_it(on_trial, answers, words):
    with pytest.raises(CrackscoutError, match=words):
        crackscout.judge_disputes(on_trial, answers)
    assert not any(item.answer for item in crackscout.list_disputes(on_trial))


def test_putting_another_model_in_use_ends_the_trial(on_trial, seed):
    other = type(seed).pack(seed.manifest.model_copy(update={"release": 7}), seed.graphs, seed.arrays)
    bundles.add_bundle(on_trial, other)
    crackscout.roll_back(on_trial, "bridge", other.id)
    with pytest.raises(CrackscoutError, match="no bridge model awaits"):
        crackscout.judge_disputes(on_trial, {1: "no"})
    assert "before it was judged" in crackscout.list_rounds(on_trial)[-1]["report"]["reason"]


def test_validation_labels_that_are_the_models_own_do_not_decide(scanned, seed):
    workspace = configured(scanned, "[rounds]\nverdict_labels = 2")
    rows = [row for row in crackscout.list_frames(workspace) if row["detections"]]
    for row, split in zip(rows, ("train", "val", "val"), strict=False):
        offered = current_detections(workspace, row["id"]).detections
        label = Label(
            route="dual",
            annotations=[Annotation.of_mask(item.name, item.mask) for item in offered if item.mask],
            classes=["crack"],
        )
        save_label(workspace, row["id"], Labelling(split=split, label=label))
    report = train_as(workspace, seed, min_pixels=10**6)
    assert (report.labels["val"], report.before, report.disputes > 0) == (2, {}, True)


def test_the_second_look_is_released_by_itself_once_and_nothing_is_scored_again(scanned, seed):
    [survey] = crackscout.list_surveys(scanned)
    crackscout.review(scanned, next(item for item in survey.findings if item.name == "crack"), state="rejected")
    report = train_as(scanned, seed)  # which marks just what the seed does
    release = bundles.load_bundle(scanned, bundles.current_bundle_ids(scanned)["bridge"])
    assert (report.published, report.disputes, report.second_look_id) == (False, 0, release.id)
    assert (release.graphs, [item.is_real for item in release.heads.examples]) == (seed.graphs, [False])
    assert unscored_frames(scanned, "bridge", release.id) == []
    assert publishing.publish_second_look(scanned, "bridge") is None
