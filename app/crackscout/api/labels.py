"""The calls behind the commands that hand out frames to label and follow the rounds."""

from dataclasses import asdict
from functools import lru_cache
from typing import Any

from crackscout.api.families import DEFAULT_FAMILY, current_manifest, find_bundle
from crackscout.api.scans import catch_up
from crackscout_edge.inference.classes import Classes
from crackscout_edge.inference.model import Model
from crackscout_edge.labels.corrections import Prelabel, prelabels_of
from crackscout_edge.labels.label import Label
from crackscout_edge.pipeline.rounds import labels_to_verdict, open_round
from crackscout_edge.selection.stopping_rule import reason_to_stop
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_edge.workspace import added_classes, bundles, queue, revisions
from crackscout_edge.workspace.frames import StoredFrame, resolve_frame
from crackscout_edge.workspace.predictions import load_prediction
from crackscout_edge.workspace.queue import Round, Task
from crackscout_edge.workspace.training_lock import is_training
from crackscout_edge.workspace.validation import LabelSets, split_for
from crackscout_edge.workspace.workspace import Workspace

_bundle = lru_cache(maxsize=2)(bundles.load_bundle)  # a batch asks for the same one frame after frame


def next_batch(
    workspace: Workspace,
    family: str = DEFAULT_FAMILY,
    *,
    new: bool = False,
    budget: float | None = None,
    progress: Progress = no_progress,
) -> tuple[Round, list[Task]]:
    """The current round and its frames. One is opened if there is none, if it can go no further, or if `new`."""
    bundle = find_bundle(workspace, family)
    current = queue.current_round(workspace, bundle.family)
    if current is None or new or budget or _is_spent(workspace, current, bundle.id):
        catch_up(workspace, Model(bundle, workspace.settings.inference), progress)
        current = open_round(workspace, bundle, budget, progress)
    return current, queue.tasks_of(workspace, current.id)


def _is_spent(workspace: Workspace, current: Round, bundle_id: str) -> bool:
    if current.state == "training" or any(task.status == "waiting" for task in queue.tasks_of(workspace, current.id)):
        return False
    return current.bundle_id != bundle_id or not is_ready_to_train(workspace, current)


def is_ready_to_train(workspace: Workspace, current: Round) -> bool:
    """Whether its batch is labelled, and the gate could judge the result."""
    statuses = {task.status for task in queue.tasks_of(workspace, current.id)}
    if "waiting" in statuses or "labelled" not in statuses:
        return False
    return bool(LabelSets.of(workspace, current.family).training) and not labels_to_verdict(workspace, current.family)


def skip_frame(workspace: Workspace, frame: str) -> None:
    if not queue.skip(workspace, resolve_frame(workspace, frame).frame.id):
        raise CrackscoutError(f"the frame {frame} is in no batch")


def prelabels_for(workspace: Workspace, stored: StoredFrame, *, corrected: bool = True) -> list[Prelabel]:
    """By the round's frozen bundle, or by the current one."""
    family, settings = stored.inspection.family, workspace.settings
    current = queue.current_round(workspace, family)
    if not corrected:
        settings = settings.model_copy(update={"craac": settings.craac.model_copy(update={"correct": False})})
    for bundle_id in filter(
        None, [current.bundle_id if current else None, bundles.current_bundle_ids(workspace).get(family)]
    ):
        if prediction := load_prediction(workspace, stored.frame, bundle_id):
            return prelabels_of(prediction, _bundle(workspace, bundle_id), settings)
    return []


def save_label(workspace: Workspace, stored: StoredFrame, label: Label, author: str | None = None) -> None:
    """Store a frame's label. Unless it lists its `classes`, it checks all that the family has now.

    A frame that has a label keeps its split, and one from a group set aside validates.
    """
    classes = list_classes(workspace, stored.inspection.family)
    frame, label = stored.frame, label.in_terms_of(classes)
    if not all(item.lies_within(frame.stats.width, frame.stats.height) for item in label.annotations):
        raise CrackscoutError("a box or mask of the label lies outside its frame")
    with workspace.writing():
        earlier = revisions.current_label(workspace, frame.id)
        if label.classes is None:
            # Regions that were done earlier are not looked at again when one is added.
            keeps_regions = earlier and set(earlier.label.checked or ()) < set(label.checked or ())
            names = earlier.label.classes if earlier and earlier.label.checked and keeps_regions else None
            label = label.checking_all(classes) if names is None else label.checking(names, classes)
        split = earlier.split if earlier else split_for(workspace, frame.id)
        revisions.save_label(workspace, frame.id, revisions.Labelling(split=split, label=label), author)


def list_classes(workspace: Workspace, family: str = DEFAULT_FAMILY) -> Classes:
    return added_classes.with_added_classes(workspace, current_manifest(workspace, family)).design.classes


def add_class(workspace: Workspace, name: str, family: str = DEFAULT_FAMILY, *, has_masks: bool = True) -> None:
    added_classes.add_class(workspace, current_manifest(workspace, family), name, has_masks=has_masks)


def cancel_training(workspace: Workspace, family: str = DEFAULT_FAMILY) -> None:
    """Whichever process runs it. What it has learnt is kept for the next training on the same labels."""
    with workspace.writing():
        current = queue.current_round(workspace, current_manifest(workspace, family).design.family)
        if current is None or current.state != "training":
            raise CrackscoutError(f"{family} is not training")
        queue.set_state(workspace, current.id, "stopped", "the training was cancelled")


def list_rounds(workspace: Workspace, family: str = DEFAULT_FAMILY) -> list[dict[str, Any]]:
    """Oldest first. `advice` is the stopping rule's, as it stood after each round."""
    family = current_manifest(workspace, family).design.family
    rows, gains, spent = [], [], 0.0
    for item in queue.list_rounds(workspace, family):
        tasks = queue.tasks_of(workspace, item.id)
        cost = sum(task.cost for task in tasks if task.status == "labelled")
        spent += cost
        gains += [item.report["gain"]] if item.report else []
        interrupted = item.state == "training" and not is_training(workspace, family)
        counts = {status: sum(task.status == status for task in tasks) for status in ("waiting", "labelled", "skipped")}
        advice = reason_to_stop(gains, spent, workspace.settings.rounds)
        rows.append(
            asdict(item)
            | counts
            | {"state": "interrupted" if interrupted else item.state, "cost": cost, "advice": advice}
        )
    return rows
