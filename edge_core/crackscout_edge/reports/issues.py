"""Writing an inspection out. A report gets the next number, and the workspace keeps it as it was issued."""

from pathlib import Path

from crackscout_edge.reports import document, tables
from crackscout_edge.reports.illustrations import illustrate
from crackscout_edge.reports.rows import Format, as_row
from crackscout_edge.survey.survey import Survey
from crackscout_edge.system.files import write_atomically
from crackscout_edge.system.progress import Progress
from crackscout_edge.workspace.issued_reports import keep_report, next_report_number
from crackscout_edge.workspace.workspace import Workspace

_TABLES = {"csv": tables.as_csv, "geojson": tables.as_geojson, "kml": tables.as_kml}


def export_survey(workspace: Workspace, survey: Survey, format: Format, out: Path, progress: Progress) -> int | None:
    """Returns a report's number. Rejected findings are left out of every format."""
    if format in _TABLES:
        rows = [as_row(survey, finding) for finding in survey.findings if finding.state != "rejected"]
        write_atomically(out, _TABLES[format](rows), private=False)
        return None
    pictures = illustrate(workspace, survey, progress)
    while True:
        number = next_report_number(workspace)
        content = (document.as_pdf if format == "pdf" else document.as_html)(survey, pictures, number)
        with workspace.writing():
            if number == next_report_number(workspace):  # or another process took it while this one was drawing
                write_atomically(out, content, private=False)
                keep_report(workspace, number, survey.inspection, format, content)
                return number
