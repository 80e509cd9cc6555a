"""A whole workspace, keys included, in one zip file."""

import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from contextlib import closing
from pathlib import Path

from crackscout_edge.system.errors import BadContentError, CrackscoutError
from crackscout_edge.system.files import DATABASE_NAME, atomic_file, sha256
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_edge.workspace.bundles import bundle_path
from crackscout_edge.workspace.frames import copy_path
from crackscout_edge.workspace.workspace import Workspace

_NAMED_BY_HASH = {("frames", ""), ("bundles", ".bundle")}


def back_up(workspace: Workspace, file: Path, progress: Progress = no_progress) -> int:
    """Writes the backup, even while the workspace is in use. Returns the number of files, all read back and checked.

    If files are lost or damaged it raises, but only once the rest is saved: a failing disk is when that matters most.
    """
    if file.exists() or file.resolve().is_relative_to(workspace.root):
        raise CrackscoutError(f"{file} already exists or lies inside the workspace; choose another name")
    with tempfile.TemporaryDirectory(dir=workspace.root) as scratch, atomic_file(file) as output:
        # The database goes first: files are written before their rows, so all that it names is there.
        snapshot = Path(scratch, DATABASE_NAME)
        with closing(sqlite3.connect(snapshot)) as copy:
            workspace.db.conn.backup(copy)
            needed = _files_named_in(copy, workspace)
        with zipfile.ZipFile(output, "w", strict_timestamps=False) as archive:
            archive.write(snapshot, DATABASE_NAME)
            for done, name in enumerate(names := _lasting_files(workspace.root), 1):
                if (content := _read_if_sound(workspace.root, name)) is not None:
                    archive.writestr(zipfile.ZipInfo(name), content)  # undated, as the clock may be in 1970
                elif not _is_named_by_hash(name):  # of the others, the database says which matter
                    needed.add(name)
                progress("Backing up", done, len(names))
        with zipfile.ZipFile(output) as archive:
            if damaged := archive.testzip():
                raise OSError(f"{damaged} does not read back from {file} as it was written")
            saved = archive.namelist()
    if lost := needed.difference(saved):
        raise BadContentError(
            f"{file} holds all but the workspace's lost or damaged files ({len(lost):,}), such as {min(lost)}"
        )
    return len(saved)


def restore(file: Path, root: Path, progress: Progress = no_progress) -> Workspace:
    """Unpacks a backup, only into an empty place, and only once every file has been checked."""
    if root.exists() and any(root.iterdir()):
        raise CrackscoutError(f"{root} is not empty; restore into a new folder with -w")
    root.parent.mkdir(parents=True, exist_ok=True)
    staging = Path(tempfile.mkdtemp(dir=root.parent, prefix=f"{root.name}-restoring-"))
    try:
        with zipfile.ZipFile(file) as archive:
            names = [name for name in archive.namelist() if not name.endswith("/")]
            if DATABASE_NAME not in names:
                raise BadContentError(f"{file} is not a crackscout backup")
            if sum(member.file_size for member in archive.infolist()) > shutil.disk_usage(staging).free:
                raise CrackscoutError(f"there is not enough free space at {root.parent}")
            for done, name in enumerate(names, 1):
                (path := Path(archive.extract(name, staging))).chmod(0o600)  # which checks the zip's own checksum
                if _is_named_by_hash(name) and sha256(path.read_bytes()) != path.stem:
                    raise BadContentError(f"{name} does not match its hash")
                progress("Restoring", done, len(names))
        if root.exists():
            root.rmdir()
        staging.rename(root)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise BadContentError(f"{file} is damaged or is not a crackscout backup") from error
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return Workspace(root)


def _lasting_files(root: Path) -> list[str]:
    paths = [
        path for name in ("frames", "bundles", "reports", "station", "mosquitto") for path in (root / name).rglob("*")
    ]
    paths += root.glob("*.toml")
    return sorted(path.relative_to(root).as_posix() for path in paths if path.is_file() and path.suffix != ".partial")


def _files_named_in(database: sqlite3.Connection, workspace: Workspace) -> set[str]:
    paths = [copy_path(workspace, name) for (name,) in database.execute("select id from frames where storage = 'copy'")]
    paths += [bundle_path(workspace, name) for (name,) in database.execute("select id from bundles")]
    return {path.relative_to(workspace.root).as_posix() for path in paths}


def _is_named_by_hash(name: str) -> bool:
    return (Path(name).parts[0], Path(name).suffix) in _NAMED_BY_HASH


def _read_if_sound(root: Path, name: str) -> bytes | None:
    try:
        content = (root / name).read_bytes()
    except OSError:
        return None
    return None if _is_named_by_hash(name) and sha256(content) != Path(name).stem else content
