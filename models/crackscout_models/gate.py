"""The release gate: both models' scores on the same validation labels, and the verdict."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from crackscout_edge.inference.classes import Classes


class GateResult(NamedTuple):
    passed: bool
    reason: str


@dataclass(frozen=True)
class RoundReport:
    """What a training came to."""

    family: str
    published: bool
    passed: bool  # the gate; only a study publishes what has not
    reason: str
    bundle_id: str | None
    labels: dict[str, int]
    before: dict[str, float]
    after: dict[str, float]
    gain: float  # in the validation score of the model in use


def validation_score(scores: Mapping[str, float]) -> float:
    """The protocol's validation score: (AP + IoU) / 2, or whichever of the two the labels can give."""
    parts = [scores[name] for name in ("box_ap50", "iou") if name in scores]
    return sum(parts) / max(len(parts), 1)


def judge_release(before: Mapping[str, float], after: Mapping[str, float], known: Classes) -> GateResult:
    """`known` are the current model's classes: finding a new class does not make up for losing an old one."""
    new, current = validation_score(after), validation_score(before)
    comparison = f"its validation score is {new:.3f}, against the current model's {current:.3f}"
    if new <= current:
        return GateResult(False, comparison)
    for noun, kinds in ("cracks", {"crack"}), ("defects", {known.kind_of(kind.name) for kind in known.defects}):
        was, now = (sum(scores.get(f"missed {kind}", 0) for kind in kinds) for scores in (before, after))
        if now > was:
            return GateResult(
                False, f"it misses {now:g} {noun} where the current model misses {was:g}, although {comparison}"
            )
    return GateResult(True, comparison)
