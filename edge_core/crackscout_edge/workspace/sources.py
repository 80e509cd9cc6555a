"""The files that frames were scanned from, remembered so that a rescan need not read them whole."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from crackscout_edge.ingest.sources import shown_path
from crackscout_edge.system.errors import BadContentError
from crackscout_edge.system.files import fingerprint, sha256
from crackscout_edge.workspace import deliveries
from crackscout_edge.workspace.frames import copy_path, store_original
from crackscout_edge.workspace.workspace import Workspace


class SourceFile(NamedTuple):
    path: str
    size_bytes: int
    modified_ns: int
    fingerprint: str

    @classmethod
    def of(cls, path: Path) -> SourceFile:
        try:
            status = path.stat()
            return cls(shown_path(path), status.st_size, status.st_mtime_ns, fingerprint(path))
        except OSError as error:
            raise BadContentError(f"it cannot be read: {error.strerror}") from error


def recognise(workspace: Workspace, source: SourceFile) -> str | None:
    """Returns the id of the file's frame, if neither the file nor the workspace's copy has changed since its scan."""
    query = "select frame_id, copy_fingerprint from sources where (path, fingerprint) = (?, ?)"
    rows = workspace.sql(query, source.path, source.fingerprint).fetchall()
    return next((frame_id for frame_id, copy in rows if copy == _copy_fingerprint(workspace, frame_id)), None)


def frame_id_at(workspace: Workspace, path: Path) -> str | None:
    """Returns the id of the frame last scanned from this file, if that still has its size and time."""
    source = SourceFile.of(path)
    query = "select frame_id from sources where (path, size_bytes, modified_ns) = (?, ?, ?)"
    return workspace.value(query, source.path, source.size_bytes, source.modified_ns)


def remember(workspace: Workspace, source: SourceFile, frame_id: str) -> None:
    """Records which frame a file holds.

    Call it only once the file has been read whole, and any copy has been written or compared.
    """
    row = source.path, source.size_bytes, source.modified_ns, frame_id, source.fingerprint
    with workspace.writing():
        copy = _copy_fingerprint(workspace, frame_id)
        workspace.sql("insert or replace into sources values (?, ?, ?, ?, ?, ?)", *row, copy)
        workspace.sql("delete from unreadable where path = ?", source.path)


def recognise_recording(workspace: Workspace, inputs: str, paths: list[str]) -> int:
    """Counts the frames of video files that were scanned with these `inputs`: 0 if any copy has changed since."""
    count, state = _copies_under(workspace, paths)
    return count if workspace.fact(_recording_name(inputs)) == state else 0


def remember_recording(workspace: Workspace, inputs: str, paths: list[str]) -> None:
    workspace.set_fact(_recording_name(inputs), _copies_under(workspace, paths)[1])


def _recording_name(inputs: str) -> str:
    return f"scanned {sha256(inputs.encode(errors='replace'))}"


def _copies_under(workspace: Workspace, paths: list[str]) -> tuple[int, str]:
    query = "select id from frames where storage = 'copy' and substr(path, 1, length(?1)) = ?1 order by id"
    copies = [_copy_fingerprint(workspace, frame_id) for path in paths for frame_id in workspace.column(query, path)]
    return len(copies), sha256(" ".join(copies).encode())


def copied_sizes(workspace: Workspace) -> set[int]:
    return set(workspace.column("select size_bytes from frames where storage = 'copy'"))


def verify_copy(workspace: Workspace, frame_id: str, content: bytes) -> bool:
    """Whether the workspace's copy reads back as `content`. If not, the next scan of its source looks at it again."""
    try:
        if copy_path(workspace, frame_id).read_bytes() == content:
            return True
    except OSError:
        pass
    workspace.sql("update sources set fingerprint = null where frame_id = ?", frame_id)
    return False


def repair_copy(workspace: Workspace, frame_id: str, content: bytes) -> bool:
    """Writes a missing or damaged copy anew. False if it was sound."""
    if verify_copy(workspace, frame_id, content):
        return False
    store_original(workspace, frame_id, content)
    deliveries.retry_unreadable(workspace, frame_id)
    return True


def _copy_fingerprint(workspace: Workspace, frame_id: str) -> str:
    try:
        return fingerprint(copy_path(workspace, frame_id))
    except OSError:  # scanned in place, freed or lost
        return ""
