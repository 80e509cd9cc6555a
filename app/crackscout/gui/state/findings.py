"""An inspection's findings as the table shows them. The survey itself stays in the worker, as it is slow to send."""

from dataclasses import dataclass
from typing import Any

from crackscout.gui.child import Context
from crackscout.phrases import count
from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.geometry.arrays import Box
from crackscout_edge.pipeline import review
from crackscout_edge.pipeline.findings import survey_inspection
from crackscout_edge.reports.rows import size_words, why_in_pixels, width_words
from crackscout_edge.survey.finding import Finding
from crackscout_edge.survey.survey import Survey
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.system.settings import Units
from crackscout_edge.workspace.workspace import Workspace

_last_surveys: dict[int, Survey] = {}  # the one that the engineer is looking at, and so is speaking of


@dataclass(frozen=True)
class FindingRow:
    id: str
    name: str
    state: str
    severity: str | None
    width: str
    size: str
    note: str
    gauged_width_mm: float | None
    stated_severity: str | None
    severities: tuple[str, ...]  # to choose from
    frame_id: str
    shape: str  # as JSON, since only the chosen row's is needed

    @property
    def annotation(self) -> Annotation:
        return Annotation.model_validate_json(self.shape)


@dataclass(frozen=True)
class FindingTable:
    rows: list[FindingRow]  # outvoted detections come last, where one can still be confirmed
    summary: str
    why_in_pixels: str | None


def holdings(workspace: Workspace, inspection_id: int) -> object:
    """It differs whenever the inspection's findings may."""
    query = "select id, version, ranked_as, (select count(*) from revisions) from inspections where id = ?"
    return workspace.sql(query, inspection_id).fetchone()


def tabulate(inspection_id: int, context: Context) -> FindingTable:
    survey = survey_inspection(context.workspace, inspection_id, context.progress)
    _last_surveys.clear()
    _last_surveys[inspection_id] = survey
    rows = [_as_row(survey, item, context.workspace.settings.units) for item in (*survey.findings, *survey.outvoted)]
    waiting = sum(item.state == "unreviewed" for item in survey.findings)
    return FindingTable(rows, f"{count(len(survey.findings), 'finding')}, {waiting:,} to review", why_in_pixels(survey))


def _as_row(survey: Survey, item: Finding, units: Units) -> FindingRow:
    table = survey.tables.get(item.material)
    return FindingRow(
        *(item.id, item.name, "outvoted" if item.defect.outvoted else item.state, item.severity),
        width=width_words(item.measures.max_width, item.measures.unit, units),
        size=size_words(item, units),
        note=item.verdict.note if item.verdict else "",
        gauged_width_mm=item.verdict.gauged_width_mm if item.verdict else None,
        stated_severity=item.verdict.severity if item.verdict else None,
        severities=tuple(state.name for state in table.states) if table else (),
        frame_id=item.best_view.frame.id,
        shape=item.best_view.shape.model_dump_json(),
    )


def _shown(inspection_id: int, finding_id: str, context: Context) -> tuple[Survey, Finding]:
    survey = _last_surveys.get(inspection_id) or survey_inspection(context.workspace, inspection_id)
    if finding := survey.find(finding_id):
        return survey, finding
    raise CrackscoutError("that finding has changed in the meantime; choose it again")


def amend(inspection_id: int, finding_id: str, changes: dict[str, Any], context: Context) -> None:
    review.review(context.workspace, _shown(inspection_id, finding_id, context)[1], **changes)


def merge(inspection_id: int, kept: str, absorbed: str, context: Context) -> None:
    review.merge_findings(
        context.workspace, _shown(inspection_id, kept, context)[1], _shown(inspection_id, absorbed, context)[1]
    )


def split(inspection_id: int, finding_id: str, xyxy: Box, context: Context) -> None:
    review.split_finding(context.workspace, *_shown(inspection_id, finding_id, context), xyxy)
