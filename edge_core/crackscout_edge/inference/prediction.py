"""What a bundle says about a frame."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.geometry.arrays import Floats, Image
from crackscout_edge.inference.classes import Classes


class Detection(Annotation):
    probability: float  # calibrated: how often such a detection matches a true defect's box
    source: Literal["region", "box", "area"]  # the segmenter, the dense head or the second look
    box_loss: float  # the network's forecasts of its own losses
    mask_loss: float


class Uncertainty(BaseModel):
    """The protocol's terms under its names, and the expected error."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    u_det: float
    u_seg: float
    u_seg_regions: float  # u_seg around the regions alone, which does not shrink as the frame grows
    a_det: float
    a_seg: float
    # In each part of the frame, row by row. None for a family whose defects are not lines, and from release 0.1.0.
    expected_errors: tuple[tuple[float, ...], ...] | None = None


@dataclass(frozen=True)
class Prediction:
    width: int
    height: int
    detections: tuple[Detection, ...]  # most probable first
    rejected: tuple[Detection, ...]
    uncertainty: Uncertainty
    embedding: Floats  # standardised by the bundle's statistics
    instance_embeddings: Floats  # a row for each detection, then for each rejected one

    def segments(self, classes: Classes) -> Image:
        return paint_segments(self.detections, classes, self.width, self.height)


def standardise(embeddings: Floats, mean: Floats, spread: Floats) -> Floats:
    return ((embeddings - mean) / spread).astype(np.float32)


def paint_segments(annotations: Iterable[Annotation], classes: Classes, width: int, height: int) -> Image:
    """Paints an index map of the segmenter's classes."""
    canvas = np.zeros((height, width), np.uint8)
    layers = {name: layer for layer, name in enumerate(classes.areas)}  # the segmenter's classes cover them all
    for item in sorted(annotations, key=lambda item: layers.get(item.name, len(layers))):
        if item.mask and (segment_id := classes.segment_id(item.name)):
            item.mask.paint(canvas, segment_id)
    return canvas
