"""An inspection's findings on its surfaces, and its elements' quantities."""

from collections.abc import Iterable, Sequence

from crackscout_edge.mapping import quantities
from crackscout_edge.mapping.crack_map import CrackMap, FramePart, MappedFinding, numbered, parts_of, shapes_on
from crackscout_edge.mapping.patterns import rated_by_spacing
from crackscout_edge.mapping.quantities import QuantityRow
from crackscout_edge.mapping.surface import Surface, surfaces_by_frame
from crackscout_edge.pipeline.carry_over import survey_inspection
from crackscout_edge.pipeline.findings import update_findings
from crackscout_edge.pipeline.surfaces import list_surfaces
from crackscout_edge.survey.finding import Finding
from crackscout_edge.survey.survey import Survey
from crackscout_edge.system.progress import Progress
from crackscout_edge.system.settings import Units
from crackscout_edge.workspace.elements import load_elements
from crackscout_edge.workspace.findings import findings_lock, shapes_of, views_of
from crackscout_edge.workspace.workspace import Workspace


def parts_of_findings(
    workspace: Workspace, inspection_id: int, findings: Iterable[Finding]
) -> dict[str, list[FramePart]]:
    """Returns, by id, the lines or outlines that each finding has in its frames."""
    views = views_of(workspace, inspection_id, [finding.id for finding in findings])
    areas = shapes_of(workspace, [view.key for own in views.values() for view in own if not view.all_stations])
    masks = {key: shape.mask for key, (shape, _) in areas.items() if shape.mask}
    return {key: parts_of(own, masks) for key, own in views.items()}


def map_findings(
    workspace: Workspace, survey: Survey, findings: Sequence[Finding], surfaces: Sequence[Surface]
) -> CrackMap:
    """Draws some of a survey's findings on its surfaces. The caller holds the findings still meanwhile."""
    surface_of = surfaces_by_frame(surfaces)
    parts = parts_of_findings(workspace, survey.inspection_id, findings)
    mapped = numbered(MappedFinding(0, item, shapes_on(surface_of, parts[item.id])) for item in findings)
    units = {surface.number: survey.units_in(surface.element) for surface in surfaces}
    return CrackMap(survey.inspection, surfaces, mapped, units, rated_by_spacing(survey.tables))


def prepare_maps(workspace: Workspace, inspection_id: int, progress: Progress) -> None:
    """Does the slow work, so that no verdict waits for it. Measuring comes first, as it finds keypoints on its way."""
    update_findings(workspace, inspection_id, progress)
    list_surfaces(workspace, inspection_id, progress)


def mapped_survey(
    workspace: Workspace, inspection_id: int, units: Units | None, confirmed_only: bool, progress: Progress
) -> tuple[Survey, CrackMap]:
    """Returns an inspection's findings, and the map of those that a report prints."""
    prepare_maps(workspace, inspection_id, progress)
    return map_survey(workspace, inspection_id, units, confirmed_only, progress)


def map_survey(
    workspace: Workspace, inspection_id: int, units: Units | None, confirmed_only: bool, progress: Progress
) -> tuple[Survey, CrackMap]:
    """Returns what `mapped_survey` does, for a caller that has prepared the maps."""
    with findings_lock(workspace):
        survey = survey_inspection(workspace, inspection_id, progress).in_units(units)
        findings = survey.reported(confirmed_only=confirmed_only)
        return survey, map_findings(workspace, survey, findings, list_surfaces(workspace, inspection_id, progress))


def count_quantities(workspace: Workspace, survey: Survey, crack_map: CrackMap) -> list[QuantityRow]:
    elements = load_elements(workspace, survey.inspection_id)
    return quantities.list_quantities(crack_map, elements, survey.units, workspace.settings.area_severity)
