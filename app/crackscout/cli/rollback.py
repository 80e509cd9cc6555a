from typing import Annotated

import typer

from crackscout.cli.options import DEFAULT_WORKSPACE, Family, Folder, open_workspace
from crackscout.cli.output import say


def run(
    bundle: Annotated[
        str | None, typer.Argument(help="A bundle's id.", show_default="the current one's parent")
    ] = None,
    model: Family = "bridge",
    workspace: Folder = DEFAULT_WORKSPACE,
) -> None:
    """Put the fleet back on an earlier bundle."""
    from crackscout.api.families import roll_back

    say(f"The current bundle is now {roll_back(open_workspace(workspace), model, bundle):.12}.")
