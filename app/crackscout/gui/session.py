"""What all screens share: the workspace, its threads and workers, and one way to speak to the user."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from crackscout import InspectionRow, Workspace, WorkspaceStatus, status
from crackscout.gui import jobs
from crackscout.gui.pictures import Pictures
from crackscout.gui.threads import Threads
from crackscout.gui.worker import Worker

_POLL_MS = 700


class Session(QObject):
    changed = Signal()  # by anyone, in any process
    overview_changed = Signal()
    problem = Signal(str)
    notice = Signal(str)
    workspace_wanted = Signal(object, bool)  # its folder, and whether it is for the simulated flight

    def __init__(self, parent: QObject, workspace: Workspace, *, is_simulated: bool) -> None:
        super().__init__(parent)
        self.workspace, self.is_simulated = workspace, is_simulated
        self._version: int | None = None
        self.overview: WorkspaceStatus | None = None
        self.reads, self.decoding = Threads(self, 2), Threads(self, 2)
        self.writes, self._polls = Threads(self), Threads(self)
        self.pictures = Pictures(workspace, self.reads, self.decoding)
        worker = partial(Worker, self, workspace.root)  # each starts its process on first use
        self.capturing, self.surveying, self.training, self.installing = worker(), worker(), worker(), worker()
        self.syncing, self.serving = worker(), worker()
        self.chores = worker()  # exports, imports, backups and the like
        self.looking = worker()  # at one frame, which must not wait for a whole inspection
        self._workers = self.findChildren(Worker)
        self._threads = self.reads, self.writes, self.decoding, self._polls
        for failure in [pool.failed for pool in self._threads] + [worker.failed for worker in self._workers]:
            failure.connect(self.problem)
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(self.poll)
        self._timer.start()
        self.poll()

    @property
    def inspections(self) -> list[InspectionRow]:
        """The workspace's inspections, the latest first."""
        return self.overview["inspections"][::-1] if self.overview else []

    @property
    def is_idle(self) -> bool:
        workers = self.capturing, self.chores, self.surveying, self.looking
        return not any(pool.pending for pool in self._threads) and not any(worker.is_busy for worker in workers)

    def write(self, work: Callable[[], object], notice: str | None = None) -> None:
        """Runs `work` after all earlier writes, and then brings every screen up to date."""
        self.writes.run(work, lambda _: self.report(notice))

    def report(self, notice: str | None) -> None:
        if notice:
            self.notice.emit(notice)
        self.poll()

    def poll(self) -> None:
        self._polls.run(self.workspace.data_version, self._compare, "version")

    def start_syncing(self) -> None:
        """Starts the sync service anew, since the enrolment may have changed."""
        self.syncing.stop()
        self.syncing.run("Connecting", jobs.call("sync", once=False, with_progress=True, until_stopped=True))

    def close(self) -> None:
        self._timer.stop()
        for worker in self._workers:
            worker.ask_to_quit()
        for threads in self._threads:
            threads.close(finish=threads is self.writes)
        for worker in self._workers:
            worker.wait_until_gone()

    def _compare(self, version: int) -> None:
        if version != self._version:
            self._version = version
            self.changed.emit()
            self._polls.run(partial(status, self.workspace), self._take_overview, "overview")

    def _take_overview(self, overview: WorkspaceStatus) -> None:
        if self.overview is None and overview["sync"]:
            self.start_syncing()
        self.overview = overview
        self.overview_changed.emit()
