"""What changed at a site since its previous inspection."""

import datetime

from crackscout_edge.geometry.arrays import Image
from crackscout_edge.mapping.changes import Change as Change
from crackscout_edge.mapping.changes import Comparison as Comparison
from crackscout_edge.pipeline.carry_over import compare_inspection
from crackscout_edge.reports.change_rows import ChangeRow as ChangeRow
from crackscout_edge.reports.change_rows import as_change_row
from crackscout_edge.reports.finding_pictures import draw_before_and_after
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_edge.system.settings import Units
from crackscout_edge.workspace.inspections import latest_inspection
from crackscout_edge.workspace.pixels import FramePictures
from crackscout_edge.workspace.workspace import Workspace


def compare_visits(
    workspace: Workspace,
    *,
    site: str | None = None,
    date: datetime.date | None = None,
    progress: Progress = no_progress,
) -> Comparison:
    """Compares a site's latest inspection, or that of `date`, with the one before.

    Its findings then carry the earlier ids, notes and rejections, and the unchanged ones their confirmation.
    """
    return compare_inspection(workspace, latest_inspection(workspace, site, date)[0], None, progress)


def list_changes(
    workspace: Workspace,
    *,
    site: str | None = None,
    date: datetime.date | None = None,
    units: Units | None = None,
    progress: Progress = no_progress,
) -> list[ChangeRow]:
    """Does what `compare_visits` does, and returns a row for each defect that either inspection reports."""
    comparison = compare_inspection(workspace, latest_inspection(workspace, site, date)[0], units, progress)
    return [as_change_row(comparison, change) for change in comparison.changes]


def before_and_after(workspace: Workspace, change: Change, units: Units | None = None) -> Image | None:
    """Returns an RGB picture of one place in both visits, the earlier on the left. None if only one shows it."""
    return draw_before_and_after(change, units or workspace.settings.units, FramePictures(workspace).read)
