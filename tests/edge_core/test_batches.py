from collections import Counter
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crackscout_edge.selection.batches import Offer, choose_batch
from crackscout_edge.selection.stopping_rule import reason_to_stop
from crackscout_edge.selection.validation_groups import Candidate, set_aside
from crackscout_edge.system.settings import Policy, RoundSettings, Settings


def offer_of(count, seed=0, **given):
    rng = np.random.default_rng(seed)
    made = {
        "score": np.linspace(1, 0, count),
        "uncertainty": rng.random(count),
        "cost": np.ones(count),
        "has_detection": np.arange(count) % 2 == 0,
        "site": np.zeros(count, int),
        "embeddings_of": rng.normal(size=(count, 8)).__getitem__,
        "labelled": np.zeros((0, 8)),
    }
    return Offer(**made | given)


def choose(offer, policy, budget, **settings):
    return choose_batch(offer, policy, budget, Settings(**settings), np.random.default_rng(0))


@given(st.sampled_from(get_args(Policy)), st.lists(st.sampled_from([1, 4, 4.5]), max_size=40), st.floats(0.5, 60))
def test_every_policy_stays_within_its_budget_and_leaves_no_frame_out_that_fits(policy, costs, budget):
    chosen = choose(offer_of(len(costs), cost=np.array(costs, float)), policy, budget)
    left = budget - sum(costs[index] for index in chosen)
    assert left >= -1e-6
    assert all(cost > left - 1e-6 for index, cost in enumerate(costs) if index not in chosen)


def test_craac_takes_the_20_highest_the_20_lowest_with_a_detection_and_60_at_random():
    chosen = choose(offer_of(500), "craac", 100)
    assert Counter(chosen.values()) == {"score": 20, "certain": 20, "random": 60}
    assert list(chosen)[:40] == [*range(20), *range(498, 458, -2)]
    second_recipe = choose(offer_of(500), "craac", 100, craac={"train_on_most_certain": False})
    assert Counter(second_recipe.values()) == {"score": 20, "template": 20, "random": 80}


def test_the_default_draws_by_uncertainty_from_the_best_scores():
    offer = offer_of(5000, uncertainty=np.tile([0.2, 0.6], 2500))
    chosen = np.array(list(choose(offer, "weighted", 100, rounds={"random_share": 0})))
    assert (chosen % 2).mean() == pytest.approx(0.9, abs=0.07)
    assert 1000 < chosen.max() < 2000


def test_the_diverse_policy_spreads_over_surfaces_where_the_best_scores_are_all_one():
    surface = np.repeat(np.arange(4), 25)
    embeddings = np.eye(8)[surface] + np.random.default_rng(0).normal(0, 0.05, (100, 8))
    offer = offer_of(
        100, embeddings_of=embeddings.__getitem__, uncertainty=np.linspace(0.9, 0.6, 100), labelled=np.eye(8)[[1]]
    )
    assert set(surface[list(choose(offer, "protocol", 3))]) == {0}
    assert set(surface[list(choose(offer, "diverse", 3, rounds={"random_share": 0}))]) == {0, 2, 3}


def test_the_comparison_arms():
    offer = offer_of(100, site=(np.arange(100) >= 95).astype(int))
    assert sum(index >= 95 for index in choose(offer, "quota", 8)) == 4
    assert all(offer.has_detection[index] for index in choose(offer, "detected", 30))
    assert list(choose(offer, "uncertainty", 5)) == np.argsort(-offer.uncertainty)[:5].tolist()


@pytest.mark.parametrize(
    ("gains", "spent", "words"),
    [
        ([0, 0], 0, None),
        ([0.05, 0.004, 0.004], 0, None),
        ([0.05, 0.004, 0.004, 0.005], 0, "no longer pay"),
        ([0, 0, 0.011], 0, None),
        ([0.1], 500, "spent"),
    ],
)
def test_the_stopping_rule(gains, spent, words):
    reason = reason_to_stop(gains, spent, RoundSettings(total_budget=500))
    assert words in reason if words else reason is None


def passes_of(*sizes, site=lambda _: "one", trained=()):
    return [
        [Candidate(f"{run * 7 % 10}-{run}-{place:03}", site(run), 1, run in trained) for place in range(size)]
        for run, size in enumerate(sizes)
    ]


def held_counts(passes, held):
    return [sum(frame.frame_id in held for frame in run) for run in passes]


def test_each_site_gives_its_share_in_whole_passes_or_a_stretch_and_never_all_of_itself():
    passes = passes_of(*[10] * 10)
    assert sorted(held_counts(passes, set_aside(passes, {}, 0.2))) == [0] * 8 + [10] * 2
    passes = passes_of(*[10] * 10, site=lambda run: f"site {run // 2}")
    assert held_counts(passes, set_aside(passes, {}, 0.2)) == [4, 0] * 5


def test_a_single_pass_gives_its_end_and_keeps_the_rest_for_training():
    passes = passes_of(50)
    held = set_aside(passes, {}, 0.2)
    assert sorted(held) == [frame.frame_id for frame in passes[0][40:]]
    assert set_aside(passes, held, 0.2) == {}


def test_a_pass_of_clean_frames_is_not_set_aside_if_it_is_half_of_the_site():
    cracked, clean = passes_of(10, 10)
    passes = [cracked, [frame._replace(weight=0.1) for frame in clean]]
    assert held_counts(passes, set_aside(passes, {}, 0.2)) == [2, 0]


def test_a_late_frame_follows_its_pass():
    held = set_aside(passes_of(*[10] * 5), {}, 0.2)
    assert held_counts(passes_of(14, *[10] * 4), held | set_aside(passes_of(14, *[10] * 4), held, 0.2))[0] == 14


@given(st.lists(st.integers(1, 30), min_size=1, max_size=12), st.sets(st.integers(0, 11)), st.integers(1, 3))
def test_no_frame_that_has_trained_is_set_aside_and_most_stay_free(sizes, trained, sites):
    passes = passes_of(*sizes, site=lambda run: str(run % sites), trained=trained)
    counts = held_counts(passes, set_aside(passes, {}, 0.2))
    assert not any(counts[run] for run in trained if run < len(sizes))
    assert sum(counts) <= 0.35 * sum(sizes) + 1e-6
