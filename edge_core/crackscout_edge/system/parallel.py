"""Threads: working through a long list in bounded memory, and services in the background."""

import os
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import TypeVar

import psutil
from typing_extensions import Self

Item = TypeVar("Item")
Result = TypeVar("Result")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def lower_priority(process_id: int) -> None:
    with suppress(psutil.Error):
        psutil.Process(process_id).nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10))


def map_in_order(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Iterator[Result]:
    """Works like `Executor.map`, but it reads only a few items ahead."""
    pool = ThreadPoolExecutor(threads)
    running: deque[Future[Result]] = deque()
    try:
        for item in items:
            running.append(pool.submit(work, item))
            while running and (len(running) > threads + 1 or running[0].done()):
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


class Budget:
    """A semaphore whose holders take different amounts. One holder alone may exceed it."""

    def __init__(self, limit: int) -> None:
        self._limit, self._taken = limit, 0
        self._changed = threading.Condition()

    @contextmanager
    def take(self, amount: int) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: self._taken == 0 or self._taken + amount <= self._limit)
            self._taken += amount
        try:
            yield
        finally:
            with self._changed:
                self._taken -= amount
                self._changed.notify_all()


class BackgroundService(ABC):
    """Runs `_run` on a thread of its own inside a `with` block, at whose end `_stop` is set."""

    def __init__(self, name: str, join_within_s: float | None = None) -> None:
        self._stop, self._join_within_s = threading.Event(), join_within_s
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join(self._join_within_s)

    @abstractmethod
    def _run(self) -> None: ...
