"""A report's blocks of HTML, in reading order: the cover, each element, and how to read it."""

import io
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import groupby

import PIL.Image

from crackscout_edge.mapping.quantities import QuantityRow
from crackscout_edge.mapping.surface import Surface
from crackscout_edge.reports import drawing, summary
from crackscout_edge.reports.change_rows import change_words
from crackscout_edge.reports.chapter import Embed
from crackscout_edge.reports.contents import Report
from crackscout_edge.reports.finding_text import cells_of, facts_of
from crackscout_edge.reports.illustrations import Illustrations
from crackscout_edge.reports.map_sheets import map_caption
from crackscout_edge.reports.road_words import chainage_words
from crackscout_edge.reports.rows import file_name
from crackscout_edge.reports.templates import SCREEN_PX_PER_POINT, in_blocks, load_macros
from crackscout_edge.reports.units import length_words
from crackscout_edge.survey.elements import element_key
from crackscout_edge.survey.finding import Finding
from crackscout_edge.survey.scale import NARROWEST_PX, RESOLVED_PX
from crackscout_edge.survey.standard_elements import STANDARD_ELEMENTS
from crackscout_edge.workspace.issued_reports import Issue

_LOGO_POINTS = 170, 54


def title_of(issue: Issue | None) -> str:
    return f"Inspection report {issue.number}" if issue else "DRAFT, not issued"


def report_blocks(
    report: Report, pictures: Illustrations, issue: Issue | None, embed: Embed, *, paper: bool
) -> tuple[str, list[str]]:
    """Returns the document's head, and its blocks."""
    writer = _Writer(report, pictures, issue, embed, paper)
    chapter = report.chapter.blocks(embed, paper) if report.chapter else []
    return str(writer.parts.head()), list(map(str, [*writer.cover(), *chapter, *writer.elements(), *writer.closing()]))


class _Writer:
    def __init__(self, report: Report, pictures: Illustrations, issue: Issue | None, embed: Embed, paper: bool) -> None:
        self._report, self._pictures, self._embed, self._paper = report, pictures, embed, paper
        self.parts = load_macros(
            "report.html",
            paper=paper,
            zoom=1 if paper else SCREEN_PX_PER_POINT,
            title=title_of(issue),
            issued=issue and issue.issued_at.astimezone().date(),
            today=date.today(),
            inspection=report.survey.inspection,
            previous=report.comparison and report.comparison.previous,
            details=report.details,
            key=[(drawing.as_hex(drawing.STATE_COLOURS[state]), words) for state, words in drawing.STATE_WORDS.items()],
            has_unreviewed=any(item.state == "unreviewed" for item in report.findings),
            has_maps=report.crack_map is not None,
            rates_spacing=bool(report.crack_map and report.crack_map.rated_by_spacing),
        )
        self._mapped = {item.finding.id: item for item in (report.crack_map.findings if report.crack_map else ())}
        self._sheet_of = {
            item.finding.id: sheet.name
            for number, sheets in pictures.sheets.items()
            for sheet in sheets
            for item in sheet.findings
            if item.surface == number
        }

    def _figure(self, kind: str, key: str) -> tuple[str, int, int] | None:
        figure = self._pictures.figures.get((kind, key))
        return (self._embed(figure.jpeg, "jpeg"), *figure.size) if figure else None

    def cover(self) -> Iterator[str]:
        report, logo = self._report, None
        if content := report.details.get("logo"):
            width, height = PIL.Image.open(io.BytesIO(content)).size
            shrink = min(_LOGO_POINTS[0] / width, _LOGO_POINTS[1] / height)
            logo = self._embed(content, "png"), width * shrink, height * shrink
        unreviewed = sum(item.state == "unreviewed" for item in report.findings)
        yield self.parts.cover(logo, unreviewed, len(report.findings))
        yield self.parts.summary(summary.summary_of(report))
        if recommendations := report.details.get("recommendations"):
            yield self.parts.words("Recommendations", recommendations)
        elements = [row for row in report.quantities if not row["defect"]]
        for place, rows in enumerate(in_blocks(elements, self._paper)):
            yield self.parts.condition(rows, "Condition of the elements" * (not place))
        if elements:
            yield self.parts.remarks(summary.quantity_remarks(elements))
        questions = [(report.numbers[item.id], item) for item in report.findings if item.question]
        for place, asked in enumerate(in_blocks(questions, self._paper)):
            yield self.parts.questions(asked, not place)
        if self._pictures.site_map and not any(item.chainage for item in report.findings):  # sections have their own
            yield self.parts.site_map(self._embed(self._pictures.site_map, "png"))

    def elements(self) -> Iterator[str]:
        report = self._report
        findings = {key: list(own) for key, own in groupby(report.findings, lambda item: element_key(item.element))}
        surfaces, quantities, pictured = defaultdict(list), defaultdict(list), {item.id for item in report.pictured}
        for surface in report.crack_map.worth_drawing if report.crack_map else ():
            surfaces[element_key(surface.element)].append(surface)
        for row in report.quantities:
            quantities[element_key(row["element"])].append(row)
        keys = sorted(findings.keys() | surfaces.keys())
        for key in keys:
            own = findings.get(key, [])
            name = (surfaces[key] or own)[0].element or ("Photos of no named element" if len(keys) > 1 else "Findings")
            blocks = [*(block for surface in surfaces[key] for block in self._maps(surface)), *self._table(own)]
            yield self.parts.element(name, _kind_of(quantities[key]), quantities[key], bool(own)) + blocks[0]
            yield from blocks[1:]
            yield from (block for item in own if item.id in pictured for block in self._entry(item))

    def _maps(self, surface: Surface) -> Iterator[str]:
        assert self._report.crack_map
        units, holes = self._report.crack_map.units[surface.number], self._report.holes.get(surface.number, [])
        for place, sheet in enumerate(self._pictures.sheets[surface.number]):
            caption = f"Part of map {surface.number}." if place else map_caption(surface, holes, units)
            yield self.parts.map(
                sheet.name, self._figure("sheet", sheet.name), caption, bool(sheet.findings or sheet.parts)
            )

    def _table(self, findings: Sequence[Finding]) -> list[str]:
        survey, rows = self._report.survey, []
        for item in findings:
            change = self._report.changes.get(item.id)
            cells = cells_of(item, survey.units_of(item)) | {
                "number": self._report.numbers[item.id],
                "colour": drawing.as_hex(drawing.STATE_COLOURS[item.condition_state]),
                "where": self._where(item),
                "change": change.kind if change else "",
            }
            rows.append(cells)
        return [self.parts.findings(part) for part in in_blocks(rows, self._paper)] or [self.parts.findings([])]

    def _where(self, finding: Finding) -> str:
        """Returns its map, and its distances from that map's left and bottom edges. Else its chainage or photo."""
        if chainage := finding.chainage:
            return f"{chainage_words(chainage.from_m, self._report.survey.report_units)} {chainage.direction}"
        if not (item := self._mapped.get(finding.id)) or not self._report.crack_map:
            return file_name(finding.best_view.path)
        surface, units = self._report.crack_map.surfaces[item.surface - 1], self._report.survey.units_of(finding)
        x, y = item.anchor_on(surface.number).tolist()
        right, up = (length_words(max(0, each), surface.unit, units) for each in (x, surface.size[1] - y))
        return f"{self._sheet_of[finding.id]}: {right}, {up}"

    def _entry(self, finding: Finding) -> Iterator[str]:
        report, units = self._report, self._report.survey.units_of(finding)
        change = report.changes.get(finding.id)
        yield self.parts.entry(
            report.numbers[finding.id],
            finding,
            facts_of(finding, units, self._where(finding) if finding.id in self._mapped or finding.chainage else None),
            self._figure("finding", finding.id),
            change and change_words(change, units),
        )
        if change and (figure := self._figure("change", change.id)):
            yield self.parts.before_and_after(figure, f"No. {report.numbers[finding.id]}")

    def closing(self) -> Iterator[str]:
        report, survey = self._report, self._report.survey
        for place, change in enumerate(report.unlisted):
            words = change_words(change, survey.units_of(change.finding))
            before = cells_of(change.earlier[0], survey.units_of(change.finding))
            yield self.parts.unlisted(not place, change, before, words, self._figure("change", change.id))
        by_reason = defaultdict(list)
        for path, reason in survey.not_assessed:
            by_reason[reason].append(file_name(path))
        not_assessed = [(", ".join(names), reason) for reason, names in by_reason.items()]
        yield self.parts.gaps(not_assessed, list(map(file_name, survey.not_joined)) if survey.frames > 1 else [])
        narrowest_px = RESOLVED_PX if any(item.pieces for item in report.findings) else NARROWEST_PX
        yield self.parts.closing(summary.method_of(report), summary.table_words(report), narrowest_px)


def _kind_of(rows: Sequence[QuantityRow]) -> str:
    if not rows or not (number := rows[0]["number"]):
        return ""
    return f"Element {number}" + (f", {STANDARD_ELEMENTS[number].name.lower()}" if number in STANDARD_ELEMENTS else "")
