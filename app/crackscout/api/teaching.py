"""Teaching the second look, which needs no training."""

from crackscout.api.labels import list_classes
from crackscout_edge.pipeline import area_teaching
from crackscout_edge.pipeline.area_teaching import AreaTeaching as AreaTeaching
from crackscout_edge.pipeline.carry_over import own_ids
from crackscout_edge.pipeline.findings import current_findings
from crackscout_edge.pipeline.review import locate_finding
from crackscout_edge.survey.lookalikes import similar_to
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_edge.workspace import findings, teaching
from crackscout_edge.workspace.workspace import Workspace
from crackscout_models.families import DEFAULT_FAMILY, current_manifest


def similar_findings(
    workspace: Workspace, finding_id: str, limit: int | None = None, *, inspection_id: int | None = None
) -> list[str]:
    """Returns the `Finding.id` of each finding in its inspection that looks like this one, the most alike first."""
    inspection_id, finding, _ = locate_finding(workspace, *own_ids(workspace, [finding_id], inspection_id))
    if not finding.impression:
        return []
    with current_findings(workspace, inspection_id):
        others = findings.impressions_of(workspace, inspection_id, finding.kind)
    return [key for key in similar_to(finding.impression, others) if key != finding.id][:limit]


def teach_area(
    workspace: Workspace, name: str, family: str = DEFAULT_FAMILY, *, progress: Progress = no_progress
) -> AreaTeaching:
    """Teaches the second look an area class from the outlines in labels and added findings. Findings then show it."""
    name, learnt = list_classes(workspace, family).canonical(name), current_manifest(workspace, family).design.classes
    return area_teaching.teach_area(workspace, family, name, learnt, progress)


def forget_area(workspace: Workspace, name: str, family: str = DEFAULT_FAMILY) -> None:
    """Takes back what `teach_area` taught, unless the current model was released with it. The outlines stay."""
    if not teaching.forget_area_head(workspace, family, list_classes(workspace, family).canonical(name)):
        raise CrackscoutError(f"{name!r} has not been taught here")
