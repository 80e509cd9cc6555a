from pathlib import Path
from typing import Annotated, Literal

import typer

from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Date, Folder, Site, open_workspace
from crackscout.cli.output import print_json, say
from crackscout.wording import count


def run(
    format: Annotated[
        Literal["coco", "masks"], typer.Argument(case_sensitive=False, metavar="FORMAT", help="coco or masks.")
    ],
    out: Annotated[Path, typer.Argument(help="A folder; for coco, a .json file leaves out the images.")],
    site: Site = None,
    date: Date = None,
    top: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only the N best candidates.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Write over files in the folder.")] = False,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Write frames with their labels, or with their detections where they have none."""
    from crackscout.api import export_frames

    written = export_frames(open_workspace(workspace), format, out, site=site, date=date, top=top, replace=replace)
    if as_json:
        print_json({"frames": written, "out": out})
    else:
        say(f"Wrote {count(written, 'frame')} to {out}.")
