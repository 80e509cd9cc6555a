"""Where in a frame the model is unsure."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crackscout_edge.geometry.arrays import Floats, Ints
from crackscout_edge.inference.model import Model
from crackscout_edge.inference.regions import CELL
from crackscout_edge.inference.uncertainty import entropy
from crackscout_edge.ingest.pixels import decode
from crackscout_edge.workspace import bundles, frames
from crackscout_edge.workspace.workspace import Workspace


class UncertaintyMap(NamedTuple):
    cells: Ints  # (column, row) of those that are not surely background
    bits: Floats
    cell_px: float


def map_uncertainty(workspace: Workspace, frame: str) -> UncertaintyMap:
    """Runs the current model on a frame, since only its totals are stored, and returns each cell's entropy."""
    stored = frames.resolve_frame(workspace, frame)
    model = _model(workspace.root, bundles.current_bundle_ids(workspace)[stored.inspection.family])
    cells = model.map_frame(decode(frames.read_original(workspace, stored))).cells
    size, bits = CELL * stored.frame.stats.width / cells.width, entropy(cells.probability.max(axis=1)).mean(axis=1)
    return UncertaintyMap(np.column_stack([cells.columns, cells.rows]), bits, size)


@lru_cache(maxsize=1)
def _model(root: Path, bundle_id: str) -> Model:
    workspace = Workspace(root)
    return Model(bundles.load_bundle(workspace, bundle_id), workspace.settings.inference)
