"""A round's first steps: freeze the bundle, set validation groups aside, and fill the queues."""

import math
from itertools import groupby

import numpy as np
from numpy.random import Generator

from crackscout_edge.geometry.arrays import Floats, Ints
from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.labels.label import Route
from crackscout_edge.pipeline.rank import labelled_set, rank
from crackscout_edge.selection.batches import Batch, Offer, choose_batch
from crackscout_edge.selection.validation_groups import Candidate, set_aside
from crackscout_edge.system.errors import CrackscoutError, NothingToLabelError
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_edge.workspace import bundles, queue, rankings
from crackscout_edge.workspace.queue import Round, Task
from crackscout_edge.workspace.rankings import RankedFrame
from crackscout_edge.workspace.revisions import current_labels
from crackscout_edge.workspace.validation import LabelSets, held_out_frames, hold_out
from crackscout_edge.workspace.workspace import Workspace

_RAREST_DEFECTS = 0.05
_MOST_FOR_A_VERDICT = 0.5  # of a batch's budget
_AMPLE_VERDICTS = 10  # times the labels that a verdict needs: beyond this, validation takes no more of a batch


def open_round(
    workspace: Workspace, bundle: Bundle, budget: float | None = None, progress: Progress = no_progress
) -> Round:
    """Opens a round, and chooses its batch from the frames that `bundle` has scored, from any device."""
    settings, family = workspace.settings.rounds, bundle.family
    rank(workspace, bundle, progress)
    costs = queue.minutes_per_label(workspace) if settings.costs == "minutes" else queue.fixed_costs(workspace)
    with workspace.writing():
        earlier, budget = queue.list_rounds(workspace, family), budget or settings.budget
        if earlier and earlier[-1].state == "training":
            raise CrackscoutError(f"round {earlier[-1].number} of {family} is training; the next batch follows it")
        hold_out_groups(workspace, bundle)
        held_out, skipped = held_out_frames(workspace), queue.skipped_frames(workspace)
        ranked = rankings.ranked_frames(workspace, family, bundle.id)
        free = sorted(item for item in ranked if item.status == "candidate" and item.frame_id not in skipped)
        rng = np.random.default_rng([settings.seed, len(earlier)])
        checks = _validation_tasks(
            workspace, family, [item for item in free if item.frame_id in held_out], costs, budget, rng
        )
        for_training, left = (
            [item for item in free if item.frame_id not in held_out],
            budget - sum(task.cost for task in checks),
        )
        if not (tasks := _training_tasks(workspace, bundle, for_training, costs, left, rng) + checks):
            raise NothingToLabelError(f"no {family} frame awaits a label within a budget of {budget:g}")
        return queue.add_round(workspace, family, bundle.id, settings.policy_of(family), tasks)


def hold_out_groups(workspace: Workspace, bundle: Bundle) -> None:
    """Sets groups of the ranked frames aside for validation, unless the user's own validation labels are enough."""
    settings, held, labels = (
        workspace.settings.rounds,
        held_out_frames(workspace),
        LabelSets.of(workspace, bundle.family),
    )
    own_is_enough = labels.validating_defects >= settings.verdict_labels and not held.keys() & labels.validation.keys()
    if own_is_enough or not settings.validation_share:
        return
    trained = {key for manifest in bundles.manifests(workspace).values() for key in manifest.labelled_frames}
    known = labels.training | labels.validation

    def candidate(item: RankedFrame) -> Candidate:
        """Weighs a frame: a verdict rests on defects, and sooner on those already labelled."""
        label = known.get(item.frame_id)
        weight = 10 if label and label.annotations else 1 if item.shows_defect and not label else 0.1
        return Candidate(item.frame_id, item.site, weight, item.frame_id in trained)

    ranked = rankings.ranked_frames(workspace, bundle.family, bundle.id)
    runs = groupby(ranked, lambda item: (item.inspection_id, item.pass_number))
    if passes := [list(map(candidate, run)) for _, run in runs]:
        hold_out(workspace, set_aside(passes, held, settings.validation_share))


def labels_to_verdict(workspace: Workspace, family: str) -> int:
    """Estimates how many more validation labels the gate needs, from how many frames show a defect. 0: it can judge."""
    missing = workspace.settings.rounds.verdict_labels - LabelSets.of(workspace, family).validating_defects
    if missing <= 0:
        return 0
    return math.ceil(missing / max(rankings.share_with_defect(workspace, family), _RAREST_DEFECTS))


def is_ready_to_train(workspace: Workspace, current: Round) -> bool:
    """Whether the round's batch is labelled, and the gate could judge the result."""
    statuses = {task.status for task in queue.tasks_of(workspace, current.id)}
    if "waiting" in statuses or "labelled" not in statuses:
        return False
    return bool(LabelSets.of(workspace, current.family).training) and not labels_to_verdict(workspace, current.family)


def _validation_tasks(
    workspace: Workspace,
    family: str,
    members: list[RankedFrame],
    costs: dict[Route, float],
    budget: float,
    rng: Generator,
) -> list[Task]:
    """Chooses held-out frames at random, so that the model being judged has no say in them."""
    settings = workspace.settings.rounds
    if not members or LabelSets.of(workspace, family).validating_defects >= _AMPLE_VERDICTS * settings.verdict_labels:
        return []
    routes: list[Route] = [settings.only_route or ("dual" if member.shows_defect else "box") for member in members]
    prices, order = np.array([costs[route] for route in routes]), rng.permutation(len(members))
    for_a_verdict = min(prices[order[: labels_to_verdict(workspace, family)]].sum(), _MOST_FOR_A_VERDICT * budget)
    batch = Batch(prices)
    batch.fill(order, max(settings.validation_share * budget, for_a_verdict), "validation")
    return [Task(members[i].frame_id, routes[i], costs[routes[i]], "validation", "waiting") for i in batch.chosen]


def _training_tasks(
    workspace: Workspace,
    bundle: Bundle,
    free: list[RankedFrame],
    costs: dict[Route, float],
    budget: float,
    rng: Generator,
) -> list[Task]:
    def embeddings_of(places: Ints) -> Floats:
        return rankings.load_embeddings(workspace, (free[place].frame_id for place in places), bundle.id)

    offer = Offer(
        score=np.array([item.score for item in free]),
        uncertainty=np.array([item.uncertainty for item in free]),
        cost=np.array([costs[item.route] for item in free]),
        has_detection=np.array([item.shows_defect for item in free], bool),
        site=np.unique([item.site for item in free], return_inverse=True)[1],
        embeddings_of=embeddings_of,
        labelled=labelled_set(workspace, bundle, current_labels(workspace)).embeddings,
    )
    chosen = choose_batch(offer, workspace.settings.rounds.policy_of(bundle.family), budget, workspace.settings, rng)
    return [
        Task(free[i].frame_id, free[i].route, costs[free[i].route], reason, "waiting") for i, reason in chosen.items()
    ]
