"""Results go to standard output; progress, warnings and errors to standard error."""

import io
import json
import logging
import re
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from crackscout_edge.system.progress import Progress

if TYPE_CHECKING:
    from crackscout_edge.geometry.arrays import Image

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")  # a file's name must not steer the terminal
_LOG_PROGRESS_EVERY_S = 10.0


def say(text: str) -> None:
    print(_CONTROL.sub("?", text), flush=True)


def complain(text: str) -> None:
    print(_CONTROL.sub("?", text), file=sys.stderr, flush=True)


def print_json(*objects: object) -> None:
    for item in objects:
        print(json.dumps(item, default=str))


def print_result(result: object, words: str, as_json: bool) -> None:
    """Prints what a command did, as JSON for a program or in words for a person."""
    if as_json:
        print_json(result)
    else:
        say(words)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints plain columns, which stay quick and greppable at 100,000 rows."""
    lines = [list(headings), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    say("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines))


def print_comparison(before: Mapping[str, float], after: Mapping[str, float]) -> None:
    print_table(
        ["", "before", "after"],
        ([name.replace("_", " "), before[name], after.get(name)] for name in before if name != "frames"),
    )


def save_pictures(folder: Path, drawings: Mapping[str, Callable[[], "Image"]], *, replace: bool) -> None:
    """Draws each picture into a JPEG of its name, or none if a name is taken."""
    from crackscout_edge.ingest.pixels import encode_jpeg  # with OpenCV, which `--help` would wait for
    from crackscout_edge.system.files import refuse_taken, write_atomically

    files = {folder / f"{name}.jpg": draw for name, draw in drawings.items()}
    refuse_taken(files, replace=replace)
    for file, draw in files.items():
        write_atomically(file, encode_jpeg(draw(), 92), private=False)


def _cell(value: object) -> str:
    return "-" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value).replace("\n", " ")


class _Terminal(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        complain(self.format(record))


def set_up_terminal(*, with_times: bool) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a pipe on Windows cannot carry every site's name
    handler = _Terminal()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s" if with_times else "%(message)s", "%H:%M:%S"))
    for package in ("crackscout", "crackscout_sync", "crackscout_models", "crackscout_edge"):
        logger = logging.getLogger(package)
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
        logger.propagate = False


@contextmanager
def progress_display() -> Iterator[Progress]:
    """Shows progress: a bar on a terminal, and elsewhere a line at each stage's start and then now and then."""
    if not sys.stderr.isatty():
        logged: dict[str, float] = {}

        def log(stage: str, done: int, total: int) -> None:
            if stage not in logged or time.monotonic() - logged[stage] > _LOG_PROGRESS_EVERY_S:
                logged[stage] = time.monotonic()
                complain(f"{stage}: {done} of {total}" if total else f"{stage}: {done} so far")

        yield log
        return
    from rich import console, progress

    columns = "{task.description}", progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
    terminal = console.Console(stderr=True)
    with progress.Progress(*columns, console=terminal, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task("", total=None, visible=False)
        yield lambda stage, done, total: bar.update(
            task, description=stage, completed=done, total=total or None, visible=done != total
        )


def stop_on_signals() -> threading.Event:
    """Returns an event that the first Ctrl-C or SIGTERM sets, to let a service finish. A second one interrupts."""
    stop = threading.Event()

    def ask(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        threading.Thread(target=stop.set).start()  # the signal may have come while this thread held the event's lock

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, ask)
    return stop
