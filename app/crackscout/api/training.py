"""Training and evaluating models. Only a training imports torch, and only when it runs."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from crackscout.api.extras import require_trainer
from crackscout_edge.inference.manifest import Precision
from crackscout_edge.inference.model import Model
from crackscout_edge.labels.label import Split
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.system.files import PathLike
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_edge.workspace.added_classes import with_added_classes
from crackscout_edge.workspace.workspace import Workspace
from crackscout_models.families import DEFAULT_FAMILY, find_bundle
from crackscout_models.gate import RoundReport as RoundReport
from crackscout_sync.store import obeyed_assignments


def train(
    workspace: Workspace,
    *,
    family: str = DEFAULT_FAMILY,
    steps: int | None = None,
    round_id: int | None = None,
    progress: Progress = no_progress,
) -> RoundReport:
    """Fine-tunes the family's current bundle, and publishes the result if it passes the gate.

    Where validation labels cannot decide, the report counts the `disputes` that await `judge_disputes`.

    With a `round_id` it trains only that round, and only if nobody has stopped or closed it.
    """
    parent, settings = find_bundle(workspace, family), workspace.settings.training
    if parent.family in obeyed_assignments(workspace):
        raise CrackscoutError(f"the {parent.family} model comes from this workspace's station, so train it there")
    require_trainer()
    from crackscout_models.training_round import run_round

    return run_round(
        workspace, parent, settings.model_copy(update={"steps": steps or settings.steps}), progress, round_id=round_id
    )


@contextmanager
def training_group() -> Iterator[bool]:
    """Joins the processes that torchrun started, if any. Yields True in the one that should call `train`.

    Each of the others helps with that training, and yields False when it is over.
    """
    if "TORCHELASTIC_RUN_ID" not in os.environ:  # as torch itself tells, but without the seconds that loading it takes
        yield True
        return
    from crackscout_models.training import fine_tuning, processes

    with processes.joined():
        if processes.number():
            fine_tuning.assist()
        yield not processes.number()


def evaluate(
    workspace: Workspace | None,
    dataset: PathLike,
    *,
    model: str = DEFAULT_FAMILY,
    split: Split | None = None,
    precision: Precision | None = None,
) -> dict[str, float]:
    """Scores a model on labelled data, and stores nothing. Of several parts it takes `split`, by default val."""
    from crackscout_edge.labels.archives import unpacked
    from crackscout_edge.labels.datasets import read_dataset
    from crackscout_models.evaluation import evaluate as evaluate_model

    bundle = find_bundle(workspace, model)
    design = (with_added_classes(workspace, bundle.manifest) if workspace else bundle.manifest).design
    classes = design.classes.with_areas(bundle.family, design.area_classes)
    with unpacked(Path(dataset)) as folder:
        parts = read_dataset(folder, classes)
        files = next(iter(parts.values())) if len(parts) == 1 else parts.get(split or "val")
        if not files:
            raise CrackscoutError(f"{dataset} has several parts, and none is named {split or 'val'}")
        for note in dict.fromkeys(note for file in files for note in file.notes):
            logging.getLogger(__name__).warning("Note: %s.", note)
        loaded = Model(bundle, workspace.settings.inference if workspace else None, precision)
        return evaluate_model(loaded, (file.load(classes) for file in files), classes)
