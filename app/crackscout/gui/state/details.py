"""All that the field screen says about one frame."""

from __future__ import annotations

from dataclasses import dataclass

from crackscout.api.explanations import Explanation, explain_frame
from crackscout_edge.inference.prediction import Detection
from crackscout_edge.labels.clicks import overlaps_of
from crackscout_edge.labels.label import Label
from crackscout_edge.workspace.deliveries import Delivery, delivery_of
from crackscout_edge.workspace.frames import StoredFrame, resolve_frame
from crackscout_edge.workspace.predictions import current_detections
from crackscout_edge.workspace.revisions import current_label, current_verdicts
from crackscout_edge.workspace.workspace import Workspace


@dataclass(frozen=True)
class Details:
    stored: StoredFrame
    why: Explanation
    detections: tuple[Detection, ...]
    rejected: list[bool]  # for each detection: whether someone has called it wrong
    label: Label | None
    delivered: Delivery

    @classmethod
    def read(cls, workspace: Workspace, frame_id: str) -> Details:
        word, labelling = (
            current_detections(workspace, frame_id),
            current_label(workspace, frame_id),
        )
        detections = word.detections if word else ()
        verdicts = (
            entry.verdict for entry in current_verdicts(workspace).values() if entry.verdict.state == "rejected"
        )
        wrong = [anchor.shape for verdict in verdicts for anchor in verdict.anchors if anchor.frame_id == frame_id]
        return cls(
            stored=resolve_frame(workspace, frame_id),
            why=explain_frame(workspace, frame_id),
            detections=detections,
            rejected=(overlaps_of(detections, wrong).max(axis=1, initial=0) > 0.5).tolist(),
            label=labelling.label if labelling else None,
            delivered=delivery_of(workspace, frame_id),
        )
