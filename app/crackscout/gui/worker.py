"""A process that runs the app's long jobs, one after another and at low priority."""

import multiprocessing
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, NamedTuple

from PySide6.QtCore import QObject, Qt, Signal

from crackscout.gui import worker_process
from crackscout_edge.system.parallel import lower_priority

_PATIENCE_S = 5.0


class _QueuedJob(NamedTuple):
    title: str
    job: worker_process.Job
    then: Callable[[Any], None]
    must_run: bool  # what a person said, which neither Stop nor closing the window may drop


class Worker(QObject):
    changed = Signal()  # its progress, or whether it is busy
    failed = Signal(str)
    _heard = Signal(str, object)

    def __init__(self, parent: QObject, root: Path) -> None:
        super().__init__(parent)
        self._root, self._queue = root, deque[_QueuedJob]()
        self._running: tuple[BaseProcess, Connection] | None = None
        self.progress, self.last_warning = ("", 0, 0), ""
        self._must_finish = False
        self._heard.connect(self._hear, Qt.ConnectionType.QueuedConnection)

    @property
    def is_busy(self) -> bool:
        return bool(self._queue)

    def run(
        self,
        title: str,
        job: worker_process.Job,
        then: Callable[[Any], None] = lambda _: None,
        *,
        must_run: bool = False,
    ) -> None:
        job = partial(worker_process.without_stopping, job) if must_run else job
        self._queue.append(_QueuedJob(title, job, then, must_run))
        if len(self._queue) == 1:
            self._begin()

    def stop(self) -> None:
        """Stops the job under way, and drops those that wait."""
        self._queue = deque(queued for place, queued in enumerate(self._queue) if place == 0 or queued.must_run)
        self._send("stop")

    def ask_to_quit(self) -> None:
        self.stop()
        self._must_finish = any(queued.must_run for queued in self._queue)
        for queued in list(self._queue)[1:]:
            self._send(queued.job)
        self._queue.clear()
        self._send("quit")

    def wait_until_gone(self) -> None:
        """Waits for the process to end, and kills it if it is late. All that a job has stored survives that.

        One that is still recording what a person said is never late, however busy the machine is.
        """
        if self._running:
            self._running[0].join(None if self._must_finish else _PATIENCE_S)
            self._running[0].kill()
            self._running[0].join()

    def _send(self, request: object) -> None:
        if self._running:
            with suppress(OSError):  # the listener reports a process that has died
                self._running[1].send(request)

    def _begin(self) -> None:
        if self._running is None:
            context = multiprocessing.get_context("spawn")
            near, far = context.Pipe()
            process = context.Process(target=worker_process.serve, args=(far, self._root))
            process.start()
            far.close()
            lower_priority(process.pid or 0)
            self._running = process, near
            threading.Thread(target=self._listen, args=(near,), name="worker", daemon=True).start()
        self.progress, self.last_warning = (self._queue[0].title, 0, 0), ""
        self._send(self._queue[0].job)
        self.changed.emit()

    def _listen(self, connection: Connection) -> None:
        with suppress(RuntimeError):  # the window may be gone by now
            with suppress(EOFError, OSError):
                while True:
                    self._heard.emit(*connection.recv())
            self._heard.emit("died", None)

    def _hear(self, kind: str, value: Any) -> None:
        if not self._queue:
            self._running = None if kind == "died" else self._running
        elif kind == "progress":
            self.progress, self.last_warning = tuple(value), ""
        elif kind == "log":
            self.last_warning = value
        else:
            self._end(kind, value)
        self.changed.emit()

    def _end(self, kind: str, value: Any) -> None:
        queued = self._queue.popleft()
        if kind == "died":
            self._running = None
            self.failed.emit(f"{queued.title} ended unexpectedly. What it had stored is safe")
        if self._queue:
            self._begin()
        if kind == "failed":
            self.failed.emit(value)
        elif kind == "done":
            queued.then(value)
