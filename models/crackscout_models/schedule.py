"""How long a fine-tuning runs. It needs no torch, so that a round can say so beforehand."""

from collections.abc import Iterable

from crackscout_edge.labels.label import Label
from crackscout_edge.system.settings import TrainingSettings

_BOXES, _CLEAN, _VERDICT = 0.25, 0.05, 0.1  # what each is worth beside a mask
_FEWEST_STEPS, _MOST_STEPS, _FEW_MASKS, _GROWTH = 300, 6000, 20, 2 / 3


def worth_in_masks(labels: Iterable[Label], verdicts: int) -> float:
    """Measures how much there is to learn from. Each checked region of a large frame counts as a label."""

    def worth(label: Label) -> float:
        return _CLEAN if not label.annotations else 1 if label.teaches_segmenter else _BOXES

    return sum(worth(label) * len(label.checked or [None]) for label in labels) + _VERDICT * verdicts


def steps_for(masks: float, settings: TrainingSettings) -> int:
    """Returns the settings' number of steps, or else one that grows with the labels' worth in masks."""
    return settings.steps or min(_MOST_STEPS, int(round(_FEWEST_STEPS * max(1, masks / _FEW_MASKS) ** _GROWTH, -1)))
