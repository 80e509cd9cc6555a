"""What a seed bundle is made from."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from crackscout_edge.inference.manifest import Design
from crackscout_edge.labels.label import LabelledImage
from crackscout_models.network import Network
from crackscout_models.training.loop import Schedule
from crackscout_models.training.samples import Source


@dataclass(frozen=True)
class Ingredients:
    sources: tuple[Callable[[Network], Source], ...]  # for each stage, from the network that the last one left
    held_out: list[LabelledImage]  # for calibration and the bundle's statistics


@dataclass(frozen=True)
class Recipe:
    design: Design
    stages: tuple[Schedule, ...]
    gather: Callable[[Path], Ingredients]
    pruned_before: int | None = None  # the number, from 1, of the first stage that trains a slim trunk
    averaged_stage: int | None = None  # one that overfits, and so ends half-way between its first weights and its last
