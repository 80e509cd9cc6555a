"""Options that several commands share."""

import datetime
from pathlib import Path
from typing import Annotated, Literal

import platformdirs
import typer

import crackscout
from crackscout.parsing import parse_date
from crackscout_edge.system.errors import CrackscoutError

DEFAULT_WORKSPACE = platformdirs.user_data_path("crackscout", appauthor=False) / "workspace"


Folder = Annotated[
    Path,
    typer.Option(
        "--workspace",
        "-w",
        envvar="CRACKSCOUT_WORKSPACE",
        metavar="DIR",
        help="The folder that keeps your inspections.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, one object per line.")]
Site = Annotated[str | None, typer.Option("--site", metavar="NAME", help="Only this site.")]
Date = Annotated[
    datetime.date | None,
    typer.Option("--date", parser=parse_date, metavar="YYYY-MM-DD", help="The inspection's date."),
]
ModelName = Annotated[str, typer.Option("--model", metavar="MODEL", help="bridge, road, or a model's id or file.")]
Family = Annotated[str, typer.Option("--model", metavar="NAME", help="bridge or road.")]
Overwrite = Annotated[bool, typer.Option("--replace", help="Write over files that are already there.")]
Addresses = Annotated[
    list[str] | None,
    typer.Option(
        "--address", metavar="HOST:PORT", help="Where the device reaches the station. Repeat it to list several."
    ),
]

UnitSystem = Annotated[
    Literal["metric", "us"] | None,
    typer.Option("--units", case_sensitive=False, help="The units of all sizes.", show_default="each element's"),
]
FindingId = Annotated[str, typer.Argument(help="The finding's id, from `findings`.")]
FrameId = Annotated[str, typer.Argument(help="The frame's id from `frames`, or its first characters.")]
Author = Annotated[
    str | None,
    typer.Option("--author", metavar="NAME", help="The name to record this edit under.", show_default="your login"),
]


def parse_tags(texts: list[str] | None) -> dict[str, str]:
    if wrong := [text for text in texts or () if "=" not in text.strip()[1:]]:
        raise CrackscoutError(f"write the tag {wrong[0]!r} as KEY=VALUE")
    return {key: value for key, _, value in (text.partition("=") for text in texts or ())}


def parse_numbers(text: str, pattern: str) -> list[float]:
    try:
        return [float(part) for part, _ in zip(text.split(","), pattern.split(","), strict=True)]
    except ValueError:
        raise CrackscoutError(f"write {text!r} as {pattern}, in pixels") from None


def open_workspace(folder: Path, *, create: bool = False) -> "crackscout.Workspace":
    return crackscout.Workspace(folder, create=create)


def find_workspace(folder: Path) -> "crackscout.Workspace | None":
    """Opens the workspace if there is one, for commands that can do without."""
    return open_workspace(folder) if crackscout.is_workspace(folder) else None
