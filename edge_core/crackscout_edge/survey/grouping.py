"""Deciding, from the joins between sightings, which of them are one defect."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from crackscout_edge.survey.sightings import Sighting


class Join(NamedTuple):
    strength: float  # 0 for a guess across a gap
    first: int
    second: int


def group_sightings(
    sightings: Sequence[Sighting], joins: Sequence[Join], apart: Sequence[tuple[int, int]]
) -> list[list[int]]:
    """Strongest joins first. What people joined starts out as one, and what they keep apart is never joined."""
    verdicts, traced = [item.verdict for item in sightings], [len(item.trace.xy) > 0 for item in sightings]
    is_loose_box = [item.source == "model" and not len(item.trace.xy) for item in sightings]
    leaders: dict[str, int] = {}
    parents = [
        leaders.setdefault(verdict.finding_id, index) if verdict else index for index, verdict in enumerate(verdicts)
    ]
    beside = defaultdict(list)
    for first, second in apart:
        beside[first].append(second)
        beside[second].append(first)

    def root(index: int) -> int:
        while parents[index] != index:
            parents[index] = parents[parents[index]]
            index = parents[index]
        return index

    for strength, first, second in sorted(joins, reverse=True):
        joining, staying = sorted((root(first), root(second)), key=lambda at: verdicts[at] is not None)
        verdict = verdicts[staying]
        if (
            joining == staying
            or verdicts[joining]
            or (verdict and verdict.state == "rejected" and not verdicts[second])
        ):
            continue
        if (is_loose_box[first] or is_loose_box[second]) and traced[joining] and traced[staying]:
            continue  # a model's box around two cracks does not make them one
        if strength == 0 and any(root(neighbour) == staying for neighbour in beside[joining]):
            continue  # nor does a guess, if elsewhere they run side by side
        parents[joining], traced[staying] = staying, traced[staying] or traced[joining]
        beside[staying] += beside.pop(joining, [])
    groups = defaultdict(list)
    for index in range(len(parents)):
        groups[root(index)].append(index)
    return list(groups.values())
