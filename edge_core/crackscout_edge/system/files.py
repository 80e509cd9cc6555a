"""Hashing files, reading text, and writing files that are whole or absent whenever the power goes."""

import codecs
import hashlib
import os
import secrets
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Annotated, BinaryIO

from pydantic import StringConstraints

from crackscout_edge.system.errors import CrackscoutError

Digest = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]
DATABASE_NAME = "workspace.sqlite"  # a folder that holds one is a workspace
PathLike = Path | str
_WINDOWS_PAUSES_S = 0.01, 0.03, 0.1, 0.3, 1.0, 3.0
_SAMPLE_BYTES = 16 << 10


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def read_text(path: Path) -> str:
    """Reads Unicode or, failing that, the Windows code page in which Excel and Notepad save by default."""
    with path.open("rb") as file:
        is_utf16 = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    try:
        return path.read_text("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError:
        return path.read_text("mbcs" if os.name == "nt" else "cp1252", "replace")


def fingerprint(path: Path) -> str:
    """Returns a quick stand-in for a file's hash: of its size, its times, and its first, middle and last bytes.

    The samples tell two photos apart on a card, whose times are coarse. Elsewhere any write moves its time of change.
    """
    with path.open("rb") as file:
        status = os.fstat(file.fileno())
        digest = hashlib.sha256(f"{status.st_size} {status.st_mtime_ns} {_changed_at(file.fileno())}".encode())
        for place in (0, status.st_size // 2, max(0, status.st_size - _SAMPLE_BYTES)):
            file.seek(place)
            digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()[:32]


def _changed_at(descriptor: int) -> int:
    if sys.platform == "win32":  # whose ctime is that of the file's creation
        import ctypes
        import msvcrt

        basic_info, handle = (ctypes.c_int64 * 5)(), ctypes.c_void_p(msvcrt.get_osfhandle(descriptor))
        ctypes.windll.kernel32.GetFileInformationByHandleEx(handle, 0, basic_info, ctypes.sizeof(basic_info))
        return basic_info[3]  # its ChangeTime, which stays 0 where the file system has none
    return os.fstat(descriptor).st_ctime_ns


def refuse_taken(paths: Iterable[Path], *, replace: bool) -> None:
    """Refuses to write over a file unasked, since it may be someone's corrected label, a photo or a report."""
    if taken := next((path for path in paths if not replace and path.exists()), None):
        raise CrackscoutError(f"{taken} already exists; choose another name, or pass --replace to write over it")


@contextmanager
def atomic_file(path: Path, *, private: bool = True) -> Iterator[BinaryIO]:
    """Yields a file that is synced and renamed into place at the end. A private one is only ever its owner's."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with open(temporary, "x+b", opener=partial(os.open, mode=0o600 if private else 0o666)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        _replace(temporary, path)
    except OSError as error:
        error.filename = str(path) if error.filename in (None, str(temporary)) else error.filename
        raise
    finally:
        temporary.unlink(missing_ok=True)
    _sync_folder(path.parent)


def _replace(temporary: Path, path: Path) -> None:
    """Windows refuses while anything has either file open, as another scan or a virus scanner has for a moment."""
    for pause_s in _WINDOWS_PAUSES_S if os.name == "nt" else ():
        with suppress(PermissionError):
            temporary.replace(path)
            return
        time.sleep(pause_s)
    temporary.replace(path)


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
