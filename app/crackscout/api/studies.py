"""Comparing selection policies on a labelled set."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from crackscout.api.extras import require_trainer
from crackscout_edge.system.errors import CrackscoutError, first_problem
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_edge.system.settings import Settings
from crackscout_edge.workspace import bundles
from crackscout_edge.workspace.workspace import Workspace
from crackscout_models import seeds
from crackscout_models.families import DEFAULT_FAMILY, find_bundle
from crackscout_models.studies.arm_summary import ArmSummary as ArmSummary
from crackscout_models.studies.arm_summary import Estimate as Estimate


def study(
    workspace: Workspace | None,
    dataset: Path | str,
    out: Path | str,
    *,
    model: str = DEFAULT_FAMILY,
    arms: Sequence[str] = (),
    seed_count: int = 3,
    rounds: int = 4,
    budget: float | None = None,
    steps: int | None = None,
    start: Literal["model", "imagenet"] = "model",
    initial_labels: int = 20,
    short_side_px: int | None = None,
    tuning: bool = False,
    verdict_cost: float = 0.2,
    jobs: int | None = None,
    ray: str | None = None,
    progress: Progress = no_progress,
) -> list[ArmSummary]:
    """Replays a labelled set for each arm, against the first. The workspace only lends its settings."""
    require_trainer()
    from crackscout_models.studies.arms import changed, expand
    from crackscout_models.studies.plan import Plan
    from crackscout_models.studies.study import run_study

    bundle, settings = find_bundle(workspace, model), workspace.settings if workspace else Settings()
    checkpoint = bundles.checkpoint_path(workspace, bundle.id) if workspace else seeds.checkpoint_path(bundle.family)
    if not checkpoint.exists() or (not workspace and bundle.manifest.release):
        raise CrackscoutError(f"{model} was trained elsewhere, and only that workspace can study it")
    if short_side_px and start != "imagenet":
        raise CrackscoutError("a model keeps its working resolution, so a shorter side needs a start from imagenet")
    if not Path(dataset).exists():
        raise CrackscoutError(f"{dataset} does not exist")
    usual = ("plain", "craac") if settings.rounds.policy_of(bundle.family) == "craac" else ("random", "default")
    chosen = expand(arms or usual)
    given = {"rounds.budget": budget or settings.rounds.budget, "training.steps": steps or settings.training.steps}
    try:
        plan = Plan(
            dataset=Path(dataset).resolve(),
            bundle_id=bundle.id,
            start=start,
            rounds=rounds,
            initial_labels=initial_labels,
            short_side_px=short_side_px,
            tuning=tuning,
            verdict_cost=verdict_cost,
            settings=changed(settings, bundle.family, given),
        )
    except ValidationError as error:
        raise CrackscoutError(first_problem(error)) from error
    return run_study(
        Path(out), plan, (bundle, checkpoint.read_bytes()), chosen, seed_count, jobs=jobs, ray=ray, progress=progress
    )
