"""The far end of a worker: a process that runs one job after another."""

import logging
import queue
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeAlias

from crackscout import Progress, Workspace
from crackscout_edge.system.errors import describe_failure

_PROGRESS_EVERY_S = 0.1


@dataclass(frozen=True)
class Context:
    workspace: Workspace
    progress: Progress  # ends the job once it has been told to stop
    stop: threading.Event  # for jobs that run until then


Job: TypeAlias = Callable[[Context], Any]


class _Cancelled(BaseException):
    """Ends a job as Ctrl-C would, which all long work survives."""


def without_stopping(job: Job, context: Context) -> Any:
    """Runs a job to its end, even if it is told to stop."""
    return job(Context(context.workspace, lambda *_: None, threading.Event()))


def describe_error(error: Exception) -> str:
    if (message := describe_failure(error)) is None:
        logging.getLogger(__name__).error("Unexpected error", exc_info=error)
    return message or f"something unexpected went wrong ({type(error).__name__}: {error})"


class _Parent(logging.Handler):
    def __init__(self, connection: Connection) -> None:
        super().__init__(logging.WARNING)
        self._connection, self._sending, self._progress_at = connection, threading.Lock(), 0.0
        self.jobs: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self.stop = threading.Event()

    def send(self, kind: str, value: object = None) -> None:
        with self._sending, suppress(OSError):
            self._connection.send((kind, value))

    def emit(self, record: logging.LogRecord) -> None:
        self.send("log", record.getMessage())

    def progress(self, stage: str, done: int, total: int) -> None:
        if self.stop.is_set():
            raise _Cancelled
        if time.monotonic() - self._progress_at > _PROGRESS_EVERY_S or done == total > 0 or (done, total) == (0, 1):
            self._progress_at = time.monotonic()
            self.send("progress", (stage, done, total))

    def listen(self) -> None:
        """Takes the app's requests until the pipe closes, as it also does if the app is killed."""
        with suppress(EOFError, OSError):
            while (request := self._connection.recv()) != "quit":
                if request == "stop":
                    self.stop.set()
                else:
                    self.stop.clear()
                    self.jobs.put(request)
        self.stop.set()
        self.jobs.put(None)


def serve(connection: Connection, root: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the app hears Ctrl-C, and stops its workers in order
    parent = _Parent(connection)
    logging.getLogger("crackscout").addHandler(parent)
    threading.Thread(target=parent.listen, daemon=True).start()
    workspace = None
    while job := parent.jobs.get():
        try:
            workspace = workspace or Workspace(root)  # one for all jobs, since it keeps what the verdicts taught
            workspace.read_settings()
            parent.send("done", job(Context(workspace, parent.progress, parent.stop)))
        except _Cancelled:
            parent.send("cancelled")
        except Exception as error:
            parent.send("failed", describe_error(error))
