from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import crackscout
from crackscout.cli.options import (
    DEFAULT_WORKSPACE,
    AsJson,
    Date,
    Family,
    Folder,
    Overwrite,
    Site,
    UnitSystem,
    open_workspace,
)
from crackscout.cli.output import print_result, progress_display
from crackscout.phrases import count, describe_export
from crackscout_edge.system.errors import CrackscoutError


def run(
    format: Annotated[
        Literal["pdf", "html", "csv", "geojson", "kml", "dxf", "quantities", "coco", "yolo", "voc", "labelme", "masks"],
        typer.Argument(
            case_sensitive=False,
            metavar="FORMAT",
            help="Findings: pdf, html, csv, geojson, kml, dxf, quantities. Frames: coco, yolo, voc, labelme, masks.",
        ),
    ],
    out: Annotated[
        Path, typer.Argument(help="A file for findings, a folder for frames. coco also takes a .json file.")
    ],
    site: Site = None,
    date: Date = None,
    units: UnitSystem = None,
    confirmed: Annotated[bool, typer.Option("--confirmed", help="Findings: only the confirmed ones.")] = False,
    draft: Annotated[bool, typer.Option("--draft", help="A report to look over, which takes no number.")] = False,
    top: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Frames: only the N most worth labelling.")
    ] = None,
    queue: Annotated[
        Literal["all", "box", "mask", "dual"] | None,
        typer.Option(case_sensitive=False, help="Frames: those that await a label, with the model's outlines."),
    ] = None,
    doubtful: Annotated[bool, typer.Option("--doubtful", help="Frames: also the doubtful detections.")] = False,
    model: Family = "bridge",
    replace: Overwrite = False,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Write the report, the crack map or a table of findings; or frames for a labelling tool."""
    store = open_workspace(workspace)
    result: dict[str, object]
    if format in ("coco", "yolo", "voc", "labelme", "masks"):
        if confirmed or draft:
            raise CrackscoutError("--confirmed and --draft are for findings, and this format holds frames")
        if queue and (site or date or top):
            raise CrackscoutError("a queue has chosen its frames, so it takes no --site, --date or --top")
        with progress_display() as progress:
            both: Any = {"replace": replace, "progress": progress}
            if queue:
                route = None if queue == "all" else queue
                written = crackscout.export_queue(store, format, out, family=model, route=route, **both)
            else:
                written = crackscout.export_frames(
                    store, format, out, site=site, date=date, top=top, doubtful=doubtful, **both
                )
        result, message = {"frames": written}, f"Wrote {count(written, 'frame')} to {out}."
    else:
        if top or queue:
            raise CrackscoutError("--top and --queue choose frames, and a report always covers its whole inspection")
        if doubtful:
            raise CrackscoutError("a report leaves out doubtful findings; confirm those that are real")
        with progress_display() as progress:
            number = crackscout.export_findings(
                store,
                format,
                out,
                site=site,
                date=date,
                units=units,
                confirmed_only=confirmed,
                draft=draft,
                replace=replace,
                progress=progress,
            )
        result, message = {"report": number}, describe_export(out, number)
    print_result(result | {"out": out}, message, as_json)
