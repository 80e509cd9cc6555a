"""Findings that look alike: those to judge together, and those that earlier verdicts have judged already."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from crackscout_edge.inference.second_look.appearance import Impression, squared_distances, vectors_of
from crackscout_edge.inference.second_look.correction import Correction
from crackscout_edge.survey.finding import Finding

_ALIKE = 1.0  # a squared distance; two defects taken at random are about twice as far apart


def corrected(findings: Sequence[Finding], corrections: Mapping[str, Correction]) -> list[Finding]:
    """Returns the findings with what verdicts have taught, by kind. One that does not change stays the same object."""
    result = list(findings)
    for kind in {item.kind for item in findings}:
        judged = {n: item.impression for n, item in enumerate(findings) if item.kind == kind and item.impression}
        judged = {n: impression for n, impression in judged.items() if findings[n].is_open}
        probabilities = [item.probability for item in judged.values()]
        if kind in corrections and judged:
            # Whole percentages, rounded down, leave most findings as they were after one more verdict.
            new = corrections[kind].probabilities(list(judged.values()))
            probabilities = np.where(abs(new - probabilities) < 0.01, probabilities, np.floor(new * 100) / 100).tolist()
        for n, probability in zip(judged, probabilities, strict=True):
            if probability != result[n].probability:
                result[n] = replace(result[n], probability=probability)
    return result


def similar_to(impression: Impression, others: Mapping[str, Impression]) -> list[str]:
    """Returns the ids of those that look like it, the most alike first."""
    [distances] = squared_distances(vectors_of([impression]), vectors_of(list(others.values())))
    return [key for distance, key in sorted(zip(distances.tolist(), others, strict=True)) if distance < _ALIKE]
