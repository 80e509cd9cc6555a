"""What bundles said about frames, keyed by (frame, bundle)."""

from __future__ import annotations

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, TypeAdapter

from crackscout_edge.geometry import boxes
from crackscout_edge.inference.prediction import Detection, Prediction, Uncertainty
from crackscout_edge.ingest.frame import Frame
from crackscout_edge.selection import morphology
from crackscout_edge.selection.craac import Instances
from crackscout_edge.system.files import Digest
from crackscout_edge.workspace.frame_status import STATUS, Status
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
        corners = [boxes.corners(np.array(item.xyxy)) for item in prediction.detections if not item.mask]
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
    """Returns what the family's current bundle said of a frame, here or on its device.

    Where that bundle has not seen it, this gives the latest other word, with that bundle's id.
    """
    row = workspace.sql(
        f"""with own as (
            select family, bundle_id as current from frames join inspections on inspections.id = inspection_id
            join sites on sites.name = site left join families on families.name = family where frames.id = ?1
        ), words as (
            select bundle_id, 2 as trust, predictions.rowid as age from predictions
            join bundles on bundles.id = bundle_id join own using (family) where frame_id = ?1
            union all select bundle_id, 1, rowid from received_surveys where frame_id = ?1 and bundle_id != ''
            union all select json_extract(claim, '$.bundle_id'), 0, 0 from claims where frame_id = ?1
        ), best as (
            select words.* from words, own order by bundle_id is current desc, trust desc, age desc limit 1
        )
        select best.bundle_id, {STATUS},
            coalesce(score, json_extract(claim, '$.score'), 0), case trust
                when 2 then (select detections from predictions where rowid = age)
                when 1 then (select json_extract(detections, '$.detections') from received_surveys where rowid = age)
                else json_extract(claim, '$.detections') end
        from best cross join frames on frames.id = ?1
        left join rankings on rankings.frame_id = ?1 left join claims on claims.frame_id = ?1""",
        frame_id,
    ).fetchone()
    return row and Claim(bundle_id=row[0], status=row[1], score=row[2], detections=_DETECTIONS.validate_json(row[3]))
