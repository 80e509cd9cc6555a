"""The release gate: both models' scores on the same evidence, the verdict, and what to do about a refusal."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from typing_extensions import TypedDict

from crackscout_edge.inference.classes import Classes

if TYPE_CHECKING:
    from crackscout_models.disputes import Disagreement

_EXAMPLES = 5
_MORE_DEFECTS = "Add or label real defects like these in other frames, then train again."
_MORE_REJECTIONS = "Reject false findings like these in other frames, then train again."
MORE_LABELS = "Review more findings, or label a batch, then train again."


class GateResult(NamedTuple):
    passed: bool
    reason: str


class Example(TypedDict):
    """A place that the new model has wrong, and the current one right."""

    frame_id: str
    shape: dict[str, Any]  # an `Annotation`
    fault: Literal["missed", "false"]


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
    disputes: int = 0  # places that people must judge before the gate can decide
    examples: list[Example] = field(default_factory=list)  # of why it was refused
    next_step: str | None = None
    second_look_id: str | None = None  # a release with the old network and the second look as it has been taught


def validation_score(scores: Mapping[str, float]) -> float:
    """Returns the score that the gate compares: people's judgement, or centre-line IoU for outlined cracks.

    Otherwise it is the protocol's (AP + IoU) / 2, or whichever of the two the labels can give.
    """
    if "judged_iou" in scores:
        return scores["judged_iou"]
    if "centre_line_iou" in scores and [name for name in scores if name.startswith("missed ")] == ["missed crack"]:
        return scores["centre_line_iou"]
    parts = [scores[name] for name in ("box_ap50", "iou") if name in scores]
    return sum(parts) / max(len(parts), 1)


def judge_release(before: Mapping[str, float], after: Mapping[str, float], known: Classes) -> GateResult:
    """Returns whether a candidate passes, and why. Finding a new class does not make up for losing a `known` one."""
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
    was, now = (scores.get("false_findings", 0) for scores in (before, after))
    # Two counts of rare events differ by about the root of their sum by chance. Each defect gained excuses one more.
    if now - was > 1 + math.sqrt(was + now) + max(0, _missed(before) - _missed(after)):
        return GateResult(
            False, f"it makes {now:g} false findings where the current model makes {was:g}, although {comparison}"
        )
    return GateResult(True, comparison)


def _missed(scores: Mapping[str, float]) -> float:
    return sum(count for name, count in scores.items() if name.startswith("missed "))


def explain_refusal(judged: Sequence[tuple[Disagreement, bool]]) -> tuple[list[Example], str]:
    """Returns the new model's worst places, from whether each disagreement is a real defect, and the next step."""
    wrong = [item for item, is_real in judged if is_real != item.by_new]
    worst = sorted(wrong, key=lambda item: (not item.is_whole, -item.length_px))[:_EXAMPLES]
    examples = [
        Example(
            frame_id=item.frame_id, shape=item.shape.model_dump(mode="json"), fault="false" if item.by_new else "missed"
        )
        for item in worst
    ]
    if not worst:
        return [], MORE_LABELS
    return examples, _MORE_REJECTIONS if 2 * sum(item.by_new for item in worst) > len(worst) else _MORE_DEFECTS
