"""Writing an inspection out. A report gets the next number, and the workspace keeps it as it was issued."""

from datetime import datetime, timezone
from pathlib import Path
from typing import Any, Literal

from crackscout_edge.reports import document, tables
from crackscout_edge.reports.rows import as_row
from crackscout_edge.survey.survey import Survey
from crackscout_edge.system.files import write_atomically
from crackscout_edge.system.settings import Units
from crackscout_edge.workspace.workspace import Workspace

Format = Literal["csv", "geojson", "kml", "html", "pdf"]
_TABLES = {"csv": tables.as_csv, "geojson": tables.as_geojson, "kml": tables.as_kml}


def export_survey(workspace: Workspace, survey: Survey, format: Format, out: Path, units: Units) -> int | None:
    """Returns a report's number. Rejected findings are left out of every format."""
    if format in _TABLES:
        rows = [as_row(survey, finding, units) for finding in survey.findings if finding.state != "rejected"]
        write_atomically(out, _TABLES[format](rows), private=False)
        return None
    while True:
        number = 1 + (workspace.value("select max(number) from reports") or 0)
        content = (document.as_pdf if format == "pdf" else document.as_html)(survey, number, units)
        with workspace.writing():
            if workspace.value("select 1 from reports where number = ?", number):
                continue  # another process took the number while this one was drawing
            kept, issued_at = f"reports/{number:04d}.{format}", datetime.now(timezone.utc).isoformat(timespec="seconds")
            write_atomically(out, content, private=False)
            write_atomically(workspace.root / kept, content)
            inspection = survey.inspection
            workspace.sql(
                "insert into reports values (?, ?, ?, ?, ?)",
                number,
                inspection.site,
                str(inspection.date),
                issued_at,
                kept,
            )
            return number


def list_reports(workspace: Workspace) -> list[dict[str, Any]]:
    rows = workspace.db.query("select * from reports order by number")
    return [row | {"file": str(workspace.root / row["file"])} for row in rows]
