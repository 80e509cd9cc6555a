from typing import Annotated, Literal

import typer

from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Author, Folder, FrameId, open_workspace, parse_numbers
from crackscout.cli.output import print_result


def run(
    frame: FrameId,
    points: Annotated[
        list[str], typer.Argument(metavar="X,Y...", help="Pixels along a crack, or two corners of another defect.")
    ],
    name: Annotated[
        str | None, typer.Option("--class", help="The kind of defect.", show_default="crack, or the redrawn one's")
    ] = None,
    method: Annotated[
        Literal["line", "trace", "box", "polygon", "area"] | None,
        typer.Option(
            "--as",
            help="trace follows a crack between the points; area outlines what lies at one point, or in a box.",
            show_default="line for a crack, or else box",
        ),
    ] = None,
    redraw: Annotated[
        str | None, typer.Option(metavar="ID", help="Make it this finding's outline and class instead.")
    ] = None,
    author: Author = None,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Add a defect that the model missed, or redraw one."""
    from crackscout import add_outline, draw_shape, get_finding, redraw_finding, resolve_frame

    store, corners = open_workspace(workspace), [(x, y) for x, y in (parse_numbers(point, "X,Y") for point in points)]
    stored = resolve_frame(store, frame)
    found = get_finding(store, redraw, stored.inspection_id) if redraw else None
    shape = draw_shape(store, stored, name or (found.name if found else "crack"), corners, method)
    if found:
        redraw_finding(store, found, stored, shape, author)
    finding_id = found.site_id if found else add_outline(store, stored, shape, author)
    print_result({"id": finding_id}, f"{'Redrew' if found else 'Added'} {finding_id}.", as_json)
