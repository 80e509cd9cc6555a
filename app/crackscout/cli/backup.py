from pathlib import Path
from typing import Annotated

import typer

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Folder, open_workspace
from crackscout.cli.output import complain, print_result, progress_display
from crackscout.phrases import describe_backup, describe_backup_gap


def run(
    file: Annotated[Path, typer.Argument(help="The zip file to write.")],
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Copy the whole workspace into one zip file, and check it. Keep that file secret."""
    store = open_workspace(workspace)
    with progress_display() as progress:
        files = crackscout.back_up(store, file, progress)
    in_place = crackscout.count_scanned_in_place(store)
    if in_place:
        complain(describe_backup_gap(in_place))
    print_result({"file": file, "files": files, "scanned_in_place": in_place}, describe_backup(file), as_json)
