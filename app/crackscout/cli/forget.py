import sys
from typing import Annotated

import typer
from rich.filesize import decimal

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Date, Folder, open_workspace
from crackscout.cli.output import complain, print_result, say
from crackscout.phrases import count
from crackscout_edge.system.errors import CrackscoutError


def run(
    site: Annotated[str, typer.Argument(help="The inspection's site.")],
    date: Date = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Remove one inspection from the workspace for good."""
    store, tell = open_workspace(workspace), complain if as_json else say
    loss = crackscout.forget(store, site, date, dry_run=True)
    tell(
        f"{loss['site']}, {loss['date']}: {count(loss['frames'], 'frame')} and "
        f"{count(loss['revisions'], 'label or verdict')} will go."
    )
    tell(
        f"So will {count(loss['originals'], 'stored original')} ({decimal(loss['bytes'])}), "
        f"of which {loss['not_sent_on']:,} went to no other station."
    )
    if not yes and not _user_agrees():
        raise CrackscoutError("nothing was removed; pass --yes to go ahead")
    print_result(
        crackscout.forget(store, site, date), "Removed. Source files and issued reports are untouched.", as_json
    )


def _user_agrees() -> bool:
    if not sys.stdin.isatty():
        return False
    complain("Type yes to remove them:")
    return sys.stdin.readline().strip().casefold() == "yes"
