"""The second look's heads: logistic models over the backbone's features, small enough to travel in a bundle."""

from __future__ import annotations

from functools import cache, cached_property
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, model_validator

from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.system.files import sha256

HEADS_FILE = "heads.json"  # in a bundle
LIKELY = 0.5  # a finding with a lower probability is doubtful
PATCH_FEATURES, SHAPE_FEATURES = 768, 11
LINE_FEATURES = PATCH_FEATURES + SHAPE_FEATURES + 1  # the last is the detector's logit
REGION_FEATURES = 2


class Head(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    mean: tuple[float, ...]
    weights: tuple[float, ...]
    bias: float

    def logits(self, features: Floats) -> Floats:
        """Returns the logit of each row of features. A feature that is NaN counts as an average one."""
        return np.nan_to_num(features - np.array(self.mean, np.float32)) @ np.array(self.weights) + self.bias


class AreaHeads(BaseModel):
    model_config = ConfigDict(frozen=True)

    patches: dict[str, Head]  # by class: whether a patch shows it
    region: Head  # whether a connected run of such patches is a real defect


class Heads(BaseModel):
    model_config = ConfigDict(frozen=True)

    backbone: Literal["dinov2-small"] = "dinov2-small"
    lines: dict[str, Head] = {}  # by segment class: whether one of the detector's lines is a real defect
    areas: AreaHeads | None = None

    @model_validator(mode="after")
    def _check_sizes(self) -> Heads:
        sized = [(head, LINE_FEATURES) for head in self.lines.values()]
        if self.areas:
            sized += [(head, PATCH_FEATURES) for head in self.areas.patches.values()]
            sized.append((self.areas.region, REGION_FEATURES))
        if any(not len(head.mean) == len(head.weights) == size for head, size in sized):
            raise ValueError("a head does not fit the backbone's features")
        return self

    @cached_property
    def id(self) -> str:
        return sha256(self.model_dump_json().encode())


def shipped_heads_path(family: str) -> Path:
    return Path(__file__).with_name(f"{family}.{HEADS_FILE}")


@cache
def shipped_heads(family: str) -> Heads | None:
    """Returns the heads for a family's bundles that carry none of their own."""
    path = shipped_heads_path(family)
    return Heads.model_validate_json(path.read_bytes()) if path.exists() else None
