"""Each policy's choice of one batch, to a cost budget."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.random import Generator

from crackscout_edge.geometry.arrays import Bools, Floats, Ints
from crackscout_edge.selection.diversity import spread_out
from crackscout_edge.system.settings import Policy, Settings

# "certain" and "template" are both CRAAC's most certain frames, but only the first are trained on.
Reason = Literal["score", "random", "certain", "template", "validation"]

_SHORTLIST_BATCHES = 20  # or a flight's many clean frames would outweigh its few cracked ones


@dataclass(frozen=True)
class Offer:
    """The candidates that a batch may take. The first five have a row for each."""

    score: Floats
    uncertainty: Floats
    cost: Floats
    has_detection: Bools
    site: Ints
    embeddings_of: Callable[[Ints], Floats]  # only a shortlist's are ever needed
    labelled: Floats  # embeddings


class Batch:
    def __init__(self, costs: Floats) -> None:
        self._costs, self._allowed, self.spent = costs, 0.0, 0.0
        self.chosen: dict[int, Reason] = {}

    def fill(self, order: Iterable[int], budget: float, reason: Reason) -> None:
        """Takes frames in order while they fit. What one part leaves unspent passes to the next."""
        self._allowed += budget
        cheapest = self._costs.min(initial=np.inf)
        for index in map(int, order):
            if self.spent + cheapest > self._allowed + 1e-9:
                return
            if index not in self.chosen and self.spent + self._costs[index] <= self._allowed + 1e-9:
                self.chosen[index] = reason
                self.spent += self._costs[index]


def choose_batch(offer: Offer, policy: Policy, budget: float, settings: Settings, rng: Generator) -> dict[int, Reason]:
    """Returns places in `offer`, the most useful first."""
    batch, shuffled = Batch(offer.cost), rng.permutation(len(offer.cost))

    def by(values: Floats) -> Ints:
        return shuffled[np.argsort(-values[shuffled], kind="stable")]  # ties fall at random

    match policy:
        case "weighted":
            batch.fill(
                _drawn(by(offer.score), offer, budget, rng), budget * (1 - settings.rounds.random_share), "score"
            )
            batch.fill(shuffled, budget * settings.rounds.random_share, "random")
        case "diverse":
            # A mask teaches about as much more than a box as it costs more.
            order = spread_out(by(offer.score), offer.uncertainty, offer.cost, offer.embeddings_of, offer.labelled)
            batch.fill(order, budget * (1 - settings.rounds.random_share), "score")
            batch.fill(shuffled, budget * settings.rounds.random_share, "random")
        case "craac":
            craac, most_certain = settings.craac, (i for i in by(-offer.score) if offer.has_detection[i])
            batch.fill(by(offer.score), budget * craac.least_certain_share, "score")
            certain_share = craac.most_certain_share if craac.train_on_most_certain else 0
            batch.fill(most_certain, budget * craac.most_certain_share, "certain" if certain_share else "template")
            batch.fill(shuffled, budget * (1 - craac.least_certain_share - certain_share), "random")
        case "protocol":
            batch.fill(by(offer.score), budget, "score")
        case "uncertainty":
            batch.fill(by(offer.uncertainty), budget, "score")
        case "random":
            batch.fill(shuffled, budget, "random")
        case "detected":
            batch.fill(by(offer.has_detection.astype(float)), budget, "random")
        case "quota":
            batch.fill(_in_turns(shuffled, offer.site), budget, "random")
    return batch.chosen


def _drawn(best_first: Ints, offer: Offer, budget: float, rng: Generator) -> Ints:
    """Draws from the best scores, each by its uncertainty squared. The very best are oddities, which teach less."""
    shortlist, rest = np.split(best_first, [math.ceil(_SHORTLIST_BATCHES * budget / offer.cost.max(initial=1e-9))])
    keys = offer.uncertainty[shortlist] ** 2 / rng.exponential(size=len(shortlist))
    return np.concatenate([shortlist[np.argsort(-keys, kind="stable")], rest])


def _in_turns(order: Ints, sites: Ints) -> Iterator[int]:
    """Yields one frame from each site, then a second from each, and so on."""
    turn = np.empty(len(order), int)
    for site in np.unique(sites):
        places = np.flatnonzero(sites[order] == site)
        turn[places] = np.arange(len(places))
    return iter(order[np.argsort(turn, kind="stable")].tolist())
