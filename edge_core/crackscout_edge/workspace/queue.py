"""Rounds, and the frames that each one asks a person to label."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from statistics import median
from typing import Any, Literal, get_args

from crackscout_edge.labels.label import Route
from crackscout_edge.selection.batches import Reason
from crackscout_edge.workspace.workspace import Workspace

State = Literal["labelling", "training", "stopped", "closed"]  # stopped: its training failed or was cancelled

_TYPICAL_MINUTES_PER_UNIT = 0.25  # until enough labels have been timed
_TIMED_ENOUGH = 5
_LEAST_MINUTES = 1 / 60
_LABELLED = "exists (select 1 from revisions where revisions.frame_id = queue.frame_id and kind = 'label')"


@dataclass(frozen=True)
class Round:
    id: int
    family: str
    number: int
    bundle_id: str  # frozen for the round: its scores, routes and pre-labels
    policy: str
    state: State
    note: str | None
    progress: tuple[str, int, int] | None
    report: dict[str, Any] | None


@dataclass(frozen=True)
class Task:
    frame_id: str
    route: Route
    cost: float
    reason: Reason
    status: Literal["waiting", "labelled", "skipped"]


def list_rounds(workspace: Workspace, family: str) -> list[Round]:
    """Lists the family's rounds, oldest first."""
    rows = workspace.db.query("select * from rounds where family = ? order by number", [family])
    return [Round(**row | {name: json.loads(row[name] or "null") for name in ("progress", "report")}) for row in rows]


def current_round(workspace: Workspace, family: str) -> Round | None:
    return next((item for item in list_rounds(workspace, family) if item.state != "closed"), None)


def add_round(workspace: Workspace, family: str, bundle_id: str, policy: str, tasks: list[Task]) -> Round:
    """Closes the family's current round, whose unlabelled frames return to the pool."""
    with workspace.writing():
        workspace.sql("update rounds set state = 'closed' where family = ?", family)
        workspace.sql(
            f"""delete from queue where round_id in (select id from rounds where family = ?)
            and not skipped and not {_LABELLED}""",
            family,
        )
        round_id = workspace.sql(
            """insert into rounds (family, number, bundle_id, policy, state)
            select ?1, count(*) + 1, ?2, ?3, 'labelling' from rounds where family = ?1""",
            *(family, bundle_id, policy),
        ).lastrowid
        rows = [
            (round_id, place, task.route, task.cost, task.reason, task.frame_id) for place, task in enumerate(tasks)
        ]
        workspace.sql_many("insert into queue select ?, id, ?, ?, ?, ?, 0 from frames where id = ?", rows)
        return list_rounds(workspace, family)[-1]


def change_state(
    workspace: Workspace,
    round_id: int,
    expected: Collection[State],
    state: State,
    note: str | None = None,
    report: object = None,
) -> bool:
    """Moves a round on from one of the `expected` states. False if someone else has moved it since."""
    update = """update rounds set state = ?, note = ?, report = ?, progress = null
        where id = ? and state in (select value from json_each(?))"""
    text = None if report is None else json.dumps(report)
    return workspace.sql(update, state, note, text, round_id, json.dumps(list(expected))).rowcount > 0


def stop_training(workspace: Workspace, family: str, note: str) -> bool:
    """Has the family's training end without publishing, whichever process runs it. False if there is none."""
    current = current_round(workspace, family)
    return current is not None and change_state(workspace, current.id, ["training"], "stopped", note)


def set_report(workspace: Workspace, round_id: int, report: object) -> None:
    workspace.sql("update rounds set report = ? where id = ?", json.dumps(report), round_id)


def note_of(workspace: Workspace, round_id: int) -> str | None:
    return workspace.value("select note from rounds where id = ?", round_id)


def set_progress(workspace: Workspace, round_id: int, stage: str, done: int, total: int) -> bool:
    """Records how far a training is. False once the round is no longer in training."""
    update = "update rounds set progress = ? where id = ? and state = 'training'"
    return workspace.sql(update, json.dumps([stage, done, total]), round_id).rowcount > 0


def tasks_of(workspace: Workspace, round_id: int) -> list[Task]:
    status = f"case when {_LABELLED} then 'labelled' when skipped then 'skipped' else 'waiting' end"
    rows = workspace.sql(
        f"select frame_id, route, cost, reason, {status} from queue where round_id = ? order by place", round_id
    )
    return [Task(*row) for row in rows]


def skip(workspace: Workspace, frame_id: str) -> bool:
    """Leaves a queued frame out of this batch and of later ones. False if no batch holds it."""
    return workspace.sql("update queue set skipped = 1 where frame_id = ?", frame_id).rowcount > 0


def skipped_frames(workspace: Workspace) -> set[str]:
    return set(workspace.column("select frame_id from queue where skipped"))


def certain_frames(workspace: Workspace, family: str, count: int) -> list[tuple[str, str]]:
    """Returns the latest frames queued because the model was sure of them, each with its round's bundle id."""
    return workspace.sql(
        """select frame_id, bundle_id from queue join rounds on rounds.id = round_id
        where family = ? and reason in ('certain', 'template') order by round_id desc, place limit ?""",
        *(family, count),
    ).fetchall()


def record_effort(workspace: Workspace, frame_id: str, route: Route, seconds: float, clicks: int) -> None:
    workspace.sql(
        """insert into efforts values (?, ?, ?, ?) on conflict do update
        set route = excluded.route, seconds = seconds + excluded.seconds, clicks = clicks + excluded.clicks""",
        *(frame_id, route, seconds, clicks),
    )


def fixed_costs(workspace: Workspace) -> dict[Route, float]:
    settings = workspace.settings.rounds
    return {"box": settings.box_cost, "mask": settings.mask_cost, "dual": settings.dual_cost}


def minutes_per_label(workspace: Workspace) -> dict[Route, float]:
    """Returns the median measured time of each route, which is never zero."""
    minutes = {route: cost * _TYPICAL_MINUTES_PER_UNIT for route, cost in fixed_costs(workspace).items()}
    for route in get_args(Route):
        if len(seconds := workspace.column("select seconds from efforts where route = ?", route)) >= _TIMED_ENOUGH:
            minutes[route] = max(median(seconds) / 60, _LEAST_MINUTES)
    return minutes


def seconds_per_step(workspace: Workspace, family: str) -> float | None:
    """Returns how long a step of the family's last training took here."""
    return float(seconds) if (seconds := workspace.fact(f"seconds per step of {family}")) else None


def record_seconds_per_step(workspace: Workspace, family: str, seconds: float) -> None:
    workspace.set_fact(f"seconds per step of {family}", seconds)
