"""Labels in the making. A draft is its editor's own text: it trains nothing and goes nowhere."""

from crackscout_edge.workspace.workspace import Workspace


def load_draft(workspace: Workspace, frame_id: str) -> str | None:
    """Returns the text last saved for the frame, if its label has not been accepted since."""
    return workspace.value("select content from drafts where frame_id = ?", frame_id)


def save_draft(workspace: Workspace, frame_id: str, content: str) -> None:
    """Keeps an editor's unfinished work on a frame."""
    workspace.sql("insert or replace into drafts values (?, ?)", frame_id, content)


def drop_draft(workspace: Workspace, frame_id: str) -> None:
    workspace.sql("delete from drafts where frame_id = ?", frame_id)
