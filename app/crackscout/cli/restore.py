from pathlib import Path
from typing import Annotated

import typer

from crackscout.cli.options import DEFAULT_WORKSPACE, Folder
from crackscout.cli.output import progress_display, say
from crackscout.phrases import count


def run(
    file: Annotated[Path, typer.Argument(help="A file from `backup`.")], workspace: Folder = DEFAULT_WORKSPACE
) -> None:
    """Check a backup and unpack it into a new workspace."""
    from crackscout_edge.workspace.backup import restore

    with progress_display() as progress:
        restored = restore(file, workspace, progress)
    say(f"Restored {count(restored.value('select count(*) from frames'), 'frame')} to {restored.root}.")
