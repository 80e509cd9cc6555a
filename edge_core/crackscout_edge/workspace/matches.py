"""Geometric matches between frames. They depend on no bundle, so each pair is checked only once."""

import json
from collections.abc import Collection, Mapping
from typing import Literal

import numpy as np

from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.survey.registration import Join
from crackscout_edge.survey.views import Registration
from crackscout_edge.workspace.workspace import Workspace

Method = Literal["repeat", "survey"]
Matches = dict[tuple[str, str], Floats | None]  # first to second, in shares of each frame; None: they do not match
_REGISTRATIONS = "select first_id, second_id, transform, working_px from registrations where inspection_id = ?"


def load_matches(workspace: Workspace, inspection_id: int, method: Method) -> Matches:
    rows = workspace.sql(
        """select first_id, second_id, transform from frames join matches on first_id = frames.id
        where inspection_id = ? and method = ?""",
        *(inspection_id, method),
    )
    return {(first, second): np.array(json.loads(text)) if text else None for first, second, text in rows}


def save_matches(workspace: Workspace, matches: Mapping[tuple[str, str], Floats | None], method: Method) -> None:
    rows = [(*pair, method, None if found is None else json.dumps(found.tolist())) for pair, found in matches.items()]
    workspace.sql_many("insert or replace into matches values (?, ?, ?, ?, null, null)", rows)


def save_joins(workspace: Workspace, joins: Mapping[tuple[str, str], Join | None]) -> None:
    """Stores the survey's matches with their ties."""
    with workspace.writing():
        save_matches(workspace, {pair: join.transform if join else None for pair, join in joins.items()}, "survey")
        workspace.sql_many(
            "update matches set ties = ?, strength = ? where (first_id, second_id, method) = (?, ?, 'survey')",
            [(join.ties.astype("<f4").tobytes(), join.strength, *pair) for pair, join in joins.items() if join],
        )


def load_ties(workspace: Workspace, inspection_id: int) -> dict[tuple[str, str], tuple[Floats, int]]:
    """Returns the ties and strength of each match that starts at one of an inspection's frames."""
    rows = workspace.sql(
        """select first_id, second_id, ties, strength from frames join matches on first_id = frames.id
        where inspection_id = ? and ties is not null""",
        inspection_id,
    )
    return {
        (first, second): (np.frombuffer(ties, "<f4").reshape(2, -1, 2).astype(float), strength)
        for first, second, ties, strength in rows
    }


def load_registrations(
    workspace: Workspace, inspection_id: int, first_id: str | None = None
) -> dict[tuple[str, str], Registration]:
    """Returns the matches that an inspection's findings rest on, or those that start at one frame."""
    rows = (
        workspace.sql(f"{_REGISTRATIONS} and first_id = ?", inspection_id, first_id)
        if first_id
        else workspace.sql(_REGISTRATIONS, inspection_id)
    )
    return {
        (first, second): Registration(np.frombuffer(blob, "<f8").reshape(3, 3), px) for first, second, blob, px in rows
    }


def save_registrations(
    workspace: Workspace, inspection_id: int, registered: Mapping[tuple[str, str], Registration], fingerprint: str
) -> Collection[tuple[str, str]]:
    """Replaces an inspection's registrations, and returns the pairs that have changed."""
    old = set(workspace.sql(_REGISTRATIONS, inspection_id))
    new = {(*pair, found.transform.astype("<f8").tobytes(), found.working_px) for pair, found in registered.items()}
    workspace.sql_many(
        "delete from registrations where (inspection_id, first_id, second_id) = (?, ?, ?)",
        [(inspection_id, *row[:2]) for row in old - new],
    )
    workspace.sql_many("insert into registrations values (?, ?, ?, ?, ?)", [(inspection_id, *row) for row in new - old])
    workspace.sql("update inspections set registered_as = ? where id = ?", fingerprint, inspection_id)
    return {row[:2] for row in old ^ new}


def registered_as(workspace: Workspace, inspection_id: int) -> str | None:
    return workspace.value("select registered_as from inspections where id = ?", inspection_id)
