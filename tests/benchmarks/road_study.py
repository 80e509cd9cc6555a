"""CRAAC's modules on a camera that the model has not seen: python -m tests.benchmarks.road_study FOLDER [ARM ...]

The seed has trained on the motorbike's frames, so a model is first trained by its recipe without them. They are then
the pool, of which two rounds label a third. An interrupted run resumes.
"""

import csv
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import torch

from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.system.settings import Settings
from crackscout_models.checkpoint import dump_checkpoint
from crackscout_models.network import Network
from crackscout_models.recipes import build, road
from crackscout_models.recipes.data import groups_by_file_name
from crackscout_models.recipes.recipe import Ingredients, Recipe
from crackscout_models.recipes.road_data import RoadFrames
from crackscout_models.studies.plan import Plan
from crackscout_models.studies.study import run_study
from crackscout_models.training.loop import Schedule
from tests.public_data import DATA

SEEDS, ROUNDS, LABELS, STEPS, SHORT_SIDE_PX = 5, 2, 125, 120, 288
FIRST_LAYERS = "trunk.stem", "trunk.to_stride_4"
SCHEDULE = Schedule(1500, 2e-3, side=224, weight_decay=0.06, echoes=2, muon=True, frozen=FIRST_LAYERS)


def without_the_motorbike(data):
    frames = RoadFrames.read(data)
    samples = road.training_samples(replace(frames, boxed=frames.masked))
    return Ingredients((lambda _: samples,), [frame for frame in frames.held_out if not frame.label.checks("patch")])


def first_model(folder):
    """Returns the bundle and checkpoint that the study starts from."""
    bundle_file, checkpoint_file = folder / "first.bundle", folder / "first.safetensors"
    if not bundle_file.exists():
        design = road.RECIPE.design.model_copy(update={"short_side_px": SHORT_SIDE_PX})
        recipe = Recipe(design, (SCHEDULE,), without_the_motorbike)
        ingredients = recipe.gather(DATA)
        torch.manual_seed(0)
        network = Network(design.classes, deep=design.deep, pretrained=True)
        source = build.train_stage(recipe, ingredients, network, 1, folder)
        checkpoint_file.write_bytes(dump_checkpoint(network))
        bundle_file.write_bytes(build.release_seed(recipe, network, source, ingredients.held_out).content)
    return Bundle.parse(bundle_file.read_bytes()), checkpoint_file.read_bytes()


def joined_pool(folder):
    """Returns a copy of road-boxes whose training part also holds road-boxes-more."""
    if not (table := folder / "metadata.csv").exists():
        shutil.copytree(DATA / "road-boxes", folder, ignore=lambda *_: [table.name], dirs_exist_ok=True)
        for part in ("images", "annotations"):
            shutil.copytree(DATA / "road-boxes-more" / part, folder / "train" / part, dirs_exist_ok=True)
        groups = [groups_by_file_name(DATA / name / table.name) for name in ("road-boxes", "road-boxes-more")]
        with table.open("w", newline="") as file:
            csv.writer(file).writerows([("file", "group"), *(groups[0] | groups[1]).items()])
    return folder


def main(folder, arms):
    cv2.setNumThreads(1)
    folder.mkdir(parents=True, exist_ok=True)
    start = first_model(folder)
    settings = Settings(rounds={"budget": LABELS}, training={"steps": STEPS})
    plan = Plan(dataset=joined_pool(folder.resolve() / "pool"), bundle_id=start[0].id, rounds=ROUNDS, settings=settings)
    for arm in run_study(folder / "study", plan, start, arms or ["plain", "al", "craac"], SEEDS):
        print(f"{arm.arm}: clicks saved {arm.clicks_saved.in_words('+.1%')}, mAP50 {arm.difference.in_words('+.3f')}")
        for measure in ("box_ap50", "box_ar50", "clicks", "clicks_uncorrected", "clicks_unaided"):
            print(f"  {measure}: last {arm.final[measure].in_words()}, mean {arm.over_rounds[measure].in_words()}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
