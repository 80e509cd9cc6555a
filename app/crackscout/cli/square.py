from typing import Annotated

import typer

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Folder, FrameId, open_workspace, parse_numbers
from crackscout.cli.output import print_result, progress_display
from crackscout.phrases import count
from crackscout_edge.system.errors import CrackscoutError


def run(
    frame: FrameId,
    corners: Annotated[
        list[str] | None, typer.Argument(metavar="X,Y...", help="Four corners in it, clockwise from the top left.")
    ] = None,
    width_mm: Annotated[float | None, typer.Option(help="The length of the rectangle's top side.")] = None,
    height_mm: Annotated[float | None, typer.Option(help="That of its left side, if you know it.")] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Take the rectangle back.")] = False,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Straighten and scale a crack map, from a rectangle of known size such as a formwork panel."""
    import numpy as np

    if not (remove and not corners) and (remove or len(corners or ()) != 4 or width_mm is None):
        raise CrackscoutError("give four corners and --width-mm, or else --remove")
    store = open_workspace(workspace)
    stored = crackscout.resolve_frame(store, frame)
    with progress_display() as progress:
        surfaces = crackscout.list_surfaces(store, stored.inspection_id, progress)
    [surface] = (surface for surface in surfaces if stored.frame.id in surface.placements)
    points = np.reshape([parse_numbers(corner, "X,Y") for corner in corners or ()], (-1, 2))
    on_surface = surface.placements[stored.frame.id].to_surface(points).tolist()
    crackscout.square_surface(store, surface, on_surface or None, width_mm or 0, height_mm)
    frames = len(surface.placements)
    words = (
        f"{'Took the rectangle from' if remove else 'Squared up'} map {surface.number}, of {count(frames, 'frame')}."
    )
    print_result({"surface": surface.number, "frames": frames}, words, as_json)
