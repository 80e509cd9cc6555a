"""A policy over a whole pool: score and filter. The result does not depend on the order of the pool."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.inference.prediction import Uncertainty
from crackscout_edge.labels.label import Label
from crackscout_edge.selection import craac, score
from crackscout_edge.selection.categories import Counts, count_categories, with_clusters
from crackscout_edge.selection.duplicates import Content, Pair, find_keepers
from crackscout_edge.system.settings import Settings


class Member(NamedTuple):
    frame_id: str
    uncertainty: Uncertainty
    content: Content
    instances: craac.Instances
    categories: Mapping[str, str]
    has_problems: bool
    is_thermal: bool
    is_labelled: bool


class Ranking(NamedTuple):
    status: str
    duplicate_of: str | None
    score: float
    uncertainty: float
    coverage: float  # NaN if unavailable, like the next
    redundancy: float
    five_scores: craac.Scores | None  # under CRAAC's policy


@dataclass(frozen=True)
class LabelledSet:
    """The bundle's, plus what has been labelled here since."""

    embeddings: Floats
    categories: Counts
    instances: Mapping[str, int]  # by class

    @classmethod
    def of(cls, bundle: Bundle, since: Sequence[Member], embeddings: Floats, labels: Iterable[Label]) -> LabelledSet:
        manifest, arrays = bundle.manifest, bundle.arrays
        categories = with_clusters([member.categories for member in since], embeddings, arrays.cluster_centres)
        return cls(
            np.vstack([arrays.labelled_embeddings, embeddings]),
            count_categories(categories, manifest.labelled_counts),
            Counter(item.name for label in labels for item in label.annotations) + Counter(manifest.labelled_instances),
        )


def rank_pool(
    pool: Sequence[Member],
    embeddings: Floats,
    matches: Mapping[Pair, Floats],
    labelled: LabelledSet,
    bundle: Bundle,
    settings: Settings,
) -> list[Ranking]:
    u, c, r = _protocol_terms(pool, embeddings, labelled, bundle, settings)
    five: Sequence[craac.Scores | None] = [None] * len(pool)
    if settings.rounds.policy_of(bundle.family) == "craac":
        five = every = _craac_terms(pool, labelled, bundle, settings)
        exact = np.array([craac.informativeness(scores, settings.craac) for scores in every])
    else:
        exact = score.score(u, c, r, settings.score)
    scores = exact.round(6).tolist()  # rounding hides the BLAS's order of addition
    usable = [index for index, member in enumerate(pool) if member.is_labelled or not member.has_problems]
    best_first = sorted(usable, key=lambda index: (not pool[index].is_labelled, -scores[index], pool[index].frame_id))
    keepers = find_keepers(best_first, [member.content for member in pool], matches, settings.duplicates)
    statuses = [_status(member, index in keepers) for index, member in enumerate(pool)]
    return [
        Ranking(
            statuses[index],
            pool[keepers[index]].frame_id if statuses[index] == "duplicate" else None,
            scores[index],
            u_term,
            c_term,
            r_term,
            five[index],
        )
        for index, (u_term, c_term, r_term) in enumerate(np.column_stack([u, c, r]).round(6).tolist())
    ]


def _status(member: Member, has_keeper: bool) -> str:
    if member.is_labelled:
        return "labelled"
    return "duplicate" if has_keeper else "manual" if member.has_problems or member.is_thermal else "candidate"


def _protocol_terms(
    pool: Sequence[Member], embeddings: Floats, labelled: LabelledSet, bundle: Bundle, settings: Settings
) -> tuple[Floats, Floats, Floats]:
    """Returns u, c and r."""
    manifest = bundle.manifest
    categories = with_clusters([member.categories for member in pool], embeddings, bundle.arrays.cluster_centres)
    kinds = [tuple(known.items()) for known in categories]
    coverages = {kind: score.coverage(dict(kind), labelled.categories) for kind in set(kinds)}
    known = labelled.embeddings.astype(np.float64)
    return (
        np.array([score.uncertainty(member.uncertainty, manifest.typical_entropy, settings.score) for member in pool]),
        np.array([coverages[kind] for kind in kinds]),
        score.redundancy(embeddings.astype(np.float64), known, settings.score.neighbours),
    )


def _craac_terms(
    pool: Sequence[Member], labelled: LabelledSet, bundle: Bundle, settings: Settings
) -> list[craac.Scores]:
    names = [kind.name for kind in bundle.manifest.design.classes.defects]
    rarity = craac.rarities(names, labelled.instances, settings.craac)
    return [craac.five_scores(member.instances, rarity, has_masks=bundle.manifest.knows_masks) for member in pool]
