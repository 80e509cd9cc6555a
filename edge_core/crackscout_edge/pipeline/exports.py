"""Writing an inspection out. A report gets a number, and the workspace keeps it as it was issued."""

import math
from pathlib import Path

from crackscout_edge.ingest.pixels import encode_jpeg
from crackscout_edge.mapping.crack_map import CrackMap
from crackscout_edge.mapping.quantities import QuantityRow
from crackscout_edge.pipeline.carry_over import compare_inspection, survey_inspection
from crackscout_edge.pipeline.crack_maps import count_quantities, map_findings, map_survey, prepare_maps
from crackscout_edge.pipeline.road_survey import road_chapter, with_chainage
from crackscout_edge.pipeline.surfaces import draw_surface, lone_surfaces
from crackscout_edge.reports import document
from crackscout_edge.reports.contents import Report
from crackscout_edge.reports.illustrations import illustrate
from crackscout_edge.reports.tables import Layer, as_csv
from crackscout_edge.survey.elements import element_key
from crackscout_edge.survey.survey import Survey
from crackscout_edge.system.files import refuse_taken, write_atomically
from crackscout_edge.system.progress import Progress
from crackscout_edge.system.settings import Units
from crackscout_edge.workspace import issued_reports
from crackscout_edge.workspace.findings import findings_lock
from crackscout_edge.workspace.inspections import find_inspection, previous_inspection
from crackscout_edge.workspace.report_details import report_details
from crackscout_edge.workspace.workspace import Workspace

_UNDERLAY_PX = 4096


def write_quantities(workspace: Workspace, survey: Survey, crack_map: CrackMap, out: Path) -> None:
    """Writes each element's quantities as CSV."""
    rows = count_quantities(workspace, survey, crack_map)
    write_atomically(out, as_csv(rows, Layer("quantities", tuple(QuantityRow.__annotations__), ())), private=False)


def write_drawing(workspace: Workspace, crack_map: CrackMap, out: Path, progress: Progress, *, replace: bool) -> None:
    """Writes a DXF, and beside it each surface's picture, which that format can only refer to."""
    from crackscout_edge.reports.dxf import as_dxf  # ezdxf is slow to import

    paths = {each: out.with_name(f"{out.stem}-map-{each.number}.jpg") for each in crack_map.worth_drawing}
    refuse_taken(paths.values(), replace=replace or out.exists())  # a drawing that may be replaced takes its own along
    underlays = {}
    for done, (surface, path) in enumerate(paths.items(), 1):
        picture = draw_surface(workspace, surface, surface.width_px(_UNDERLAY_PX))
        write_atomically(path, encode_jpeg(picture, 88), private=False)
        underlays[surface.number] = path.name, (picture.shape[1], picture.shape[0])
        progress("Drawing", done, len(paths))
    write_atomically(out, as_dxf(crack_map, underlays), private=False)


def gather_report(
    workspace: Workspace, inspection_id: int, units: Units | None, confirmed_only: bool, progress: Progress
) -> tuple[Report, CrackMap]:
    """Returns what a report would say now, and where its findings are drawn. It compares with the previous visit."""
    inspection, details = find_inspection(workspace, inspection_id), report_details(workspace, inspection_id)
    if inspection and not inspection.has_surfaces:
        with findings_lock(workspace):
            survey = with_chainage(workspace, survey_inspection(workspace, inspection_id, progress).in_units(units))
            findings = survey.reported(confirmed_only=confirmed_only)
            drawn_on = map_findings(workspace, survey, findings, lone_surfaces(workspace, inspection_id))
            chapter = road_chapter(workspace, survey, confirmed_only, progress)
        findings.sort(key=lambda item: (element_key(item.element), (item.chainage or [math.inf])[0], item.id))
        return Report(survey, details, findings, None, (), None, chapter), drawn_on
    prepare_maps(workspace, inspection_id, progress)
    with findings_lock(workspace):
        has_previous = previous_inspection(workspace, inspection_id) is not None
        comparison = compare_inspection(workspace, inspection_id, units, progress) if has_previous else None
        survey, crack_map = map_survey(workspace, inspection_id, units, confirmed_only, progress)
    findings, quantities = [item.finding for item in crack_map.findings], count_quantities(workspace, survey, crack_map)
    return Report(survey, details, findings, crack_map, quantities, comparison, None), crack_map


def write_report(
    workspace: Workspace, report: Report, drawn_on: CrackMap, format: str, out: Path, progress: Progress, *, draft: bool
) -> int | None:
    """Writes a report and returns its number: none for a draft, and the last issue's if it says the same."""
    render, inspection = document.as_pdf if format == "pdf" else document.as_html, report.survey.inspection
    if draft:
        write_atomically(out, render(report, illustrate(workspace, report, drawn_on, progress), None), private=False)
        return None
    pictures = None
    while True:
        issue = issued_reports.issue_for(workspace, inspection, report.digest)
        if not (content := issued_reports.kept_report(workspace, issue.number, format)):
            pictures = pictures or illustrate(workspace, report, drawn_on, progress)
            content = render(report, pictures, issue)
        with workspace.writing():
            # Another process may have taken the number while this one was drawing.
            if issue.number == issued_reports.issue_for(workspace, inspection, report.digest).number:
                write_atomically(out, content, private=False)
                issued_reports.keep_report(workspace, issue, inspection, report.digest, report.data, format, content)
                return issue.number
