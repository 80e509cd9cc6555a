"""The detector's proposals for a training batch, by the same rule as at inference."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from crackscout_edge.geometry import boxes
from crackscout_edge.inference.classes import Classes
from crackscout_edge.inference.manifest import RegionRule
from crackscout_edge.inference.proposals import CONTEXT_STRIDE, Proposals, cell_centres, dense_boxes, propose
from crackscout_edge.inference.regions import CellMap, find_regions
from crackscout_models.network import Network

_PROPOSALS_PER_SAMPLE = 16


@dataclass(frozen=True)
class Dense:
    """The dense head's answer, as sample x cell x (classes, or xyxy)."""

    logits: Tensor
    xyxy: Tensor
    centres: Tensor
    side: int

    @classmethod
    def of(cls, network: Network, context: Tensor) -> Dense:
        logits, sides = (output.flatten(2).transpose(1, 2) for output in network.dense(context))
        centres = torch.as_tensor(cell_centres(*np.indices(context.shape[2:]).reshape(2, -1)))
        return cls(logits, dense_boxes(centres, sides.clamp(max=4).exp()), centres, context.shape[2] * CONTEXT_STRIDE)

    def propose(self, index: int, segment_logits: Tensor | None, classes: Classes, *, absorb: bool) -> Proposals:
        rule, regions = RegionRule(), []
        if segment_logits is not None:
            probability = segment_logits[index].sigmoid().numpy(force=True)
            regions = find_regions(CellMap.from_dense(probability, rule.link), rule)[:_PROPOSALS_PER_SAMPLE]
        xyxy = boxes.clip(self.xyxy[index].numpy(force=True), self.side, self.side)
        logits = self.logits[index].numpy(force=True)
        return propose(xyxy, logits, regions, classes, limit=_PROPOSALS_PER_SAMPLE, absorb=absorb)


def region_inputs(proposals: Mapping[int, Proposals]) -> tuple[Tensor, Tensor, Tensor]:
    """Returns the region head's rois, priors and shapes, from proposals by their sample's place in the batch."""
    rois = [np.insert(found.xyxy, 0, index, axis=1) for index, found in proposals.items()]
    priors, shapes = [found.prior for found in proposals.values()], [found.shape for found in proposals.values()]
    return torch.as_tensor(np.vstack(rois)), torch.as_tensor(np.vstack(priors)), torch.as_tensor(np.vstack(shapes))
