from typing import Annotated

import typer

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Family, Folder, open_workspace
from crackscout.cli.output import print_result


def run(
    bundle: Annotated[
        str | None, typer.Argument(help="A bundle's id.", show_default="the current one's parent")
    ] = None,
    model: Family = "bridge",
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Put the fleet on an earlier bundle, or on the seed that came with an upgrade."""
    bundle_id = crackscout.roll_back(open_workspace(workspace), model, bundle)
    print_result({"bundle": bundle_id}, f"The current bundle is now {bundle_id:.12}.", as_json)
