"""The second look's heads: logistic models over the backbone's features, small enough to travel in a bundle."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, model_validator

from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.inference.second_look.appearance import Impression
from crackscout_edge.system.files import Digest, sha256

HEADS_FILE = "heads.json"  # in a bundle
LIKELY = 0.5  # a finding with a lower probability is doubtful
PATCH_FEATURES, SHAPE_FEATURES = 768, 11
LINE_FEATURES = PATCH_FEATURES + SHAPE_FEATURES + 1  # the last is the detector's logit
REGION_FEATURES = 5


class Head(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    mean: tuple[float, ...]
    weights: tuple[float, ...]
    bias: float

    @property
    def id(self) -> str:
        return sha256(np.array([*self.mean, *self.weights, self.bias]).tobytes())[:16]

    def logits(self, features: Floats) -> Floats:
        """Returns the logit of each row of features. A feature that is NaN counts as an average one."""
        return np.nan_to_num(features - np.array(self.mean, np.float32)) @ np.array(self.weights) + self.bias

    def boosted(self, logit: float) -> Head:
        return self.model_copy(update={"bias": self.bias + logit})

    def averaged_with(self, other: Head) -> Head:
        """Returns the head whose logit is the mean of the two."""
        weights, bias = np.add(self.weights, other.weights) / 2, (self.bias + other.logits(np.array(self.mean))) / 2
        return Head(mean=self.mean, weights=tuple(weights.tolist()), bias=float(bias))


class AreaHeads(BaseModel):
    model_config = ConfigDict(frozen=True)

    patches: dict[str, Head]  # by class: whether a patch shows it
    region: Head  # whether a connected run of such patches is a real defect


class JudgedFinding(NamedTuple):
    """A person's verdict on a finding, as the second look learns from it."""

    revision_id: Digest
    kind: str
    is_real: bool
    impression: Impression


class Heads(BaseModel):
    model_config = ConfigDict(frozen=True)

    backbone: Literal["dinov2-small"] = "dinov2-small"
    lines: dict[str, Head] = {}  # by segment class: whether one of the detector's lines is a real defect
    boxes: dict[str, Head] = {}  # by kind of defect: the same of a road's boxes
    areas: AreaHeads | None = None
    examples: tuple[JudgedFinding, ...] = ()  # the office's verdicts, the latest last

    @model_validator(mode="after")
    def _check_sizes(self) -> Heads:
        sized = [(head, LINE_FEATURES) for head in (*self.lines.values(), *self.boxes.values())]
        if self.areas:
            sized += [(head, PATCH_FEATURES) for head in self.areas.patches.values()]
            sized.append((self.areas.region, REGION_FEATURES))
        if any(not len(head.mean) == len(head.weights) == size for head, size in sized):
            raise ValueError("a head does not fit the backbone's features")
        return self

    def head_for(self, kind: str) -> Head | None:
        """Returns the head that judges the detector's finds of one kind."""
        return self.lines.get(kind) or self.boxes.get(kind)

    def with_area_heads(self, patches: Mapping[str, Head]) -> Heads:
        if not self.areas or not patches:
            return self
        return Heads(
            **{**dict(self), "areas": AreaHeads(patches={**self.areas.patches, **patches}, region=self.areas.region)}
        )

    @cached_property
    def id(self) -> str:
        """Names what an impression depends on. Verdicts come after it, and need no new look."""
        return sha256(self.model_dump_json(exclude={"examples"}).encode())


def shipped_heads_path(family: str) -> Path:
    return Path(__file__).with_name(f"{family}.{HEADS_FILE}")


@cache
def shipped_heads(family: str) -> Heads | None:
    """Returns the heads for a family's bundles that carry none of their own."""
    path = shipped_heads_path(family)
    return Heads.model_validate_json(path.read_bytes()) if path.exists() else None
