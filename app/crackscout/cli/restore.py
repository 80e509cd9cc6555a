from pathlib import Path
from typing import Annotated

import typer

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Folder
from crackscout.cli.output import print_result, progress_display
from crackscout.phrases import count


def run(
    file: Annotated[Path, typer.Argument(help="A file from `backup`.")],
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Check a backup and unpack it into a new workspace."""
    with progress_display() as progress:
        restored = crackscout.restore(file, workspace, progress)
    frames = crackscout.status(restored)["frames"]
    words = f"Restored {count(frames, 'frame')} to {restored.root}."
    print_result({"workspace": restored.root, "frames": frames}, words, as_json)
