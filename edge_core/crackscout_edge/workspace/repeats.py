"""The repeats found in each group of frames, kept under a fingerprint of all that they depend on."""

from collections.abc import Mapping

import numpy as np

from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.workspace.workspace import Workspace

REPEAT = np.dtype([("pair", "<i4", 2), ("transform", "<f8", (3, 3))])  # a pair is two places in its group


def load_repeats(workspace: Workspace, inspection_id: int) -> dict[str, Floats]:
    """Returns an array of `REPEAT` for each fingerprint."""
    rows = workspace.sql("select fingerprint, pairs from repeats where inspection_id = ?", inspection_id)
    return {fingerprint: np.frombuffer(pairs, REPEAT) for fingerprint, pairs in rows}


def save_repeats(workspace: Workspace, inspection_id: int, repeats: Mapping[str, Floats]) -> None:
    """Replaces all that is kept for the inspection."""
    rows = [(fingerprint, pairs.tobytes(), inspection_id) for fingerprint, pairs in repeats.items()]
    with workspace.writing():
        workspace.sql("delete from repeats where inspection_id = ?", inspection_id)
        workspace.sql_many("insert into repeats select id, ?, ? from inspections where id = ?", rows)
