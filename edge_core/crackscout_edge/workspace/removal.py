"""Removing an inspection on purpose."""

from crackscout_edge.workspace.deliveries import ABOUT_PIXELS_SQL, is_delivered_sql
from crackscout_edge.workspace.findings import dissolve_frame, findings_lock
from crackscout_edge.workspace.frames import copy_path
from crackscout_edge.workspace.report_details import hand_on_details
from crackscout_edge.workspace.site_statements import spare_site_statements
from crackscout_edge.workspace.workspace import Workspace


def what_would_go(workspace: Workspace, inspection_id: int) -> dict[str, int]:
    frames, copies, size, undelivered, revisions = workspace.sql(
        f"""select count(*), total(storage = 'copy'), total(iif(storage = 'copy', size_bytes, 0)),
            total(storage = 'copy' and not {is_delivered_sql("original", "frames.id")}),
            total((select count(*) from revisions where frame_id = frames.id and {ABOUT_PIXELS_SQL}))
        from frames where inspection_id = ?""",
        inspection_id,
    ).fetchone()
    counts = {"frames": frames, "originals": copies, "bytes": size, "not_sent_on": undelivered, "revisions": revisions}
    return {name: int(count) for name, count in counts.items()}


def forget(workspace: Workspace, inspection_id: int) -> None:
    """Removes an inspection.

    Its frames are refused if a device sends them again. Source files and issued reports stay.
    """
    workspace.sql("pragma secure_delete = on")  # or previews would linger in the database's free pages
    with findings_lock(workspace), workspace.writing():
        workspace.sql("insert or ignore into forgotten select id from frames where inspection_id = ?", inspection_id)
        _spare_other_inspections(workspace, inspection_id)
        hand_on_details(workspace, inspection_id)
        spare_site_statements(workspace, inspection_id)
        workspace.sql("delete from frames where inspection_id = ?", inspection_id)
        workspace.sql("delete from inspections where id = ?", inspection_id)
        workspace.sql("delete from sites where name not in (select site from inspections)")
    with workspace.writing():  # every forgotten frame, so that an interrupted run is finished by the next
        forgotten = set(workspace.column("select frame_id from forgotten"))
        for frame_id in forgotten:
            copy_path(workspace, frame_id).unlink(missing_ok=True)
        for partial in (path for path in workspace.root.glob("incoming/*/*") if path.name in forgotten):
            partial.unlink()
    workspace.checkpoint()


def _spare_other_inspections(workspace: Workspace, inspection_id: int) -> None:
    """Files each statement that also concerns a frame of another inspection under that frame."""
    own = "(select id from frames where inspection_id = ?1)"
    for frame_id in workspace.column(f"select * from {own}", inspection_id):
        dissolve_frame(workspace, frame_id)
    workspace.sql(f"delete from marks where frame_id in {own}", inspection_id)
    shared = workspace.sql(
        f"""select min(marks.frame_id), revisions.id from revisions
        cross join statements on statements.revision_id = revisions.id
        cross join marks on marks.finding_id = statements.finding_id and marks.revision_id is not null
        cross join frames on frames.id = marks.frame_id where revisions.frame_id in {own} group by revisions.id
        having max(marks.revision_id = revisions.id) or json_extract(content, '$.body.anchors') = '[]'""",
        inspection_id,
    ).fetchall()
    workspace.sql_many("update revisions set frame_id = ? where id = ?", shared)
    workspace.sql_many("update deliveries set frame_id = ? where kind = 'revision' and item_id = ?", shared)
    workspace.sql("delete from stale_frames where inspection_id = ?", inspection_id)
