"""Storing frames from a live source as fast as they come. Scoring catches up by itself."""

from __future__ import annotations

import logging
import queue
import threading
import time
from collections.abc import Callable
from contextlib import closing
from datetime import datetime
from pathlib import Path

from av import VideoFrame

from crackscout_edge.ingest.capture import Capture
from crackscout_edge.ingest.live.cameras import pictures_of
from crackscout_edge.ingest.live.folder import WatchedFolder
from crackscout_edge.ingest.live.frame_dropping import FrameDropper
from crackscout_edge.ingest.live.names import shown_source
from crackscout_edge.ingest.live.position import PositionFeed
from crackscout_edge.ingest.sampling import Sampler, TimedPicture
from crackscout_edge.ingest.sources import is_video, shown_path
from crackscout_edge.ingest.tracks.track import with_telemetry
from crackscout_edge.pipeline.geotags import place
from crackscout_edge.pipeline.scan import Scanner
from crackscout_edge.pipeline.video import sampler_for, scan_videos
from crackscout_edge.system.errors import BadContentError, LinkError
from crackscout_edge.workspace.frames import find_frame
from crackscout_edge.workspace.sources import frame_id_at

EARLIEST_REAL_YEAR = 2024  # a board without a clock battery boots in 1970
_QUEUED_PICTURES = 16
_POLL_S, _RETRY_S = 0.3, 1.0
_log = logging.getLogger(__name__)


class Capturer:
    """`may_capture` is asked before each frame, and several times a second even when none comes."""

    def __init__(
        self, scanner: Scanner, stop: threading.Event, may_capture: Callable[[], bool], position: PositionFeed | None
    ) -> None:
        self._scanner, self._stop, self._may_capture, self._position = scanner, stop, may_capture, position
        self.problem: str | None = None

    def _note(self, problem: str | None) -> None:
        if problem and problem != self.problem:
            _log.warning("No frames, and trying again: %s.", problem)
        self.problem = problem

    def watch(self, folder: Path) -> None:
        scanner, watched = self._scanner, WatchedFolder(folder)
        watched.settled()
        started = time.monotonic()
        while not self._stop.is_set():
            listed_at, ready = time.monotonic(), watched.settled()
            pause = max(_POLL_S, 5 * (time.monotonic() - listed_at))  # a huge folder must not take the processor
            self._note(None if watched.is_there else f"{folder} is not there")
            for path, appeared_at in ready if self._may_capture() else ():
                if self._stop.is_set() or not self._may_capture():
                    break
                scanner.report.unreadable.pop(shown_path(path), None)  # a copy that had stalled has gone on
                if is_video(path):
                    scan_videos(scanner, [path], None, None, self._interrupt)
                else:
                    scanner.prepare_photo(path)()
                    if self._position and appeared_at > started:
                        self._place(path, self._position, appeared_at)
                watched.mark_taken(path)
            self._stop.wait(pause)
        scanner.record_unreadable()

    def _interrupt(self, *_: object) -> None:
        if self._stop.is_set() or not self._may_capture():
            raise BadContentError("its scan was stopped part of the way through")

    def _place(self, path: Path, position: PositionFeed, second: float) -> None:
        workspace = self._scanner.workspace
        if shown_path(path) not in self._scanner.report.unreadable:
            with workspace.writing():
                stored = find_frame(workspace, frame_id_at(workspace, path) or "")
                if stored and stored.frame.capture.lat is None:
                    self._scanner.report.geotagged += place(workspace, [(stored, position.at(second))])

    def record(self, source: str) -> None:
        scanner, dropper = self._scanner, FrameDropper()
        sampler: Sampler | None = None
        arrivals: queue.Queue[TimedPicture | Exception] = queue.Queue(_QUEUED_PICTURES)
        reader = threading.Thread(target=self._read, args=(source, dropper, arrivals), name="camera", daemon=True)
        reader.start()
        while not self._stop.is_set():
            may_capture, scanner.report.thinned = self._may_capture(), dropper.dropped
            try:
                arrival = arrivals.get(timeout=_POLL_S)
            except queue.Empty:
                continue
            if isinstance(arrival, Exception):
                raise arrival
            if may_capture:
                started = time.monotonic()
                sampler = sampler or sampler_for(scanner, arrival)
                self._store(source, sampler.take(arrival))
                dropper.note_work(time.monotonic() - started)
        self._store(source, sampler.finish() if sampler and self._may_capture() else [])
        reader.join(2)

    def _store(self, source: str, chosen: list[TimedPicture]) -> None:
        for timed in chosen:
            taken = timed.capture.captured_at
            name = f"{taken:%Y%m%d_%H%M%S_%f}"[:-3] if taken else f"{round(1000 * timed.second):012}"
            self._scanner.prepare_picture(timed.as_jpeg(), f"{shown_source(source)}/{name}.jpg", timed.capture)()

    def _read(self, source: str, dropper: FrameDropper, arrivals: queue.Queue[TimedPicture | Exception]) -> None:
        """Reads the stream into the queue.

        A stream must be read as it comes, whatever the work on it, or its pictures go stale in a buffer.
        """
        while not self._stop.is_set():
            try:
                with closing(pictures_of(source)) as pictures:
                    for picture in pictures:
                        self._note(None)
                        if self._stop.is_set():
                            return
                        if arrivals.full():
                            dropper.dropped += 1
                        elif dropper.admits(time.monotonic()):
                            arrivals.put(self._timed(source, picture))
            except LinkError as error:
                self._note(str(error))
                self._stop.wait(_RETRY_S)
            except Exception as error:
                arrivals.put(error)
                return

    def _timed(self, source: str, picture: VideoFrame) -> TimedPicture:
        second, now = time.monotonic(), datetime.now().astimezone()
        capture = Capture(captured_at=now if now.year >= EARLIEST_REAL_YEAR else None, camera=shown_source(source))
        return TimedPicture(
            second, picture, with_telemetry(capture, self._position.at(second)) if self._position else capture
        )
