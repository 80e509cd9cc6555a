"""What the app's worker processes do. Each job is the same call as the command line's."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import crackscout
from crackscout.gui.worker_process import Context, Job


def call(
    name: str, *arguments: object, with_progress: bool = False, until_stopped: bool = False, **options: object
) -> Job:
    """Returns a job that makes a call of the public API, on the worker's workspace."""
    return partial(_call, name, arguments, options, with_progress, until_stopped)


def _call(
    name: str,
    arguments: tuple[object, ...],
    options: dict[str, object],
    with_progress: bool,
    until_stopped: bool,
    context: Context,
) -> Any:
    function: Callable[..., Any] = getattr(crackscout, name)
    if with_progress:
        options = options | {"progress": context.progress}
    if until_stopped:
        options = options | {"stop": context.stop}
    return function(context.workspace, *arguments, **options)


def serve_station(listen: str | None, broker: str | None, context: Context) -> None:
    with crackscout.Station(context.workspace, listen=listen, broker=broker) as station:
        while not context.stop.wait(0.2):
            if station.connected.is_set():
                context.progress(f"The station is running on {station.address}", 0, 0)


def restore(file: Path, folder: Path, context: Context) -> Path:
    return crackscout.restore(file, folder, context.progress).root


def find_holes(inspection_id: int, context: Context) -> "dict[crackscout.Surface, list[crackscout.Hole]]":
    surfaces = crackscout.list_surfaces(context.workspace, inspection_id, context.progress)
    return {surface: [] if surface.is_thermal else crackscout.holes_in(surface) for surface in surfaces}


def train(family: str, context: Context) -> "crackscout.RoundReport | crackscout.MissingTrainerError":
    """Trains, or returns the error that installing the trainer would mend."""
    try:
        return crackscout.train(context.workspace, family=family, progress=context.progress)
    except crackscout.MissingTrainerError as error:
        return error


def install_trainer(context: Context) -> None:
    crackscout.install_trainer(context.progress)


def write_practice_cards(folder: Path, context: Context) -> None:
    crackscout.write_practice_cards(folder, context.progress)
