"""The ids that have been issued, and the marks that tie ids and statements to pixels."""

from __future__ import annotations

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from crackscout_edge.survey.packing import shape_key
from crackscout_edge.survey.statements import FindingEdit, Place, Verdict

if TYPE_CHECKING:
    from crackscout_edge.workspace.workspace import Workspace

_ADD = """insert into marks (finding_id, frame_id, revision_id, is_outline, from_device, cluster, place)
    values (?, ?, ?, ?, ?, ?, ?)"""
_PLACE_FIELDS = set(Place.model_fields)


class StoredMark(NamedTuple):
    number: int
    cluster: int | None
    finding_id: str
    revision_id: str | None
    is_outline: bool  # it only says which sighting a person's outline became
    from_device: bool
    place: Place


def add_statement_marks(connection: sqlite3.Connection, revision_id: str, body: FindingEdit | Verdict) -> None:
    """Files a statement under its finding and its frames. A migration calls it too, so it takes a bare connection."""
    anchors = body.anchors if isinstance(body, Verdict) else body.values.get("outlines")
    outlines = [
        Place(frame_id=item.frame_id, key=shape_key(item.frame_id, item.shape), kind=None, xyxy=item.shape.xyxy)
        for item in anchors or ()
    ]
    seen = () if isinstance(body, Verdict) else body.seen
    rows = [
        (body.finding_id, place.frame_id, revision_id, is_outline, False, None, _text(place))
        for places, is_outline in ((outlines, True), (seen, False))
        for place in places
    ]
    connection.execute("insert into statements values (?, ?)", (revision_id, body.finding_id))
    connection.execute("insert or ignore into issued_ids values (?)", (body.finding_id,))
    connection.executemany(_ADD, rows)
    if anchors is not None:  # frames that gain an outline, and those that lose one
        connection.execute(
            """insert into stale_frames (frame_id, inspection_id) select distinct frames.id, inspection_id
            from marks join frames on frames.id = frame_id where finding_id = ? and is_outline""",
            (body.finding_id,),
        )


def retract(workspace: Workspace, revision_id: str) -> None:
    """Takes a statement and its marks off the file, so that its findings are worked out again without it."""
    own = "from marks where finding_id = (select finding_id from statements where revision_id = ?)"
    workspace.sql("insert or ignore into retracted values (?)", revision_id)
    workspace.sql(
        f"""insert into stale_frames (frame_id, inspection_id)
        select id, inspection_id from frames where id in (select frame_id {own})""",
        revision_id,
    )
    workspace.sql(f"delete from clusters where id in (select cluster {own})", revision_id)
    workspace.sql("delete from marks where revision_id = ?", revision_id)
    workspace.sql("delete from statements where revision_id = ?", revision_id)


def is_retracted(workspace: Workspace, revision_id: str) -> bool:
    """Whether a statement has been taken back. Over a link, that word may arrive before the statement does."""
    return bool(workspace.value("select 1 from retracted where revision_id = ?", revision_id))


def _text(place: Place) -> str:
    return place.model_dump_json(include=_PLACE_FIELDS)


def is_issued(workspace: Workspace, finding_id: str) -> bool:
    """Whether the id has ever been in use here, also in an inspection that is forgotten."""
    return bool(workspace.value("select 1 from issued_ids where id = ?", finding_id))


def issue(workspace: Workspace, finding_id: str, places: Iterable[Place], cluster: int) -> None:
    workspace.sql("insert into issued_ids values (?)", finding_id)
    workspace.sql_many(_ADD, [(finding_id, at.frame_id, None, False, False, cluster, _text(at)) for at in places])


def issued_on(workspace: Workspace, frame_id: str) -> list[tuple[str, Place]]:
    """Returns the marks that ids were given in a frame when they were issued."""
    query = "select finding_id, place from marks where frame_id = ? and revision_id is null order by 1, 2"
    return [(finding_id, Place.model_validate_json(text)) for finding_id, text in workspace.sql(query, frame_id)]


def adopt(workspace: Workspace, frame_id: str, issued: Collection[tuple[str, Place]]) -> None:
    """Takes over a device's ids in a frame. Those that it no longer names are kept, and give way to these.

    Ids come from their first sighting, so this side may have derived the same one for more, or less, of a defect.
    """
    ids = json.dumps([finding_id for finding_id, _ in issued])
    own = "revision_id is null and not from_device and finding_id in (select value from json_each(?))"
    workspace.sql("insert or ignore into issued_ids select value from json_each(?)", ids)
    workspace.sql("update marks set from_device = 0 where frame_id = ?", frame_id)
    workspace.sql(f"delete from clusters where id in (select cluster from marks where {own})", ids)
    workspace.sql(f"delete from marks where {own}", ids)
    workspace.sql_many(_ADD, [(finding_id, frame_id, None, False, True, None, _text(at)) for finding_id, at in issued])


def outlined_ids(workspace: Workspace, frame_ids: Collection[str]) -> list[str]:
    """Returns the findings that a person has ever outlined in one of these frames."""
    query = "select distinct finding_id from marks where is_outline and frame_id in (select value from json_each(?))"
    return workspace.column(query, json.dumps(list(frame_ids)))


def marks_to_group(
    workspace: Workspace, inspection_id: int, clusters: Collection[int] | None, finding_ids: Collection[str] = ()
) -> list[StoredMark]:
    """Returns an inspection's marks in these clusters or under these ids; with None, those in no cluster."""
    chosen = (
        "cluster is null"
        if clusters is None
        else """marks.id in (select id from marks where cluster in (select value from json_each(:clusters))
            union select id from marks where finding_id in (select value from json_each(:ids)))"""
    )
    parameters = {
        "inspection": inspection_id,
        "clusters": json.dumps(list(clusters or ())),
        "ids": json.dumps(list(finding_ids)),
    }
    return _select(workspace, f"{chosen} and inspection_id = :inspection", parameters)


def statement_marks_in(workspace: Workspace, frame_id: str) -> list[StoredMark]:
    """Returns the marks of what people have said of a frame's pixels."""
    return _select(workspace, "frame_id = :frame and revision_id is not null", {"frame": frame_id})


def _select(workspace: Workspace, condition: str, parameters: Mapping[str, object]) -> list[StoredMark]:
    rows = workspace.db.conn.execute(
        f"""select marks.id, cluster, finding_id, revision_id, is_outline, from_device, place
        from marks cross join frames on frames.id = frame_id where {condition}""",
        parameters,
    )
    return [StoredMark._make((*row, Place.model_validate_json(text))) for *row, text in rows]


def homes_of(workspace: Workspace, finding_ids: Collection[str]) -> dict[str, int]:
    """Returns the inspection that each id belongs to: where its frames were moved apart, that of most marks."""
    rows = workspace.sql(
        """select finding_id, inspection_id, sum(length(place)) from marks cross join frames on frames.id = frame_id
        where finding_id in (select value from json_each(?)) group by 1, 2 order by 1, min(frame_id)""",
        json.dumps(list(finding_ids)),
    )
    sizes: defaultdict[str, Counter[int]] = defaultdict(Counter)
    for finding_id, inspection_id, size in rows:
        sizes[finding_id][inspection_id] = size
    return {finding_id: counts.most_common(1)[0][0] for finding_id, counts in sizes.items()}
