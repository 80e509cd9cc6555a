"""An inspection's findings as its site knows them: with the ids, notes and verdicts of the visits before."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from crackscout_edge.pipeline.findings import load_survey
from crackscout_edge.survey.carry_over import comparison_key
from crackscout_edge.survey.survey import Survey
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_edge.system.settings import Units
from crackscout_edge.workspace.changes import is_compared, observed_as
from crackscout_edge.workspace.findings import findings_lock, inspections_with_id
from crackscout_edge.workspace.inspections import find_inspection, list_inspections, previous_inspection
from crackscout_edge.workspace.workspace import Workspace

if TYPE_CHECKING:
    from crackscout_edge.mapping.changes import Comparison


def survey_inspection(
    workspace: Workspace, inspection_id: int, progress: Progress = no_progress, previous: Survey | None = None
) -> Survey:
    """Returns an inspection's findings, after comparing it with its site's earlier visits if that is due.

    Given a `previous` survey of it, as after a verdict, it reuses the unchanged findings and compares nothing.
    """
    if previous:
        return load_survey(workspace, inspection_id, progress, previous)
    return survey_inspections(workspace, [inspection_id], progress)[0]


def survey_inspections(workspace: Workspace, inspection_ids: Iterable[int], progress: Progress) -> list[Survey]:
    """Returns each inspection's findings. The visits that several of them rest on are read once."""
    done: dict[int, Survey] = {}

    def carried(inspection_id: int) -> Survey:
        if inspection_id not in done:
            done[inspection_id] = survey = load_survey(workspace, inspection_id, progress)
            if survey.inspection.has_surfaces and (previous_id := previous_inspection(workspace, inspection_id)):
                earlier = carried(previous_id)
                if not is_compared(workspace, inspection_id, comparison_key(earlier, survey)):
                    _compare(workspace, earlier, survey, None, progress)
                    done[inspection_id] = load_survey(workspace, inspection_id, progress)
        return done[inspection_id]

    with findings_lock(workspace):
        return list(map(carried, inspection_ids))


def compare_inspection(
    workspace: Workspace, inspection_id: int, units: Units | None, progress: Progress
) -> "Comparison":
    """Returns what changed since the previous inspection, whose ids, notes and verdicts this one then carries."""
    if (previous_id := previous_inspection(workspace, inspection_id)) is None:
        inspection = find_inspection(workspace, inspection_id)
        raise CrackscoutError(f"{inspection} has no earlier dated inspection to compare with")
    with findings_lock(workspace):
        earlier = survey_inspection(workspace, previous_id, progress)
        return _compare(workspace, earlier, load_survey(workspace, inspection_id, progress), units, progress)


def _compare(
    workspace: Workspace, earlier: Survey, later: Survey, units: Units | None, progress: Progress
) -> "Comparison":
    from crackscout_edge.pipeline.changes import compare_surveys  # with scipy, which a current listing does without

    return compare_surveys(workspace, earlier, later, units, progress)


def own_ids(workspace: Workspace, site_ids: Sequence[str], inspection_id: int | None) -> list[str]:
    """Returns the own id of each defect's finding in one inspection, or with None in the latest that has it."""
    ids = [observed_as(workspace, key, inspection_id) for key in site_ids]
    homes = [inspections_with_id(workspace, key) for key in ids]
    if inspection_id:
        due = {inspection_id for own in homes if own and inspection_id not in own}
    else:
        inspections = list_inspections(workspace)
        latest = {inspection.site: number for number, inspection in inspections.items()}
        due = {latest[inspections[number].site] for own in homes for number in own if number in inspections}
    if not (due := {number for number in due if previous_inspection(workspace, number)}):
        return ids
    survey_inspections(workspace, sorted(due), no_progress)
    return [observed_as(workspace, key, inspection_id) for key in site_ids]
