from typing import Annotated

import typer

from crackscout.cli.options import DEFAULT_WORKSPACE, Folder, open_workspace
from crackscout.cli.output import say
from crackscout.phrases import count


def run(
    frames: Annotated[list[str], typer.Argument(help="Frame ids, or their first characters.")],
    workspace: Folder = DEFAULT_WORKSPACE,
) -> None:
    """Ask devices for these frames' originals, whatever their scores and the budgets."""
    from crackscout_sync.fleet import request_original

    store = open_workspace(workspace)
    with store.writing():
        asked = {request_original(store, frame) for frame in frames}
    say(f"Asked for {count(len(asked), 'original')}.")
