"""Choosing the groups of frames that will only ever validate."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

Scope = Literal["site", "pass", "stretch"]

_OVERSHOOT = 1.75  # a group may take the held-out share this far past its target
_ENOUGH_WEIGHT = 1000  # a larger pool needs no larger validation set


class Candidate(NamedTuple):
    frame_id: str
    site: str
    weight: float  # how much it can tell about a model
    has_trained: bool


def set_aside(passes: Sequence[Sequence[Candidate]], held: Mapping[str, Scope], share: float) -> dict[str, Scope]:
    """The frames to hold out as well: whole sites where one fits, else whole passes, else the end of a pass."""
    by_site: dict[str, list[Candidate]] = defaultdict(list)
    for run in passes:
        by_site[run[0].site] += run
    groups: list[tuple[Scope, Sequence[Candidate]]] = [("site", frames) for frames in by_site.values()]
    groups += [("pass", run) for run in passes]
    # Ids are hashes, so the least one orders groups at random, and the same way every time.
    groups.sort(key=lambda group: (group[0] != "site", min(frame.frame_id for frame in group[1])))
    taken = dict(held)
    for scope, frames in groups:  # frames that arrive late follow their group
        if any(held.get(frame.frame_id) == scope for frame in frames):
            taken = {frame.frame_id: scope for frame in frames if not frame.has_trained} | taken
    everyone = [frame for run in passes for frame in run]
    target = min(share * _weight(everyone), _ENOUGH_WEIGHT)
    weight = _weight([frame for frame in everyone if frame.frame_id in taken])
    for scope, frames in groups:
        new = [frame for frame in frames if frame.frame_id not in taken]
        if weight < target and weight + _weight(new) <= _OVERSHOOT * target and not any(f.has_trained for f in frames):
            taken |= {frame.frame_id: scope for frame in new}
            weight += _weight(new)
    if weight < target / 2:
        taken |= {frame.frame_id: "stretch" for frame in _end_of(max(passes, key=_weight), taken, target - weight)}
    return {frame_id: scope for frame_id, scope in taken.items() if frame_id not in held}


def _weight(frames: Sequence[Candidate]) -> float:
    return sum(frame.weight for frame in frames)


def _end_of(run: Sequence[Candidate], taken: Collection[str], wanted: float) -> Iterator[Candidate]:
    """Neighbours overlap, so one unbroken stretch shares the least with the frames that train."""
    free = [frame for frame in reversed(run) if not frame.has_trained and frame.frame_id not in taken]
    totals = np.cumsum([frame.weight for frame in free])
    return (frame for frame, total in zip(free, totals, strict=True) if total <= wanted)
