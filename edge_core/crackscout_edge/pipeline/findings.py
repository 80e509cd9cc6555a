"""An inspection's findings, worked out from all its frames, labels and verdicts."""

from crackscout_edge.inference.classes import Classes
from crackscout_edge.pipeline.finding_ids import assign_ids
from crackscout_edge.pipeline.sightings import Gathered, gather
from crackscout_edge.survey.finding import Finding, choose_best_view, describe
from crackscout_edge.survey.merging import merge, views_of
from crackscout_edge.survey.survey import Survey
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_edge.workspace.added_classes import with_added_classes
from crackscout_edge.workspace.bundles import current_bundle_ids, manifests
from crackscout_edge.workspace.inspections import list_inspections
from crackscout_edge.workspace.revisions import current_verdicts
from crackscout_edge.workspace.workspace import Workspace


def classes_of(workspace: Workspace, family: str) -> Classes:
    bundle_id = current_bundle_ids(workspace).get(family)
    if not bundle_id:
        return Classes(defects=(), segments=("crack",))
    return with_added_classes(workspace, manifests(workspace)[bundle_id]).design.classes


def survey_inspection(workspace: Workspace, inspection_id: int, progress: Progress = no_progress) -> Survey:
    inspection, tables = list_inspections(workspace)[inspection_id], workspace.settings.severity
    gathered = gather(workspace, inspection_id, classes_of(workspace, inspection.family), progress)
    views = views_of(gathered)
    defects = merge(gathered, views)
    duplicates = set(workspace.column("select frame_id from rankings where status = 'duplicate'"))
    duplicates -= gathered.labels.keys()
    findings = [
        describe(finding_id, defect, choose_best_view(defect, duplicates), inspection.family, tables)
        for finding_id, defect in zip(
            assign_ids(workspace, inspection_id, defects, set(current_verdicts(workspace))), defects, strict=True
        )
    ]
    findings.sort(key=_urgency)
    outvoted = [finding for finding in findings if finding.defect.outvoted]
    findings = [finding for finding in findings if not finding.defect.outvoted]
    _record_evidence(workspace, inspection_id, findings)

    showing = {sighting.frame.id: sighting.frame for finding in findings for sighting in finding.defect.sightings}
    releases = {bundle_id: manifest.release for bundle_id, manifest in manifests(workspace).items()}
    materials = {finding.material for finding in findings}
    return Survey(
        inspection=inspection,
        frames=[stored.frame for stored in gathered.frames.values()],
        findings=findings,
        outvoted=outvoted,
        not_assessed=_not_assessed(workspace, inspection_id, gathered),
        not_joined=sorted(
            (frame for key, frame in showing.items() if len(views[key]) == 1 < len(showing)),
            key=lambda frame: frame.path,
        ),
        models={bundle_id: releases.get(bundle_id) for bundle_id in sorted(gathered.bundle_ids)},
        tables={name: table for name, table in tables.items() if name in materials},
        views=views,
    )


def _urgency(finding: Finding) -> tuple[object, ...]:
    measures, gauged = finding.measures, finding.verdict.gauged_width_mm if finding.verdict else None
    width = gauged or (measures.max_width.best if measures.max_width else None) or 0
    return (
        finding.state == "rejected",
        measures.unit != "mm" and not gauged,
        -width,
        -(measures.length or 0),
        finding.id,
    )


def _record_evidence(workspace: Workspace, inspection_id: int, findings: list[Finding]) -> None:
    """Sync sends these originals whatever their score."""
    best_views = {(finding.best_view.frame.id,) for finding in findings if finding.state != "rejected"}
    with workspace.writing():
        workspace.sql(
            "delete from evidence where frame_id in (select id from frames where inspection_id = ?)", inspection_id
        )
        workspace.sql_many("insert into evidence values (?)", list(best_views))


def _not_assessed(workspace: Workspace, inspection_id: int, gathered: Gathered) -> list[tuple[str, str]]:
    reasons = {key: ", ".join(stored.frame.stats.quality) for key, stored in gathered.frames.items()}
    reasons |= {key: "thermal" for key, stored in gathered.frames.items() if stored.frame.capture.thermal}
    reasons |= dict.fromkeys(gathered.unscored, "not scored")
    unreadable = workspace.sql("select path, reason from unreadable where inspection_id = ?", inspection_id).fetchall()
    return sorted([*unreadable, *((gathered.frames[key].frame.path, why) for key, why in reasons.items() if why)])
