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
    """Writes the backup, even while the workspace is in use. Returns the number of files, all read back and checked."""
    if file.exists() or file.resolve().is_relative_to(workspace.root):
        raise CrackscoutError(f"{file} already exists or lies inside the workspace; choose another name")
    with tempfile.TemporaryDirectory(dir=workspace.root) as scratch, atomic_file(file) as output:
        # The database goes first: files are written before their rows, so all that it names is there.
        snapshot = Path(scratch, DATABASE_NAME)
        with closing(sqlite3.connect(snapshot)) as copy:
            workspace.db.conn.backup(copy)
            needed = _files_named_in(copy, workspace)
        members = {DATABASE_NAME: snapshot} | {name: workspace.root / name for name in _lasting_files(workspace.root)}
        if missing := needed - members.keys():
            raise BadContentError(f"the workspace has lost {len(missing)} files, such as {min(missing)}")
        with zipfile.ZipFile(output, "w", strict_timestamps=False) as archive:
            for done, (name, path) in enumerate(members.items(), 1):
                archive.write(path, name)
                progress("Backing up", done, len(members))
        with zipfile.ZipFile(output) as archive:
            for name in members:
                _check(archive, name)
    return len(members)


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
                _check(archive, name)
                Path(archive.extract(name, staging)).chmod(0o600)
                progress("Restoring", done, len(names))
        if root.exists():
            root.rmdir()
        staging.rename(root)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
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


def _check(archive: zipfile.ZipFile, name: str) -> None:
    """Checks a member against the zip's own checksum, and against its name if that is its hash."""
    path = Path(name)
    with archive.open(name) as member:
        if (path.parts[0], path.suffix) not in _NAMED_BY_HASH:
            while member.read(1 << 20):
                pass
        elif sha256(member.read()) != path.stem:
            raise BadContentError(f"{name} does not match its hash")
