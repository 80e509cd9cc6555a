"""Diversity inside a batch: the best scores alone are often many views of one surface."""

from collections.abc import Callable, Iterator

import numpy as np

from crackscout_edge.geometry.arrays import Floats, Ints, unit_length

_SHORTLIST = 2000
_OWN_UNCERTAINTY_POWER = 4  # with less, a typical frame that the model nearly knows beats one that it does not


def spread_out(
    best_first: Ints, uncertainty: Floats, worth: Floats, embeddings_of: Callable[[Ints], Floats], labelled: Floats
) -> Iterator[int]:
    """Orders frames by greedy facility location: next is the one nearest to the most uncertainty left.

    `worth` weighs the kind of label that each would get. Frames with no uncertainty follow by score,
    which for them is their novelty.
    """
    shortlist = best_first[uncertainty[best_first] > 0][:_SHORTLIST]
    if len(shortlist):
        # Beside clean frames all cracked ones look alike, so they are compared about their own centre.
        embeddings = embeddings_of(shortlist)
        centre, weight = embeddings.mean(axis=0), uncertainty[shortlist].astype(np.float32)
        unit, free = unit_length(embeddings - centre), np.ones(len(shortlist), bool)
        similarity, nearest_label = unit @ unit.T, (unit @ unit_length(labelled - centre).T).max(axis=1, initial=0)
        while free.any():
            gain = (
                np.maximum(similarity - nearest_label, 0) @ weight * weight**_OWN_UNCERTAINTY_POWER * worth[shortlist]
            )
            chosen = int(np.where(free, gain, -1).argmax())
            free[chosen], nearest_label = False, np.maximum(nearest_label, similarity[chosen])
            yield int(shortlist[chosen])
    yield from best_first[~np.isin(best_first, shortlist)].tolist()
