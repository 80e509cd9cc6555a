import datetime
from pathlib import Path
from typing import Annotated

import typer

from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Date, Folder, Site, open_workspace, parse_tags
from crackscout.cli.output import print_result
from crackscout.parsing import parse_date
from crackscout.phrases import count
from crackscout_edge.system.errors import CrackscoutError


def run(
    tags: Annotated[
        list[str] | None, typer.Argument(metavar="KEY=VALUE...", help="An empty value removes the tag.")
    ] = None,
    table: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A CSV with a file column, and one for each tag.")
    ] = None,
    to_site: Annotated[str | None, typer.Option(metavar="NAME", help="Move the frames to this site.")] = None,
    to_date: Annotated[
        datetime.date | None, typer.Option(parser=parse_date, metavar="YYYY-MM-DD", help="Move them to this date.")
    ] = None,
    to_model: Annotated[
        str | None, typer.Option(metavar="NAME", help="bridge or road, if they were scanned with the wrong one.")
    ] = None,
    frame: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Only this frame, not a whole inspection.")
    ] = None,
    site: Site = None,
    date: Date = None,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Set the element, material, scale or inspection of frames that are already scanned."""
    from crackscout import find_frames, move_frames, one_inspection, resolve_frame, tag_frames, tag_from_table

    if not ((changes_all := tags or to_site or to_date or to_model) or table):
        raise CrackscoutError("say what to change, such as element='pier 3', or give --table")
    if frame and (site or date):
        raise CrackscoutError("--frame takes no --site or --date; --to-site and --to-date move a frame")
    store = open_workspace(workspace)
    with store.writing():
        if frame:
            chosen = find_frames(store, frame_ids=[resolve_frame(store, prefix).frame.id for prefix in frame])
        else:
            chosen = find_frames(store, inspection_id=one_inspection(store, site, date)[0])
        tag_frames(store, chosen, parse_tags(tags))
        from_table = tag_from_table(store, chosen, table) if table else 0
        move_frames(store, chosen, to_site, to_date, to_model)
    number = len(chosen) if changes_all else from_table
    print_result({"frames": number}, f"Tagged {count(number, 'frame')}.", as_json)
