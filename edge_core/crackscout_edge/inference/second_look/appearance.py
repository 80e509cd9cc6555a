"""A defect's appearance: the second look's features in 64 bytes, so that it can be stored, sent and compared.

Verdicts keep appearances for good, so the projection must never change.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from crackscout_edge.geometry.arrays import Floats, logit, sigmoid

PROJECTION_PATH = Path(__file__).with_name("appearance.npy")  # a column of means, then one for each byte
APPEARANCE_BYTES = 64
_STEPS = 160  # to a unit, which is the length of a typical appearance

Appearance = Annotated[str, Field(pattern=f"^[0-9a-f]{{{2 * APPEARANCE_BYTES}}}$")]


class Impression(NamedTuple):
    """What the heads made of a defect, before any verdict."""

    probability: Annotated[float, Field(ge=0, le=1)]
    appearance: Appearance


@cache
def _projection() -> Floats:
    return np.load(PROJECTION_PATH).astype(np.float32)


def appearance_of(features: Floats) -> str:
    """Returns the appearance of a line's features, or of the backbone's alone. A NaN counts as an average value."""
    projection = _projection()[: len(features)]
    return _packed(np.nan_to_num(features - projection[:, 0]) @ projection[:, 1:])


def _packed(vector: Floats) -> str:
    return np.rint(vector * _STEPS).clip(-127, 127).astype(np.int8).tobytes().hex()


def vectors_of(impressions: Sequence[Impression]) -> Floats:
    content = bytes.fromhex("".join(item.appearance for item in impressions))
    return np.frombuffer(content, np.int8).reshape(-1, APPEARANCE_BYTES) / np.float32(_STEPS)


def logits_of(impressions: Sequence[Impression]) -> Floats:
    return logit(np.array([item.probability for item in impressions]))


def pooled(views: Sequence[tuple[Impression, int]]) -> Impression | None:
    """Returns one impression of a defect, from that of each view with its length."""
    if not views:
        return None
    impressions, weights = [item for item, _ in views], [length + 1 for _, length in views]
    probability = float(sigmoid(np.average(logits_of(impressions), weights=weights)))
    return Impression(round(probability, 3), _packed(np.average(vectors_of(impressions), axis=0, weights=weights)))


def squared_distances(first: Floats, second: Floats) -> Floats:
    return np.maximum(np.square(first).sum(axis=1)[:, None] + np.square(second).sum(axis=1) - 2 * first @ second.T, 0)
