"""Deciding, from the joins between sightings, which of them are one physical defect."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from crackscout_edge.geometry.arrays import Bools
from crackscout_edge.survey.comparison import ACROSS_A_GAP, MOSTLY, SIDE_BY_SIDE, ViewComparison
from crackscout_edge.survey.sightings import Sighting


@dataclass(frozen=True)
class Defect:
    """The sightings of one physical defect."""

    sightings: list[Sighting]
    counted: list[Bools]  # for each sighting, the stations that count towards the defect's size
    outvoted: bool  # most of the equally good views of this place show nothing

    @classmethod
    def of(cls, sightings: Iterable[Sighting], comparisons: Mapping[int, ViewComparison]) -> Defect:
        members = sorted(sightings, key=lambda item: item.key)
        compared = [comparisons[item.key] for item in members]
        outvoted = all(
            item.by_model and item.stations > 2 * np.count_nonzero(comparison.upheld)
            for item, comparison in zip(members, compared, strict=True)
        )
        return cls(members, [item.counted if outvoted else item.counted & item.upheld for item in compared], outvoted)

    @property
    def owners(self) -> set[str]:
        return {owner for item in self.sightings for owner in item.owners}

    @property
    def stations(self) -> int:
        return sum(map(np.count_nonzero, self.counted))


@dataclass
class _Group:
    is_owned: bool
    is_rejection: bool
    is_traced: bool
    beside: list[int]


def group_sightings(sightings: Sequence[Sighting], comparisons: Mapping[int, ViewComparison]) -> list[Defect]:
    """Groups sightings into defects, strongest join first. What people joined or kept apart stays so."""
    alive = {item.key: item for item in sightings if comparisons[item.key].denied < 1}
    sets = DisjointSet(sorted(alive))
    groups = {key: _Group(bool(item.owners), item.is_rejection, item.stations > 0, []) for key, item in alive.items()}

    def unite(first: int, second: int) -> None:
        one, other = groups.pop(sets[first]), groups.pop(sets[second])
        sets.merge(first, second)
        is_rejection = all(group.is_rejection for group in (one, other) if group.is_owned)
        is_owned, is_traced = one.is_owned or other.is_owned, one.is_traced or other.is_traced
        groups[sets[first]] = _Group(is_owned, is_owned and is_rejection, is_traced, one.beside + other.beside)

    joins = []
    for key, item in alive.items():
        for other, strength, share in comparisons[key].joins.tolist():
            if other not in alive:
                continue
            if strength == SIDE_BY_SIDE:
                groups[key].beside.append(other)
                groups[other].beside.append(key)
            # A rejection covers only what lies mostly on it, so it can never hide a longer crack found later.
            elif not item.is_rejection and (share >= MOSTLY or not alive[other].is_rejection):
                joins.append((bool(item.owners or alive[other].owners), strength, key, other))

    leaders: dict[str, int] = {}
    for key, item in alive.items():
        for owner in item.owners:
            if not sets.connected(leaders.setdefault(owner, key), key):
                unite(leaders[owner], key)

    for _, strength, first, second in sorted(joins, reverse=True):
        one, other = groups[sets[first]], groups[sets[second]]
        if one is other or (one.is_owned and other.is_owned):
            continue
        if (one.is_rejection or other.is_rejection) and not alive[second].is_rejection:
            continue
        if one.is_traced and other.is_traced and not (alive[first].stations and alive[second].stations):
            continue  # a box around two cracks does not make them one
        if strength == ACROSS_A_GAP and any(sets.connected(neighbour, second) for neighbour in one.beside):
            continue  # nor does a guess, if elsewhere they run side by side
        unite(first, second)

    members = defaultdict(list)
    for key in sorted(alive):
        members[sets[key]].append(alive[key])
    return [
        Defect.of(group, comparisons)
        for group in members.values()
        if not all(comparisons[item.key].denied > MOSTLY for item in group)
    ]
