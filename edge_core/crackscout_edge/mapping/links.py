"""Which pairs of frames to match for a surface, and which matches to believe."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse import coo_array, diags_array, eye_array
from scipy.sparse.linalg import spsolve
from scipy.spatial import KDTree

from crackscout_edge.geometry.arrays import Floats, Ints
from crackscout_edge.ingest.capture import Capture, travel_m

Pair = tuple[str, str]
_NEAREST = 6
POSITION_ERROR_M = 1.5  # between two fixes of one flight


class TiePoints(NamedTuple):
    """A link between two frames: the points that both show."""

    ties: Floats  # 2 frames x tie x 2, in shares of each frame
    strength: int  # how many keypoints agree on it
    error: float = 0.002  # of a tie, in half diagonals: a pixel of the copies that keypoints are found in


def nearby_pairs(captures: Mapping[str, Capture]) -> set[Pair]:
    """Returns each frame that has a position with those taken nearest to it, the lower id first."""
    located = [key for key, capture in captures.items() if travel_m(capture, capture)]
    if len(located) < 2:
        return set()
    places = [travel_m(captures[located[0]], captures[key]) for key in located]
    nearest = KDTree(places).query(places, min(_NEAREST + 1, len(located)))[1]
    pairs = ((key, located[other]) for key, others in zip(located, nearest, strict=True) for other in others)
    return {(min(pair), max(pair)) for pair in pairs if pair[0] != pair[1]}


def within_reach(links: Mapping[Pair, TiePoints], captures: Mapping[str, Capture]) -> dict[Pair, TiePoints]:
    """Leaves out matches whose cameras stood too far apart for the shift that they show, as of two like windows."""
    moves, reaches = {}, defaultdict(list)
    for (first, second), link in links.items():
        if travel := travel_m(captures[first], captures[second]):
            spreads = link.ties.std(axis=1).sum(axis=1)
            if abs(np.log(spreads[0] / spreads[1])) < 0.2:  # otherwise the camera also came closer
                shift = float(np.linalg.norm(np.diff(link.ties.mean(axis=1), axis=0)))
                moves[first, second] = float(np.linalg.norm(travel)), shift
                for end in first, second:
                    reaches[end].append(moves[first, second][0] / max(shift, 0.01))
    reach = {key: float(np.median(values)) for key, values in reaches.items()}  # metres to a frame's width
    too_far = {
        pair
        for pair, (metres, shift) in moves.items()
        if metres > POSITION_ERROR_M + 2 * shift * max(reach[end] for end in pair)
    }
    return {pair: link for pair, link in links.items() if pair not in too_far}


def unjoined(pairs: Collection[Pair], links: Iterable[Pair]) -> list[Pair]:
    """Returns those pairs whose frames no chain of links connects."""
    groups = DisjointSet(end for pair in pairs for end in pair)
    for first, second in links:
        groups.add(first)
        groups.add(second)
        groups.merge(first, second)
    return sorted(pair for pair in pairs if not groups.connected(*pair))


def fit_steps(ends: Ints, steps: Floats, weights: Floats, pull_to_zero: float) -> Floats:
    """Returns a value for each frame, such that it rises by about `steps` from one of `ends` to the other."""
    rows, count = np.repeat(np.arange(len(ends)), 2), ends.max() + 1
    differences = coo_array((np.tile([-1.0, 1.0], len(ends)), (rows, ends.ravel())), (len(ends), count))
    weighted = differences.T @ diags_array(weights)
    return spsolve((weighted @ differences + pull_to_zero * eye_array(count)).tocsc(), weighted @ steps)
