"""Datasets in a zip file, as labelling tools hand them out."""

import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory

from crackscout_edge.system.errors import BadContentError, CrackscoutError

_MAX_MEMBERS = 500_000
_MAX_RATIO = 100
_ALWAYS_ALLOWED_BYTES = 256 << 20  # blank masks pack far better than any photo


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """Yields a zip file as a temporary folder of its name, which errors call by the zip's path.

    Anything else as it is.
    """
    if path.suffix.lower() != ".zip" or not path.is_file():
        yield path
        return
    with TemporaryDirectory(prefix="crackscout-") as temporary:
        # Readers look for class lists in the folders above, where other people's temporary files must not be.
        folder = Path(temporary).resolve() / "zip" / (path.stem.strip(".") or "dataset")
        folder.mkdir(parents=True)
        _extract(path, folder)
        try:
            yield folder
        except CrackscoutError as error:
            raise type(error)(str(error).replace(str(folder), str(path))) from error


def _extract(path: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if not member.filename.startswith("__MACOSX/")]
            _check_members(path, members, shutil.disk_usage(folder).free)
            for member in members:  # as Windows PowerShell writes them
                member.filename = member.filename.replace("\\", "/")
            archive.extractall(folder, members)
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OSError) as error:
        raise BadContentError(f"{path} cannot be unpacked ({error})") from error


def _check_members(path: Path, members: list[zipfile.ZipInfo], free_bytes: int) -> None:
    for member in members:
        if (name := PureWindowsPath(member.filename)).anchor or ".." in name.parts:
            raise BadContentError(f"{path} holds {member.filename!r}, which points outside it")
        # zipfile stops these two at the declared size, but unpacks the others without a limit before it checks.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise BadContentError(f"{path} uses another compression than deflate; unpack it first")
    size = sum(member.file_size for member in members)
    if len(members) > _MAX_MEMBERS or size > max(_ALWAYS_ALLOWED_BYTES, _MAX_RATIO * path.stat().st_size):
        raise BadContentError(
            f"{path} would unpack to {size >> 20} MB in {len(members)} files, which is past the limit"
        )
    if size > free_bytes:
        raise CrackscoutError(f"the temporary folder has no room for the {size >> 20} MB of {path}; unpack it first")
