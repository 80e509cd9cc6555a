from pathlib import Path
from typing import Annotated, Any

import typer

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Date, Folder, Overwrite, Site, open_workspace
from crackscout.cli.output import print_json, print_result, print_table, progress_display


def run(
    distresses: Annotated[
        bool, typer.Option("--distresses", help="List each defect with its chainage instead.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write them to a .csv, .geojson or .kml file.")
    ] = None,
    replace: Overwrite = False,
    site: Site = None,
    date: Date = None,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """List or export a road's sections, with their condition and quantities."""
    from crackscout_edge.reports.road_listings import distress_listing, section_listing

    store = open_workspace(workspace)
    with progress_display() as progress:
        chosen: Any = {"site": site, "date": date, "progress": progress}
        if out:
            kind: Any = out.suffix.lower().removeprefix(".")
            crackscout.export_sections(store, kind, out, distresses=distresses, replace=replace, **chosen)
            print_result({"out": out}, f"Wrote {out}.", as_json)
            return
        rows: Any = (crackscout.list_distresses if distresses else crackscout.list_sections)(store, **chosen)
    if as_json:
        print_json(*rows)
    else:
        print_table(*(distress_listing if distresses else section_listing)(rows, store.settings.units))
