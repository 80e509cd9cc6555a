import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Folder, open_workspace
from crackscout.cli.output import complain, print_json, print_result, progress_display
from crackscout.phrases import as_statement, describe_items
from crackscout_edge.system.errors import CrackscoutError


def run(
    listen: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="The address that devices connect to.", show_default="0.0.0.0:8883"),
    ] = None,
    broker: Annotated[
        str | None, typer.Option(metavar="URL", help="Use this Mosquitto instead, as mqtts://HOST:PORT.")
    ] = None,
    folder: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Take what devices left on a USB drive, and end.")
    ] = None,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Run the office's station: receive frames from devices, train, and send new models back."""
    if sum(option is not None for option in (listen, broker, folder)) > 1:
        raise CrackscoutError("give only one of --listen, --broker and --folder")
    if folder:
        with progress_display() as progress:
            received = crackscout.receive_through_folder(open_workspace(workspace), folder, progress)
        print_result({"received": received}, f"Received {describe_items(received)}.", as_json)
        return
    _warn_if_it_cannot_train()
    with (
        suppress(KeyboardInterrupt),
        crackscout.Station(open_workspace(workspace, create=True), listen=listen, broker=broker) as station,
    ):
        if as_json:
            print_json({"address": str(station.address)})
            sys.stdout.flush()  # its reader must not wait for the service to end
        station.wait()
        raise CrackscoutError("the station has stopped on the error above")


def _warn_if_it_cannot_train() -> None:
    from crackscout.api.extras import require_trainer

    try:
        require_trainer()
    except CrackscoutError as error:
        complain(f"This station receives frames, but trains no model. {as_statement(str(error))}")
