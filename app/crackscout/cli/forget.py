import sys
from typing import Annotated

import typer
from rich.filesize import decimal

from crackscout.cli.options import DEFAULT_WORKSPACE, Date, Folder, open_workspace
from crackscout.cli.output import say
from crackscout.phrases import count
from crackscout_edge.system.errors import CrackscoutError


def run(
    site: Annotated[str, typer.Argument(help="The inspection's site.")],
    date: Date = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    workspace: Folder = DEFAULT_WORKSPACE,
) -> None:
    """Remove one inspection from the workspace for good."""
    from crackscout_edge.workspace.inspections import one_inspection
    from crackscout_edge.workspace.removal import forget, what_would_go

    store = open_workspace(workspace)
    number, inspection = one_inspection(store, site, date)
    loss = what_would_go(store, number)
    say(
        f"{inspection.site}, {inspection.date}: {count(loss['frames'], 'frame')} and "
        f"{count(loss['revisions'], 'label or verdict')} will go."
    )
    say(
        f"So will {count(loss['originals'], 'stored original')} ({decimal(loss['bytes'])}), "
        f"of which {loss['not_sent_on']:,} went to no other station."
    )
    if not yes and not (sys.stdin.isatty() and input("Type yes to remove them: ").strip().casefold() == "yes"):
        raise CrackscoutError("nothing was removed; pass --yes to go ahead")
    forget(store, number)
    say("Removed. Source files and issued reports are untouched.")
