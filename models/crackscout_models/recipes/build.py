"""Build a seed bundle: python -m crackscout_models.recipes.build FAMILY DATA"""

import argparse
import sys
from pathlib import Path

import cv2
import numpy as np
import torch

from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.inference.manifest import Manifest
from crackscout_edge.system.files import write_atomically
from crackscout_models import release, seeds
from crackscout_models.checkpoint import dump_checkpoint
from crackscout_models.network import Network
from crackscout_models.recipes import bridge, road
from crackscout_models.recipes.recipe import Ingredients, Recipe
from crackscout_models.training.loop import fit

RECIPES = {"bridge": bridge.RECIPE, "road": road.RECIPE}
_DESCRIBED_SAMPLES, _QUANTISING_SAMPLES = 400, 128


def train_seed(recipe: Recipe, ingredients: Ingredients, folder: Path) -> Network:
    torch.manual_seed(0)
    network = Network(recipe.design.classes, deep=recipe.design.deep, pretrained=True)

    def report(step: int, losses: dict[str, float]) -> None:
        if step % 100 == 0:
            print(step, {name: round(loss, 3) for name, loss in losses.items()}, file=sys.stderr)

    absorb = recipe.design.regions_absorb_boxes
    for stage, (source, schedule) in enumerate(zip(ingredients.sources, recipe.stages, strict=True), 1):
        state_file = folder / f"{recipe.design.family}-{stage}.training"
        fit(network, source, schedule, absorb=absorb, state_file=state_file, on_step=report)
    return network


def release_seed(recipe: Recipe, ingredients: Ingredients, network: Network) -> Bundle:
    rng, schedule = np.random.default_rng(1), recipe.stages[-1]
    samples = [ingredients.sources[-1](rng, schedule.side).image for _ in range(_DESCRIBED_SAMPLES)]
    training = {"steps": sum(stage.steps for stage in recipe.stages), "batch_size": schedule.batch_size}
    manifest = Manifest(design=recipe.design, release=0, fine_scale=1, training=training)
    bundle = release.export_bundle(network, manifest, samples[:_QUANTISING_SAMPLES])
    bundle = release.calibrated(bundle, ingredients.held_out, manifest)
    return release.with_statistics(
        bundle, samples, [{}] * len(samples), (frame.image for frame in ingredients.held_out)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a seed bundle. An interrupted run resumes from build/.")
    parser.add_argument("family", choices=RECIPES)
    parser.add_argument("data", type=Path, help="the folder that holds the public datasets")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)  # its threads only get in the way on small crops
    recipe = RECIPES[arguments.family]
    ingredients = recipe.gather(arguments.data)
    network = train_seed(recipe, ingredients, Path("build"))
    write_atomically(
        seeds.bundle_path(arguments.family), release_seed(recipe, ingredients, network).content, private=False
    )
    write_atomically(seeds.checkpoint_path(arguments.family), dump_checkpoint(network), private=False)


if __name__ == "__main__":
    main()
