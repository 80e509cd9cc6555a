from pathlib import Path
from typing import Annotated

import typer

from crackscout.cli.options import DEFAULT_WORKSPACE, Addresses, AsJson, Folder, open_workspace
from crackscout.cli.output import print_json, say


def run(
    file: Annotated[Path, typer.Argument(help="The file from the station's `enrol`.")],
    address: Addresses = None,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Make this workspace a device of a station."""
    from crackscout_sync.enrolment import join

    enrolment = join(open_workspace(workspace, create=True), file, address or ())
    if as_json:
        print_json({"device": enrolment.device, "addresses": enrolment.addresses})
    else:
        say(f"Joined as {enrolment.device}. Now run: crackscout sync")
