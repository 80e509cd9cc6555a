from typing import Annotated

import typer

from crackscout.cli.options import DEFAULT_WORKSPACE, Folder, open_workspace
from crackscout.cli.output import complain, say


def run(name: Annotated[str, typer.Argument(help="The device's name.")], workspace: Folder = DEFAULT_WORKSPACE) -> None:
    """Shut a device out, at once. What it has delivered stays."""
    from crackscout_sync.enrolment import revoke
    from crackscout_sync.mosquitto import refresh_passwords

    store = open_workspace(workspace)
    revoke(store, name)
    say(f"Revoked {name}.")
    if passwords := refresh_passwords(store):
        complain(f"To keep it off the broker too, give Mosquitto the new {passwords} and reload it.")
