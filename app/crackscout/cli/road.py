from pathlib import Path
from typing import Annotated

import typer

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Folder, Site, open_workspace
from crackscout.cli.output import print_result
from crackscout.phrases import describe_road


def run(
    alignment: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="The centre line, as GeoJSON or GPX.", show_default=False)
    ] = None,
    start: Annotated[float | None, typer.Option(metavar="METRES", help="The chainage at the road's start.")] = None,
    section: Annotated[float | None, typer.Option(metavar="METRES", help="The length of a section.")] = None,
    reverse: Annotated[bool, typer.Option("--reverse", help="Count from the line's other end.")] = False,
    follow_drive: Annotated[
        bool, typer.Option("--follow-drive", help="Remove the line; count along each drive.")
    ] = False,
    site: Site = None,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Set or show a road's alignment, first chainage and length of section."""
    road = crackscout.set_road(
        open_workspace(workspace),
        site,
        alignment=alignment,
        follow_drive=follow_drive,
        reverse=reverse,
        start_m=start,
        section_m=section,
    )
    print_result(road, describe_road(road), as_json)
