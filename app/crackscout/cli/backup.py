from pathlib import Path
from typing import Annotated

import typer

from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Folder, open_workspace
from crackscout.cli.output import complain, print_json, progress_display, say
from crackscout.phrases import count


def run(
    file: Annotated[Path, typer.Argument(help="The zip file to write.")],
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Copy the whole workspace, keys included, into one file, and check it."""
    from crackscout_edge.workspace.backup import back_up

    store = open_workspace(workspace)
    with progress_display() as progress:
        files = back_up(store, file, progress)
    in_place = store.value("select count(*) from frames where storage = 'source'")
    if in_place:
        complain(f"It lacks the originals of {count(in_place, 'frame')} scanned in place.")
    if as_json:
        print_json({"file": file, "files": files, "scanned_in_place": in_place})
    else:
        say(f"Backed up and checked {count(files, 'file')}. {file} holds the workspace's keys, so keep it secret.")
