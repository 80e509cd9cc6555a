"""Statements about a site or its elements, which no one frame shows.

Each is filed under an inspection, which it follows if that is moved whole. It travels with any one of its frames.
"""

from typing import Any, Literal, NamedTuple

from crackscout_edge.survey.elements import OF_ONE_VISIT, WHOLE_SITE, element_key
from crackscout_edge.survey.inspection import Inspection, site_key
from crackscout_edge.survey.statements import ElementEdit, Statement, standing, succession
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.workspace import revisions
from crackscout_edge.workspace.frames import LOCAL, StoredFrame, find_frame
from crackscout_edge.workspace.site_values import REPORT_FIELDS, SiteEdit, SiteValues
from crackscout_edge.workspace.surveyed_frames import mark_stale
from crackscout_edge.workspace.workspace import Workspace

_SAME_SITE = "(select id from inspections where site = (select site from inspections where id = ?1))"


class Filed(NamedTuple):
    body: revisions.Body
    device: str  # the one that delivered it
    statement: Statement


def statements_in_force(
    workspace: Workspace, kind: Literal["element", "site"], inspection_id: int | None
) -> list[Filed]:
    """Returns an inspection's own statements, and those from its site's other inspections that outlast a visit."""
    rows = workspace.sql(
        f"""select id, hops, content, device from element_statements cross join revisions on id = revision_id
        where kind = ?2 and (inspection_id = ?1 or not of_one_visit and inspection_id in {_SAME_SITE})
        order by revisions.rowid""",
        *(inspection_id, kind),
    )
    filed = []
    for number, hops, text, device in rows:
        revision = revisions.Revision.model_validate_json(text)
        [statement] = revisions.as_statements([revisions.Entry(number, hops, revision)])
        filed.append(Filed(revision.body, device, statement))
    return filed


def site_values(workspace: Workspace, inspection_id: int | None) -> dict[str, Any]:
    """Returns the `SiteValues` that stand for an inspection."""
    said = [item.statement for item in statements_in_force(workspace, "site", inspection_id)]
    return {field: heads[0].values[field] for field in SiteValues.__annotations__ if (heads := standing(said, field))}


def state_site_values(workspace: Workspace, inspection_id: int, values: dict[str, Any]) -> None:
    """Records some of a road's fields or some of a report's, unless they were last given just so here."""
    with workspace.writing():
        said = [item.statement for item in statements_in_force(workspace, "site", inspection_id)]
        own = {field: head.values[field] for field in values for head in standing(said, field)[:1] if not head.hops}
        if news := {field: value for field, value in values.items() if own.get(field) != value}:
            carrier = carrier_of(workspace, inspection_id)
            edit = SiteEdit(inspection=carrier.inspection, values=news, **succession(said, news))
            write_statement(workspace, edit, carrier)


def carrier_of(workspace: Workspace, inspection_id: int) -> StoredFrame:
    """Returns the frame that an inspection's new statements travel with."""
    first = workspace.value("select min(id) from frames where inspection_id = ?", inspection_id)
    if not (carrier := find_frame(workspace, first or "")):
        raise CrackscoutError("that inspection has no frames")
    return carrier


def write_statement(workspace: Workspace, edit: ElementEdit | SiteEdit, carrier: StoredFrame) -> None:
    file_statement(workspace, revisions.write(workspace, carrier.frame.id, edit, None), edit, carrier, LOCAL)


def file_statement(
    workspace: Workspace, revision_id: str, edit: ElementEdit | SiteEdit, carrier: StoredFrame, device: str
) -> None:
    """Files a statement under the inspection that it names or, if that has been moved, under its frame's."""
    inspection_id = _number_of(workspace, edit.inspection) or carrier.inspection_id
    of_one_visit = bool(edit.values.keys() & {*OF_ONE_VISIT, *REPORT_FIELDS})
    row = revision_id, inspection_id, of_one_visit, device
    is_new = workspace.sql("insert or ignore into element_statements values (?, ?, ?, ?)", *row).rowcount
    if is_new and isinstance(edit, ElementEdit):
        frames = workspace.sql(
            f"""select id, json_extract(record, '$.tags.element') from frames
            where inspection_id in {"(?1)" if of_one_visit else _SAME_SITE}""",
            inspection_id,
        )
        key = element_key(edit.name)
        mark_stale(workspace, [frame_id for frame_id, own in frames if key in (WHOLE_SITE, element_key(own))])


def _number_of(workspace: Workspace, inspection: Inspection) -> int | None:
    return workspace.value(
        """select inspections.id from inspections join sites on sites.name = site where (key, family, date) = (?, ?, ?)
        and exists (select 1 from frames where inspection_id = inspections.id)""",
        *(site_key(inspection.site), inspection.family, inspection.date.isoformat()),
    )


def spare_site_statements(workspace: Workspace, inspection_id: int) -> None:
    """Hands what stays true of a site to the frames that remain, before one of its inspections is forgotten."""
    rows = workspace.sql(
        """select revision_id, (
            select min(frames.id) from frames join inspections on inspections.id = frames.inspection_id
            where frames.inspection_id != ?1 and site = (select site from inspections where id = filed.inspection_id)
            and (frames.inspection_id = filed.inspection_id or not of_one_visit)
        ) from element_statements as filed cross join revisions on revisions.id = revision_id
        where inspection_id = ?1 or frame_id in (select id from frames where frames.inspection_id = ?1)""",
        inspection_id,
    ).fetchall()
    workspace.sql_many("delete from revisions where id = ?", [row[:1] for row in rows if not row[1]])
    for statement in (
        "update revisions set frame_id = ?2 where id = ?1",
        "update deliveries set frame_id = ?2 where (kind, item_id) = ('revision', ?1)",
        "update element_statements set inspection_id = (select inspection_id from frames where id = ?2) "
        "where revision_id = ?1",
    ):
        workspace.sql_many(statement, [row for row in rows if row[1]])
