"""Why a frame stands where it does in the ranking, in words."""

import json
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

from crackscout_edge.selection.routing import Limits
from crackscout_edge.workspace.frames import resolve_frame
from crackscout_edge.workspace.predictions import Summary
from crackscout_edge.workspace.workspace import Workspace

_PROTOCOL_TERMS = {"uncertainty": "Model unsure", "coverage": "Rare conditions", "redundancy": "Like labelled frames"}
_CRAAC_TERMS = {
    "B": "Expected box error",
    "M": "Expected mask error",
    "A": "Detections",
    "C": "Class unsure",
    "V": "Rare classes",
}


class Term(NamedTuple):
    name: str
    value: float


@dataclass(frozen=True)
class Explanation:
    status: str
    score: float | None
    terms: list[Term]
    route: str | None
    route_reason: str | None


def explain_frame(workspace: Workspace, frame: str) -> Explanation:
    stored = resolve_frame(workspace, frame)
    query = "select rankings.*, summary from rankings join predictions using (frame_id, bundle_id) where frame_id = ?"
    if not (row := next(workspace.db.query(query, [stored.frame.id]), None)):
        waiting = "Only its card has arrived." if stored.storage == "none" else "It is ranked when the scan ends."
        return Explanation(waiting, None, [], None, None)
    values, names = (json.loads(row["terms"]), _CRAAC_TERMS) if row["terms"] else (row, _PROTOCOL_TERMS)
    terms = [Term(words, values[key]) for key, words in names.items() if values[key] is not None]
    if row["status"] == "duplicate":
        status = f"It repeats {PureWindowsPath(resolve_frame(workspace, row['duplicate_of']).frame.path).name}."
    elif stored.frame.capture.thermal:
        return Explanation("It is a thermal frame, and the model knows only visible light.", None, [], None, None)
    elif row["status"] == "manual":
        status = f"Take it again: it is {' and '.join(stored.frame.stats.quality)}."
    else:
        status = "It is labelled." if row["status"] == "labelled" else "It is a candidate for labelling."
    return Explanation(
        status, row["score"], terms, row["route"], _route_reason(workspace, stored.inspection.family, row)
    )


def _route_reason(workspace: Workspace, family: str, row: dict[str, Any]) -> str:
    if workspace.settings.rounds.only_route:
        return "The settings ask for this kind alone."
    summary = Summary.model_validate_json(row["summary"])
    uncertainty, limits = (
        summary.uncertainty,
        Limits(*json.loads(workspace.fact(f"routing limits of {family}") or "[]")),
    )
    outline = f"outlines are unusually vague ({uncertainty.a_seg:.2f}, limit {limits.a_seg:.2f})"
    boxes = f"boxes vary between dropout passes ({uncertainty.a_det:.3f}, limit {limits.a_det:.3f})"
    if row["route"] != "box":
        return f"Its {outline}." if row["route"] == "mask" else f"Its {outline}, and its {boxes}."
    if uncertainty.a_seg > limits.a_seg:
        best = f"{summary.instances.best_probability:.0%}, limit {limits.probability:.0%}"
        return f"Its best detection is among the less probable ({best}), and those get the cheapest label."
    if uncertainty.a_det > limits.a_det:
        return f"Its {boxes}."
    return "Nothing in it is unusually doubtful, so the cheapest label will do."
