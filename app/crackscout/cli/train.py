from typing import Annotated

import typer

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Family, Folder, open_workspace
from crackscout.cli.outcome import print_outcome
from crackscout.cli.output import print_json, progress_display, say
from crackscout.phrases import count, describe_held_out


def run(
    model: Family = "bridge",
    steps: Annotated[
        int | None, typer.Option(min=1, help="How many steps to train for.", show_default="by the number of labels")
    ] = None,
    round_id: Annotated[int | None, typer.Option("--round", hidden=True)] = None,  # for a station's own trainings
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Train a new model on your labels and reviews. It is used only if it proves better."""
    with crackscout.training_group() as leads, progress_display() as progress:
        if not leads:
            return
        store = open_workspace(workspace)
        report = crackscout.train(store, family=model, steps=steps, round_id=round_id, progress=progress)
    if as_json:
        print_json(vars(report))
        return
    labels, verdicts = count(report.labels["train"], "label"), count(report.labels["verdicts"], "verdict")
    say(f"Trained on {labels} and {verdicts}, with {count(report.labels['val'], 'validation label')}.")
    if held_out := crackscout.round_status(store, report.family).held_out:
        say(describe_held_out(held_out))
    print_outcome(store, report)
