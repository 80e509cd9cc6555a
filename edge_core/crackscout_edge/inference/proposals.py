"""The detector's first stage: boxes from the dense head, and the segmenter's regions."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.arrays import Bools, Floats, Ints, logit, sigmoid
from crackscout_edge.inference.classes import Classes
from crackscout_edge.inference.regions import Region

CONTEXT_STRIDE = 16
DENSE_FLOOR = 0.02
DENSE_NMS_IOU = 0.6
MAX_DENSE_CELLS = 3000
SHAPE_FEATURES = 5
_VOTING_IOU = 0.5
_FULL_SIZE_PX = 384  # the largest box that training sees; larger ones are described as this size


@dataclass(frozen=True)
class Proposals:
    """The regions come first, in their own order."""

    xyxy: Floats
    prior: Floats  # proposal x class: logits against the background, which the region head corrects
    shape: Floats  # proposal x SHAPE_FEATURES
    regions: list[Region]

    @property
    def is_region(self) -> Bools:
        return np.arange(len(self.xyxy)) < len(self.regions)


def propose(
    dense_xyxy: Floats, dense_logits: Floats, regions: list[Region], classes: Classes, *, limit: int, absorb: bool
) -> Proposals:
    """Joins both sources. With `absorb`, a region replaces the boxes of its kind along it, so a crack stays whole."""
    best = dense_logits.max(axis=1, initial=-np.inf)
    likely = np.flatnonzero(best > logit(np.array(DENSE_FLOOR)))
    likely = likely[np.argsort(-best[likely], kind="stable")[:MAX_DENSE_CELLS]]
    region_xyxy = np.array([region.xyxy for region in regions], np.float32).reshape(-1, 4)
    kept = likely[
        boxes.non_maximum_suppression(
            dense_xyxy[likely], np.exp(best[likely]), dense_logits[likely].argmax(axis=1), DENSE_NMS_IOU
        )
    ]
    segment_ids = np.array([classes.segment_id(kind.name) for kind in classes.defects])
    if absorb:
        kinds = segment_ids[dense_logits[kept].argmax(axis=1)]
        kept = kept[~_along_a_region(dense_xyxy[kept], kinds, regions, region_xyxy)]
    kept = kept[:limit]

    drawn = np.array([region.segment_id == segment_ids for region in regions]).reshape(-1, len(segment_ids))
    confidence = np.array([region.mean_probability for region in regions], np.float32)
    region_prior = np.where(drawn, logit(confidence)[:, None] - 2, -8)
    xyxy = np.vstack([region_xyxy, dense_xyxy[kept]])
    return Proposals(
        xyxy=xyxy.astype(np.float32),
        prior=np.vstack([region_prior, dense_logits[kept]]).astype(np.float32),
        shape=_describe(xyxy, regions, confidence),
        regions=regions,
    )


def box_voting(proposals: Proposals, dense_xyxy: Floats, dense_logits: Floats) -> Proposals:
    """Moves each box to the mean of the dense boxes around it, weighted by their overlap and their score."""
    first, xyxy = len(proposals.regions), proposals.xyxy.copy()
    overlap = boxes.pairwise_iou(xyxy[first:], dense_xyxy)
    weights = (overlap > _VOTING_IOU) * overlap**2 * sigmoid(dense_logits.T[proposals.prior[first:].argmax(axis=1)])
    xyxy[first:] = weights @ dense_xyxy / weights.sum(axis=1, keepdims=True)
    return replace(proposals, xyxy=xyxy)


def _along_a_region(xyxy: Floats, segment_ids: Ints, regions: list[Region], region_xyxy: Floats) -> Bools:
    along = np.zeros(len(xyxy), bool)
    touching = boxes.intersection(xyxy[:, None], region_xyxy[None]) > 0
    touching &= segment_ids[:, None] == [region.segment_id for region in regions]
    for number in np.flatnonzero(touching.any(axis=0)):
        near, region = np.flatnonzero(touching[:, number]), regions[number]
        points = np.column_stack([region.xs, region.ys])[:: max(1, len(region.xs) // 500)]
        along[near] |= boxes.contain(xyxy[near], points).any(axis=1)
    return along


def _describe(xyxy: Floats, regions: list[Region], confidence: Floats) -> Floats:
    sides = np.clip(xyxy[:, 2:] - xyxy[:, :2], 1, _FULL_SIZE_PX)
    pixel_counts = np.array([len(region.xs) for region in regions]).clip(1, 16 * _FULL_SIZE_PX)
    shape = np.zeros((len(xyxy), SHAPE_FEATURES), np.float32)
    shape[:, :2] = np.log(sides / 64)
    shape[: len(regions), 2:] = np.column_stack([np.ones(len(regions)), np.log(pixel_counts / 256), logit(confidence)])
    return shape


def cell_centres(rows: Ints, columns: Ints) -> Floats:
    return ((np.column_stack([columns, rows]) + 0.5) * CONTEXT_STRIDE).astype(np.float32)


def dense_boxes(centres: Any, distances: Any) -> Any:
    """Returns boxes from the dense head's exponentiated sides. Takes arrays or tensors, so training shares it."""
    # A side may lie half a cell behind the centre, or a thin crack between two cell centres could have no box.
    reach = distances * (2 * CONTEXT_STRIDE) - CONTEXT_STRIDE / 2
    reach[..., :2] *= -1
    return centres[..., [0, 1, 0, 1]] + reach
