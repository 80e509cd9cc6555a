"""A whole workspace, keys included, in one file."""

from pathlib import Path

from crackscout_edge.system.files import PathLike
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_edge.workspace import backup
from crackscout_edge.workspace.frame_list import count_scanned_in_place as count_scanned_in_place
from crackscout_edge.workspace.workspace import Workspace


def back_up(workspace: Workspace, file: PathLike, progress: Progress = no_progress) -> int:
    """Writes a zip file and checks it, even while the workspace is in use. Returns the number of files in it."""
    return backup.back_up(workspace, Path(file), progress)


def restore(file: PathLike, root: PathLike, progress: Progress = no_progress) -> Workspace:
    """Checks a backup, unpacks it into a new or empty folder, and opens that."""
    return backup.restore(Path(file), Path(root).expanduser(), progress)
