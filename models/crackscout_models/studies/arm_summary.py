"""Arms against the first one, at matched cost, with intervals over seeds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import stats

from crackscout_edge.geometry.arrays import Floats
from crackscout_models.studies.results import SCORE_KEY, Curve


class Estimate(NamedTuple):
    mean: float
    margin: float | None  # half of Student's 95% interval; None with one seed

    @classmethod
    def of(cls, values: Sequence[float] | Floats) -> "Estimate":
        margin = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values) if len(values) > 1 else None
        return cls(float(np.mean(values)), None if margin is None else float(margin))

    def in_words(self, pattern: str = ".3f") -> str:
        margin = "" if self.margin is None else f" ± {self.margin:{pattern.lstrip('+')}}"
        return f"{self.mean:{pattern}}{margin}"


@dataclass(frozen=True)
class ArmSummary:
    arm: str
    seeds: int
    curve: list[tuple[float, Estimate]]  # score over cost
    final: dict[str, Estimate]  # every score at the matched cost
    over_rounds: dict[str, Estimate]  # and its mean over the rounds
    difference: Estimate  # in score, from the first arm with the same seed, at the matched cost
    mean_difference: Estimate  # the same, averaged over the rounds
    cost_to_match: float | None  # at which it has the first arm's whole gain
    clicks: Estimate  # summed over the rounds
    clicks_saved: Estimate  # as a share of the first arm's
    by_site: dict[str, Estimate]
    labels: float
    with_defect: float
    gates_passed: tuple[int, int]

    @property
    def score(self) -> Estimate:
        """Returns the validation score at the matched cost."""
        return self.final[SCORE_KEY]


def value_at(curve: Curve, measure: str, costs: Floats) -> Floats:
    return np.interp(
        costs, [point.cost for point in curve.points], [point.scores.get(measure, 0) for point in curve.points]
    )


def cost_to_reach(costs: Floats, gains: Floats, target: float) -> float | None:
    """Returns the cost at which the curve first crosses `target`; None if it never does, or has nothing to gain."""
    if target <= 0 or not (reached := np.flatnonzero(gains >= target)).size:
        return None
    step = slice(reached[0] - 1, reached[0] + 1)
    return float(np.interp(target, gains[step], costs[step]))


def summarise_arms(curves: Mapping[str, Sequence[Curve]]) -> list[ArmSummary]:
    """Compares each arm with the first. Each has one curve for each seed, in the same order."""
    everything = [curve for own in curves.values() for curve in own]
    rounds = min(len(curve.points) for curve in everything)
    costs = np.linspace(0, min(curve.points[-1].cost for curve in everything), rounds)

    def table(own: Sequence[Curve], measure: str) -> Floats:
        return np.array([value_at(curve, measure, costs) for curve in own])  # seed x cost

    def total_clicks(own: Sequence[Curve]) -> Floats:
        return np.array([sum(point.scores["clicks"] for point in curve.points[:rounds]) for curve in own])

    baseline = next(iter(curves.values()))
    baseline_score, summaries = table(baseline, SCORE_KEY), []
    for arm, own in curves.items():
        score, last = table(own, SCORE_KEY), [curve.points[-1] for curve in own]
        target = (baseline_score - baseline_score[:, :1]).mean(axis=0)[-1]
        gates = [point.passed_gate for curve in own for point in curve.points[1:]]
        summaries.append(
            ArmSummary(
                arm=arm,
                seeds=len(own),
                curve=[(float(cost), Estimate.of(column)) for cost, column in zip(costs, score.T, strict=True)],
                final={measure: Estimate.of(table(own, measure)[:, -1]) for measure in last[0].scores},
                over_rounds={measure: Estimate.of(table(own, measure).mean(axis=1)) for measure in last[0].scores},
                difference=Estimate.of((score - baseline_score)[:, -1]),
                mean_difference=Estimate.of((score - baseline_score)[:, min(1, rounds - 1) :].mean(axis=1)),
                cost_to_match=cost_to_reach(costs, (score - score[:, :1]).mean(axis=0), target),
                clicks=Estimate.of(total_clicks(own)),
                clicks_saved=Estimate.of(1 - total_clicks(own) / np.maximum(total_clicks(baseline), 1)),
                by_site={site: Estimate.of([point.by_site[site] for point in last]) for site in last[0].by_site},
                labels=float(np.mean([point.labels for point in last])),
                with_defect=float(np.mean([point.with_defect for point in last])),
                gates_passed=(sum(map(bool, gates)), len(gates)),
            )
        )
    return summaries
