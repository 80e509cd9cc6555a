"""A round's first steps: freeze the bundle, set validation groups aside, and fill the queues."""

import math
from collections.abc import Mapping
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.geometry.arrays import Floats, Ints
from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.labels.label import Label, Route
from crackscout_edge.pipeline.rank import labelled_set, rank
from crackscout_edge.selection.batches import Batch, Offer, choose_batch
from crackscout_edge.selection.validation_groups import Candidate, set_aside
from crackscout_edge.system.errors import CrackscoutError, NothingToLabelError
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_edge.workspace import bundles, queue, rankings
from crackscout_edge.workspace.frames import find_frames
from crackscout_edge.workspace.predictions import load_prediction
from crackscout_edge.workspace.queue import Round, Task
from crackscout_edge.workspace.rankings import RankedFrame
from crackscout_edge.workspace.revisions import current_labels
from crackscout_edge.workspace.validation import LabelSets, frames_with_verdicts, held_out_frames, hold_out
from crackscout_edge.workspace.workspace import Workspace

_RAREST_DEFECTS = 0.05
_MOST_FOR_A_VERDICT = 0.5  # of a batch's budget, and of its frames
_TOO_FEW_TO_SPARE = 5  # labelled or reviewed frames, none of which is then set aside
_MOST_COPIED = 1 / 3  # of the validation labels' defects
_AMPLE_VERDICTS = 10  # times the labels that a verdict needs: beyond this, validation takes no more of a batch


class Limit(NamedTuple):
    budget: float
    frames: int


def open_round(
    workspace: Workspace, bundle: Bundle, budget: float | None = None, progress: Progress = no_progress
) -> Round:
    """Opens a round, and chooses its batch from the frames that `bundle` has scored, from any device."""
    settings, family = workspace.settings.rounds, bundle.family
    rank(workspace, bundle, progress)
    costs = label_costs(workspace)
    with workspace.writing():
        earlier, budget = queue.list_rounds(workspace, family), budget or settings.budget
        if earlier and earlier[-1].state == "training":
            raise CrackscoutError(f"round {earlier[-1].number} of {family} is training; the next batch follows it")
        hold_out_groups(workspace, bundle)
        held_out, skipped = held_out_frames(workspace), queue.skipped_frames(workspace)
        ranked = rankings.ranked_frames(workspace, family, bundle.id)
        free = sorted(item for item in ranked if item.status == "candidate" and item.frame_id not in skipped)
        rng, most = np.random.default_rng([settings.seed, len(earlier)]), largest_batch(workspace, bundle.id)
        checking = [item for item in free if item.frame_id in held_out]
        checks = _validation_tasks(workspace, family, checking, costs, Limit(budget, most), rng)
        left = Limit(budget - sum(task.cost for task in checks), most - len(checks))
        for_training = [item for item in free if item.frame_id not in held_out]
        if not (tasks := _training_tasks(workspace, bundle, for_training, costs, left, rng) + checks):
            raise NothingToLabelError(f"no {family} frame awaits a label within a budget of {budget:g}")
        return queue.add_round(workspace, family, bundle.id, settings.policy_of(family), tasks)


def label_costs(workspace: Workspace) -> dict[Route, float]:
    """Returns what each kind of label takes of a budget."""
    is_timed = workspace.settings.rounds.costs == "minutes"
    return queue.minutes_per_label(workspace) if is_timed else queue.fixed_costs(workspace)


def largest_batch(workspace: Workspace, bundle_id: str) -> int:
    """Returns the most frames that one batch may ask for, however large its budget."""
    return math.ceil(workspace.settings.rounds.pool_share * rankings.pool_size(workspace, bundle_id))


def hold_out_groups(workspace: Workspace, bundle: Bundle) -> None:
    """Sets groups of the ranked frames aside for validation, unless the user's own validation labels are enough."""
    settings = workspace.settings.rounds
    held = held_out_frames(workspace)
    labels = LabelSets.of(workspace, bundle.family)
    own_is_enough = labels.validating_defects >= settings.verdict_labels and not held.keys() & labels.validation.keys()
    if own_is_enough or not settings.validation_share:
        return
    manifests = bundles.manifests(workspace).values()
    trained = {key for manifest in manifests for key in (*manifest.labelled_frames, *manifest.reviewed_frames)}
    known, reviewed = labels.training | labels.validation, frames_with_verdicts(workspace)
    if len(taught := labels.training.keys() | reviewed) < _TOO_FEW_TO_SPARE:
        trained |= taught

    def candidate(item: RankedFrame) -> Candidate:
        """Weighs a frame: a verdict rests on defects, and sooner on those already labelled or reviewed."""
        label = known.get(item.frame_id)
        is_known = label.annotations if label else item.frame_id in reviewed
        weight = 10 if is_known else 1 if item.shows_defect and not label else 0.1
        return Candidate(item.frame_id, item.site, weight, item.frame_id in trained)

    ranked = rankings.ranked_frames(workspace, bundle.family, bundle.id)
    runs = groupby(ranked, lambda item: (item.inspection_id, item.pass_number))
    if passes := [list(map(candidate, run)) for _, run in runs]:
        hold_out(workspace, set_aside(passes, held, settings.validation_share))


def labels_to_verdict(workspace: Workspace, family: str) -> int:
    """Estimates how many more validation labels the gate needs to judge without people, from how many show a defect."""
    missing = workspace.settings.rounds.verdict_labels - LabelSets.of(workspace, family).validating_defects
    if missing <= 0:
        return 0
    return math.ceil(missing / max(rankings.share_with_defect(workspace, family), _RAREST_DEFECTS))


def is_ready_to_train(workspace: Workspace, current: Round) -> bool:
    """Whether the round's batch is labelled, and there is something to learn from."""
    statuses = {task.status for task in queue.tasks_of(workspace, current.id)}
    if "waiting" in statuses or "labelled" not in statuses:
        return False
    return bool(LabelSets.of(workspace, current.family).training)


def favour_a_model(workspace: Workspace, labels: Mapping[str, Label]) -> bool:
    """Whether much of what these labels show is a model's own word, accepted as it was."""
    manifests, copied = bundles.manifests(workspace), []
    for stored in find_frames(workspace, frame_ids=[key for key, label in labels.items() if label.annotations]):
        predictions = filter(None, (load_prediction(workspace, stored.frame, bundle_id) for bundle_id in manifests))
        offered = [item for found in predictions for item in (*found.detections, *found.rejected)]
        copied += [any(_is_copy(item, other) for other in offered) for item in labels[stored.frame.id].annotations]
    return sum(copied) > _MOST_COPIED * len(copied)


def _is_copy(shape: Annotation, original: Annotation) -> bool:
    """Allows for what a trip through a labelling tool rounds off."""
    if np.abs(np.subtract(shape.xyxy, original.xyxy)).max() > 0.5:
        return False
    return not (shape.mask and original.mask) or math.isclose(shape.mask.area, original.mask.area, rel_tol=0.02)


def _validation_tasks(
    workspace: Workspace,
    family: str,
    members: list[RankedFrame],
    costs: dict[Route, float],
    limit: Limit,
    rng: Generator,
) -> list[Task]:
    """Chooses held-out frames at random, so that the model being judged has no say in them.

    It asks for none that would not spare people the judging of disputes, which is much quicker than labelling.
    """
    settings, labels = workspace.settings.rounds, LabelSets.of(workspace, family)
    is_ample = labels.validating_defects >= _AMPLE_VERDICTS * settings.verdict_labels
    if not members or is_ample or favour_a_model(workspace, labels.validation):
        return []
    routes: list[Route] = [settings.only_route or ("dual" if member.shows_defect else "box") for member in members]
    prices, order = np.array([costs[route] for route in routes]), rng.permutation(len(members))
    needed, most = labels_to_verdict(workspace, family), int(_MOST_FOR_A_VERDICT * limit.frames)
    for_a_verdict = prices[order[:needed]].sum()
    if needed > min(len(members), most) or for_a_verdict > _MOST_FOR_A_VERDICT * limit.budget:
        return []
    batch = Batch(prices)
    batch.fill(order[:most], max(settings.validation_share * limit.budget, for_a_verdict), "validation")
    return [Task(members[i].frame_id, routes[i], costs[routes[i]], "validation", "waiting") for i in batch.chosen]


def _training_tasks(
    workspace: Workspace,
    bundle: Bundle,
    free: list[RankedFrame],
    costs: dict[Route, float],
    limit: Limit,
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
    policy, budget = workspace.settings.rounds.policy_of(bundle.family), limit.budget
    # Cutting the list short would drop a policy's last parts whole.
    while len(chosen := choose_batch(offer, policy, budget, workspace.settings, rng)) > limit.frames:
        budget = offer.cost[list(chosen)].sum() * max(limit.frames / len(chosen), 0.5)
    return [
        Task(free[i].frame_id, free[i].route, costs[free[i].route], reason, "waiting") for i, reason in chosen.items()
    ]
