"""What the model and people have said of one frame."""

from dataclasses import dataclass

from crackscout.api.explanations import Explanation, explain_frame
from crackscout.api.labels import label_of
from crackscout_edge.inference.prediction import Detection as Detection
from crackscout_edge.labels.label import Label
from crackscout_edge.pipeline import frame_findings
from crackscout_edge.pipeline.frame_findings import FrameFinding as FrameFinding
from crackscout_edge.pipeline.reviewed_shapes import rejected_so_far
from crackscout_edge.workspace.deliveries import Delivery, delivery_of
from crackscout_edge.workspace.frame_edits import overruled_in
from crackscout_edge.workspace.frames import StoredFrame, resolve_frame
from crackscout_edge.workspace.predictions import current_detections
from crackscout_edge.workspace.workspace import Workspace


@dataclass(frozen=True)
class FrameDetails:
    stored: StoredFrame
    why: Explanation
    detections: tuple[Detection, ...]
    rejected: list[bool]  # for each detection: whether someone has called it wrong
    label: Label | None
    delivered: Delivery
    overruled: list[str]  # values that others gave its fields, and that do not stand
    version: object  # differs whenever `findings_in_frame` may


def frame_details(workspace: Workspace, frame: str) -> FrameDetails:
    """Returns what the model and people have said of a frame. `frame` is its id, or the start of that."""
    stored = resolve_frame(workspace, frame)
    frame_id = stored.frame.id
    detections = current.detections if (current := current_detections(workspace, frame_id)) else ()
    reviewed = rejected_so_far(workspace, frame_id)
    return FrameDetails(
        stored=stored,
        why=explain_frame(workspace, frame_id),
        detections=detections,
        rejected=[reviewed.without_rejected(item) is None for item in detections],
        label=label_of(workspace, frame_id),
        delivered=delivery_of(workspace, frame_id),
        overruled=overruled_in(workspace, frame_id),
        version=(frame_findings.frame_version(workspace, stored), detections),
    )


def findings_in_frame(workspace: Workspace, frame: str) -> list[FrameFinding]:
    """Returns what one frame shows, the widest first, with the doubtful and the rejected. It waits for no other frame.

    Unless its inspection's findings are up to date, the frame is measured alone, and nothing is stored.
    """
    return frame_findings.findings_in_frame(workspace, resolve_frame(workspace, frame))
