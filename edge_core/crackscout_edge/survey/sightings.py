"""A sighting is one defect in one frame, from the model, a label or a verdict."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from pydantic import TypeAdapter

from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.geometry.arrays import Image
from crackscout_edge.ingest.frame import Frame
from crackscout_edge.survey.crops import draw_crop
from crackscout_edge.survey.tracing import Trace, trace_crack
from crackscout_edge.survey.verdict import Verdict

Source = Literal["model", "label", "verdict"]
_PACKED = TypeAdapter(list[tuple[bytes, int, bytes]], config={"ser_json_bytes": "base64", "val_json_bytes": "base64"})


@dataclass(frozen=True)
class Sighting:
    frame: Frame
    shape: Annotation
    kind: str  # sightings of one kind can be the same defect, even if a turn of the camera changed their class
    source: Source
    verdict: Verdict | None
    trace: Trace  # empty for a defect that is no line, or has only a box
    crop: bytes

    @property
    def drawn_by_model(self) -> bool:
        """Also once a verdict has pinned it, so that confirming a finding does not change its length."""
        anchors = self.verdict.anchors if self.verdict else ()
        return self.source == "model" or any(anchor.by_model and anchor.shape is self.shape for anchor in anchors)


def measure_shapes(
    image: Image, is_original: bool, frame: Frame, shapes: Sequence[tuple[Annotation, bool]]
) -> list[tuple[Trace, bytes]]:
    """A trace and a crop for each (shape, whether it is a crack). A preview or a spoilt frame gives no widths."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if is_original and not frame.stats.quality else None
    measured = []
    for shape, is_crack in shapes:
        trace = trace_crack(shape.mask, grey) if shape.mask and is_crack else Trace.empty()
        spot = np.reshape(shape.xyxy, (2, 2)).mean(axis=0)
        if len(trace.xy):
            widest = np.flatnonzero(np.nan_to_num(trace.widths[:, 1]) == np.nan_to_num(trace.widths[:, 1]).max())
            spot = trace.xy[widest[len(widest) // 2]]
        measured.append((trace, draw_crop(image, frame.stats.width, shape, spot)))
    return measured


def pack_measured(measured: Sequence[tuple[Trace, bytes]]) -> bytes:
    tables = (np.column_stack([trace.xy, trace.step, trace.widths]).astype("<f4").tobytes() for trace, _ in measured)
    return _PACKED.dump_json(
        [(table, trace.branches, crop) for table, (trace, crop) in zip(tables, measured, strict=True)]
    )


def unpack_measured(content: bytes) -> list[tuple[Trace, bytes]]:
    measured = []
    for packed, branches, crop in _PACKED.validate_json(content):
        table = np.frombuffer(packed, "<f4").reshape(-1, 7).astype(float)
        measured.append((Trace(table[:, :2], table[:, 2:4], table[:, 4:], branches), crop))
    return measured
