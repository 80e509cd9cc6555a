from pathlib import Path
from typing import Annotated

import typer

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, Addresses, AsJson, Folder, open_workspace
from crackscout.cli.output import complain, print_json, say
from crackscout.phrases import describe_mosquitto_reload


def run(
    name: Annotated[str, typer.Argument(help="The device's name.")],
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="FILE", help="The file to write, for the device's `join`.")
    ],
    address: Addresses = None,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Register a laptop or drone with this station, and write the file that it joins with."""
    store = open_workspace(workspace, create=True)
    enrolment = crackscout.enrol(store, name, out, address or ())
    if passwords := crackscout.mosquitto_passwords(store):
        complain(describe_mosquitto_reload(passwords))
    if as_json:
        print_json({"device": name, "file": out, "addresses": enrolment.addresses})
    else:
        say(f"Enrolled {name} for {', '.join(enrolment.addresses)}. Keep {out} as secret as a password.")
        say(f"On the device, run: crackscout join {out.name}")
