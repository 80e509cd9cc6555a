from pathlib import Path
from typing import Annotated

import typer
from rich.filesize import decimal

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Folder, open_workspace
from crackscout.cli.output import print_json, progress_display, say
from crackscout.phrases import count, describe_card, describe_items, describe_visit, duration

_LISTED = 10


def run(
    card: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Say whether this memory card is safe to format.")
    ] = None,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Show what the workspace holds, what is waiting and what has arrived."""
    if card:
        _show_card(workspace, card, as_json)
        return

    state = crackscout.status(open_workspace(workspace))
    if as_json:
        print_json(state)
        return
    say(f"Workspace   {state['workspace']}")
    say(
        f"Frames      {state['frames']:,}: "
        + ", ".join(f"{number:,} {name}" for name, number in state["status"].items())
    )
    if state["unscored"]:
        say(f"            {state['unscored']:,} await the current model")
    for item in state["inspections"]:
        say(f"Inspection  {describe_visit(item)}: {count(item['frames'], 'frame')}")
    for family, bundle_id in state["models"].items():
        say(f"Model       {family} {bundle_id:.12}")
    if state["sync"]:
        _show_sync(state["sync"], state["delivered"]["card"], state["delivered"]["original"])


def _show_sync(sync: "crackscout.SyncStatus", cards: int, originals: int) -> None:
    say(f"Station     joined as {sync['device']}; last contact {sync['last_contact'] or 'never'}")
    arrived = {"card": originals + cards, "original": originals}
    say(f"Arrived     {describe_items(arrived)}")
    size = f" ({decimal(sync['waiting_bytes'])})" if sync["waiting"] else ""
    time_left = f", about {duration(sync['seconds_left'])} at the last speed" if sync["seconds_left"] else ""
    spent = "; today's budget is spent" if sync["daily_budget_spent"] else ""
    say(f"Waiting     {describe_items(sync['waiting'])}{size}{time_left}{spent}")
    for reason, number in sync["refused"].items():
        say(f"Refused     {count(number, 'item')}: {reason}")


def _show_card(workspace: Path, card: Path, as_json: bool) -> None:
    with progress_display() as progress:
        report = crackscout.check_card(open_workspace(workspace), card, progress=progress)
    if as_json:
        print_json(vars(report) | {"safe_to_format": report.safe_to_format})
        return
    say(describe_card(report))
    for path in report.not_kept[:_LISTED]:
        say(f"  {path}")
    say(
        f"The memory card at {report.card} is safe to format."
        if report.safe_to_format
        else f"Do not format {report.card}."
    )
