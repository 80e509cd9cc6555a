import datetime
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from crackscout.cli.options import DEFAULT_WORKSPACE, Date, Folder, Site, open_workspace, parse_tags
from crackscout.cli.output import say
from crackscout.phrases import count, parse_date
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
        datetime.date | None, typer.Option(parser=parse_date, metavar="YYYY-MM-DD", help="And to this date.")
    ] = None,
    frame: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Only this frame, not a whole inspection.")
    ] = None,
    site: Site = None,
    date: Date = None,
    workspace: Folder = DEFAULT_WORKSPACE,
) -> None:
    """Set the element, material, scale or inspection of frames that are already scanned."""
    from crackscout_edge.workspace.frames import find_frames, resolve_frame
    from crackscout_edge.workspace.inspections import one_inspection
    from crackscout_edge.workspace.tags import move_frames, tag_frames, tag_from_table

    if not (tags or table or to_site or to_date):
        raise CrackscoutError("say what to change, such as element='pier 3', or give --table")
    store = open_workspace(workspace)
    with store.writing():
        if frame:
            ids = [resolve_frame(store, prefix).frame.id for prefix in frame]
            chosen = partial(find_frames, store, frame_ids=ids)
        else:
            chosen = partial(find_frames, store, inspection_id=one_inspection(store, site, date)[0])
        tag_frames(store, everything := chosen(), parse_tags(tags))
        from_table = tag_from_table(store, chosen(), table) if table else 0
        move_frames(store, chosen(), to_site, to_date)
    say(f"Tagged {count(len(everything) if tags or to_site or to_date else from_table, 'frame')}.")
