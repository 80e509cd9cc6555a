"""Listing and reviewing findings."""

import datetime
import logging
from collections import defaultdict
from functools import partial

from crackscout_edge.geometry import boxes
from crackscout_edge.pipeline.carry_over import own_ids, survey_inspections
from crackscout_edge.pipeline.carry_over import survey_inspection as survey_inspection
from crackscout_edge.pipeline.drawn_shapes import draw_shape as draw_shape
from crackscout_edge.pipeline.outline_edits import add_finding as add_finding
from crackscout_edge.pipeline.outline_edits import add_outline as add_outline
from crackscout_edge.pipeline.outline_edits import merge_findings as merge_findings
from crackscout_edge.pipeline.outline_edits import redraw_finding as redraw_finding
from crackscout_edge.pipeline.outline_edits import reject_detection as reject_detection
from crackscout_edge.pipeline.outline_edits import split_finding as split_finding
from crackscout_edge.pipeline.review import locate_finding
from crackscout_edge.pipeline.review import move_width as move_width
from crackscout_edge.pipeline.review import review as review
from crackscout_edge.pipeline.review import review_findings as review_findings
from crackscout_edge.pipeline.review import undo_edit as undo_edit
from crackscout_edge.reports.caveats import caveats
from crackscout_edge.reports.rows import FindingRow as FindingRow
from crackscout_edge.reports.rows import as_row
from crackscout_edge.survey.finding import Finding as Finding
from crackscout_edge.survey.finding import View as View
from crackscout_edge.survey.statements import Review as Review
from crackscout_edge.survey.statements import Spot as Spot
from crackscout_edge.survey.survey import Survey as Survey
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_edge.system.settings import Units
from crackscout_edge.workspace.changes import listed_as as listed_as
from crackscout_edge.workspace.edits import last_edit as last_edit
from crackscout_edge.workspace.findings import findings_version as findings_version
from crackscout_edge.workspace.findings import outline_of as outline_of
from crackscout_edge.workspace.frame_findings import outlines_of_frame as outlines_of_frame
from crackscout_edge.workspace.frames import find_frames
from crackscout_edge.workspace.inspections import select_inspections
from crackscout_edge.workspace.workspace import Workspace

_log = logging.getLogger(__name__)


def list_surveys(
    workspace: Workspace,
    *,
    site: str | None = None,
    date: datetime.date | None = None,
    progress: Progress = no_progress,
) -> list[Survey]:
    """Returns each chosen inspection's findings, with what became of its frames."""
    return [
        _with_chainage(workspace, each)
        for each in survey_inspections(workspace, select_inspections(workspace, site, date), progress)
    ]


def list_findings(
    workspace: Workspace,
    *,
    site: str | None = None,
    date: datetime.date | None = None,
    units: Units | None = None,
    doubtful: bool = False,
    progress: Progress = no_progress,
) -> list[FindingRow]:
    """Returns a row for each likely finding, or each `doubtful` one. Frames that await the model are scored first."""
    rows: list[FindingRow] = []
    for survey in list_surveys(workspace, site=site, date=date, progress=progress):
        warn_of_gaps(survey)
        listed = survey.doubtful if doubtful else survey.findings
        rows += map(partial(as_row, survey.in_units(units)), listed)
    return rows


def get_finding(workspace: Workspace, finding_id: str, inspection_id: int | None = None) -> Finding:
    """Returns the finding that has this id, or has taken it over: in that inspection, or else the latest to have it."""
    return locate_finding(workspace, *own_ids(workspace, [finding_id], inspection_id)).finding


def list_views(workspace: Workspace, finding_id: str) -> list[View]:
    """Returns the finding as each of its frames shows it, in the order taken."""
    seen = defaultdict(list)
    for item in locate_finding(workspace, *own_ids(workspace, [finding_id], None)).seen:
        seen[item.frame_id].append(item)
    return [
        View(frame.id, frame.path, tuple(item.key for item in own), boxes.around([item.xyxy for item in own]))
        for stored in sorted(find_frames(workspace, frame_ids=seen.keys()), key=lambda stored: stored.shot)
        for frame, own in [(stored.frame, seen[stored.frame.id])]
    ]


def find_finding(workspace: Workspace, finding_id: str, inspection_id: int | None = None) -> tuple[Survey, Finding]:
    """Returns what `get_finding` does, after the survey of its inspection."""
    located = locate_finding(workspace, *own_ids(workspace, [finding_id], inspection_id))
    return survey_inspection(workspace, located.inspection_id), located.finding


def listed_survey(workspace: Workspace, inspection_id: int, progress: Progress) -> Survey:
    """Returns an inspection's survey, with its findings' chainage if it is of a road."""
    return _with_chainage(workspace, survey_inspection(workspace, inspection_id, progress))


def _with_chainage(workspace: Workspace, survey: Survey) -> Survey:
    if survey.inspection.has_surfaces:
        return survey
    from crackscout_edge.pipeline.road_survey import with_chainage  # with scipy, which a bridge's listing does without

    return with_chainage(workspace, survey)


def warn_of_gaps(survey: Survey) -> None:
    for words in caveats(survey):
        _log.warning("%s: %s", survey.inspection, words)
