"""Cutting a mask by boxes, or by other masks that run along it."""

from collections.abc import Iterable, Sequence

import numpy as np

from crackscout_edge.geometry.arrays import Box
from crackscout_edge.geometry.masks import Mask

_BESIDE_PX = 5, 40  # the least and the most that a line may lie from another that follows it: otherwise its width


def outside(mask: Mask, windows: Iterable[Box]) -> Mask | None:
    """Returns the pixels of a mask that lie in none of these boxes."""
    rest: Mask | None = mask
    for left, top, right, bottom in np.ceil(list(windows)).astype(int).clip(0).tolist():
        if rest and left < right and top < bottom:
            rest = rest.without(Mask.from_spans(np.array([(x, top, bottom) for x in range(left, right)])))
    return rest


def stretches_beyond(line: Mask, others: Sequence[Mask]) -> Mask | None:
    """Returns the stretches of a line that none of the others follows. A thinner copy of it leaves none."""
    if not others:
        return line
    reach = int(np.clip(line.area / max(len(line.spans()), line.height), *_BESIDE_PX))
    spans = np.vstack([other.spans() for other in others])
    shifts = np.array([(shift, -reach, reach) for shift in range(-reach, reach + 1)])
    rest = line.without(Mask.from_spans((spans[None] + shifts[:, None]).reshape(-1, 3).clip(0)))
    return rest if rest and rest.area > reach**2 else None
