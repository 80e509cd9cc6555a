from typing import Annotated

import typer

from crackscout.cli.options import DEFAULT_WORKSPACE, Date, Folder, Site, open_workspace, parse_tags
from crackscout.cli.output import say
from crackscout.wording import count


def run(
    tags: Annotated[list[str], typer.Argument(metavar="KEY=VALUE...", help="An empty value removes the tag.")],
    frame: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Only this frame, not a whole inspection.")
    ] = None,
    site: Site = None,
    date: Date = None,
    workspace: Folder = DEFAULT_WORKSPACE,
) -> None:
    """Set the element, material or scale of frames that are already scanned."""
    from crackscout_edge.workspace.frames import find_frames, resolve_frame
    from crackscout_edge.workspace.inspections import one_inspection
    from crackscout_edge.workspace.tagging import tag_frames

    store = open_workspace(workspace)
    with store.writing():
        if frame:
            chosen = [resolve_frame(store, prefix) for prefix in frame]
        else:
            chosen = find_frames(store, "inspection_id = ?", one_inspection(store, site, date)[0])
        tag_frames(store, chosen, parse_tags(tags))
    say(f"Tagged {count(len(chosen), 'frame')}.")
