from typing import Annotated

import typer

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Folder, open_workspace
from crackscout.cli.output import complain, print_result
from crackscout.phrases import describe_mosquitto_reload


def run(
    name: Annotated[str, typer.Argument(help="The device's name.")],
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Stop a device from connecting, at once. What it has delivered stays."""
    store = open_workspace(workspace)
    crackscout.revoke(store, name)
    print_result({"device": name, "revoked": True}, f"Revoked {name}.", as_json)
    if passwords := crackscout.mosquitto_passwords(store):
        complain(describe_mosquitto_reload(passwords))
