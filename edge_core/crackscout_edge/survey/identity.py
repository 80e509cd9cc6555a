"""Which defect each issued id means, and what people have said of that defect under any of its ids."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from crackscout_edge.survey.comparison import ViewComparison
from crackscout_edge.survey.grouping import Defect
from crackscout_edge.survey.marks import Mark, Overlap
from crackscout_edge.survey.sightings import Sighting
from crackscout_edge.survey.statements import Overruled, Seen, Statement, overruled, standing, strongest_state
from crackscout_edge.system.files import sha256
from crackscout_edge.system.severity import condition_state_of

_SAME_PLACE = 0.3  # of a defect or of an id's marks; less is only one crack crossing another
_COVERED = 0.5


@dataclass
class Issued:
    """An id, with all that one inspection knows of it."""

    id: str
    is_here: bool  # most of its marks are in this inspection; otherwise its frames were moved apart
    statements: list[Statement] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    overlaps: list[Overlap] = field(default_factory=list)

    def word_on(self, name: str) -> Statement | None:
        return next(iter(standing(self.statements, name)), None)

    @property
    def is_absorbed(self) -> bool:
        return bool((word := self.word_on("outlines")) and not word.values["outlines"])

    @property
    def telling_overlaps(self) -> list[Overlap]:
        """The overlaps that say where the id is. After a merge, older marks may lie on a part that was split off."""
        word = self.word_on("outlines")
        if word and word.seen and self.is_absorbed:
            return [overlap for overlap in self.overlaps if overlap.mark.revision_id == word.id]
        return self.overlaps


@dataclass(frozen=True)
class Identified:
    """A defect with its ids, and what people have said of it."""

    defect: Defect
    id: str | None  # None if it needs a new one
    other_ids: tuple[str, ...]
    values: Mapping[str, Any]  # the fields of `_COMBINED`, as far as anyone gave them
    overruled: tuple[Overruled, ...]
    spoken_of: tuple[str, ...]  # those of them that anyone has set, if only to empty them


def new_id(origin: object) -> str:
    """Returns an id that every workspace derives alike from the same origin."""
    return sha256(repr(origin).encode())[:8]


def identify(
    defects: Sequence[Defect], issued: Sequence[Issued], comparisons: Mapping[int, ViewComparison]
) -> list[Identified]:
    """Gives each id to the defect on its marks. One that people spoke of stays a finding with no defect left."""
    numbers = {item.key: number for number, defect in enumerate(defects) for item in defect.sightings}
    owned = {owner: number for number, defect in enumerate(defects) for owner in defect.owners}
    united, homes, lapsed, found = DisjointSet(range(len(defects))), {}, set(), []

    def cover(number: int, overlaps: Iterable[Overlap], marks: Iterable[Mark]) -> float:
        return _share_on_marks(defects[number], overlaps, {mark.place.frame_id for mark in marks}, comparisons)

    for item in issued:
        touched: defaultdict[int, list[Overlap]] = defaultdict(list)
        for overlap in (overlap for overlap in item.telling_overlaps if overlap.key in numbers):
            touched[numbers[overlap.key]].append(overlap)
        fits = [
            (*_fit(overlaps), -number)
            for number, overlaps in touched.items()
            if max(_share_of_marks(overlaps), cover(number, overlaps, item.marks)) >= _SAME_PLACE
        ]
        home = owned.get(item.id, -max(fits)[-1] if fits else None)

        # A confirmation or a rejection is about all that was seen, however a later model cuts it up.
        word = item.word_on("state")
        if word and word.seen and word.values["state"] != "unreviewed" and not item.is_absorbed:
            marks = [mark for mark in item.marks if mark.revision_id == word.id]
            covered = [
                number
                for number, overlaps in sorted(touched.items())
                if cover(number, (each for each in overlaps if each.mark.revision_id == word.id), marks) >= _COVERED
            ]
            loose = [number for number in covered if not defects[number].owners and item.id not in owned]
            if word.values["state"] == "rejected" and home is not None and home not in covered:
                home = loose[0] if loose else home
                lapsed |= set() if loose else {word.id}  # it must not hide a longer crack found later
            for number in loose if home is not None and not defects[home].owners else ():
                united.merge(home, number)

        if home is not None:
            homes[item.id] = home
        elif item.is_here and not item.is_absorbed and (seen := _last_seen(item)):
            found.append(_identified(_as_seen(seen, []), [item], {}, set()))

    by_root = defaultdict(list)
    for item in (item for item in issued if item.id in homes):
        by_root[united[homes[item.id]]].append(item)
    for members in united.subsets():
        defect = defects[min(members)]
        if len(members) > 1:
            defect = Defect.of((item for number in members for item in defects[number].sightings), comparisons)
        own, keys = by_root[united[min(members)]], {item.key for item in defect.sightings}
        fit = {item.id: _fit([each for each in item.overlaps if each.key in keys]) for item in own}
        found.append(_identified(_at_least_as_confirmed(defect, own), own, fit, lapsed))
    return found


def _fit(overlaps: Sequence[Overlap]) -> tuple[bool, float]:
    """Returns whether a mark is on its very sighting, and how many of the marks' points the overlaps cover."""
    return any(each.is_exact for each in overlaps), round(sum(each.of_mark * each.mark.weight for each in overlaps), 3)


def _share_of_marks(overlaps: Sequence[Overlap]) -> float:
    """Returns how much of the marks that a defect touches lies on it."""
    return _fit(overlaps)[1] / sum({id(each.mark): each.mark.weight for each in overlaps}.values())


def _share_on_marks(
    defect: Defect,
    overlaps: Iterable[Overlap],
    marked_frames: Collection[str],
    comparisons: Mapping[int, ViewComparison],
) -> float:
    """Returns how much of a defect's length lies on some marks. A frame without marks goes by the views that have."""
    direct: Counter[int] = Counter()
    for overlap in overlaps:
        direct[overlap.key] += overlap.of_sighting  # type: ignore[assignment]

    def share(item: Sighting) -> float:
        if item.frame_id in marked_frames:
            return min(1, direct[item.key])
        return max((part * min(1, direct[key]) for key, _, part in comparisons[item.key].joins.tolist()), default=0)

    weights = np.array([np.count_nonzero(counted) for counted in defect.counted]) + 1e-6
    return float(np.average([share(item) for item in defect.sightings], weights=weights))


def _last_seen(item: Issued) -> list[Seen]:
    """Returns the finding as its strongest statement saw it, in this inspection's frames."""
    word = item.word_on("state") or min(
        item.statements, key=lambda statement: (statement.hops, -statement.generation, statement.id), default=None
    )
    frames = {mark.place.frame_id for mark in item.marks}
    return [seen for seen in word.seen if seen.frame_id in frames] if word else []


def _as_seen(seen: Sequence[Seen], present: Sequence[Sighting]) -> Defect:
    old = [Sighting.of_seen(part) for part in seen]
    counted = [np.ones(item.stations, bool) for item in old] + [np.zeros(item.stations, bool) for item in present]
    return Defect([*old, *present], counted, outvoted=False)


def _at_least_as_confirmed(defect: Defect, issued: Iterable[Issued]) -> Defect:
    """Returns the defect as an engineer confirmed it, if a later model sees less of it."""
    keys = {item.key for item in defect.sightings}
    for item in issued if all(sighting.source == "model" for sighting in defect.sightings) else ():
        word, seen = item.word_on("state"), _last_seen(item)
        if word and word.values["state"] == "confirmed" and not keys.issuperset(part.key for part in seen):
            confirmed = _as_seen(seen, [sighting for sighting in defect.sightings if sighting.source == "model"])
            defect = confirmed if confirmed.stations > defect.stations else defect
    return defect


def _identified(
    defect: Defect, issued: Sequence[Issued], fit: Mapping[str, tuple[bool, float]], lapsed: Collection[str]
) -> Identified:
    def precedence(item: Issued) -> tuple[object, ...]:
        """Ranks first an id that people have used, then the one that the device shows too, then the best fit."""
        is_used = any(statement.id not in lapsed for statement in item.statements)
        return (
            item.id in defect.owners,
            is_used,
            any(mark.from_device for mark in item.marks),
            fit.get(item.id),
            item.id,
        )

    ranked = sorted(issued, key=precedence, reverse=True)
    first = next((item.id for item in ranked if item.is_here and not item.is_absorbed), None)
    values, others, spoken_of = {}, [], []
    for name, combine in _COMBINED.items():
        heads = standing((statement for item in ranked for statement in item.statements), name)
        valid = [head for head in heads if name != "state" or head.id not in lapsed]
        words = [word for item in ranked if (word := next((head for head in valid if head in item.statements), None))]
        # Format 1 emptied a finding's fields in merging it into another, which took nothing back.
        words = [word for word in words if word.values[name] or word.values.get("outlines") != ()]
        # Other ids rank differently on a device and at its station, which must combine their words alike.
        words.sort(key=lambda word: (word not in ranked[0].statements, -word.generation, word.id))
        nearest = min((word.hops for word in words), default=0)
        if given := [word.values[name] for word in words if word.hops == nearest and word.values[name]]:
            values[name] = combine(given)
        spoken_of += [name] * bool(valid)
        others += overruled(heads, name, values.get(name, ""))
    other_ids = tuple(sorted({item.id for item in issued} - {first or ""}))
    return Identified(defect, first, other_ids, values, tuple(others), tuple(spoken_of))


def _joined_notes(notes: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(notes))
    return "\n".join(note for note in distinct if not any(note in other for other in distinct if other != note))


# How words of equal authority about several ids of one defect are combined, so that none is lost.
_COMBINED: dict[str, Any] = {
    "state": strongest_state,
    "note": _joined_notes,
    "gauged_width_mm": max,
    "severity": lambda severities: max(severities, key=lambda name: condition_state_of(name, ()) or 0),
    "width_at": lambda spots: spots[0],
}
