from typing import Annotated

import typer

from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Folder, open_workspace
from crackscout.cli.output import print_comparison, print_json, progress_display, say
from crackscout.wording import count


def run(
    model: Annotated[str, typer.Option(metavar="FAMILY", help="The family to train.")] = "bridge",
    steps: Annotated[
        int | None, typer.Option(min=1, help="Optimiser steps.", show_default="the workspace's setting")
    ] = None,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Fine-tune on the labels, and publish the model if it does better on the validation labels."""
    from crackscout.api import train

    with progress_display() as progress:
        report = train(open_workspace(workspace), family=model, steps=steps, progress=progress)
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
