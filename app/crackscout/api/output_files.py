"""The rule for every file that a user names for us to write."""

from pathlib import Path

from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.system.files import PathLike
from crackscout_edge.workspace.workspace import Workspace


def output_file(workspace: Workspace, name: PathLike, *, replace: bool) -> Path:
    """Returns the path, unless writing there would destroy a file: the workspace's own, or any without `replace`."""
    path = Path(name)
    if path.is_dir():
        raise CrackscoutError(f"{path} is a folder; name a file")
    if path.resolve().is_relative_to(workspace.root if path.exists() else workspace.root / "reports"):
        raise CrackscoutError(f"{path} belongs to the workspace; name a file outside it")
    if path.exists() and not replace:
        raise CrackscoutError(f"{path} already exists; choose another name, or pass --replace to write over it")
    return path
