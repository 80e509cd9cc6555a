from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

import crackscout
from crackscout.cli.options import AsJson
from crackscout.cli.output import complain, print_comparison, print_json, progress_display, say


def run(
    workspace: Annotated[
        Path | None,
        typer.Option(
            "--workspace", "-w", metavar="DIR", help="Keep the flight and both workspaces in this new folder."
        ),
    ] = None,
    cards: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Only write the manual's practice cards into this new folder: a pier, twice, and a road.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run the whole loop on a simulated flight: scan, sync, label, retrain, and the new model back."""
    if cards:
        with progress_display() as progress:
            written = crackscout.write_practice_cards(cards, progress)
        if as_json:
            print_json({"cards": [str(card) for card in written]})
        else:
            say("\n".join(f"Wrote {card}" for card in written))
        return
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch, progress_display() as progress:
        result = crackscout.run_demo(workspace or Path(scratch), complain if as_json else say, progress)
    if as_json:
        print_json(vars(result))
        return
    say(f"\nThe field's model on {result.before['frames']} frames of another simulated pier, which decided nothing:")
    print_comparison(result.before, result.after)
    say("\nNow scan your own photos:\n  crackscout scan FOLDER --site NAME\n  crackscout frames")
