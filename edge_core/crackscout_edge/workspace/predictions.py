"""What bundles said about frames, keyed by (frame, bundle)."""

from __future__ import annotations

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, TypeAdapter

from crackscout_edge.inference.prediction import Detection, Prediction, Uncertainty
from crackscout_edge.ingest.frame import Frame
from crackscout_edge.selection import morphology
from crackscout_edge.selection.craac import Instances
from crackscout_edge.system.files import Digest
from crackscout_edge.workspace.frame_status import Status, status_sql
from crackscout_edge.workspace.workspace import Workspace

_DETECTIONS = TypeAdapter(tuple[Detection, ...])


class Summary(BaseModel):
    """All that ranking needs of a prediction, beside its embedding."""

    model_config = ConfigDict(frozen=True)

    uncertainty: Uncertainty
    morphology: morphology.Morphology | None
    hull: tuple[tuple[float, float], ...]  # around all detections, in shares of the frame
    instances: Instances

    @classmethod
    def of(cls, prediction: Prediction) -> Summary:
        size = np.array([prediction.width, prediction.height])
        drawn = [item.mask.points() for item in prediction.detections if item.mask]
        corners = [
            np.array(item.xyxy)[[[0, 1], [2, 1], [2, 3], [0, 3]]] for item in prediction.detections if not item.mask
        ]
        outlines = [cv2.convexHull(points.astype(np.int32))[:, 0] for points in drawn + corners]
        hull = cv2.convexHull(np.vstack(outlines))[:, 0] / size if outlines else np.zeros((0, 2))
        return cls(
            uncertainty=prediction.uncertainty,
            morphology=morphology.describe(max(drawn, key=len), float(np.hypot(*size))) if drawn else None,
            hull=hull.round(3).tolist(),
            instances=Instances.of(prediction.detections, prediction.rejected),
        )


class Claim(BaseModel):
    """What another workspace's model said. It is shown until the original is scored here, and is never ranked."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    bundle_id: Digest
    status: Status
    score: float
    detections: tuple[Detection, ...]


def save_prediction(
    workspace: Workspace, frame_id: str, bundle_id: str, prediction: Prediction, summary: Summary
) -> None:
    workspace.sql(
        "insert or replace into predictions values (?, ?, ?, ?, ?, ?, ?, ?)",
        *(frame_id, bundle_id, len(prediction.detections), summary.model_dump_json()),
        prediction.embedding.astype("<f4").tobytes(),
        *(_DETECTIONS.dump_json(items).decode() for items in (prediction.detections, prediction.rejected)),
        prediction.instance_embeddings.astype("<f2").tobytes(),
    )


def load_prediction(workspace: Workspace, frame: Frame, bundle_id: str) -> Prediction | None:
    query = """select summary, embedding, detections, rejected, instance_embeddings from predictions
        where frame_id = ? and bundle_id = ?"""
    if not (row := workspace.sql(query, frame.id, bundle_id).fetchone()):
        return None
    detections, rejected = _DETECTIONS.validate_json(row[2]), _DETECTIONS.validate_json(row[3])
    count = len(detections) + len(rejected)
    return Prediction(
        width=frame.stats.width,
        height=frame.stats.height,
        detections=detections,
        rejected=rejected,
        uncertainty=Summary.model_validate_json(row[0]).uncertainty,
        embedding=np.frombuffer(row[1], "<f4"),
        instance_embeddings=np.frombuffer(row[4], "<f2").astype(np.float32).reshape(count, -1 if count else 0),
    )


def is_scored(workspace: Workspace, frame_id: str, bundle_id: str) -> bool:
    return bool(workspace.value("select 1 from predictions where frame_id = ? and bundle_id = ?", frame_id, bundle_id))


def current_detections(workspace: Workspace, frame_id: str) -> Claim | None:
    """From the bundle that last ranked the frame here, or else from its card."""
    row = workspace.sql(
        f"""select bundle_id, {status_sql("rankings.frame_id")}, score, detections
        from rankings join predictions using (frame_id, bundle_id) where frame_id = ?""",
        frame_id,
    ).fetchone()
    if row:
        return Claim(bundle_id=row[0], status=row[1], score=row[2], detections=_DETECTIONS.validate_json(row[3]))
    claim = workspace.value("select claim from claims where frame_id = ?", frame_id)
    return Claim.model_validate_json(claim) if claim else None
