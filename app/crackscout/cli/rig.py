from typing import Annotated

import typer

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Folder, open_workspace, parse_tags
from crackscout.cli.output import print_json, print_table


def run(
    name: Annotated[str, typer.Argument(help="The rig's name, for scan --rig.")],
    tags: Annotated[
        list[str] | None, typer.Argument(metavar="KEY=VALUE...", help="Such as ignore='0 0.8 1 1' for a bonnet.")
    ] = None,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Save or show what all frames of one camera mount share, such as the part of the picture to ignore."""
    store = open_workspace(workspace, create=bool(tags))
    saved = crackscout.save_rig(store, name, parse_tags(tags)) if tags else crackscout.tags_of_rig(store, name)
    if as_json:
        print_json(saved)
    else:
        print_table(["tag", "value"], saved.items())
