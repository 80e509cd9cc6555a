"""An inspection's findings by chainage and section. Nothing of it is stored, as the alignment may change at will."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from crackscout_edge.pipeline.carry_over import survey_inspection
from crackscout_edge.pipeline.road_tracking import grounds_of, runs_of, shifts_of
from crackscout_edge.reports.chapter import Chapter
from crackscout_edge.reports.road_pages import road_pages
from crackscout_edge.reports.road_rows import SectionChange, distress_rows, section_changes
from crackscout_edge.roads.alignment import Alignment, earth_centred
from crackscout_edge.roads.chainage import Course, along_alignment, along_drive
from crackscout_edge.roads.distresses import as_distress
from crackscout_edge.roads.ground import Ground, why_no_ground
from crackscout_edge.roads.lanes import USUAL_SIGHT_M, driven_lanes
from crackscout_edge.roads.sections import RoadSurvey, section_bounds, tally_sections
from crackscout_edge.survey.finding import Chainage, Finding, Position
from crackscout_edge.survey.survey import Survey
from crackscout_edge.survey.views import Registration
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.system.progress import Progress
from crackscout_edge.workspace.frames import StoredFrame, find_frames
from crackscout_edge.workspace.inspections import previous_inspection
from crackscout_edge.workspace.matches import load_registrations
from crackscout_edge.workspace.moves import Pair
from crackscout_edge.workspace.road_sites import load_road_site
from crackscout_edge.workspace.workspace import Workspace

_log = logging.getLogger(__name__)


def road_survey_of(
    workspace: Workspace, survey: Survey, findings: Iterable[Finding], along: Alignment | None = None
) -> RoadSurvey:
    """Places some of a survey's `findings` along the site's alignment, or else `along` or the drive."""
    site = load_road_site(workspace, survey.inspection.site)
    stored = [
        item for item in find_frames(workspace, inspection_id=survey.inspection_id) if not item.frame.capture.thermal
    ]
    frames, grounds = {item.frame.id: item.frame for item in stored}, grounds_of(stored)
    registered = load_registrations(workspace, survey.inspection_id)
    located = (run for run in runs_of(stored, grounds) if run[0].frame.capture.lat is not None)
    courses = [_course_of(run, registered, grounds) for run in located]
    alignment = Alignment(earth_centred(site.line), site.start_m) if site.line else along
    if alignment:
        passes = along_alignment(courses, alignment)
    else:
        last = grounds.get(courses[-1].frame_ids[-1]) if courses else None
        alignment, passes = along_drive(courses, site.start_m, last.far_m if last else USUAL_SIGHT_M) or (None, [])
    unassessed = {path for path, reason in survey.not_assessed if not reason.startswith("without its file")}
    lanes, viewpoints = driven_lanes(passes, frames, {key for key, frame in frames.items() if frame.path in unassessed})
    placed = {finding.site_id: as_distress(finding, viewpoints) for finding in findings}
    distresses = sorted(filter(None, placed.values()), key=lambda item: (item.from_m, item.finding.id))
    return RoadSurvey(
        inspection_id=survey.inspection_id,
        inspection=survey.inspection,
        units=survey.report_units,
        alignment=alignment,
        is_imported=bool(site.line),
        section_m=site.section_m,
        lanes=lanes,
        sections=tally_sections(section_bounds(alignment, site.section_m), lanes, distresses) if alignment else [],
        distresses=distresses,
        unplaced=[finding_id for finding_id, distress in placed.items() if not distress],
        frames_off_alignment=len(frames) - len(viewpoints),
        without_ground=dict(Counter(filter(None, map(why_no_ground, frames.values())))),
    )


def _course_of(
    run: Sequence[StoredFrame], registered: Mapping[Pair, Registration], grounds: Mapping[str, Ground]
) -> Course:
    pairs = list(pairwise(item.frame.id for item in run))
    own = {key: registered[key] for pair in pairs for key in (pair, pair[::-1]) if key in registered}
    shifts = shifts_of(own, grounds)
    steps = (shifts.get(first, {}).get(second) for first, second in pairs)
    seen_m = np.array([step.ahead_m if step and step.is_seen else np.nan for step in steps])
    return Course.of([item.shot for item in run], seen_m)


def with_chainage(workspace: Workspace, survey: Survey) -> Survey:
    """Returns a road's survey with each finding's chainage, and its own position in place of the camera's."""
    try:
        rows = {row["id"]: row for row in distress_rows(road_survey_of(workspace, survey, survey.findings))}
    except CrackscoutError as error:  # a wild fix must not keep the findings from being listed
        _log.warning("%s has no chainage: %s.", survey.inspection, error)
        return survey

    def placed(finding: Finding) -> Finding:
        if not (row := rows.get(finding.site_id)):
            return finding
        position = Position(row["lat"], row["lon"], None, "defect") if finding.pieces else finding.position
        chainage = Chainage(row["from_m"], row["to_m"], row["direction"], row["section_from_m"])
        return replace(finding, chainage=chainage, position=position)

    return replace(survey, findings=list(map(placed, survey.findings)))


def road_chapter(workspace: Workspace, survey: Survey, confirmed_only: bool, progress: Progress) -> Chapter:
    """Returns a report's pages on the sections, with their changes since the previous inspection."""
    road = road_survey_of(workspace, survey, survey.reported(confirmed_only=confirmed_only))
    if not (earlier_id := previous_inspection(workspace, survey.inspection_id)):
        return road_pages(road, [])
    earlier = survey_inspection(workspace, earlier_id, progress)
    return road_pages(road, compare_roads(workspace, earlier, survey, confirmed_only=confirmed_only))


def compare_roads(workspace: Workspace, earlier: Survey, later: Survey, *, confirmed_only: bool) -> list[SectionChange]:
    """Returns each section's change. With no imported alignment, the earlier drive gives both their chainage."""
    before = road_survey_of(workspace, earlier, earlier.reported(confirmed_only=confirmed_only))
    after = road_survey_of(workspace, later, later.reported(confirmed_only=confirmed_only), before.alignment)
    return section_changes(before, after)
