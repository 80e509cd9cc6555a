from typing import Annotated

import typer

from crackscout.cli.options import DEFAULT_WORKSPACE, Folder, open_workspace
from crackscout.cli.output import say


def run(
    device: Annotated[str, typer.Argument(help="The device's name.")],
    bundle: Annotated[str | None, typer.Argument(help="A bundle's id. Leave it out to unpin.")] = None,
    workspace: Folder = DEFAULT_WORKSPACE,
) -> None:
    """Hold one device on one bundle."""
    from crackscout_edge.workspace.bundles import resolve_bundle_id
    from crackscout_sync.fleet import pin

    store = open_workspace(workspace)
    bundle_id = resolve_bundle_id(store, bundle) if bundle else None
    pin(store, device, bundle_id)
    say(f"{device} stays on {bundle_id:.12}." if bundle_id else f"{device} follows the fleet again.")
