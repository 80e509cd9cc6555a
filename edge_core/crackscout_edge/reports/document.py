"""The report as HTML and as PDF, from one template."""

import base64
import io
from collections import Counter
from collections.abc import Callable
from datetime import date
from importlib.metadata import version
from typing import Any

import jinja2

from crackscout_edge.reports.illustrations import Illustrations
from crackscout_edge.reports.rows import exact_width_words, file_name, length_words, size_words, width_words
from crackscout_edge.survey.finding import Finding
from crackscout_edge.survey.scale import NARROWEST_PX
from crackscout_edge.survey.survey import Survey
from crackscout_edge.system.settings import Units
from crackscout_edge.system.severity import SeverityTable

_MARGIN_PT = 46
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, ""), autoescape=True, undefined=jinja2.StrictUndefined
)


def as_html(survey: Survey, pictures: Illustrations, number: int) -> bytes:
    def inline(content: bytes, kind: str) -> str:
        return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"

    head, blocks = _render(survey, pictures, number, inline, paper=False)
    return "".join([head.lstrip(), *blocks, "</body></html>\n"]).encode()


def as_pdf(survey: Survey, pictures: Illustrations, number: int) -> bytes:
    import pymupdf  # slow to import, and only this needs it

    files, count = pymupdf.Archive(), Counter[str]()

    def archive(content: bytes, kind: str) -> str:
        count[kind] += 1
        files.add((content, name := f"{count[kind]}.{kind}"))
        return name

    head, blocks = _render(survey, pictures, number, archive, paper=True)
    page = pymupdf.paper_rect("letter" if survey.report_units == "us" else "a4")
    body = page + (_MARGIN_PT, _MARGIN_PT, -_MARGIN_PT, -_MARGIN_PT)  # noqa: RUF005  (a Rect, not a tuple)
    draft = io.BytesIO()
    writer = pymupdf.DocumentWriter(draft)
    device, top = writer.begin_page(page), body.y0
    for block in blocks:  # each is laid out alone, and moves to a new page rather than break
        story = pymupdf.Story(head + block, archive=files)
        more, filled = story.place((body.x0, top, body.x1, body.y1 + page.height))
        if top > body.y0 and (more or filled[3] > body.y1):
            writer.end_page()
            device, top = writer.begin_page(page), body.y0
        while True:
            more, filled = story.place((body.x0, top, body.x1, body.y1))
            story.draw(device)
            if not more:
                break
            writer.end_page()
            device, top = writer.begin_page(page), body.y0
        top = filled[3]
    writer.end_page()
    writer.close()
    with pymupdf.open(stream=draft.getvalue()) as document:
        for index in range(len(document)):
            footer = f"Inspection report {number}, page {index + 1} of {len(document)}"
            document[index].insert_text((body.x0, page.y1 - 26), footer, fontsize=8, color=(0.36, 0.4, 0.45))
        document.set_metadata(
            {"title": f"Inspection report {number}: {survey.inspection.site}", "creator": "crackscout"}
        )
        document.subset_fonts()
        return document.tobytes(deflate=True, garbage=1)


def _render(
    survey: Survey,
    pictures: Illustrations,
    number: int,
    place: Callable[[bytes, str], str],
    *,
    paper: bool,
) -> tuple[str, list[str]]:
    findings, units = [finding for finding in survey.findings if finding.is_reported], survey.report_units
    parts: Any = _TEMPLATES.get_template("report.html").make_module(
        {
            "paper": paper,
            "number": number,
            "issued": date.today(),
            "inspection": survey.inspection,
            "findings": findings,
            "unreviewed": sum(finding.state == "unreviewed" for finding in findings),
            "summary": _summary(survey, findings, units),
            "map": pictures.map and place(pictures.map, "png"),
            "not_assessed": [(file_name(path), reason) for path, reason in survey.not_assessed],
            "not_joined": list(map(file_name, survey.not_joined)),
            "narrowest_px": NARROWEST_PX,
            "tables": [(name, table.source, _table_words(table, units)) for name, table in survey.tables.items()],
        }
    )
    entries = (
        {
            "number": position,
            "id": finding.id,
            "title": finding.name.capitalize(),
            "state": finding.state,
            "picture": place(pictures.crops[finding.id], "jpeg"),
            "facts": _facts(finding, survey.units_of(finding)),
            "note": finding.note,
        }
        for position, finding in enumerate(findings, 1)
    )
    return str(parts.head()), [str(block) for block in (parts.opening(), *map(parts.entry, entries), parts.closing())]


def _summary(survey: Survey, findings: list[Finding], units: Units) -> list[tuple[str, str]]:
    def tally(names: list[str]) -> str:
        return ", ".join(f"{name}: {number}" for name, number in sorted(Counter(names).items())) or "none"

    lengths = Counter[str]()
    for finding in findings:
        lengths[finding.measures.unit] += round(finding.measures.length or 0)
    total = " and ".join(length_words(length, unit, units) for unit, length in sorted(lengths.items()) if length)
    states = Counter(finding.state for finding in survey.findings)
    releases = {None: "", 0: " seed"}
    models = ", ".join(
        f"{survey.inspection.family}{releases.get(release, f' release {release}')} ({key:.12})"
        for key, release in survey.models.items()
    )
    return [
        ("Findings", f"{len(findings)} ({tally([finding.name for finding in findings])})"),
        (
            "Review",
            f"{states['confirmed']} confirmed, {states['unreviewed']} not reviewed; "
            f"{states['rejected']} rejected and left out",
        ),
        (
            "Left\N{NO-BREAK SPACE}out",
            f"{len(survey.doubtful)} doubtful detections, which the model takes for no defect; "
            f"{len(survey.outvoted)} detections that most views of the same place do not show",
        ),
        ("Severity", tally([finding.severity or "not rated" for finding in findings])),
        ("Crack\N{NO-BREAK SPACE}length", total or "none measured"),
        ("Frames", f"{survey.frames} read; {len(survey.not_assessed)} could not be assessed"),
        ("Model", f"{models or 'none'}, in crackscout {version('crackscout')}"),
    ]


def _facts(finding: Finding, units: Units) -> list[tuple[str, str]]:
    measures, position, gauged, views = finding.measures, finding.position, finding.gauged_width_mm, finding.views
    severity = f"{finding.suggested_severity} (suggested)" if finding.suggested_severity else "not rated"
    if finding.stated_severity:
        severity = f"{finding.stated_severity} (set by the reviewer)"
    shape = [finding.orientation and f"{finding.orientation} in the picture", "branched" if finding.branches else None]
    is_line = measures.length is not None
    facts = {
        "Element": finding.element,
        "Severity": severity,
        "Gauged width": exact_width_words(gauged, units) if gauged else None,
        "Greatest width": width_words(measures.max_width, measures.unit, units) if is_line else None,
        "Mean width": width_words(measures.mean_width, measures.unit, units) if measures.mean_width else None,
        "Length" if is_line else "Area" if measures.area else "Size": ", ".join(
            filter(None, [size_words(finding, units), *shape])
        ),
        "Scale": measures.scale_source or "none known",
        f"Position of the {position.of if position else ''}": position and f"{position.lat:.6f}, {position.lon:.6f}",
        "Picture": file_name(finding.best_view.path) + (f", best of {views} views" if views > 1 else ""),
    }
    return [(heading, value) for heading, value in facts.items() if value]


def _table_words(table: SeverityTable, units: Units) -> str:
    limited = [
        f"{state.name} {'below' if state.below_mm else 'up to'} {exact_width_words(state.limit_mm, units)}"
        for state in table.states[:-1]
    ]
    return ", ".join([*limited, f"{table.states[-1].name} above that"])
