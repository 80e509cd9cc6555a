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

from crackscout.gui import child
from crackscout_edge.system.parallel import lower_priority

_PATIENCE_S = 5.0


class _Order(NamedTuple):
    title: str
    job: child.Job
    then: Callable[[Any], None]
    must_run: bool  # what a person said, which neither Stop nor closing the window may drop


class Worker(QObject):
    changed = Signal()  # its progress, or whether it is busy
    failed = Signal(str)
    _heard = Signal(str, object)

    def __init__(self, parent: QObject, root: Path) -> None:
        super().__init__(parent)
        self._root, self._orders = root, deque[_Order]()
        self._running: tuple[BaseProcess, Connection] | None = None
        self.progress, self.last_warning = ("", 0, 0), ""
        self._must_finish = False
        self._heard.connect(self._hear, Qt.ConnectionType.QueuedConnection)

    @property
    def is_busy(self) -> bool:
        return bool(self._orders)

    def run(
        self, title: str, job: child.Job, then: Callable[[Any], None] = lambda _: None, *, must_run: bool = False
    ) -> None:
        job = partial(child.without_stopping, job) if must_run else job
        self._orders.append(_Order(title, job, then, must_run))
        if len(self._orders) == 1:
            self._begin()

    def stop(self) -> None:
        """Stops the job under way, and drops those that wait."""
        self._orders = deque(order for place, order in enumerate(self._orders) if place == 0 or order.must_run)
        self._send("stop")

    def ask_to_quit(self) -> None:
        self.stop()
        self._must_finish = any(order.must_run for order in self._orders)
        for order in list(self._orders)[1:]:
            self._send(order.job)
        self._orders.clear()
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
            process = context.Process(target=child.serve, args=(far, self._root))
            process.start()
            far.close()
            lower_priority(process.pid or 0)
            self._running = process, near
            threading.Thread(target=self._listen, args=(near,), name="worker", daemon=True).start()
        self.progress, self.last_warning = (self._orders[0].title, 0, 0), ""
        self._send(self._orders[0].job)
        self.changed.emit()

    def _listen(self, connection: Connection) -> None:
        with suppress(RuntimeError):  # the window may be gone by now
            with suppress(EOFError, OSError):
                while True:
                    self._heard.emit(*connection.recv())
            self._heard.emit("died", None)

    def _hear(self, kind: str, value: Any) -> None:
        if not self._orders:
            self._running = None if kind == "died" else self._running
        elif kind == "progress":
            self.progress, self.last_warning = tuple(value), ""
        elif kind == "log":
            self.last_warning = value
        else:
            self._end(kind, value)
        self.changed.emit()

    def _end(self, kind: str, value: Any) -> None:
        order = self._orders.popleft()
        if kind == "died":
            self._running = None
            self.failed.emit(f"{order.title} ended unexpectedly. What it had stored is safe")
        if self._orders:
            self._begin()
        if kind == "failed":
            self.failed.emit(value)
        elif kind == "done":
            order.then(value)
