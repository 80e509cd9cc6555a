"""One arm with one seed: the product's own rounds in a workspace of their own, labelled from the truth."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock

from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.inference.model import Model
from crackscout_edge.pipeline.rank import rank
from crackscout_edge.pipeline.rescore import rescore
from crackscout_edge.pipeline.rounds import open_round
from crackscout_edge.system.errors import NothingToLabelError
from crackscout_edge.system.settings import Settings
from crackscout_edge.workspace import bundles, queue
from crackscout_edge.workspace.frames import unscored_frames
from crackscout_edge.workspace.revisions import Labelling, save_label
from crackscout_edge.workspace.validation import LabelSets
from crackscout_edge.workspace.workspace import Workspace
from crackscout_models.schedule import steps_for
from crackscout_models.studies import arms
from crackscout_models.studies.measurements import measure
from crackscout_models.studies.plan import Plan
from crackscout_models.studies.preparation import ANNOTATOR, frame_id_of, open_workspace
from crackscout_models.studies.results import Curve
from crackscout_models.studies.reviewer import review
from crackscout_models.studies.truth import Truth
from crackscout_models.training_round import run_round

_FIRST_TRAINING_FACTOR = 3  # in steps; CRAAC's first round is about three times as long as a later one


@dataclass(frozen=True)
class Run:
    folder: Path  # the study's
    plan: Plan
    arm: str
    seed: int

    @property
    def result_file(self) -> Path:
        return self.folder / "results" / f"{self.arm}.{self.seed}.json"


def replay(run: Run) -> None:
    """Plays one run's rounds, going on from wherever an earlier call stopped."""
    torch.set_num_threads(1)  # runs go side by side, and a result must not depend on how many do
    base = open_workspace(run.folder / "work" / "base", run.plan.settings)
    design = _current(base).manifest.design
    truth = Truth.read(run.plan.dataset, design.classes)
    fixed: arms.Changes = {
        "rounds.seed": run.seed,
        "rounds.validation_share": 0,
        "rounds.pool_share": 1,
        "inference.threads": 1,
        "inference.ray": None,
    }
    fixed |= {} if truth.has_masks else {"rounds.only_route": "box"}
    settings = arms.settings_of(run.arm, arms.changed(run.plan.settings, design.family, fixed), design.family)
    start = _first_model(run, base, truth, settings) if run.plan.start == "imagenet" else base.root
    workspace = open_workspace(run.folder / "work" / f"{run.arm}.{run.seed}", settings, start)
    curve, before = Curve.read(run.result_file, run.arm, run.seed), int(run.plan.start == "imagenet")
    while True:
        done = [item for item in queue.list_rounds(workspace, design.family) if item.report][before:]
        if len(curve.points) <= len(done):
            curve.points.append(measure(workspace, _current(workspace), done, truth, run.plan))
            curve.write(run.result_file)
        if len(done) == run.plan.rounds or not _play_round(workspace, truth, run):
            break
    curve.finished = True
    curve.write(run.result_file)
    shutil.rmtree(workspace.root, ignore_errors=True)


def _current(workspace: Workspace) -> Bundle:
    [bundle_id] = bundles.current_bundle_ids(workspace).values()
    return bundles.load_bundle(workspace, bundle_id)


def _score_pool(workspace: Workspace, bundle: Bundle) -> None:
    validation = LabelSets.of(workspace, bundle.family).validation
    waiting = [item for item in unscored_frames(workspace, bundle.family, bundle.id) if item.frame.id not in validation]
    list(rescore(workspace, Model(bundle, workspace.settings.inference), waiting))


def _play_round(workspace: Workspace, truth: Truth, run: Run) -> bool:
    """Plays one round; False once the pool is used up. Obeying the gate would hide an arm's bad choices."""
    bundle = _current(workspace)
    _score_pool(workspace, bundle)
    if not queue.current_round(workspace, bundle.family):
        try:
            with workspace.writing():  # so that a resumed round is not paid for twice
                _spend_budget(workspace, bundle, truth, run)
        except NothingToLabelError:
            return False
    run_round(workspace, bundle, workspace.settings.training, gated=False)
    return True


def _spend_budget(workspace: Workspace, bundle: Bundle, truth: Truth, run: Run) -> None:
    files = {frame_id_of(workspace, file): file for file in truth.pool}
    budget, for_verdicts = workspace.settings.rounds.budget, arms.VERDICT_SHARES.get(run.arm, 0)
    if for_verdicts < 1:
        current = open_round(workspace, bundle, budget * (1 - for_verdicts))
    else:
        current = queue.add_round(workspace, bundle.family, bundle.id, "review", [])
    for task in queue.tasks_of(workspace, current.id):
        label = truth.load(files[task.frame_id]).label.only(task.route)  # an arm sees only what it paid for
        save_label(workspace, task.frame_id, Labelling(split="train", label=label), ANNOTATOR)
    if for_verdicts:
        rank(workspace, bundle)
        review(workspace, bundle, truth, files, round(budget * for_verdicts / run.plan.verdict_cost))


def _first_model(run: Run, base: Workspace, truth: Truth, settings: Settings) -> Path:
    """Trains the model that a run starts from, and returns its workspace. Arms that train alike share it."""
    family = _current(base).family
    beta = settings.craac.first_beta if settings.rounds.policy_of(family) == "craac" else 0
    folder = run.folder / "work" / f"first.{run.seed}.beta{beta:g}"
    with FileLock(f"{folder}.lock"):
        workspace = open_workspace(folder, settings, base.root)
        if not _current(workspace).manifest.release:
            shuffled = (truth.pool[index] for index in np.random.default_rng(run.seed).permutation(len(truth.pool)))
            defective = ((file, label) for file in shuffled if (label := truth.load(file).label).annotations)
            for _, (file, label) in zip(range(run.plan.initial_labels), defective, strict=False):
                save_label(workspace, frame_id_of(workspace, file), Labelling(split="train", label=label), ANNOTATOR)
            steps = _FIRST_TRAINING_FACTOR * steps_for(run.plan.initial_labels, settings.training)
            longer = settings.training.model_copy(update={"steps": steps})
            run_round(workspace, _current(workspace), longer, gated=False)
        _score_pool(workspace, _current(workspace))
        workspace.checkpoint()
    return folder
