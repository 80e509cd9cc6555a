"""Every frame of a workspace as columns, which are ten times quicker to read than a record for each frame."""

import json
from typing import Literal, NamedTuple

from crackscout_edge.workspace.frame_status import DUPLICATE_OF, MANUAL_REASON, STATUS, ManualReason
from crackscout_edge.workspace.workspace import Workspace


class FrameColumns(NamedTuple):
    """Lists of one length, with an item for each frame."""

    ids: list[str]
    paths: list[str]
    inspection: list[int]
    status: list[Literal["candidate", "duplicate", "labelled"] | ManualReason]  # for "manual", its reason
    duplicate_of: list[str | None]
    score: list[float]  # -1 without one
    passes: list[int]  # 0 without one
    detections: list[int]
    urgent: list[int]  # 1 or 0
    taken: list[float]  # as a Julian day, or 0
    lat: list[float | None]
    lon: list[float | None]
    height: list[float | None]


_COLUMNS = {
    "ids": "frames.id",
    "paths": "path",
    "inspection": "inspection_id",
    "status": f"coalesce(nullif({STATUS}, 'manual'), {MANUAL_REASON})",
    "duplicate_of": DUPLICATE_OF,
    "score": "round(coalesce(score, json_extract(claim, '$.score'), -1), 6)",
    "passes": "coalesce(pass, 0)",
    "detections": "coalesce(detection_count, json_array_length(claim, '$.detections'), 0)",
    "urgent": "json_extract(record, '$.tags.urgent') is not null",
    "taken": "coalesce(julianday(json_extract(record, '$.capture.captured_at')), 0)",
    "lat": "json_extract(record, '$.capture.lat')",
    "lon": "json_extract(record, '$.capture.lon')",
    "height": "coalesce(json_extract(record, '$.capture.relative_alt_m'), json_extract(record, '$.capture.alt_m'))",
}
_QUERY = f"""select {", ".join(f"json_group_array({_COLUMNS[name]})" for name in FrameColumns._fields)}
    from frames join inspections on inspections.id = inspection_id join sites on sites.name = site
    left join families on families.name = family left join rankings on rankings.frame_id = frames.id
    left join claims on claims.frame_id = frames.id left join predictions indexed by detection_counts
    on (predictions.frame_id, predictions.bundle_id) = (frames.id, coalesce(rankings.bundle_id, families.bundle_id))"""


def frame_columns(workspace: Workspace) -> FrameColumns:
    """Returns what a grid or a map shows of every frame."""
    return FrameColumns(*map(json.loads, workspace.sql(_QUERY).fetchone()))
