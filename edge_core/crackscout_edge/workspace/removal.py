"""Removing an inspection on purpose."""

from crackscout_edge.workspace.deliveries import is_delivered_sql
from crackscout_edge.workspace.frames import copy_path
from crackscout_edge.workspace.workspace import Workspace


def what_would_go(workspace: Workspace, inspection_id: int) -> dict[str, int]:
    frames, copies, size, undelivered, revisions = workspace.sql(
        f"""select count(*), total(storage = 'copy'), total(iif(storage = 'copy', size_bytes, 0)),
            total(storage = 'copy' and not {is_delivered_sql("original", "frames.id")}),
            total((select count(*) from revisions where frame_id = frames.id))
        from frames where inspection_id = ?""",
        inspection_id,
    ).fetchone()
    counts = {"frames": frames, "originals": copies, "bytes": size, "not_sent_on": undelivered, "revisions": revisions}
    return {name: int(count) for name, count in counts.items()}


def forget(workspace: Workspace, inspection_id: int) -> None:
    """Its frames are refused if a device sends them again. Source files and issued reports stay."""
    workspace.sql("pragma secure_delete = on")  # or previews would linger in the database's free pages
    with workspace.writing():
        workspace.sql("insert or ignore into forgotten select id from frames where inspection_id = ?", inspection_id)
        workspace.sql("delete from frames where inspection_id = ?", inspection_id)
        workspace.sql("delete from inspections where id = ?", inspection_id)
        workspace.sql("delete from sites where name not in (select site from inspections)")
    with workspace.writing():  # every forgotten frame, so that an interrupted run is finished by the next
        for frame_id in workspace.column("select frame_id from forgotten"):
            copy_path(workspace, frame_id).unlink(missing_ok=True)
            for partial in workspace.root.glob(f"incoming/*/{frame_id}"):
                partial.unlink()
    workspace.sql("pragma wal_checkpoint(truncate)")
