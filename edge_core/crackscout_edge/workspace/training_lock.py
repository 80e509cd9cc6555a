"""One training at a time for a family. The system frees the lock when its process dies, however it dies."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.workspace.workspace import Workspace

_GLANCE_S = 1.0  # someone may hold it for an instant, only to see whether it is free


def _lock(workspace: Workspace, family: str, timeout: float) -> FileLock:
    return FileLock(workspace.root / "training" / f"{family}.lock", timeout=timeout)


@contextmanager
def training_lock(workspace: Workspace, family: str) -> Iterator[None]:
    try:
        held = _lock(workspace, family, _GLANCE_S).acquire()
    except Timeout:
        raise CrackscoutError(f"{family} is already training; `crackscout rounds` shows how far it is") from None
    with held:
        yield


def is_training(workspace: Workspace, family: str) -> bool:
    try:
        with _lock(workspace, family, 0):
            return False
    except Timeout:
        return True
