"""A frame's status, derived in this one place for every list, count, screen and card."""

from collections import Counter
from typing import Literal, get_args

from crackscout_edge.workspace.workspace import Workspace

Status = Literal["candidate", "duplicate", "manual", "labelled"]
ManualReason = Literal["retake", "thermal", "unranked"]


def status_sql(frame_id: str) -> str:
    """Returns the status of the frame in the column `frame_id`, for a query that joins `rankings`.

    A label counts at once, without waiting for the next ranking. A card's word stands until the frame is ranked here.
    """
    return f"""case when exists (select 1 from revisions where revisions.frame_id = {frame_id} and kind = 'label')
        then 'labelled' else coalesce(rankings.status,
            (select json_extract(claim, '$.status') from claims where claims.frame_id = {frame_id}), 'manual') end"""


STATUS = status_sql("frames.id")
DUPLICATE_OF = f"iif(duplicate_of is not null and {STATUS} = 'duplicate', duplicate_of, null)"
MANUAL_REASON = """case when json_array_length(record, '$.looks.quality') then 'retake'
    when json_extract(record, '$.capture.thermal') then 'thermal' else 'unranked' end"""
_FROM = "from frames left join rankings on rankings.frame_id = frames.id"


def status_of(workspace: Workspace, frame_id: str) -> Status:
    return workspace.value(f"select {STATUS} {_FROM} where frames.id = ?", frame_id)


def count_statuses(workspace: Workspace) -> dict[Status, int]:
    """Counts the frames of each status."""
    # Most frames are ranked and have no revision, so the ranking has the last word. A join is ten times slower.
    tallies = ", ".join(f"count(*) filter (where status = '{name}')" for name in get_args(Status))
    plain = workspace.sql(f"select {tallies} from rankings where frame_id not in (select frame_id from revisions)")
    counts = Counter[Status](dict(zip(get_args(Status), plain.fetchone(), strict=True)))
    counts.update(workspace.column(f"select {STATUS} {_FROM} where frames.id in (select frame_id from revisions)"))
    if counts.total() < workspace.value("select count(*) from frames"):
        unranked = "rankings.frame_id is null and frames.id not in (select frame_id from revisions)"
        counts.update(workspace.column(f"select {STATUS} {_FROM} where {unranked}"))
    return dict(counts)
