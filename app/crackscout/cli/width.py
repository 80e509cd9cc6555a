from typing import Annotated

import typer

from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Author, FindingId, Folder, open_workspace, parse_numbers
from crackscout.cli.output import print_result


def run(
    finding: FindingId,
    place: Annotated[str, typer.Argument(metavar="X,Y|greatest", help="A place on the crack, in pixels.")],
    frame: Annotated[
        str | None, typer.Option(metavar="ID", help="The frame that the place is in.", show_default="the best view")
    ] = None,
    author: Author = None,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Choose where a crack's width is measured."""
    from crackscout import Spot, find_finding, get_finding, move_width, resolve_frame
    from crackscout_edge.reports.rows import as_row
    from crackscout_edge.reports.units import width_words

    point = None if place.casefold() == "greatest" else parse_numbers(place, "X,Y")
    store = open_workspace(workspace)
    found = get_finding(store, finding)
    frame_id = resolve_frame(store, frame).frame.id if frame else found.best_view.frame_id
    move_width(store, found, Spot(frame_id, *point) if point else None, author)
    survey, found = find_finding(store, found.id)
    words = width_words(found.measures.max_width, found.measures.unit, survey.units_of(found))
    print_result(as_row(survey, found), f"The width of {found.site_id} is now {words}.", as_json)
