from typing import Annotated

import typer

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Family, Folder, open_workspace
from crackscout.cli.output import print_json, print_table, say
from crackscout.phrases import describe_advice, describe_gain, describe_minutes, describe_round


def run(
    cancel: Annotated[bool, typer.Option("--cancel", help="Stop the training under way.")] = False,
    model: Family = "bridge",
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """List the rounds of labelling and training: what each gained, and whether more labels still pay."""
    store = open_workspace(workspace)
    if cancel:
        crackscout.cancel_training(store, model)
    rounds = crackscout.list_rounds(store, model)
    if as_json:
        print_json(*rounds)
        return
    print_table(["round", "policy", "labelled", "waiting", "cost", "gain", "outcome"], map(_row, rounds))
    if rounds and (report := rounds[-1]["report"]) and (next_step := report.get("next_step")):
        say(next_step)
    needed = describe_minutes(crackscout.round_status(store, model).minutes_needed)
    say(f"{'This' if rounds and rounds[-1]['state'] != 'closed' else 'The next'} round needs {needed}.")
    if rounds and rounds[-1]["advice"]:
        say(describe_advice(rounds[-1]["advice"]))


def _row(item: "crackscout.RoundRow") -> list[object]:
    return [
        item["number"],
        item["policy"],
        item["labelled"],
        item["waiting"],
        f"{item['cost']:g}",
        describe_gain(item),
        describe_round(item),
    ]
