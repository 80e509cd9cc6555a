"""A trained model that awaits people's judgement, and the places that they are asked about."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from crackscout_edge.workspace.workspace import Workspace

Answer = Literal["yes", "no", "unsure"]


class Trial(NamedTuple):
    round_id: int
    rival_id: str  # the bundle in use, which it would replace
    agreed_px: float  # the length that both models mark


class StoredDispute(NamedTuple):
    number: int
    record: str
    answer: Answer | None


def open_trial(
    workspace: Workspace, trial: Trial, bundle: bytes, checkpoint: bytes, disputes: Sequence[tuple[str, str]]
) -> None:
    """Stores a trial. Each dispute is its frame's id and its record."""
    with workspace.writing():
        workspace.sql("insert into trials values (?, ?, ?, ?, ?)", *trial, bundle, checkpoint)
        rows = [(trial.round_id, number, record, frame_id) for number, (frame_id, record) in enumerate(disputes, 1)]
        workspace.sql_many("insert into disputes select ?, ?, id, ?, null from frames where id = ?", rows)


def current_trial(workspace: Workspace, family: str) -> Trial | None:
    query = "select round_id, rival_id, agreed_px from trials join rounds on id = round_id where family = ?"
    return next(map(Trial._make, workspace.sql(query, family).fetchall()), None)


def candidate_of(workspace: Workspace, trial: Trial) -> tuple[bytes, bytes]:
    """Returns the bundle on trial, and its checkpoint."""
    [(bundle, checkpoint)] = workspace.sql("select bundle, checkpoint from trials where round_id = ?", trial.round_id)
    return bundle, checkpoint


def disputes_of(workspace: Workspace, trial: Trial) -> list[StoredDispute]:
    query = "select number, record, answer from disputes where round_id = ? order by number"
    return list(map(StoredDispute._make, workspace.sql(query, trial.round_id)))


def save_answers(workspace: Workspace, trial: Trial, answers: Mapping[int, Answer]) -> None:
    rows = [(answer, trial.round_id, number) for number, answer in answers.items()]
    workspace.sql_many("update disputes set answer = ? where round_id = ? and number = ?", rows)


def close_trial(workspace: Workspace, trial: Trial) -> None:
    workspace.sql("delete from trials where round_id = ?", trial.round_id)
