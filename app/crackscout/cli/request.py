from typing import Annotated

import typer

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Folder, open_workspace
from crackscout.cli.output import print_result
from crackscout.phrases import count


def run(
    frames: Annotated[list[str], typer.Argument(help="Frame ids, or their first characters.")],
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Ask devices to send these frames' original photos, whatever the upload limits."""
    asked = crackscout.request(open_workspace(workspace), frames)
    print_result({"frames": asked}, f"Asked for {count(len(asked), 'original')}.", as_json)
