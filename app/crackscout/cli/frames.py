from itertools import islice
from operator import itemgetter
from typing import Annotated, Literal

import typer

import crackscout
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
    everything = crackscout.list_frames(open_workspace(workspace), site=site, date=date, top=None if status else top)
    rows = islice((row for row in everything if status in (None, row["status"])), top)
    if as_json:
        for row in rows:
            print_json(row)
        return
    fields = "score", "status", "route", "detections", "pass", "delivered"
    print_table(
        ["id", *fields, "quality", "path"],
        ([row["id"][:12], *itemgetter(*fields)(row), ", ".join(row["quality"]) or "good", row["path"]] for row in rows),
    )
