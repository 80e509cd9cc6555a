"""A report's pictures, drawn so that each photo is decoded about once."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from crackscout_edge.geometry.arrays import Image
from crackscout_edge.ingest.pixels import encode_jpeg
from crackscout_edge.mapping.crack_map import CrackMap
from crackscout_edge.mapping.mosaic import Reader
from crackscout_edge.reports.contents import Report
from crackscout_edge.reports.finding_pictures import draw_before_and_after, draw_finding
from crackscout_edge.reports.map_sheets import PX_PER_POINT, Sheet, draw_sheet, plan_sheets
from crackscout_edge.reports.site_map import draw_site_map
from crackscout_edge.system.parallel import map_in_order
from crackscout_edge.system.progress import Progress
from crackscout_edge.workspace.frames import find_frames
from crackscout_edge.workspace.pixels import FramePictures, decoding_threads
from crackscout_edge.workspace.workspace import Workspace

_Key = tuple[str, str]  # "finding" or "change" and an id, or "sheet" and a name
_Jobs = dict[_Key, Callable[[Reader], Image | None]]


class Figure(NamedTuple):
    jpeg: bytes
    size: tuple[int, int]  # on paper, in points


class Illustrations(NamedTuple):
    figures: dict[_Key, Figure]
    sheets: dict[int, list[Sheet]]  # by surface
    site_map: bytes | None  # PNG


def illustrate(workspace: Workspace, report: Report, drawn_on: CrackMap, progress: Progress) -> Illustrations:
    """Draws a report's pictures. `drawn_on` places the findings: for a road, on each photo by itself."""
    jobs = defaultdict[str, _Jobs](dict)  # by the photo that they need
    surfaces = {each.number: each for each in drawn_on.surfaces}
    mapped = {item.finding.id: item for item in drawn_on.findings}
    for finding in report.pictured:
        item, units, own = mapped[finding.id], report.survey.units_of(finding), jobs[finding.best_view.frame_id]
        own["finding", finding.id] = partial(draw_finding, surfaces[item.surface], item, units)
    for change in (*report.changes.values(), *report.unlisted):
        if change.kind in ("new", "grown", "not found"):
            units, own = report.survey.units_of(change.finding), jobs[change.finding.best_view.frame_id]
            own["change", change.id] = partial(draw_before_and_after, change, units)
    sheets = {}
    for surface in report.crack_map.worth_drawing if report.crack_map else ():
        findings, holes = drawn_on.on(surface), report.holes.get(surface.number, ())
        sheets[surface.number] = plan_sheets(surface, findings)
        for sheet in sheets[surface.number]:
            own = jobs[surface.best_frame(np.reshape(sheet.xyxy, (2, 2)).mean(axis=0)) or sheet.name]
            own["sheet", sheet.name] = partial(draw_sheet, drawn_on, surface, sheet, holes)

    def draw(group: _Jobs) -> dict[_Key, Figure]:
        read = FramePictures(workspace).read
        return {key: _figure(picture) for key, job in group.items() if (picture := job(read)) is not None}

    figures: dict[_Key, Figure] = {}
    for done, drawn in enumerate(map_in_order(draw, jobs.values(), decoding_threads(workspace)), 1):
        figures |= drawn
        progress("Drawing", done, len(jobs))
    if len(sheets) == 1:  # its one map places the findings better than positions can
        return Illustrations(figures, sheets, None)
    captures = (stored.frame.capture for stored in find_frames(workspace, inspection_id=report.survey.inspection_id))
    return Illustrations(figures, sheets, draw_site_map(report.findings, captures, report.survey.report_units))


def _figure(picture: Image) -> Figure:
    height, width = (round(side / PX_PER_POINT) for side in picture.shape[:2])
    return Figure(encode_jpeg(picture, 85), (width, height))
