"""Choosing the groups of frames that will only ever validate."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np

Scope = Literal["pass", "stretch"]

_OVERSHOOT = 1.75  # a group may take the held-out share this far past its target
_ENOUGH_WEIGHT = 1000  # a larger pool needs no larger validation set


class Candidate(NamedTuple):
    frame_id: str
    site: str
    weight: float  # how much it can tell about a model
    has_trained: bool


def set_aside(passes: Sequence[Sequence[Candidate]], held: Mapping[str, Scope], share: float) -> dict[str, Scope]:
    """Returns the frames to hold out as well. Each site gives its share, so that the model learns from every one."""
    by_site: dict[str, list[Sequence[Candidate]]] = defaultdict(list)
    for run in passes:
        by_site[run[0].site].append(run)
    share = min(share, _ENOUGH_WEIGHT / sum(map(_weight, passes)))
    taken = {key: scope for own in by_site.values() for key, scope in _of_site(own, held, share).items()}
    return {frame_id: scope for frame_id, scope in taken.items() if frame_id not in held}


def _of_site(passes: Sequence[Sequence[Candidate]], held: Mapping[str, Scope], share: float) -> dict[str, Scope]:
    """Takes whole passes where they fit, else the end of the longest."""
    everyone = [frame for run in passes for frame in run]
    taken = {frame.frame_id: held[frame.frame_id] for frame in everyone if frame.frame_id in held}
    for run in passes:  # frames that arrive late follow their pass
        if any(held.get(frame.frame_id) == "pass" for frame in run):
            taken |= {frame.frame_id: "pass" for frame in run if not frame.has_trained and frame.frame_id not in held}
    target, weight = share * _weight(everyone), _weight([frame for frame in everyone if frame.frame_id in taken])
    most = _OVERSHOOT * share * len(everyone)  # frames that weigh little must not add up to much of a site
    # Ids are hashes, so the least one orders passes at random, and the same way every time.
    for run in sorted(passes, key=lambda run: min(frame.frame_id for frame in run)):
        new = [frame for frame in run if frame.frame_id not in taken]
        fits = weight + _weight(new) <= _OVERSHOOT * target and len(taken) + len(new) <= most
        if weight < target and fits and not any(frame.has_trained for frame in run):
            taken |= {frame.frame_id: "pass" for frame in new}
            weight += _weight(new)
    if weight < target / 2:
        stretch = islice(_end_of(max(passes, key=_weight), taken, target - weight), max(0, int(most) - len(taken)))
        taken |= {frame.frame_id: "stretch" for frame in stretch}
    return taken


def _weight(frames: Sequence[Candidate]) -> float:
    return sum(frame.weight for frame in frames)


def _end_of(run: Sequence[Candidate], taken: Collection[str], wanted: float) -> Iterator[Candidate]:
    """Neighbours overlap, so one unbroken stretch shares the least with the frames that train."""
    free = [frame for frame in reversed(run) if not frame.has_trained and frame.frame_id not in taken]
    totals = np.cumsum([frame.weight for frame in free])
    return (frame for frame, total in zip(free, totals, strict=True) if total <= wanted)
