from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Folder, ModelName, find_workspace
from crackscout.cli.output import print_json, print_table, progress_display, say


def run(
    dataset: Annotated[Path, typer.Argument(help="Labelled data with a pool and a val or test part.")],
    out: Annotated[Path, typer.Argument(help="A folder for the results. The same command resumes there.")],
    model: ModelName = "bridge",
    arm: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="An arm, a sweep or all. The first is the baseline.")
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, help="Runs of each arm.")] = 3,
    rounds: Annotated[int, typer.Option(min=1, help="Rounds of labelling in each run.")] = 4,
    budget: Annotated[
        float | None, typer.Option(min=1, help="Labelling cost of each round.", show_default="the setting")
    ] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, help="Training steps of each round.", show_default="the setting")
    ] = None,
    start: Annotated[
        Literal["model", "imagenet"], typer.Option(case_sensitive=False, help="The first weights.")
    ] = "model",
    initial: Annotated[int, typer.Option(min=1, help="From imagenet: the labels that all arms start with.")] = 20,
    short_side: Annotated[int | None, typer.Option(metavar="PX", help="From imagenet: the working resolution.")] = None,
    tune: Annotated[bool, typer.Option("--tune", help="Report on the validation labels, to choose settings.")] = False,
    verdict_cost: Annotated[float, typer.Option(help="The cost of confirming or rejecting one finding.")] = 0.2,
    jobs: Annotated[int | None, typer.Option(min=1, help="Runs at once.", show_default="one for each core")] = None,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on Ray: local, auto or an address.")] = None,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """For researchers: compare ways of choosing frames to label, on a labelled dataset."""
    with progress_display() as progress:
        summaries = crackscout.study(
            *(find_workspace(workspace), dataset, out),
            model=model,
            arms=arm or (),
            seed_count=seeds,
            rounds=rounds,
            budget=budget,
            steps=steps,
            start=start,
            initial_labels=initial,
            short_side_px=short_side,
            tuning=tune,
            verdict_cost=verdict_cost,
            jobs=jobs,
            ray=ray,
            progress=progress,
        )
    if as_json:
        print_json(*map(asdict, summaries))
        return

    print_table(
        ["arm", "score", "difference", "over rounds", "cost to match", "clicks saved"],
        (
            [
                *(item.arm, item.score.in_words(), item.difference.in_words("+.3f")),
                *(item.mean_difference.in_words("+.3f"), item.cost_to_match and round(item.cost_to_match)),
                item.clicks_saved.in_words("+.1%"),
            ]
            for item in summaries
        ),
    )
    say(f"The learning curves are in {out / 'report.html'}, and every figure in {out / 'results.csv'}.")
