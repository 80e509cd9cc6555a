from typing import Annotated

import typer

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Family, Folder, open_workspace
from crackscout.cli.output import print_comparison, print_json, progress_display, say
from crackscout.phrases import count


def run(
    model: Family = "bridge",
    steps: Annotated[
        int | None, typer.Option(min=1, help="Optimiser steps.", show_default="the workspace's setting")
    ] = None,
    round_id: Annotated[int | None, typer.Option("--round", hidden=True)] = None,  # for a station's own trainings
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Fine-tune on the labels, and publish the model if it passes the gate."""
    with crackscout.training_group() as leads, progress_display() as progress:
        if not leads:
            return
        report = crackscout.train(
            open_workspace(workspace), family=model, steps=steps, round_id=round_id, progress=progress
        )
    if as_json:
        print_json(vars(report))
        return
    say(f"Trained on {count(report.labels['train'], 'label')} and validated on {report.labels['val']}.")
    print_comparison(report.before, report.after)
    say(
        f"Published {report.bundle_id:.12}: {report.reason}."
        if report.bundle_id
        else f"Not published: {report.reason}."
    )
