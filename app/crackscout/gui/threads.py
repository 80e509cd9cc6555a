"""Reading and writing off the UI thread. Heavy work goes to a worker process, as threads share one interpreter."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from crackscout.gui.worker_process import describe_error

Result = TypeVar("Result")


class Threads(QObject):
    failed = Signal(str)
    _finished = Signal(object)

    def __init__(self, parent: QObject, count: int = 1) -> None:
        """Starts a pool. With one thread, work is done in the order given."""
        super().__init__(parent)
        self._pool, self._closed = ThreadPoolExecutor(count, thread_name_prefix="gui"), False
        self._latest: dict[object, tuple[Callable[[], Any], Callable[[Any], None]] | None] = {}
        self.pending = 0
        self._finished.connect(self._finish, Qt.ConnectionType.QueuedConnection)

    def run(
        self, work: Callable[[], Result], then: Callable[[Result], None] = lambda _: None, key: object = None
    ) -> None:
        """Runs `work`, and then `then` on the UI thread. Of waiting requests with one `key`, only the newest runs."""
        if self._closed:
            return
        if key is not None:
            is_under_way = key in self._latest
            self._latest[key] = (work, then) if is_under_way else None
            if is_under_way:
                return
        self.pending += 1
        self._pool.submit(self._work, work, then, key)

    def close(self, *, finish: bool) -> None:
        self._closed = True
        self._pool.shutdown(cancel_futures=not finish)

    def _work(self, work: Callable[[], Result], then: Callable[[Result], None], key: object) -> None:
        try:
            outcome = partial(then, work())
        except Exception as error:
            outcome = partial(self.failed.emit, describe_error(error))
        self._finished.emit((outcome, key))

    def _finish(self, message: tuple[Callable[[], None], object]) -> None:
        outcome, key = message
        self.pending -= 1
        if following := self._latest.pop(key, None):
            self.run(*following, key)
        if not self._closed:
            outcome()
