from typing import Annotated

import typer

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Family, Folder, open_workspace
from crackscout.cli.output import print_result


def run(
    bundle: Annotated[
        str | None, typer.Argument(help="A model's id, from `models`.", show_default="the one before the current")
    ] = None,
    model: Family = "bridge",
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Go back to an earlier model, or switch to one that came with an upgrade. Devices follow."""
    bundle_id = crackscout.roll_back(open_workspace(workspace), model, bundle)
    print_result({"bundle": bundle_id}, f"The model in use is now {bundle_id:.12}.", as_json)
