"""From T passes over shared proposals to one list of instances."""

from dataclasses import dataclass

import numpy as np

from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.arrays import Bools, Floats, Ints

MATCH_IOU = 0.5
_FOUND_FROM = 0.01  # below this a pass has not found the proposal


@dataclass(frozen=True)
class Consensus:
    proposals: Ints  # each instance's leading proposal
    class_indices: Ints
    probability: Floats  # instance x pass; 0 where the pass missed it
    xyxy: Floats  # instance x pass x 4; meaningless where the pass missed it

    @property
    def mean_xyxy(self) -> Floats:
        found = (self.probability > 0)[..., None]
        return (self.xyxy * found).sum(axis=1) / found.sum(axis=1)


def match_passes(class_probability: Floats, xyxy: Floats, distinct: Bools) -> Consensus:
    """Runs NMS within each pass, then matches what is left across passes.

    `class_probability` is pass x proposal x class, without the background. `distinct` proposals are known to be
    separate things however their boxes overlap, as two parallel diagonal cracks are.
    """
    defect = np.maximum(class_probability.sum(axis=2), 1e-6)  # 0 is kept for a miss
    classes = class_probability.mean(axis=0).argmax(axis=1)
    mean_xyxy = xyxy.mean(axis=0)
    free = np.tile(distinct, (len(defect), 1))
    for number, (scores, corners) in enumerate(zip(defect, xyxy, strict=True)):
        rivals = np.flatnonzero((scores > _FOUND_FROM) & ~distinct)
        kept = boxes.non_maximum_suppression(corners[rivals], scores[rivals], classes[rivals], MATCH_IOU)
        free[number, rivals[kept]] = True

    passes = np.arange(len(defect))
    leaders, members = [], []
    for leader in np.argsort(-(defect * free).sum(axis=0), kind="stable").tolist():
        if not free[:, leader].any():
            continue
        member = np.where(free[:, leader], leader, -1)
        if not distinct[leader] and (member < 0).any():  # in those passes a neighbour may have won the NMS
            overlap = boxes.iou(xyxy, mean_xyxy[leader]) * (free & ~distinct & (classes == classes[leader]))
            member = np.where((member < 0) & (overlap.max(axis=1) >= MATCH_IOU), overlap.argmax(axis=1), member)
        free[passes[member >= 0], member[member >= 0]] = False
        leaders.append(leader)
        members.append(member)
    chosen = np.array(members, np.intp).reshape(-1, len(passes))
    leading = np.array(leaders, np.intp)
    return Consensus(leading, classes[leading], defect[passes, chosen] * (chosen >= 0), xyxy[passes, chosen])
