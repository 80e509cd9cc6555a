"""Findings that look alike: those to judge together, and those that earlier verdicts have judged already."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from crackscout_edge.inference.second_look.appearance import Impression, squared_distances, vectors_of
from crackscout_edge.inference.second_look.correction import Correction
from crackscout_edge.survey.finding import Finding

_ALIKE = 1.0  # a squared distance; two defects taken at random are about twice as far apart


def corrected(findings: Sequence[Finding], corrections: Mapping[str, Correction]) -> list[Finding]:
    """Returns the findings with what verdicts have taught, by kind. One that does not change stays the same object."""
    result, by_kind = list(findings), defaultdict[str, dict[int, Impression]](dict)
    for place, item in enumerate(findings):
        if item.is_open and item.impression:
            by_kind[item.kind][place] = item.impression
    for kind, impressions in by_kind.items():
        untaught = np.array([item.probability for item in impressions.values()])
        taught = corrections[kind].probabilities(list(impressions.values())) if kind in corrections else untaught
        # Whole percentages, rounded down, leave most findings as they were after one more verdict.
        probabilities = np.where(abs(taught - untaught) < 0.01, untaught, np.floor(taught * 100) / 100).tolist()
        for place, probability in zip(impressions, probabilities, strict=True):
            if probability != result[place].probability:
                result[place] = replace(result[place], probability=probability)
    return result


def similar_to(impression: Impression, others: Mapping[str, Impression]) -> list[str]:
    """Returns the ids of those that look like it, the most alike first."""
    [distances] = squared_distances(vectors_of([impression]), vectors_of(list(others.values())))
    return [key for distance, key in sorted(zip(distances.tolist(), others, strict=True)) if distance < _ALIKE]
