"""Making room on a small disk, by freeing only originals that are safe elsewhere or show nothing new."""

import shutil

from crackscout_edge.workspace.deliveries import ABOUT_PIXELS_SQL, is_delivered_sql, state_sql
from crackscout_edge.workspace.frames import copy_path
from crackscout_edge.workspace.keypoints import free_keypoints
from crackscout_edge.workspace.workspace import Workspace

_DELIVERED = is_delivered_sql("original", "frames.id")
# A duplicate's keeper shows all of its detections, so the evidence stays as long as that is here or delivered.
_FREEABLE = f"""select id, size_bytes from frames left join rankings on frame_id = id
    where storage = 'copy' and id not in (select frame_id from revisions where {ABOUT_PIXELS_SQL})
    and ({_DELIVERED} or (
        status = 'duplicate' and id not in (select frame_id from evidence where is_best_kept)
        and id not in requests and not instr(record, '"urgent":')
        and {state_sql("original", "frames.id")} != 'lost' and (
            {is_delivered_sql("original", "duplicate_of")}
            or (select storage from frames where id = duplicate_of) != 'none'
        )
    )) order by not {_DELIVERED}, frames.rowid limit 200"""
_SLACK = 0.02  # of the quota, freed beyond the need so that the next frame does not ask again


def bytes_over(workspace: Workspace, quota_bytes: float | None, least_free_bytes: float) -> float:
    """Returns how many bytes must go to keep within the quota and leave enough of the disk free."""
    over_quota = _bytes_used(workspace) - quota_bytes if quota_bytes else 0
    return max(over_quota, least_free_bytes - shutil.disk_usage(workspace.root).free)


def _bytes_used(workspace: Workspace) -> float:
    originals = workspace.value("select total(size_bytes) from frames where storage = 'copy'")
    pages = workspace.value("pragma page_count") - workspace.value("pragma freelist_count")
    return originals + pages * workspace.value("pragma page_size")


def make_room(workspace: Workspace, quota_bytes: float | None, least_free_bytes: float) -> bool:
    """Frees originals, and returns False if too few may go. A freed frame keeps its record, preview and detections."""
    while (over := bytes_over(workspace, quota_bytes, least_free_bytes)) > 0:
        over, freed = over + _SLACK * (quota_bytes or least_free_bytes), []
        with workspace.writing():
            for frame_id, size in workspace.sql(_FREEABLE).fetchall():
                if over > 0:
                    workspace.sql("update frames set storage = 'none' where id = ?", frame_id)
                    freed.append(frame_id)
                    over -= size
        if not freed and not free_keypoints(workspace):
            return False
        for frame_id in freed:  # after the commit, so that no row ever names a missing file
            copy_path(workspace, frame_id).unlink(missing_ok=True)
    return True


def sweep(workspace: Workspace, older_than: float) -> None:
    """Removes what a power cut left: half-written files, and originals whose freeing was cut short."""
    for path in workspace.root.glob("frames/*/.*.partial"):
        if path.stat().st_mtime < older_than:
            path.unlink(missing_ok=True)
    with workspace.writing():
        for frame_id in workspace.column("select id from frames where storage = 'none' and origin = ''"):
            if (path := copy_path(workspace, frame_id)).exists() and path.stat().st_mtime < older_than:
                path.unlink()
