"""What the app's worker processes do. Each job is the same call as the command line's."""

from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

import crackscout
from crackscout.gui.child import Context, Job
from crackscout.gui.state.uncertainty_map import UncertaintyMap
from crackscout_edge.inference.model import Model
from crackscout_edge.inference.regions import CELL
from crackscout_edge.inference.uncertainty import entropy
from crackscout_edge.ingest.pixels import decode
from crackscout_edge.pipeline.scan import ScanReport
from crackscout_edge.workspace import bundles, frames


def call(
    name: str, *arguments: object, with_progress: bool = False, until_stopped: bool = False, **options: object
) -> Job:
    """A call of the public API, on the worker's workspace."""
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


def scan_simulated_flight(context: Context) -> ScanReport:
    from crackscout_models.synthetic.flight import fly

    card = context.workspace.root.with_name("memory-card")
    context.progress("Simulating a flight", 0, 1)
    fly(card, seed=1, rows=4, columns=10)
    tags = {"element": "south face", "surface": "cast concrete"}
    return crackscout.scan(context.workspace, card, site="Simulated wall", tags=tags, progress=context.progress)


def map_uncertainty(frame_id: str, context: Context) -> UncertaintyMap:
    """Only a frame's totals are stored, so its map is worked out again."""
    workspace = context.workspace
    stored = frames.resolve_frame(workspace, frame_id)
    model = _model(workspace.root, bundles.current_bundle_ids(workspace)[stored.inspection.family])
    cells = model.map_frame(decode(frames.read_original(workspace, stored))).cells
    size, bits = CELL * stored.frame.stats.width / cells.width, entropy(cells.probability.max(axis=1)).mean(axis=1)
    return UncertaintyMap(np.column_stack([cells.columns, cells.rows]), bits, size)


@lru_cache(maxsize=1)
def _model(root: Path, bundle_id: str) -> Model:
    workspace = crackscout.Workspace(root)
    return Model(bundles.load_bundle(workspace, bundle_id), workspace.settings.inference)
