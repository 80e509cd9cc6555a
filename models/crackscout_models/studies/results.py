"""What a study records: one learning curve for each arm and seed."""

from __future__ import annotations

from pathlib import Path

from pydantic import BaseModel

from crackscout_edge.system.files import read_text, write_atomically

SCORE_KEY = "merit"  # the validation score's name in results, which a study resumes from


class Point(BaseModel):
    cost: float  # of all labels and verdicts so far, beyond the initial ones
    labels: int
    with_defect: int
    verdicts: int = 0
    scores: dict[str, float]  # on the reported set
    by_site: dict[str, float]
    passed_gate: bool | None
    would_stop: bool


class Curve(BaseModel):
    arm: str
    seed: int
    points: list[Point] = []  # the first is the start
    finished: bool = False

    @classmethod
    def read(cls, file: Path, arm: str, seed: int) -> Curve:
        return cls.model_validate_json(read_text(file)) if file.exists() else cls(arm=arm, seed=seed)

    def write(self, file: Path) -> None:
        write_atomically(file, self.model_dump_json(indent=1).encode(), private=False)
