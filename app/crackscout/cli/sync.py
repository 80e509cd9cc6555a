from pathlib import Path
from typing import Annotated

import typer

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Folder, open_workspace
from crackscout.cli.output import print_json, progress_display, say
from crackscout.phrases import count, describe_items


def run(
    once: Annotated[bool, typer.Option("--once", help="End when nothing is left to send.")] = False,
    everything: Annotated[
        bool, typer.Option("--all", help="Send every original, whatever the upload limits, and end.")
    ] = False,
    folder: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Send by this USB drive instead of the network.")
    ] = None,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Send findings, edits and photos to the station, and install its models."""
    store = open_workspace(workspace)
    with progress_display() as progress:
        if folder:
            report = crackscout.sync_through_folder(store, folder, everything=everything, progress=progress)
        else:
            report = crackscout.sync(store, once=once or everything, everything=everything, progress=progress)
    if as_json:
        print_json(vars(report))
        return
    say(f"Delivered {describe_items(report.delivered)}; installed {count(len(report.installed), 'model')}.")
    if report.on_drive:
        say(f"Left {count(report.on_drive, 'item')} on the drive. At the station: crackscout station --folder DRIVE")
