"""What verdicts teach the second look: a Gaussian-process correction to its logit, over appearances.

The correction fades with the distance from every verdict, and leaves what resembles none of them to the heads.
"""

from collections.abc import Sequence

import numpy as np

from crackscout_edge.geometry.arrays import Floats, sigmoid
from crackscout_edge.inference.second_look.appearance import Impression, logits_of, squared_distances, vectors_of
from crackscout_edge.inference.second_look.heads import LIKELY, JudgedFinding

_VARIANCE, _REACH = 25.0, 1.0  # of the correction, in logits squared; a squared distance between appearances
_REJECTION_WEIGHT = 2.0  # a false finding costs a reviewer more than a scrap of crack that becomes doubtful
_CLOSE_REACH = 0.3
_PER_CLOSE_VERDICT, _PER_CONTRAST = 1.0, 0.5  # logits that a finding may move
_PROMOTION = 0.05  # of the latter, upwards: confirming what was listed says little of the doubtful
_NEWTON_STEPS = 6


def _kernel(first: Floats, second: Floats) -> Floats:
    return _VARIANCE * np.exp(-squared_distances(first, second) / _REACH)


class Correction:
    """The Laplace approximation's mean, fitted to the verdicts on one kind of defect."""

    def __init__(self, examples: Sequence[JudgedFinding]) -> None:
        impressions, is_real = [item.impression for item in examples], np.array([item.is_real for item in examples])
        self._vectors, self._coefficients = vectors_of(impressions), np.zeros(len(examples))
        kernel, prior = _kernel(self._vectors, self._vectors), logits_of(impressions)
        self._is_real, self._is_rescued = is_real, is_real & (sigmoid(prior) < LIKELY)
        weights = np.where(is_real, 1, _REJECTION_WEIGHT)
        for _ in range(_NEWTON_STEPS):
            shift = kernel @ self._coefficients
            probability = sigmoid(prior + shift)
            # A verdict that the heads were sure against has no curvature of its own, and would overshoot.
            curvature = weights * np.maximum(probability * (1 - probability), np.abs(is_real - probability) / 4)
            system = np.eye(len(examples)) + curvature[:, None] * kernel
            self._coefficients = np.linalg.solve(system, curvature * shift + weights * (is_real - probability))

    def probabilities(self, impressions: Sequence[Impression]) -> Floats:
        """Returns the corrected probabilities.

        People choose what to judge first, often only the joints or only the cracks, so the verdicts are no fair
        sample. A finding moves only as far as its close look-alikes, or verdicts of both kinds around it, bear out.
        """
        kernel = _kernel(vectors_of(impressions), self._vectors)
        shift, nearness = kernel @ self._coefficients, kernel / _VARIANCE
        closeness = nearness ** (_REACH / _CLOSE_REACH)
        contrast = _PER_CONTRAST * np.minimum(nearness @ self._is_real, nearness @ ~self._is_real)
        fall = contrast + _PER_CLOSE_VERDICT * closeness @ ~self._is_real
        rise = _PROMOTION * contrast + _PER_CLOSE_VERDICT * closeness @ self._is_rescued
        return sigmoid(logits_of(impressions) + shift.clip(-fall, rise))
