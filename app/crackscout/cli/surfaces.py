from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Date, Folder, Overwrite, Site, open_workspace
from crackscout.cli.output import complain, print_json, print_table, progress_display, save_pictures
from crackscout.phrases import describe_holes

_PICTURE_PX = 4096


def run(
    site: Site = None,
    date: Date = None,
    pictures: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Save each one's stitched picture.")] = None,
    replace: Overwrite = False,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """List the maps that an inspection's photos join into, and any holes in their coverage."""
    from crackscout_edge.reports.units import length_words

    store = open_workspace(workspace)
    with progress_display() as progress:
        surfaces = crackscout.list_surfaces(store, crackscout.one_inspection(store, site, date)[0], progress)
    holes = {surface: crackscout.holes_in(surface) for surface in surfaces}
    if pictures:
        draw = partial(crackscout.draw_surface, store)
        drawings = {f"map-{each.number}": partial(draw, each, each.width_px(_PICTURE_PX)) for each in surfaces}
        save_pictures(pictures, drawings, replace=replace)
    if as_json:
        print_json(
            *(
                {
                    **{name: getattr(surface, name) for name in ("number", "element", "unit", "scale_source")},
                    **dict(zip(("width", "height"), (round(side, 1) for side in surface.size), strict=True)),
                    "thermal": surface.is_thermal,
                    "frames": list(surface.placements),
                    "holes": [{"area": round(hole.area), "between": hole.between} for hole in holes[surface]],
                }
                for surface in surfaces
            )
        )
        return
    print_table(
        ["map", "element", "frames", "size", "scale", "holes"],
        (
            [
                *(surface.number, surface.element, f"{len(surface.placements)}{' thermal' * surface.is_thermal}"),
                " by ".join(length_words(side, surface.unit, store.settings.units) for side in surface.size),
                *(surface.scale_source, len(holes[surface])),
            ]
            for surface in surfaces
        ),
    )
    for surface in (surface for surface in surfaces if holes[surface]):
        complain(describe_holes(surface, holes[surface]))
