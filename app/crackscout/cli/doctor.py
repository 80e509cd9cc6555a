from pathlib import Path
from typing import Annotated

import typer

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Folder, open_workspace
from crackscout.cli.output import print_json, say


def run(
    config: Annotated[Path | None, typer.Argument(help="The onboard service's file, to check its sources too.")] = None,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Check the camera, model, disk, clock and link, and say how to fix what is wrong."""
    settings, all_ok = crackscout.OnboardConfig.load(config) if config else None, True
    for check in crackscout.diagnose(
        settings.open_workspace(workspace) if settings else open_workspace(workspace, create=True), settings
    ):
        all_ok &= check.ok
        if as_json:
            print_json(check._asdict())
        else:
            say(
                f"{'ok' if check.ok else 'FAULT':6}{check.name:10}{check.finding}"
                + (f"\n{'':16}{check.remedy}" if check.remedy else "")
            )
    raise typer.Exit(0 if all_ok else 1)
