"""Getting frames in: cards, folders, videos, live sources, and the enrolment file."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QPushButton, QWidget

from crackscout import CrackscoutError, ScanReport, join
from crackscout.gui import dialogs, jobs
from crackscout.gui.field.placement import ImportBar
from crackscout.gui.session import Session
from crackscout.gui.widgets import menu_button
from crackscout.gui.worker_process import Job
from crackscout.parsing import parse_offset
from crackscout.phrases import count, describe_left, describe_scan_details

_ENROLMENT_SUFFIXES = (".enrolment", ".json")


class Intake:
    def __init__(self, session: Session, bar: ImportBar, parent: QWidget) -> None:
        self._session, self._bar, self._parent = session, bar, parent
        self.last_card: Path | None = None
        self.last_report: ScanReport | None = None

    def menu_button(self) -> QPushButton:
        sources = {
            "Memory card or folder…": self.choose_folder,
            "Watch a folder…": self.watch_folder,
            "Video…": self.choose_video,
            "A folder with a GPS track…": self.choose_with_track,
            "Live camera…": self.choose_camera,
        }
        return menu_button("Add frames", sources, "primary")

    def take(self, paths: Sequence[Path]) -> None:
        """Scans what was dropped on the window, or joins with it if it is an enrolment file."""
        if len(paths) == 1 and paths[0].suffix.lower() in _ENROLMENT_SUFFIXES:
            self.join(paths[0])
        elif paths:
            self._scan(paths)

    def choose_folder(self) -> None:
        if folder := dialogs.folder(self._parent, "Choose the memory card or folder"):
            self._scan([folder])

    def watch_folder(self) -> None:
        if folder := dialogs.folder(self._parent, "Choose the folder to watch"):
            job = jobs.call("watch", folder, with_progress=True, until_stopped=True, **self._bar.scan_options())
            self._start(f"Watching {folder.name}", job)

    def choose_video(self) -> None:
        if video := dialogs.file_to_open(
            self._parent, "Choose the video", "Videos (*.mp4 *.mov *.avi *.mkv *.MP4 *.MOV)"
        ):
            self._scan([video])

    def choose_with_track(self) -> None:
        folder = dialogs.folder(self._parent, "Choose the folder of photos or videos")
        if folder and (
            track := dialogs.file_to_open(
                self._parent, "Choose the track", "Tracks (*.gpx *.nmea *.csv *.srt *.ass *.gps *.dat *.log *.txt)"
            )
        ):
            question = "How far is the camera's clock ahead of the track's, such as +02:00? Leave it empty if unknown."
            if (offset := dialogs.ask_text(self._parent, "Clock offset", question)) is not None:
                self._scan([folder], track=track, clock_offset_s=parse_offset(offset) if offset else None)

    def choose_camera(self) -> None:
        if source := dialogs.ask_text(
            self._parent, "Live camera", "A USB camera's number (the first is 0), or an rtsp:// address"
        ):
            job = jobs.call("record", source, with_progress=True, until_stopped=True, **self._bar.scan_options())
            self._start("Recording", job)

    def join(self, file: Path | None = None) -> None:
        self._refuse_in_simulation()
        if file := file or dialogs.file_to_open(
            self._parent, "Open the enrolment file", "Enrolment files (*.enrolment)"
        ):
            self._session.writes.run(
                partial(join, self._session.workspace, file), lambda enrolment: self._joined(enrolment.device)
            )

    def simulate(self) -> None:
        card = self._session.workspace.root.with_name("memory-card")
        job = jobs.call("scan_simulated_flight", card, with_progress=True)
        self._session.capturing.run("Simulating a flight", job, self._finish)

    def save_practice_cards(self) -> None:
        if chosen := dialogs.folder(self._parent, "Choose where to save the practice cards"):
            folder = chosen / "practice"
            notice = f"The practice cards are in {folder}. Drop one on this window."
            job = partial(jobs.write_practice_cards, folder)
            self._session.chores.run("Drawing the cards", job, lambda _: self._session.report(notice))

    def _refuse_in_simulation(self) -> None:
        """Raises in the simulation, whose workspace lies in a cache that the system may empty."""
        if self._session.is_simulated:
            raise CrackscoutError("this is the simulation, which keeps no real work; click Leave first")

    def _start(self, title: str, job: Job) -> None:
        self._refuse_in_simulation()
        if self._session.capturing.is_busy:
            self._session.notice.emit("That starts when the scan, watch or recording under way has ended.")
        self._session.capturing.run(title, job, self._finish)

    def _scan(self, sources: Sequence[Path], **options: Any) -> None:
        job = jobs.call("scan", list(sources), with_progress=True, **options, **self._bar.scan_options())
        self._start("Scanning", job)
        self.last_card = next((source for source in sources if source.is_dir()), self.last_card)

    def _joined(self, device: str) -> None:
        self._session.start_syncing()
        self._session.report(f"Joined the station as {device}. Frames now go there whenever there is a link.")

    def _finish(self, report: ScanReport) -> None:
        self.last_report = report
        words = f"Added {count(report.scored, 'frame')}, {report.with_detections} with detections."
        words += "".join(f" {sentence}" for sentence in describe_scan_details(report))
        if report.left_as_they_were:
            words += f" {describe_left(report.left_as_they_were)}"
        if report.newer_seed:
            words += " This version has a newer model, which the Models screen can put in use."
        if trouble := len(report.retake.keys() | report.unreadable.keys()):
            words += f" Pack up lists {count(trouble, 'flawed frame')}."
        if report.too_coarse:
            words += " Some are too coarse to measure the finest cracks."
        self._session.report(words + "".join(f" Note: {note}." for note in report.notes))
