"""The numbered reports that a workspace has issued, each kept as it was."""

from datetime import datetime, timezone
from typing import cast

from typing_extensions import TypedDict

from crackscout_edge.survey.inspection import Inspection
from crackscout_edge.system.files import write_atomically
from crackscout_edge.workspace.workspace import Workspace


class IssuedReport(TypedDict):
    number: int
    site: str
    date: str
    issued_at: str
    file: str


def next_report_number(workspace: Workspace) -> int:
    return 1 + (workspace.value("select max(number) from reports") or 0)


def keep_report(workspace: Workspace, number: int, inspection: Inspection, format: str, content: bytes) -> None:
    kept, issued_at = f"reports/{number:04d}.{format}", datetime.now(timezone.utc).isoformat(timespec="seconds")
    write_atomically(workspace.root / kept, content)
    workspace.sql(
        "insert into reports values (?, ?, ?, ?, ?)", number, inspection.site, inspection.day, issued_at, kept
    )


def list_reports(workspace: Workspace) -> list[IssuedReport]:
    """Lists the issued reports, oldest first, with the file that each is kept in."""
    rows = workspace.db.query("select number, site, date, issued_at, file from reports order by number")
    return [cast(IssuedReport, row | {"file": str(workspace.root / row["file"])}) for row in rows]
