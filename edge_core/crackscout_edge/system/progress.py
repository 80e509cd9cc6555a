"""How long work tells an interface where it stands."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, int, int], None]  # stage, done, and the total or 0 if there is no end


def no_progress(stage: str, done: int, total: int) -> None:
    pass
