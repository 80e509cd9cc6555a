"""CRAAC's five scores of a frame, under the paper's letters."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from crackscout_edge.inference.prediction import Detection
from crackscout_edge.system.settings import CraacSettings


class Instances(BaseModel):
    """What the scores need of a frame's detections."""

    model_config = ConfigDict(frozen=True)

    box_loss: float
    mask_loss: float
    confidence: float
    best_probability: float
    counts: dict[str, int]  # by class

    @classmethod
    def of(cls, detections: Sequence[Detection], rejected: Sequence[Detection]) -> Instances:
        """Sums up a frame. The losses are over all regions, so one whose proposals were all rejected can be hard."""
        regions = [*detections, *rejected]
        return cls(
            box_loss=fmean([item.box_loss for item in regions] or [0]),
            mask_loss=fmean([item.mask_loss for item in regions] or [0]),
            confidence=fmean([item.probability for item in detections] or [1]),
            best_probability=max((item.probability for item in detections), default=0),
            counts=Counter(item.name for item in detections),
        )


class Scores(NamedTuple):
    B: float  # predicted box loss
    M: float | None  # predicted mask loss; None where no masks exist
    A: int  # the number of instances
    C: float  # their mean classification uncertainty
    V: float  # the mean rarity of their classes


def rarities(names: Sequence[str], labelled: Mapping[str, int], settings: CraacSettings) -> dict[str, float]:
    """Returns V of each class: 1 - its share of the labelled instances, times the user's weight for it."""
    total = max(sum(labelled.values()), 1)
    weights = {name.strip().casefold(): weight for name, weight in settings.class_weights.items()}
    return {name: weights.get(name.casefold(), 1) * (1 - labelled.get(name, 0) / total) for name in names}


def five_scores(instances: Instances, rarity: Mapping[str, float], *, has_masks: bool) -> Scores:
    count = sum(instances.counts.values())
    mean_rarity = sum(rarity[name] * number for name, number in instances.counts.items()) / max(count, 1)
    return Scores(
        instances.box_loss, instances.mask_loss if has_masks else None, count, 1 - instances.confidence, mean_rarity
    )


def informativeness(scores: Scores, settings: CraacSettings) -> float:
    """Returns S = w_B B + w_M M + w_A A + the mean over instances of (w_C C + w_V V)."""
    return (
        settings.box_loss_weight * scores.B
        + settings.mask_loss_weight * (scores.M or 0)
        + settings.abundance_weight * scores.A
        + settings.confidence_weight * scores.C
        + settings.rarity_weight * scores.V
    )
