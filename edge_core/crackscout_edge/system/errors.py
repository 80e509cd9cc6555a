"""Failures that a user can act on. The message is one sentence that names the cause."""

from __future__ import annotations

import os
import re
import sqlite3
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

# How Python words it when pyexiv2 or ONNX Runtime lacks msvcp140.dll, which Windows does not come with.
_MISSING_DLL = re.compile(r"^DLL load failed|\(or one of its dependencies\)")


class CrackscoutError(Exception):
    """The request cannot be carried out as it stands."""


class BadContentError(CrackscoutError):
    """A file or message is damaged, forged or past a limit. Trying again will not help."""


class NothingToLabelError(CrackscoutError):
    """No frame is left that a batch could take."""


class LinkError(CrackscoutError):
    """The other side could not be reached. Trying again may help."""


def describe_failure(error: BaseException) -> str | None:
    """Puts a failure in words for a user. None for a fault of the program's own."""
    if isinstance(error, ImportError | OSError) and _MISSING_DLL.search(str(error)):
        return f"a library does not load; install the Microsoft Visual C++ Redistributable (x64) ({error})"
    if isinstance(error, PermissionError) and os.name == "nt" and error.filename and Path(error.filename).is_dir():
        return f"{error.filename}: Is a directory, or may not be opened"  # Windows has one error for both
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror or error)
    if isinstance(error, sqlite3.DatabaseError):
        return f"the workspace's database cannot be used: {error}"
    return str(error) if isinstance(error, CrackscoutError) else None


def first_problem(error: ValidationError) -> str:
    """Returns the place and cause of the first thing that pydantic refused, without the value itself."""
    problem = error.errors(include_input=False)[0]
    message = "there is no such setting" if problem["type"] == "extra_forbidden" else problem["msg"].lower()
    return f"{'.'.join(map(str, problem['loc']))}: {message}".removeprefix(": ")
