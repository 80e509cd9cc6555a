"""Files that are whole or absent, whenever the power goes."""

import hashlib
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, BinaryIO

import psutil
from pydantic import StringConstraints

from crackscout_edge.system.errors import BadContentError

Digest = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]
DATABASE_NAME = "workspace.sqlite"  # a folder that holds one is a workspace
PathLike = Path | str
_NETWORK_SYSTEMS = re.compile("^nfs|cifs|smb|sshfs|afpfs|davfs|webdav|gvfs|rclone")


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadContentError(f"{path} is not UTF-8 text") from error


def is_on_network(path: Path) -> bool:
    mounts = [mount for mount in psutil.disk_partitions(all=True) if path.is_relative_to(mount.mountpoint)]
    own = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return path.drive.startswith("\\\\") or bool(
        own and (_NETWORK_SYSTEMS.search(own.fstype) or "remote" in own.opts.split(","))
    )


@contextmanager
def atomic_file(path: Path, *, private: bool = True) -> Iterator[BinaryIO]:
    """Write, sync and rename. A private file is readable by its owner only, from its first byte."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with open(temporary, "x+b", opener=partial(os.open, mode=0o600 if private else 0o666)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        error.filename = str(path) if error.filename in (None, str(temporary)) else error.filename
        raise
    finally:
        temporary.unlink(missing_ok=True)
    _sync_folder(path.parent)


def write_atomically(path: Path, content: bytes, *, private: bool = True) -> None:
    with atomic_file(path, private=private) as file:
        file.write(content)


def _sync_folder(folder: Path) -> None:
    if os.name == "nt":  # NTFS journals the rename, and a folder cannot be opened there
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
