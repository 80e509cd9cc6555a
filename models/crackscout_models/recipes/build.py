"""Build a seed bundle: python -m crackscout_models.recipes.build FAMILY DATA"""

import argparse
import copy
import sys
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch

from crackscout_edge.geometry.arrays import Image
from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.inference.manifest import Manifest
from crackscout_edge.labels.label import LabelledImage
from crackscout_edge.system.files import write_atomically
from crackscout_models import release, seeds
from crackscout_models.checkpoint import dump_checkpoint
from crackscout_models.network import Network
from crackscout_models.recipes import bridge, road
from crackscout_models.recipes.recipe import Ingredients, Recipe
from crackscout_models.training.loop import Schedule, fit
from crackscout_models.training.pruning import prune
from crackscout_models.training.samples import Source

RECIPES = {"bridge": bridge.RECIPE, "road": road.RECIPE}
_DESCRIBED_SAMPLES, _QUANTISING_SAMPLES, _PRUNING_SAMPLES = 400, 128, 96


def train_stage(recipe: Recipe, ingredients: Ingredients, network: Network, stage: int, folder: Path) -> Source:
    """Trains `network` in place through one stage, numbered from 1, and returns the source that it trained on."""
    source, schedule = ingredients.sources[stage - 1](network), recipe.stages[stage - 1]
    if stage == recipe.pruned_before:
        prune(network, _images_from(source, schedule, _PRUNING_SAMPLES))

    def report(step: int, losses: dict[str, float]) -> None:
        if step % 100 == 0:
            print(stage, step, {name: round(loss, 3) for name, loss in losses.items()}, file=sys.stderr)

    state_file = folder / f"{recipe.design.family}-{stage}.training"
    start = copy.deepcopy(network.state_dict())
    fit(network, source, schedule, absorb=recipe.design.regions_absorb_boxes, state_file=state_file, on_step=report)
    if stage == recipe.averaged_stage:
        network.load_state_dict({name: (start[name] + last) / 2 for name, last in network.state_dict().items()})
    return source


def _images_from(source: Source, schedule: Schedule, count: int) -> list[Image]:
    rng = np.random.default_rng(1)
    return [source(rng, schedule.side).image for _ in range(count)]


def release_seed(recipe: Recipe, network: Network, source: Source, held_out: Sequence[LabelledImage]) -> Bundle:
    schedule = recipe.stages[-1]
    samples = _images_from(source, schedule, _DESCRIBED_SAMPLES)
    training = {"steps": sum(stage.steps for stage in recipe.stages), "batch_size": schedule.batch_size}
    manifest = Manifest(design=recipe.design, release=0, fine_scale=1, training=training)
    bundle = release.export_bundle(network, manifest, samples[:_QUANTISING_SAMPLES])
    bundle = release.calibrated(bundle, held_out, manifest)
    return release.with_statistics(bundle, samples, [{}] * len(samples), (frame.image for frame in held_out))


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a seed bundle. An interrupted run resumes from build/.")
    parser.add_argument("family", choices=RECIPES)
    parser.add_argument("data", type=Path, help="the folder that holds the public datasets")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)  # its threads only get in the way on small crops
    recipe = RECIPES[arguments.family]
    ingredients = recipe.gather(arguments.data)
    torch.manual_seed(0)
    network = Network(recipe.design.classes, deep=recipe.design.deep, pretrained=True)
    for stage in range(1, len(recipe.stages) + 1):
        source = train_stage(recipe, ingredients, network, stage, Path("build"))
    bundle = release_seed(recipe, network, source, ingredients.held_out)
    write_atomically(seeds.bundle_path(arguments.family), bundle.content, private=False)
    write_atomically(seeds.checkpoint_path(arguments.family), dump_checkpoint(network), private=False)


if __name__ == "__main__":
    main()
