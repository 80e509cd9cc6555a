"""CRAAC's measure of effort: the edits that turn pre-labels into the truth, and their clicks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.geometry.arrays import Floats

DELETE_CLICKS, CHANGE_CLICKS, RESIZE_CLICKS, ADD_CLICKS = 1, 2, 4, 6
_MATCH_IOU, _EXACT_IOU = 0.5, 0.75


class BoxEdit(NamedTuple):
    before: Annotation | None  # None: added
    after: Annotation | None  # None: deleted
    resized: bool = False

    @property
    def clicks(self) -> int:
        if self.before is None or self.after is None:
            return ADD_CLICKS if self.after else DELETE_CLICKS
        return CHANGE_CLICKS * (self.before.name != self.after.name) + RESIZE_CLICKS * self.resized


def overlaps_of(first: Sequence[Annotation], second: Sequence[Annotation]) -> Floats:
    """Returns the IoU of each box of `first` with each of `second`."""
    return boxes.pairwise_iou(
        *(np.array([item.xyxy for item in items], float).reshape(-1, 4) for items in (first, second))
    )


def edits_between(prelabels: Sequence[Annotation], truth: Sequence[Annotation]) -> list[BoxEdit]:
    """Returns the edits of a reviewer who keeps, for each true defect, the pre-label that is the least work."""
    overlap = overlaps_of(prelabels, truth)
    options = [
        (BoxEdit(prelabels[row], truth[column], bool(overlap[row, column] < _EXACT_IOU)), row, column)
        for row, column in np.argwhere(overlap >= _MATCH_IOU).tolist()
    ]
    edits, unused, unfound = [], set(range(len(prelabels))), set(range(len(truth)))
    for edit, row, column in sorted(options, key=lambda option: (option[0].clicks, -overlap[option[1:]])):
        if row in unused and column in unfound:
            edits.append(edit)
            unused.remove(row)
            unfound.remove(column)
    return (
        edits
        + [BoxEdit(prelabels[i], None) for i in sorted(unused)]
        + [BoxEdit(None, truth[i]) for i in sorted(unfound)]
    )


def count_clicks(prelabels: Sequence[Annotation], truth: Sequence[Annotation]) -> int:
    return sum(edit.clicks for edit in edits_between(prelabels, truth))
