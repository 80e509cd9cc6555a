from typing import Annotated

import typer

from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Author, FindingId, Folder, open_workspace, parse_numbers
from crackscout.cli.output import print_result


def run(
    finding: FindingId,
    box: Annotated[
        str, typer.Argument(metavar="X1,Y1,X2,Y2", help="The part to split off, in the best view's pixels.")
    ],
    author: Author = None,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Make part of a finding a finding of its own."""
    from crackscout import find_finding, split_finding

    left, top, right, bottom = parse_numbers(box, "X1,Y1,X2,Y2")
    store = open_workspace(workspace)
    part = split_finding(store, *find_finding(store, finding), (left, top, right, bottom), author)
    print_result({"id": part}, f"Split off {part}.", as_json)
