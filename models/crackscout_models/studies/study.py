"""A whole study: every arm with every seed, then the table and the report."""

import multiprocessing
from collections.abc import Iterator, Sequence
from pathlib import Path

from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.system.parallel import usable_cores
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_models import cluster
from crackscout_models.studies.arm_summary import ArmSummary, summarise_arms
from crackscout_models.studies.plan import Plan
from crackscout_models.studies.preparation import prepare
from crackscout_models.studies.replay import Run, replay
from crackscout_models.studies.report import write_report, write_table
from crackscout_models.studies.results import Curve


def run_study(
    folder: Path,
    plan: Plan,
    start: tuple[Bundle, bytes],
    arms: Sequence[str],
    seeds: int,
    *,
    jobs: int | None = None,
    ray: str | None = None,
    progress: Progress = no_progress,
) -> list[ArmSummary]:
    """Plays all unfinished runs from `start`, a bundle and its checkpoint, and compares each arm with the first."""
    plan.fix_in(folder)
    runs = [Run(folder.resolve(), plan, arm, seed) for seed in range(seeds) for arm in arms]
    if waiting := [run for run in runs if not _curve(run).finished]:
        prepare(folder / "work" / "base", plan, *start, progress)
        progress("Replaying", len(runs) - len(waiting), len(runs))
        for done, _ in enumerate(_play(waiting, min(jobs or usable_cores(), len(waiting)), ray), 1):
            progress("Replaying", len(runs) - len(waiting) + done, len(runs))
    curves = {arm: [_curve(run) for run in runs if run.arm == arm] for arm in arms}
    summaries = summarise_arms(curves)
    write_table(folder / "results.csv", curves)
    write_report(folder / "report.html", plan, summaries)
    return summaries


def _curve(run: Run) -> Curve:
    return Curve.read(run.result_file, run.arm, run.seed)


def _play(runs: Sequence[Run], jobs: int, ray: str | None) -> Iterator[None]:
    if ray:
        yield from cluster.map_on(ray, replay, runs)
    elif jobs == 1:
        yield from map(replay, runs)
    else:
        with multiprocessing.get_context("spawn").Pool(jobs) as pool:  # a fork would inherit torch's threads half-way
            yield from pool.imap_unordered(replay, runs)
