"""How long a fine-tuning runs. It needs no torch, so that a round can say so beforehand."""

from collections.abc import Iterable

from crackscout_edge.inference.manifest import Design, Manifest
from crackscout_edge.labels.label import Label
from crackscout_edge.system.settings import TrainingSettings

_BOXES, _CLEAN, _VERDICT = 0.25, 0.05, 0.1  # what each is worth beside a mask
_FEW_MASKS, _STEPS_FOR_FEW, _GROWTH = 10, 120, 0.75
_FEWEST_FOR_NEW_THINGS, _MOST_STEPS = 300, 6000


def worth_in_masks(labels: Iterable[Label], verdicts: int) -> float:
    """Measures how much there is to learn from. Each checked region of a large frame counts as a label."""

    def worth(label: Label) -> float:
        return _CLEAN if not label.annotations else 1 if label.teaches_segmenter else _BOXES

    return sum(worth(label) * len(label.checked or [None]) for label in labels) + _VERDICT * verdicts


def steps_for(masks: float, settings: TrainingSettings, *, refines_lines: bool = False) -> int:
    """Returns the settings' number of steps, or else one that grows with the labels' worth in masks.

    A model that only `refines_lines` which it can already find soon overfits a few labels.
    """
    steps = int(round(_STEPS_FOR_FEW * max(1, masks / _FEW_MASKS) ** _GROWTH, -1))
    return settings.steps or min(_MOST_STEPS, max(steps, 0 if refines_lines else _FEWEST_FOR_NEW_THINGS))


def is_refinement(parent: Manifest, design: Design) -> bool:
    """Whether the parent descends from a seed and knows every class. Otherwise it would water down what is new."""
    return parent.from_seed and design.classes == parent.design.classes
