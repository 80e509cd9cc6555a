"""The whole protocol over a pool: score, filter, route. The result does not depend on the order of the pool."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crackscout_edge.arrays import Floats
from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.inference.prediction import Uncertainty
from crackscout_edge.labels.label import Route, Split
from crackscout_edge.selection import routing, score
from crackscout_edge.selection.categories import count_categories, with_clusters
from crackscout_edge.selection.duplicates import Content, Pair, find_keepers
from crackscout_edge.settings import Settings


@dataclass(frozen=True)
class Member:
    frame_id: str
    doubt: Uncertainty
    content: Content
    categories: Mapping[str, str]
    has_problems: bool
    split: Split | None  # None until it is labelled


class Ranking(NamedTuple):
    status: str
    duplicate_of: str | None
    score: float
    uncertainty: float
    coverage: float  # NaN if unavailable, like the next
    redundancy: float
    route: Route


def rank_pool(
    pool: Sequence[Member], embeddings: Floats, matches: Mapping[Pair, Floats], bundle: Bundle, settings: Settings
) -> list[Ranking]:
    u, c, r = _terms(pool, embeddings, bundle, settings)
    scores = score.score(u, c, r, settings.score).round(6).tolist()  # rounding hides the BLAS's order of addition

    usable = [index for index, member in enumerate(pool) if member.split or not member.has_problems]
    best_first = sorted(usable, key=lambda index: (not pool[index].split, -scores[index], pool[index].frame_id))
    keepers = find_keepers(best_first, [member.content for member in pool], matches, settings.duplicates)
    statuses = [
        "labelled"
        if member.split
        else "manual"
        if member.has_problems
        else "duplicate"
        if index in keepers
        else "candidate"
        for index, member in enumerate(pool)
    ]

    a_det, a_seg = np.array([(member.doubt.a_det, member.doubt.a_seg) for member in pool]).T
    eligible = (np.array(statuses) == "candidate") & np.array([bool(member.content.hull) for member in pool])
    limits = routing.thresholds(a_det, a_seg, eligible, settings.score.routing_quantile)
    return [
        Ranking(
            statuses[index],
            pool[keepers[index]].frame_id if statuses[index] == "duplicate" else None,
            scores[index],
            u_term,
            c_term,
            r_term,
            routing.route(pool[index].doubt.a_det, pool[index].doubt.a_seg, limits),
        )
        for index, (u_term, c_term, r_term) in enumerate(np.column_stack([u, c, r]).round(6).tolist())
    ]


def _terms(
    pool: Sequence[Member], embeddings: Floats, bundle: Bundle, settings: Settings
) -> tuple[Floats, Floats, Floats]:
    """u, c and r. The labelled set is the bundle's, plus what has been labelled here since."""
    manifest, arrays = bundle.manifest, bundle.arrays
    categories = with_clusters([member.categories for member in pool], embeddings, arrays.cluster_centres)
    in_bundle = set(manifest.labelled_frames)
    since = [index for index, member in enumerate(pool) if member.split == "train" and member.frame_id not in in_bundle]
    counts = count_categories((categories[index] for index in since), manifest.labelled_counts)
    labelled = np.vstack([arrays.labelled_embeddings, embeddings[since]])
    return (
        np.array([score.uncertainty(member.doubt, manifest.typical_entropy, settings.score) for member in pool]),
        np.array([score.coverage(known, counts) for known in categories]),
        score.redundancy(embeddings.astype(np.float64), labelled.astype(np.float64), settings.score.neighbours),
    )
