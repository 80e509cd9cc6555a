"""A family's current round, as the review desk sees it."""

from __future__ import annotations

from dataclasses import dataclass

from crackscout.api import labels
from crackscout_edge.labels.label import Route
from crackscout_edge.pipeline.rounds import labels_to_verdict
from crackscout_edge.workspace import queue
from crackscout_edge.workspace.queue import Round, Task
from crackscout_edge.workspace.workspace import Workspace


@dataclass(frozen=True)
class RoundView:
    round: Round | None
    tasks: list[Task]
    minutes: dict[Route, float]
    classes: list[str]
    needed_for_verdict: int
    ready_to_train: bool
    advice: str | None

    @classmethod
    def read(cls, workspace: Workspace, family: str) -> RoundView:
        current, rounds = queue.current_round(workspace, family), labels.list_rounds(workspace, family)
        return cls(
            round=current,
            tasks=queue.tasks_of(workspace, current.id) if current else [],
            minutes=queue.minutes_per_label(workspace),
            classes=[kind.name for kind in labels.list_classes(workspace, family).defects],
            needed_for_verdict=labels_to_verdict(workspace, family),
            ready_to_train=current is not None and labels.is_ready_to_train(workspace, current),
            advice=rounds[-1]["advice"] if rounds else None,
        )
