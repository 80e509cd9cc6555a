"""Which statements were made here in one go, so that they can be undone together."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from crackscout_edge.workspace.workspace import Workspace


class FiledStatement(NamedTuple):
    revision_id: str
    frame_id: str  # that it is filed under
    finding_id: str


@contextmanager
def as_one_edit(workspace: Workspace) -> Iterator[None]:
    """Runs a block as one transaction, and files all that it says under a new number."""
    with workspace.writing():
        newest = workspace.value("select coalesce(max(rowid), 0) from revisions")
        number = workspace.value("select coalesce(max(number), 0) + 1 from edits")
        yield
        workspace.sql("insert or replace into edits select id, ? from revisions where rowid > ?", number, newest)


def last_edit(workspace: Workspace) -> int | None:
    """Returns the number of the latest edit of findings that was made in this workspace and is not undone."""
    return workspace.value("select number from edits cross join statements using (revision_id) order by 1 desc limit 1")


def said_in(workspace: Workspace, number: int) -> list[FiledStatement]:
    """Returns an edit's statements in the order made, unless it is undone."""
    query = """select revision_id, frame_id, finding_id from edits cross join statements using (revision_id)
        cross join revisions on id = revision_id where number = ? order by edits.rowid"""
    return list(map(FiledStatement._make, workspace.sql(query, number)))
