from pathlib import Path
from typing import Annotated

import typer

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Date, Folder, open_workspace, parse_tags
from crackscout.cli.output import complain, print_json, progress_display, say, stop_on_signals
from crackscout.parsing import parse_offset
from crackscout.phrases import count, describe_coarseness, describe_left, describe_scan_details
from crackscout_edge.system.errors import CrackscoutError

_LISTED = 20


def run(
    sources: Annotated[
        list[str],
        typer.Argument(help="Photos, videos or folders. Or one camera: its USB number, rtsp://... or gst:PIPELINE."),
    ],
    model: Annotated[
        str | None, typer.Option(metavar="MODEL", help="bridge, road, or a model's id or file.", show_default="bridge")
    ] = None,
    site: Annotated[str | None, typer.Option(metavar="NAME", help="The structure or road.")] = None,
    date: Date = None,
    tag: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Such as element='pier 3'.")] = None,
    rig: Annotated[str | None, typer.Option(metavar="NAME", help="A camera mount that `rig` has saved.")] = None,
    track: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A GPS track, as SRT, ASS, GPX, NMEA or CSV.")
    ] = None,
    clock_offset: Annotated[
        float | None,
        typer.Option(
            parser=parse_offset, metavar="SECONDS|+HH:MM", help="How far the camera's clock is ahead of the track's."
        ),
    ] = None,
    time_lapse: Annotated[
        float | None, typer.Option(metavar="FACTOR", help="The seconds that each second of the videos shows.")
    ] = None,
    watch: Annotated[
        bool, typer.Option("--watch", help="Go on scanning what arrives in the folder, until Ctrl-C.")
    ] = False,
    position: Annotated[
        str | None, typer.Option(metavar="SOURCE", help="A live camera's GPS: mavlink:ADDRESS or nmea:ADDRESS.")
    ] = None,
    in_place: Annotated[
        bool, typer.Option("--in-place", help="Make no copies. Only for photos that will stay where they are.")
    ] = False,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Copy photos or video into the workspace, and find their defects."""
    from crackscout_edge.ingest.live.names import is_camera
    from crackscout_edge.ingest.sources import expand

    choices: crackscout.ScanChoices = {"model": model, "site": site, "date": date, "tags": parse_tags(tag), "rig": rig}
    cameras = [source for source in sources if is_camera(source) and not (source.isdigit() and Path(source).exists())]
    for source in sources:
        if source not in cameras:
            expand(source)  # so that a mistyped path makes no workspace
    if (watch or cameras) and (len(sources) > 1 or track or in_place or time_lapse):
        raise CrackscoutError(
            "a watched folder or a camera is scanned alone, without --track, --time-lapse or --in-place"
        )
    if position and not (watch or cameras):
        raise CrackscoutError("--position is for a camera or --watch; files take --track")
    with progress_display() as progress:
        store = open_workspace(workspace, create=True)
        if watch or cameras:
            capture = crackscout.record if cameras else crackscout.watch
            report = capture(store, sources[0], stop=stop_on_signals(), position=position, progress=progress, **choices)
        else:
            report = crackscout.scan(
                store,
                sources,
                in_place=in_place,
                track=track,
                clock_offset_s=clock_offset,
                time_lapse=time_lapse,
                progress=progress,
                **choices,
            )
    for path, reason in report.unreadable.items():
        complain(f"Skipped {path}: {reason}.")
    for note in report.notes:
        complain(f"Note: {note}.")
    if report.left_as_they_were:
        complain(f"{describe_left(report.left_as_they_were)} `crackscout tag` changes those.")
    if report.newer_seed:
        complain(f"This version has a newer model; `crackscout rollback {report.newer_seed:.12}` puts it in use.")
    if report.too_coarse:
        complain(describe_coarseness(report.too_coarse))
    if as_json:
        print_json(vars(report))
    else:
        say(
            f"Scanned {count(report.scored, 'new frame')} with model {report.model:.12} on {report.runs_on}: "
            f"{report.with_detections} with detections."
        )
        for sentence in describe_scan_details(report):
            say(sentence)
        for path, problems in list(report.retake.items())[:_LISTED]:
            say(f"Take again ({', '.join(problems)}): {path}")
        if len(report.retake) > _LISTED:
            say(f"Take {len(report.retake) - _LISTED} more again; `crackscout frames --status manual` lists them.")
    if report.unreadable and not report.scored + report.seen_before:
        raise CrackscoutError("none of the files could be read")
