"""Options that several commands share."""

import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import platformdirs
import typer

if TYPE_CHECKING:
    from crackscout_edge.workspace.workspace import Workspace

DEFAULT_WORKSPACE = platformdirs.user_data_path("crackscout", appauthor=False) / "workspace"


def _parse_date(text: str) -> datetime.date:
    """Year first only, since 03/04/2026 is two different days to different crews."""
    try:
        return datetime.datetime.strptime(text.strip().replace("/", "-").replace(".", "-"), "%Y-%m-%d").date()
    except ValueError:
        raise typer.BadParameter(f"write {text!r} year first, as in 2026-06-30") from None


Folder = Annotated[
    Path, typer.Option("--workspace", "-w", envvar="CRACKSCOUT_WORKSPACE", metavar="DIR", help="The workspace.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, one object per line.")]
Site = Annotated[str | None, typer.Option("--site", metavar="NAME", help="Only this site.")]
Date = Annotated[
    datetime.date | None,
    typer.Option("--date", parser=_parse_date, metavar="YYYY-MM-DD", help="The inspection's date."),
]
ModelName = Annotated[
    str, typer.Option("--model", metavar="FAMILY|BUNDLE", help="A family, a bundle file or a bundle's id.")
]
Addresses = Annotated[
    list[str] | None,
    typer.Option(
        "--address", metavar="HOST:PORT", help="Where the device finds the broker. Repeat it to list several."
    ),
]


def open_workspace(folder: Path, *, create: bool = False) -> "Workspace":
    from crackscout_edge.workspace.workspace import Workspace

    return Workspace(folder, create=create)
