from typing import Annotated

import typer

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Folder, open_workspace
from crackscout.cli.output import print_result


def run(
    device: Annotated[str, typer.Argument(help="The device's name.")],
    bundle: Annotated[str | None, typer.Argument(help="A model's id, from `models`. Leave it out to unpin.")] = None,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Keep one device on one model, whatever the others use."""
    bundle_id = crackscout.pin(open_workspace(workspace), device, bundle)
    words = f"{device} stays on {bundle_id:.12}." if bundle_id else f"{device} follows the fleet again."
    print_result({"device": device, "bundle": bundle_id}, words, as_json)
