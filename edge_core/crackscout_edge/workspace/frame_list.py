"""What a workspace holds, frame by frame and in counts."""

import json
from collections.abc import Collection, Iterator
from typing import Literal, cast

from typing_extensions import TypedDict

from crackscout_edge.system.dates import shown_date
from crackscout_edge.workspace.deliveries import DELIVERY_SQL, Delivery, count_deliveries
from crackscout_edge.workspace.frame_status import DUPLICATE_OF, STATUS, Status, count_statuses
from crackscout_edge.workspace.workspace import Workspace

_CAPTURE_FIELDS = ("captured_at", "lat", "lon", "alt_m", "relative_alt_m", "yaw_deg", "pitch_deg", "range_m", "press")
_RANKING_FIELDS = ("pass", "status", "duplicate_of", "score", "uncertainty", "coverage", "redundancy", "route")

_FROM = """from frames join inspections on inspections.id = inspection_id join sites on sites.name = site
    left join rankings on rankings.frame_id = frames.id left join claims on claims.frame_id = frames.id"""


FrameRow = TypedDict(
    "FrameRow",
    {
        "id": str,
        "path": str,
        "width": int,
        "height": int,
        "captured_at": str | None,
        "lat": float | None,
        "lon": float | None,
        "alt_m": float | None,
        "relative_alt_m": float | None,
        "yaw_deg": float | None,
        "pitch_deg": float | None,
        "range_m": float | None,
        "press": str | None,
        "pass": int | None,
        "status": Status,
        "duplicate_of": str | None,
        "score": float | None,
        "uncertainty": float | None,
        "coverage": float | None,
        "redundancy": float | None,
        "route": Literal["box", "mask", "dual"] | None,
        "detections": int | None,
        "delivered": Delivery,
        "model": str | None,
        "site": str,
        "date": str,
        "thermal": bool,
        "terms": dict[str, float | None] | None,  # under CRAAC's policy
        "quality": list[str],
        "tags": dict[str, str],
        "device": str | None,
        "overruled": list[str],  # values that others gave its fields, and that do not stand
    },
)


class FrameCounts(TypedDict):
    frames: int
    status: dict[Status, int]
    delivered: dict[Delivery, int]


def list_frames(
    workspace: Workspace, inspection_ids: Collection[int] | None = None, top: int | None = None
) -> Iterator[FrameRow]:
    """Yields a row for each frame: candidates first, best first, and the current bundle's scores before others."""
    limit = "" if top is None else "limit :top"  # with any limit, even -1, SQLite sorts a long list slowly
    rows = workspace.db.query(
        f"""select record, site, date, origin, pass, {STATUS} as status, {DUPLICATE_OF} as duplicate_of,
            uncertainty, coverage, redundancy, route, terms, {DELIVERY_SQL} as delivered,
            (select words from overruled where overruled.frame_id = frames.id) as overruled,
            coalesce(score, json_extract(claim, '$.score')) as score,
            coalesce(rankings.bundle_id, json_extract(claim, '$.bundle_id')) as model,
            coalesce(detection_count, json_array_length(claim, '$.detections')) as detections
        {_FROM} left join families on families.name = family
        left join predictions on (predictions.frame_id, predictions.bundle_id) = (frames.id, rankings.bundle_id)
        where :all or inspection_id in (select value from json_each(:inspections))
        order by {STATUS} != 'candidate', family, rankings.bundle_id is not families.bundle_id,
            model, score desc, frames.id {limit}""",
        {"all": inspection_ids is None, "inspections": json.dumps(list(inspection_ids or ())), "top": top},
    )
    for row in rows:
        record = json.loads(row["record"])
        fields = {
            "id": record["id"],
            "path": record["path"],
            "width": record["looks"]["width"],
            "height": record["looks"]["height"],
            **{name: record["capture"].get(name) for name in _CAPTURE_FIELDS},
            **{name: row[name] for name in (*_RANKING_FIELDS, "detections", "delivered", "model", "site")},
            "date": shown_date(row["date"]),
            "thermal": record["capture"].get("thermal", False),
            "terms": json.loads(row["terms"]) if row["terms"] else None,
            "quality": record["looks"]["quality"],
            "tags": record.get("tags", {}),
            "device": row["origin"] or None,
            "overruled": json.loads(row["overruled"] or "[]"),
        }
        yield cast(FrameRow, fields)


def count_frames(workspace: Workspace) -> FrameCounts:
    """Counts all frames, and those of each status and of each degree of delivery."""
    statuses = count_statuses(workspace)
    return {"frames": sum(statuses.values()), "status": statuses, "delivered": count_deliveries(workspace)}


def count_by_inspection(workspace: Workspace) -> dict[int, int]:
    return dict(workspace.sql("select inspection_id, count(*) from frames group by 1"))


def count_unscored(workspace: Workspace) -> int:
    """Counts the stored frames that await their family's current model."""
    return workspace.value(
        """select (select count(*) from frames)
            - (select count(*) from rankings where bundle_id in (select bundle_id from families))
            - (select count(*) from frames where storage = 'none' and not exists (
                select 1 from rankings where frame_id = frames.id and bundle_id in (select bundle_id from families)
            ))"""
    )


def count_scanned_in_place(workspace: Workspace) -> int:
    """Counts the frames whose originals the workspace has not copied, and which a backup therefore lacks."""
    return workspace.value("select count(*) from frames where storage = 'source'")


def copied_frame_ids(workspace: Workspace) -> list[str]:
    return workspace.column("select id from frames where storage = 'copy'")


def last_arrival(workspace: Workspace) -> int:
    """Returns a number that is higher for every frame added from now on."""
    return workspace.value("select coalesce(max(rowid), 0) from frames")


def count_with_detections(workspace: Workspace, *, after_arrival: int) -> int:
    return workspace.value(
        """select count(distinct id) from frames join predictions on frame_id = id
        where frames.rowid > ? and detection_count""",
        after_arrival,
    )


def latest_inspection_id(workspace: Workspace) -> int | None:
    """Returns the inspection that a frame was last added to."""
    return workspace.value("select inspection_id from frames order by rowid desc limit 1")


def families_in_use(workspace: Workspace) -> list[str]:
    return workspace.column("select distinct family from sites")


def unreadable_files(workspace: Workspace, inspection_id: int) -> dict[str, str]:
    """Returns why each of an inspection's files could not be read, by path."""
    return dict(workspace.sql("select path, reason from unreadable where inspection_id = ? order by 1", inspection_id))
