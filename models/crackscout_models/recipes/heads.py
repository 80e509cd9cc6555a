"""Fit a family's shipped heads: python -m crackscout_models.recipes.heads FAMILY DATA [BUNDLE ...]"""

import argparse
import pickle
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.inference.model import Model
from crackscout_edge.inference.second_look.appearance import PROJECTION_PATH
from crackscout_edge.inference.second_look.heads import Heads, shipped_heads_path
from crackscout_edge.system.files import write_atomically
from crackscout_edge.system.settings import InferenceSettings
from crackscout_models import seeds
from crackscout_models.recipes.appearance import fit_projection
from crackscout_models.recipes.area_heads import area_views, fit_area_heads
from crackscout_models.recipes.box_heads import fit_box_heads, held_out_examples, training_examples
from crackscout_models.recipes.line_heads import fit_line_head, line_examples

Item = TypeVar("Item")


def cached(name: str, make: Callable[[], Iterable[Item]]) -> list[Item]:
    """Returns the items from build/, where they are put the first time. Delete them after changing a feature."""
    if not (path := Path("build", f"heads-{name}.pickle")).exists():
        write_atomically(path, pickle.dumps(list(make())))
    return pickle.loads(path.read_bytes())


def _examples(gather: Callable[[Model, Path], Iterable[Item]], models: Sequence[Model], data: Path) -> list[Item]:
    return [
        item
        for model in models
        for item in cached(f"{model.bundle.id[:12]}-{gather.__name__}", partial(gather, model, data))
    ]


def _bridge_heads(models: Sequence[Model], data: Path) -> tuple[Heads, dict[str, float]]:
    line_head, line_scores = fit_line_head(examples := _examples(line_examples, models, data))
    area_heads, area_scores = fit_area_heads(views := cached("areas", partial(area_views, data)))
    if not PROJECTION_PATH.exists():  # users' verdicts depend on the one that has shipped
        np.save(PROJECTION_PATH, fit_projection(examples, views))
    return Heads(lines={"crack": line_head}, areas=area_heads), line_scores | area_scores


def _road_heads(models: Sequence[Model], data: Path) -> tuple[Heads, dict[str, float]]:
    training, held_out = _examples(training_examples, models, data), _examples(held_out_examples, models[:1], data)
    boxes, scores = fit_box_heads(training, held_out)
    return Heads(boxes=boxes), scores


_FITTERS = {"bridge": _bridge_heads, "road": _road_heads}


def main() -> None:
    parser = argparse.ArgumentParser(description="Fit the second look's heads. Features are kept in build/.")
    parser.add_argument("family", choices=_FITTERS)
    parser.add_argument("data", type=Path, help="the folder that holds the public datasets")
    parser.add_argument("bundles", type=Path, nargs="*", help="earlier seeds, whose mistakes the heads must know too")
    arguments = parser.parse_args()
    paths = seeds.bundle_path(arguments.family), *arguments.bundles
    models = [Model(Bundle.parse(path.read_bytes()), InferenceSettings(threads=1)) for path in paths]
    heads, scores = _FITTERS[arguments.family](models, arguments.data)
    for name, score in scores.items():
        print(f"{name}: {score:.4f}")
    write_atomically(shipped_heads_path(arguments.family), f"{heads.model_dump_json()}\n".encode(), private=False)


if __name__ == "__main__":
    main()
