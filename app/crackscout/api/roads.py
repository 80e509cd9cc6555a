"""A road by chainage: its alignment, the camera's view of its lane, and its sections."""

import datetime
import logging
from pathlib import Path
from typing import get_args

from pydantic import ValidationError

from crackscout.api.output_files import output_file
from crackscout_edge.geometry.centre_lines import distances_along
from crackscout_edge.pipeline.carry_over import survey_inspection
from crackscout_edge.pipeline.lane_marking import mark_lane as mark_lane
from crackscout_edge.pipeline.road_survey import compare_roads, road_survey_of
from crackscout_edge.reports.road_listings import road_caveats
from crackscout_edge.reports.road_rows import DistressRow as DistressRow
from crackscout_edge.reports.road_rows import RoadRow as RoadRow
from crackscout_edge.reports.road_rows import SectionChange as SectionChange
from crackscout_edge.reports.road_rows import SectionRow as SectionRow
from crackscout_edge.reports.road_rows import distress_rows, section_row
from crackscout_edge.reports.road_tables import RoadFormat as RoadFormat
from crackscout_edge.reports.road_tables import distress_file, section_file
from crackscout_edge.roads.alignment import earth_centred
from crackscout_edge.roads.alignment_files import read_alignment
from crackscout_edge.roads.sections import RoadSurvey as RoadSurvey
from crackscout_edge.survey.survey import Survey
from crackscout_edge.system.errors import CrackscoutError, first_problem
from crackscout_edge.system.files import PathLike, write_atomically
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_edge.workspace.inspections import (
    find_inspection,
    latest_inspection,
    one_inspection,
    previous_inspection,
    select_inspections,
)
from crackscout_edge.workspace.road_sites import RoadSite, load_road_site, save_road_site
from crackscout_edge.workspace.workspace import Workspace

_log = logging.getLogger(__name__)


def set_road(
    workspace: Workspace,
    site: str | None = None,
    *,
    alignment: PathLike | None = None,
    follow_drive: bool = False,
    reverse: bool = False,
    start_m: float | None = None,
    section_m: float | None = None,
) -> RoadRow:
    """Sets what is given for all of a road's inspections, and returns what holds now.

    `alignment` is a GeoJSON or GPX file, `follow_drive` removes it again, and `reverse` makes its end its start.
    """
    if len(names := {item.site for item in select_inspections(workspace, site).values() if item.family == "road"}) != 1:
        raise CrackscoutError(
            f"choose one road with --site: {', '.join(map(repr, sorted(names)))}"
            if names
            else f"{repr(site) if site else 'no site'} was {'not ' if site else ''}scanned with --model road"
        )
    if alignment and follow_drive:
        raise CrackscoutError("give an alignment or follow the drive, not both")
    imported = read_alignment(Path(alignment)).tolist() if alignment else None
    with workspace.writing():
        road = load_road_site(workspace, name := names.pop())
        line = () if follow_drive else imported or road.line
        if reverse and not line:
            raise CrackscoutError("only an imported alignment can be reversed")
        given = {"line": line[:: -1 if reverse else 1], "start_m": start_m, "section_m": section_m}
        try:
            wanted = RoadSite.model_validate(dict(road) | {key: new for key, new in given.items() if new is not None})
        except ValidationError as error:
            raise CrackscoutError(first_problem(error)) from error
        if wanted != road:
            save_road_site(workspace, name, wanted)
    length_m = round(float(distances_along(earth_centred(wanted.line))[-1]), 1) if wanted.line else None
    return {"site": name, "alignment_m": length_m, "start_m": wanted.start_m, "section_m": wanted.section_m}


def survey_road(workspace: Workspace, inspection_id: int, progress: Progress = no_progress) -> RoadSurvey:
    """Returns an inspection's sections and distresses, with what was not surveyed."""
    survey = _survey(workspace, inspection_id, progress)
    return road_survey_of(workspace, survey, survey.reported(confirmed_only=False))


def list_sections(
    workspace: Workspace,
    *,
    site: str | None = None,
    date: datetime.date | None = None,
    progress: Progress = no_progress,
) -> list[SectionRow]:
    """Returns a row for each section of each lane that one inspection drove."""
    road = _chosen_road(workspace, site, date, progress)
    return [section_row(road, section) for section in road.sections]


def list_distresses(
    workspace: Workspace,
    *,
    site: str | None = None,
    date: datetime.date | None = None,
    progress: Progress = no_progress,
) -> list[DistressRow]:
    """Returns one inspection's reported findings in order of chainage."""
    return distress_rows(_chosen_road(workspace, site, date, progress))


def export_sections(
    workspace: Workspace,
    format: RoadFormat,
    out: PathLike,
    *,
    site: str | None = None,
    date: datetime.date | None = None,
    distresses: bool = False,
    replace: bool = False,
    progress: Progress = no_progress,
) -> None:
    """Writes one inspection's sections as lines, or its `distresses` as points."""
    if format not in get_args(RoadFormat):
        raise CrackscoutError(f"sections are written as {', '.join(get_args(RoadFormat))}, not {format!r}")
    with output_file(workspace, out, replace=replace) as path:
        road = _chosen_road(workspace, site, date, progress)
        write_atomically(path, (distress_file if distresses else section_file)(road, format), private=False)


def compare_sections(
    workspace: Workspace,
    *,
    site: str | None = None,
    date: datetime.date | None = None,
    since: datetime.date | None = None,
    progress: Progress = no_progress,
) -> list[SectionChange]:
    """Compares a road's latest inspection, or that of `date`, with the one before, or that of `since`."""
    number, inspection = latest_inspection(workspace, site, date)
    earlier = one_inspection(workspace, inspection.site, since)[0] if since else previous_inspection(workspace, number)
    if not earlier:
        raise CrackscoutError(f"{inspection.site!r} has no inspection before that of {inspection.day}")
    surveys = (_survey(workspace, each, progress) for each in (earlier, number))
    if not (changes := compare_roads(workspace, *surveys, confirmed_only=False)):
        raise CrackscoutError("those inspections have no lane in common, or no positions")
    return changes


def _survey(workspace: Workspace, inspection_id: int, progress: Progress) -> Survey:
    if (inspection := find_inspection(workspace, inspection_id)) and inspection.family != "road":
        raise CrackscoutError(f"only a road has sections, and {inspection.site!r} uses the {inspection.family} model")
    return survey_inspection(workspace, inspection_id, progress)


def _chosen_road(workspace: Workspace, site: str | None, date: datetime.date | None, progress: Progress) -> RoadSurvey:
    road = survey_road(workspace, one_inspection(workspace, site, date)[0], progress)
    for words in road_caveats(road):
        _log.warning("%s: %s", road.inspection, words)
    return road
