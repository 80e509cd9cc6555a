"""An inspection's findings as the table shows them. The survey itself stays in the worker, as it is slow to send."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import crackscout
from crackscout import Box, Finding, Review, Survey, View, Workspace, get_finding
from crackscout.gui.child import Context
from crackscout.phrases import count
from crackscout_edge.reports.rows import caveats, probability_words, size_words, why_in_pixels, width_words
from crackscout_edge.system.settings import Settings


class TableRow(NamedTuple):
    id: str
    name: str
    probability: str
    state: str
    severity: str | None
    width: str
    size: str
    note: str
    gauged_width_mm: float | None
    stated_severity: str | None
    severities: tuple[str, ...]  # to choose from
    overruled: str
    view: View


@dataclass(frozen=True)
class FindingTable:
    rows: list[TableRow]  # likely but outvoted detections come last, where one can still be confirmed
    doubtful: list[TableRow]
    summary: str
    remarks: str  # why the sizes are in pixels, and which frames are left out


class _Shown(NamedTuple):
    survey: Survey
    settings: Settings
    rows: dict[int, TableRow]  # by serial


_shown: list[_Shown] = []  # what the engineer is looking at, so that a verdict costs one row's work


def tabulate(inspection_id: int, context: Context) -> FindingTable:
    settings = context.workspace.settings
    last = next(
        (item for item in _shown if (item.survey.inspection_id, item.settings) == (inspection_id, settings)), None
    )
    survey = crackscout.survey_inspection(
        context.workspace, inspection_id, context.progress, last.survey if last else None
    )
    known = last.rows if last else {}
    rows = {serial: known.get(serial) or _as_row(item, settings) for serial, item in survey.by_serial.items()}
    _shown[:] = [_Shown(survey, settings, rows)]
    by_id, waiting = {row.id: row for row in rows.values()}, sum(item.state == "unreviewed" for item in survey.findings)
    no_scale = [f"Sizes are in pixels where {reason}. See the Scale menu."] if (reason := why_in_pixels(survey)) else []
    return FindingTable(
        [by_id[item.id] for item in (*survey.findings, *(item for item in survey.outvoted if not item.is_unlikely))],
        [by_id[item.id] for item in (*survey.doubtful, *(item for item in survey.outvoted if item.is_unlikely))],
        f"{count(len(survey.findings), 'finding')}, {waiting:,} to review",
        " ".join(no_scale + caveats(survey)),
    )


def _as_row(item: Finding, settings: Settings) -> TableRow:
    table = settings.severity.get(item.material)
    return TableRow(
        *(item.id, item.name, probability_words(item)),
        state="doubtful" if item.doubtful else "outvoted" if item.outvoted else item.state,
        severity=item.severity,
        width=width_words(item.measures.max_width, item.measures.unit, settings.units),
        size=size_words(item, settings.units),
        note=item.note,
        gauged_width_mm=item.gauged_width_mm,
        stated_severity=item.stated_severity,
        severities=tuple(state.name for state in table.states) if table else (),
        overruled=" ".join(f"{word}, which does not stand." for word in item.overruled),
        view=item.best_view,
    )


def edited(edit: Callable[[Workspace], object], inspection_id: int, context: Context) -> FindingTable:
    """Makes an edit, and returns the table as it is afterwards."""
    edit(context.workspace)
    return tabulate(inspection_id, context)


def amend(finding_id: str, changes: Review, workspace: Workspace) -> None:
    crackscout.review(workspace, get_finding(workspace, finding_id), **changes)


def merge(kept: str, absorbed: str, workspace: Workspace) -> None:
    crackscout.merge_findings(workspace, get_finding(workspace, kept), get_finding(workspace, absorbed))


def split(finding_id: str, xyxy: Box, workspace: Workspace) -> None:
    crackscout.split_finding(workspace, *crackscout.find_finding(workspace, finding_id), xyxy)
