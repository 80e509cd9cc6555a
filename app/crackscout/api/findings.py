"""The calls behind the commands that list, review and report findings."""

import datetime
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from crackscout_edge.pipeline.findings import survey_inspection
from crackscout_edge.pipeline.review import add_finding as add_finding
from crackscout_edge.pipeline.review import merge_findings as merge_findings
from crackscout_edge.pipeline.review import reject_detection as reject_detection
from crackscout_edge.pipeline.review import review as review
from crackscout_edge.pipeline.review import split_finding as split_finding
from crackscout_edge.reports.issues import Format, export_survey
from crackscout_edge.reports.rows import as_row
from crackscout_edge.survey.finding import Finding as Finding
from crackscout_edge.survey.survey import Survey as Survey
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_edge.system.settings import Units
from crackscout_edge.workspace.inspections import one_inspection, select_inspections
from crackscout_edge.workspace.revisions import current_verdicts
from crackscout_edge.workspace.workspace import Workspace


def surveys(
    workspace: Workspace,
    *,
    site: str | None = None,
    date: datetime.date | None = None,
    progress: Progress = no_progress,
) -> Iterator[Survey]:
    return (survey_inspection(workspace, number, progress) for number in select_inspections(workspace, site, date))


def list_findings(
    workspace: Workspace,
    *,
    site: str | None = None,
    date: datetime.date | None = None,
    units: Units | None = None,
    progress: Progress = no_progress,
) -> list[dict[str, Any]]:
    chosen = surveys(workspace, site=site, date=date, progress=progress)
    return [
        as_row(survey, finding, units or workspace.settings.units) for survey in chosen for finding in survey.findings
    ]


def find_finding(workspace: Workspace, finding_id: str) -> tuple[Survey, Finding]:
    finding_id = finding_id.strip().lower()
    frame_ids = workspace.column("select frame_id from finding_marks where finding_id = ?", finding_id)
    if standing := current_verdicts(workspace).get(finding_id):
        frame_ids += [anchor.frame_id for anchor in standing.verdict.anchors]
    for number in {workspace.value("select inspection_id from frames where id = ?", key) for key in frame_ids} - {None}:
        survey = survey_inspection(workspace, number)
        if found := survey.find(finding_id):
            return survey, found
    raise CrackscoutError(f"no finding has the id {finding_id!r}; `crackscout findings` lists them")


def export_findings(
    workspace: Workspace,
    format: Format,
    out: Path | str,
    *,
    site: str | None = None,
    date: datetime.date | None = None,
    units: Units | None = None,
    progress: Progress = no_progress,
) -> int | None:
    """One inspection. HTML and PDF are issued reports, and their number is returned."""
    if Path(out).is_dir() or Path(out).resolve().is_relative_to(workspace.root / "reports"):
        raise CrackscoutError(f"{out} is a folder or an issued report; name a new file, such as findings.{format}")
    survey = survey_inspection(workspace, one_inspection(workspace, site, date)[0], progress)
    return export_survey(workspace, survey, format, Path(out), units or workspace.settings.units)
