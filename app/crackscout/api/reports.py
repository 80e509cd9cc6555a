"""Exporting an inspection's findings, and what its reports say besides."""

import datetime
from pathlib import Path
from typing import get_args

from crackscout.api.findings import listed_survey, warn_of_gaps
from crackscout.api.output_files import output_file
from crackscout_edge.reports import tables
from crackscout_edge.reports.rows import Format
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.system.files import PathLike, write_atomically
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_edge.system.settings import Units
from crackscout_edge.workspace.inspections import one_inspection
from crackscout_edge.workspace.report_details import ReportDetails as ReportDetails
from crackscout_edge.workspace.report_details import report_details as report_details
from crackscout_edge.workspace.report_details import set_report_details as set_report_details
from crackscout_edge.workspace.workspace import Workspace


def export_findings(
    workspace: Workspace,
    format: Format,
    out: PathLike,
    *,
    site: str | None = None,
    date: datetime.date | None = None,
    units: Units | None = None,
    confirmed_only: bool = False,
    draft: bool = False,
    replace: bool = False,
    progress: Progress = no_progress,
) -> int | None:
    """Writes one inspection's findings. HTML and PDF are issued, unless a `draft`, and their number is returned."""
    if format not in get_args(Format):
        raise CrackscoutError(f"findings are written as {', '.join(get_args(Format))}, not {format!r}")
    if draft and format not in ("pdf", "html"):
        raise CrackscoutError("only a PDF or HTML report can be a draft; the other formats take no number")
    with output_file(workspace, out, replace=replace) as path:
        number = one_inspection(workspace, site, date)[0]
        return _write_findings(workspace, number, format, path, units, confirmed_only, draft, replace, progress)


def _write_findings(
    workspace: Workspace,
    number: int,
    format: Format,
    out: Path,
    units: Units | None,
    confirmed_only: bool,
    draft: bool,
    replace: bool,
    progress: Progress,
) -> int | None:
    if format in tables.WRITERS:
        warn_of_gaps(survey := listed_survey(workspace, number, progress).in_units(units))
        write_atomically(out, tables.findings_file(survey, format, confirmed_only=confirmed_only), private=False)
        return None
    # With their maps and drawing, which a table does not wait for.
    from crackscout_edge.pipeline import exports
    from crackscout_edge.pipeline.crack_maps import mapped_survey

    if format in ("pdf", "html"):
        report, drawn_on = exports.gather_report(workspace, number, units, confirmed_only, progress)
        warn_of_gaps(report.survey)
        return exports.write_report(workspace, report, drawn_on, format, out, progress, draft=draft)
    survey, crack_map = mapped_survey(workspace, number, units, confirmed_only, progress)
    warn_of_gaps(survey)
    if format == "dxf":
        exports.write_drawing(workspace, crack_map, out, progress, replace=replace)
    else:
        exports.write_quantities(workspace, survey, crack_map, out)
    return None
