"""Geometric matches between frames. They depend on no bundle, so each pair is checked only once."""

import json
from collections.abc import Mapping
from typing import Literal

import numpy as np

from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.workspace.workspace import Workspace

Method = Literal["repeat", "survey"]
Matches = dict[tuple[str, str], Floats | None]  # first to second, in shares of each frame; None: they do not match


def load_matches(workspace: Workspace, inspection_id: int, method: Method) -> Matches:
    rows = workspace.sql(
        """select first_id, second_id, transform from frames join matches on first_id = frames.id
        where inspection_id = ? and method = ?""",
        *(inspection_id, method),
    )
    return {(first, second): np.array(json.loads(text)) if text else None for first, second, text in rows}


def save_matches(workspace: Workspace, matches: Mapping[tuple[str, str], Floats | None], method: Method) -> None:
    rows = [(*pair, method, None if found is None else json.dumps(found.tolist())) for pair, found in matches.items()]
    workspace.sql_many("insert or replace into matches values (?, ?, ?, ?)", rows)
