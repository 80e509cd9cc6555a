"""Why a frame stands where it does in the ranking, in words."""

from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import NamedTuple

from crackscout_edge.labels.label import Route
from crackscout_edge.workspace.frame_status import status_of
from crackscout_edge.workspace.frames import resolve_frame
from crackscout_edge.workspace.rankings import StoredRanking, ranking_of, routing_limits
from crackscout_edge.workspace.workspace import Workspace

_TERM_NAMES = {
    "uncertainty": "Model is unsure",
    "coverage": "New kind of scene",
    "redundancy": "Like training data",
    "B": "Expected box error",
    "M": "Expected mask error",
    "A": "Detections",
    "C": "Unsure of the class",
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
    route: Route | None
    route_reason: str | None


def explain_frame(workspace: Workspace, frame: str) -> Explanation:
    """Says in words why a frame has its status, score and route. `frame` is its id, or the start of that."""
    stored = resolve_frame(workspace, frame)
    if not (ranking := ranking_of(workspace, stored.frame.id)):
        waiting = "Only its preview has arrived." if stored.storage == "none" else "It is ranked when the scan ends."
        return Explanation(waiting, None, [], None, None)
    status = status_of(workspace, stored.frame.id)
    if status == "duplicate" and ranking.duplicate_of:
        words = f"It repeats {PureWindowsPath(resolve_frame(workspace, ranking.duplicate_of).frame.path).name}."
    elif stored.frame.capture.thermal:
        return Explanation("It is a thermal frame, and the model knows only visible light.", None, [], None, None)
    elif status == "manual":
        words = f"Take it again: it is {' and '.join(stored.frame.stats.quality)}."
    else:
        words = "It is labelled." if status == "labelled" else "It is a candidate for labelling."
    terms = [Term(name, value) for key, name in _TERM_NAMES.items() if (value := ranking.terms.get(key)) is not None]
    reason = _route_reason(workspace, stored.inspection.family, ranking)
    return Explanation(words, ranking.score, terms, ranking.route, reason)


def _route_reason(workspace: Workspace, family: str, ranking: StoredRanking) -> str:
    if workspace.settings.rounds.only_route:
        return "The settings ask for this kind alone."
    summary, limits = ranking.summary, routing_limits(workspace, family)
    uncertainty = summary.uncertainty
    outline = f"outlines are unusually vague ({uncertainty.a_seg:.2f}, limit {limits.a_seg:.2f})"
    if limits.by_error:
        limit = limits.for_a_mask(summary.instances.best_probability)
        outline = f"lines are likely to be wrong ({ranking.uncertainty:.2f}, limit {limit:.2f})"
    boxes = f"boxes are unusually unsteady ({uncertainty.a_det:.3f}, limit {limits.a_det:.3f})"
    if ranking.route != "box":
        return f"Its {outline}." if ranking.route == "mask" else f"Its {outline}, and its {boxes}."
    if uncertainty.a_seg > limits.a_seg and not limits.by_error:
        best = f"{summary.instances.best_probability:.0%}, limit {limits.probability:.0%}"
        return f"Its best detection is among the less probable ({best}), and those get the cheapest label."
    if uncertainty.a_det > limits.a_det:
        return f"Its {boxes}."
    return "Nothing in it is unusually uncertain, so the cheapest label will do."
