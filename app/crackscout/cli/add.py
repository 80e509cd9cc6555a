from typing import Annotated

import typer

from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Author, Folder, open_workspace, parse_numbers
from crackscout.cli.output import print_result


def run(
    frame: Annotated[str, typer.Argument(help="The frame's id, or its first characters.")],
    points: Annotated[
        list[str], typer.Argument(metavar="X,Y...", help="Along a crack, or two corners of another defect.")
    ],
    name: Annotated[str, typer.Option("--class", help="The kind of defect.")] = "crack",
    author: Author = None,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Add a defect that the model missed."""
    from crackscout import add_finding, resolve_frame

    store, corners = open_workspace(workspace), [(x, y) for x, y in (parse_numbers(point, "X,Y") for point in points)]
    added = add_finding(store, resolve_frame(store, frame), name, corners, author)
    print_result({"id": added}, f"Added {added}.", as_json)
