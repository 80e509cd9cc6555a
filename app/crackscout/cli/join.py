from pathlib import Path
from typing import Annotated

import typer

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, Addresses, AsJson, Folder, open_workspace
from crackscout.cli.output import print_result


def run(
    file: Annotated[Path, typer.Argument(help="The file from the station's `enrol`.")],
    address: Addresses = None,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Connect this computer to the office's station, so that `sync` can send to it."""
    enrolment = crackscout.join(open_workspace(workspace, create=True), file, address or ())
    words = f"Joined as {enrolment.device}. Now run: crackscout sync"
    print_result({"device": enrolment.device, "addresses": enrolment.addresses}, words, as_json)
