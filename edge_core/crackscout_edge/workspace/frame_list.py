"""What a workspace holds, as plain dictionaries for people and programs."""

import json
from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

from crackscout_edge.workspace.deliveries import DELIVERY_SQL, count_deliveries
from crackscout_edge.workspace.workspace import Workspace

_CAPTURE_FIELDS = ("captured_at", "lat", "lon", "alt_m", "relative_alt_m", "yaw_deg", "pitch_deg", "range_m", "press")
_RANKING_FIELDS = ("pass", "status", "duplicate_of", "score", "uncertainty", "coverage", "redundancy", "route")

_STATUS = """case when exists (select 1 from revisions where frame_id = frames.id and kind = 'label') then 'labelled'
    else coalesce(rankings.status, json_extract(claim, '$.status'), 'manual') end"""
_FROM = """from frames join inspections on inspections.id = inspection_id join sites on sites.name = site
    left join rankings on rankings.frame_id = frames.id left join claims on claims.frame_id = frames.id"""


def list_frames(workspace: Workspace, inspection_ids: Collection[int] | None = None) -> Iterator[dict[str, Any]]:
    """Candidates first, best first. Scores from an older bundle or a card follow the current bundle's."""
    rows = workspace.db.query(
        f"""select record, site, date, origin, pass, {_STATUS} as status, duplicate_of, uncertainty, coverage,
            redundancy, route, terms, {DELIVERY_SQL} as delivered,
            coalesce(score, json_extract(claim, '$.score')) as score,
            coalesce(rankings.bundle_id, json_extract(claim, '$.bundle_id')) as model,
            coalesce(detection_count, json_array_length(claim, '$.detections')) as detections
        {_FROM} left join families on families.name = family
        left join predictions on (predictions.frame_id, predictions.bundle_id) = (frames.id, rankings.bundle_id)
        where :all or inspection_id in (select value from json_each(:inspections))
        order by {_STATUS} != 'candidate', family, rankings.bundle_id is not families.bundle_id,
            model, score desc, frames.id""",
        {"all": inspection_ids is None, "inspections": json.dumps(list(inspection_ids or ()))},
    )
    for row in rows:
        record = json.loads(row["record"])
        yield {
            "id": record["id"],
            "path": record["path"],
            "width": record["looks"]["width"],
            "height": record["looks"]["height"],
            **{name: record["capture"].get(name) for name in _CAPTURE_FIELDS},
            **{name: row[name] for name in (*_RANKING_FIELDS, "detections", "delivered", "model", "site", "date")},
            "thermal": record["capture"].get("thermal", False),
            "terms": json.loads(row["terms"]) if row["terms"] else None,
            "quality": record["looks"]["quality"],
            "tags": record.get("tags", {}),
            "device": row["origin"] or None,
        }


def count_frames(workspace: Workspace) -> dict[str, Any]:
    """By the rules of `list_frames`, but from each table alone, as a join is ten times slower."""
    total, labelled = (
        workspace.value("select count(*) from frames"),
        "(select frame_id from revisions where kind = 'label')",
    )
    statuses = Counter({"candidate": 0, "duplicate": 0, "manual": 0, "labelled": 0})
    statuses.update(
        dict(workspace.sql(f"select status, count(*) from rankings where frame_id not in {labelled} group by 1"))
    )
    statuses["labelled"] += workspace.value(f"select count(distinct frame_id) from {labelled}")
    if statuses.total() < total:
        unranked = f"rankings.frame_id is null and frames.id not in {labelled}"
        statuses.update(dict(workspace.sql(f"select {_STATUS}, count(*) {_FROM} where {unranked} group by 1")))
    return {"frames": total, "status": dict(statuses), "delivered": count_deliveries(workspace)}
