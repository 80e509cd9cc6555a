"""The rule for every file that a user names for us to write."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.system.files import PathLike, refuse_taken, sha256
from crackscout_edge.workspace.workspace import Workspace


@contextmanager
def output_file(workspace: Workspace, name: PathLike, *, replace: bool) -> Iterator[Path]:
    """Gives the path to write to, unless that would destroy a file of the workspace, or someone's work.

    An earlier export that is still as we wrote it is nobody's work. Any other file needs `replace`.
    """
    path = Path(name)
    if path.is_dir():
        raise CrackscoutError(f"{path} is a folder; name a file")
    fact, content = f"exported {sha256(bytes(path.resolve()))}", path.read_bytes() if path.exists() else b""
    is_our_export = workspace.fact(fact) == sha256(content)
    own_folder = workspace.root if path.exists() else workspace.root / "reports"
    if path.resolve().is_relative_to(own_folder) and not is_our_export:
        raise CrackscoutError(f"{path} belongs to the workspace; name a file outside it")
    refuse_taken([path], replace=replace or is_our_export or not content)
    yield path
    workspace.set_fact(fact, sha256(path.read_bytes()))
