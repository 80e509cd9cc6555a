from itertools import islice
from typing import Annotated, Literal

import typer

from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Date, Folder, Site, open_workspace
from crackscout.cli.output import print_json, print_table


def run(
    site: Site = None,
    date: Date = None,
    status: Annotated[
        Literal["candidate", "duplicate", "manual", "labelled"] | None,
        typer.Option(case_sensitive=False, help="Only these."),
    ] = None,
    top: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only the first N.")] = None,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """List frames, those most worth labelling first."""
    from crackscout_edge.workspace.frame_list import list_frames
    from crackscout_edge.workspace.inspections import select_inspections

    store = open_workspace(workspace)
    everything = list_frames(store, select_inspections(store, site, date))
    rows = islice((row for row in everything if status in (None, row["status"])), top)
    if as_json:
        for row in rows:
            print_json(row)
        return
    fields = ["score", "status", "route", "detections", "pass", "delivered"]
    print_table(
        ["id", *fields, "quality", "path"],
        (
            [row["id"][:12], *(row[name] for name in fields), ", ".join(row["quality"]) or "good", row["path"]]
            for row in rows
        ),
    )
