"""Watching a folder and recording a camera."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from typing_extensions import Unpack

from crackscout.services.scanner import ScanChoices, open_scanner
from crackscout.services.scorer import Scorer
from crackscout_edge.ingest.live.names import shown_source
from crackscout_edge.ingest.live.position import PositionFeed
from crackscout_edge.pipeline.live import Capturer
from crackscout_edge.pipeline.scan import ScanReport
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.system.files import PathLike
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_edge.workspace.frame_list import count_with_detections, last_arrival
from crackscout_edge.workspace.workspace import Workspace


def watch(
    workspace: Workspace,
    folder: PathLike,
    *,
    stop: threading.Event,
    position: str | None = None,
    progress: Progress = no_progress,
    **choices: Unpack[ScanChoices],
) -> ScanReport:
    """Scans what is in a folder and what arrives there, until `stop` is set. Half-copied files wait."""
    if not Path(folder).is_dir():
        raise CrackscoutError(f"{shown_source(str(folder))} is not a folder")
    return _capture(
        workspace, lambda capturer: capturer.watch(Path(folder)), "Watching", stop, position, progress, choices
    )


def record(
    workspace: Workspace,
    camera: str,
    *,
    stop: threading.Event,
    position: str | None = None,
    progress: Progress = no_progress,
    **choices: Unpack[ScanChoices],
) -> ScanReport:
    """Takes frames from a USB camera's number, an rtsp:// address or gst:PIPELINE, until `stop` is set."""
    return _capture(workspace, lambda capturer: capturer.record(camera), "Recording", stop, position, progress, choices)


def _capture(
    workspace: Workspace,
    run: Callable[[Capturer], None],
    doing: str,
    stop: threading.Event,
    position: str | None,
    progress: Progress,
    choices: ScanChoices,
) -> ScanReport:
    scanner = open_scanner(workspace, choices, score_later=True)
    before = last_arrival(workspace)

    def tell() -> bool:
        if not stop.is_set() and not capturer.problem:
            progress(doing, scanner.report.scored, 0)
        return True

    with ExitStack() as parts:
        scorer = parts.enter_context(Scorer(workspace))
        capturer = Capturer(scanner, stop, tell, parts.enter_context(PositionFeed(position)) if position else None)
        try:
            run(capturer)
        finally:
            stop.set()
        scorer.wait()
    scanner.report.with_detections = count_with_detections(workspace, after_arrival=before)
    return scanner.report
