"""Bringing an inspection's stored findings up to date, and reading them.

Each step works out again only what a change has touched, and leaves in the workspace what the next must do. So an
interrupted run resumes, and the result is always what a run from nothing would give.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from crackscout_edge.survey.elements import WHOLE_SITE
from crackscout_edge.survey.finding import urgency
from crackscout_edge.survey.method import METHOD
from crackscout_edge.survey.survey import Survey
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.system.files import sha256
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_edge.workspace import bundles, findings, surveyed_frames
from crackscout_edge.workspace.added_classes import classes_of
from crackscout_edge.workspace.elements import load_elements
from crackscout_edge.workspace.frames import find_frames, original_path
from crackscout_edge.workspace.inspections import find_inspection
from crackscout_edge.workspace.workspace import Workspace


def basis_of(workspace: Workspace, family: str) -> str:
    """Returns a name for the model, heads, classes and methods that a family's findings come from."""
    bundle_id, heads = bundles.current_bundle_ids(workspace).get(family), bundles.current_heads(workspace, family)
    return sha256(
        f"{METHOD} {bundle_id} {heads and heads.id} {classes_of(workspace, family).model_dump_json()}".encode()
    )


@contextmanager
def current_findings(workspace: Workspace, inspection_id: int, progress: Progress = no_progress) -> Iterator[None]:
    """Brings the stored findings up to date. No other process works on them until the block ends."""
    with findings.findings_lock(workspace):
        if not (inspection := find_inspection(workspace, inspection_id)):
            raise CrackscoutError("that inspection has been forgotten")
        basis = basis_of(workspace, inspection.family)
        lacking = find_frames(workspace, frame_ids=surveyed_frames.lacking_originals(workspace, inspection_id))
        if returned := [stored.frame.id for stored in lacking if original_path(workspace, stored).exists()]:
            surveyed_frames.mark_stale(workspace, returned)
        if not findings.is_current(workspace, inspection_id, basis):
            _update(workspace, inspection_id, inspection.family, basis, progress)
        yield


def update_findings(workspace: Workspace, inspection_id: int, progress: Progress = no_progress) -> None:
    with current_findings(workspace, inspection_id, progress):
        pass


def _update(workspace: Workspace, inspection_id: int, family: str, basis: str, progress: Progress) -> None:
    # Imported here, so that listing findings that are current does not wait for scipy and ONNX Runtime.
    from crackscout_edge.pipeline.clusters import group_loose_sightings
    from crackscout_edge.pipeline.comparisons import compare_changed_frames
    from crackscout_edge.pipeline.registrations import register_frames
    from crackscout_edge.pipeline.sightings import measure_stale_frames, score_stale_frames
    from crackscout_edge.pipeline.surface_scales import scale_frames_by_surfaces

    stale = surveyed_frames.begin_survey(workspace, inspection_id, basis)
    if surveyed_frames.is_surveying(workspace, inspection_id):
        if score_stale_frames(workspace, family, stale, progress):
            stale = surveyed_frames.begin_survey(workspace, inspection_id, basis)
        classes = classes_of(workspace, family)
        frames = {stored.frame.id: stored for stored in find_frames(workspace, inspection_id=inspection_id)}
        measure_stale_frames(workspace, inspection_id, frames, stale, classes, family, progress)
        register_frames(workspace, inspection_id, frames, progress)
        scale_frames_by_surfaces(workspace, inspection_id, frames, progress)
        compare_changed_frames(workspace, inspection_id, frames, classes, progress)
    group_loose_sightings(workspace, inspection_id, family)


def load_survey(
    workspace: Workspace, inspection_id: int, progress: Progress = no_progress, previous: Survey | None = None
) -> Survey:
    """Returns an inspection's findings, without comparing visits. The unchanged of a `previous` survey are reused."""
    with current_findings(workspace, inspection_id, progress):
        by_serial = findings.load_findings(workspace, inspection_id, previous.by_serial if previous else {})
        inspection = find_inspection(workspace, inspection_id)
        coverage = surveyed_frames.coverage_of(workspace, inspection_id)
    assert inspection is not None
    found = sorted(by_serial.values(), key=urgency)
    releases = {bundle_id: manifest.release for bundle_id, manifest in bundles.manifests(workspace).items()}
    current, materials = bundles.current_bundle_ids(workspace).get(inspection.family), {item.material for item in found}
    classes = {item.name.casefold() for item in found if item.is_reported}
    units = load_elements(workspace, inspection_id).units()
    return Survey(
        units=units.get(WHOLE_SITE, workspace.settings.units),
        element_units=units,
        by_serial=by_serial,
        inspection_id=inspection_id,
        inspection=inspection,
        frames=coverage.frames,
        findings=[finding for finding in found if not (finding.outvoted or finding.doubtful)],
        doubtful=sorted((item for item in found if item.doubtful), key=lambda item: -(item.probability or 0)),
        outvoted=[finding for finding in found if finding.outvoted],
        not_assessed=coverage.not_assessed,
        not_joined=coverage.not_joined,
        by_other_model=sum(
            count for bundle_id, count in coverage.by_bundle.items() if current not in (None, bundle_id)
        ),
        models={bundle_id: releases.get(bundle_id) for bundle_id in sorted(coverage.by_bundle)},
        tables={name: table for name, table in workspace.settings.severity.items() if name in materials},
        area_tables={name: table for name, table in workspace.settings.area_severity.items() if name in classes},
    )
