"""Reviewing an inspection's findings, setting the scale, and issuing its report."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtWidgets import QLineEdit

from crackscout import (
    Annotation,
    FrameQuery,
    InspectionRow,
    add_finding,
    find_frames,
    findings_version,
    outline_of,
    resolve_frame,
    tag_frames,
)
from crackscout.gui import dialogs, jobs, layers, theme
from crackscout.gui.canvas import Canvas, Point, Tool
from crackscout.gui.page import Page
from crackscout.gui.pictures import Picture
from crackscout.gui.session import Session
from crackscout.gui.state import findings
from crackscout.gui.state.findings import FindingTable, TableRow
from crackscout.gui.tools import ClicksTool, DragTool
from crackscout.gui.widgets import (
    STRETCH,
    Table,
    button,
    choice,
    column,
    framed,
    menu_button,
    offer,
    row,
    shortcut,
    text,
)
from crackscout.phrases import parse_date, parse_positive
from crackscout_edge.geometry.arrays import Box
from crackscout_edge.reports.rows import MM_PER_INCH
from crackscout_edge.system.errors import CrackscoutError

_FORMATS = {"pdf": "PDF report", "html": "HTML report", "csv": "Spreadsheet (CSV)", "geojson": "GeoJSON", "kml": "KML"}
_SCALE_TAGS = {
    "standoff_m": "The camera's distance from the surface, in metres",
    "focal_35mm": "The lens's 35 mm equivalent focal length, in millimetres",
    "mm_per_px": "Millimetres to a pixel",
}
_OUTRANKED_BY = {"standoff_m": {"mm_per_px": ""}}  # which must go, or the new value would change nothing


class FindingsPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.rows: dict[str, TableRow] = {}
        self._inspections: dict[str, InspectionRow] = {}
        self._surveyed: object = None
        self._shown: TableRow | None = None
        self._findings = FindingTable([], [], "", "")
        self._mm_per_unit, unit = (MM_PER_INCH, "in") if self.workspace.settings.units == "us" else (1.0, "mm")
        self.inspection, self.summary = choice([], self.refresh, "Inspection"), text(role="muted", wrap=False)
        self.inspection.setSizeAdjustPolicy(self.inspection.SizeAdjustPolicy.AdjustToContents)
        self.inspection.setMaximumWidth(340)
        self.table = Table("Class", "Real?", "State", "Severity", "Size", "Greatest width", on_choice=self._show_chosen)
        self.doubtful = button("Doubtful (0)", self._fill, checkable=True)
        self.doubtful.setToolTip("Show what the model takes for no defect. Confirm one to make it a finding.")
        self.canvas, self._hint = Canvas(), text(role="danger")
        self.note, self.gauged = QLineEdit(placeholderText="Note"), QLineEdit(placeholderText=f"Gauged width, {unit}")
        self.severity = choice([], lambda: self._amend(severity=self.severity.currentData()), "Severity")
        self.note.editingFinished.connect(lambda: self._typed(self.note, lambda words: {"note": words}))
        self.gauged.editingFinished.connect(lambda: self._typed(self.gauged, self._gauged))
        confirm = button("Confirm (C)", partial(self._amend, state="confirmed"), "primary")
        reject = button("Reject (X)", partial(self._amend, state="rejected"))
        hide = button("Hide (H)", lambda: self.canvas.hide_layers(hide.isChecked()), checkable=True)
        for keys, target in {"C": confirm, "X": reject, "H": hide}.items():
            shortcut(self, keys, target.click)
        shortcut(self, "Escape", partial(self._use, Tool()))
        edits = {
            "Merge the two chosen": self._merge,
            "Split off a part…": self._ask_for_part,
            "Add a missed crack…": self._ask_for_crack,
        }
        scales = {"Draw a line of known length…": self._ask_for_line} | {
            f"{words}…": partial(self._state_scale, tag) for tag, words in _SCALE_TAGS.items()
        }
        reports = {f"{words}…": partial(self._export, kind) for kind, words in _FORMATS.items()}
        self.overruled = text(role="muted")
        self.overruled.hide()
        self._detail = framed(
            column(
                *(self._hint, self.canvas, row(confirm, reject, hide, menu_button("Edit", edits))),
                *(row(self.gauged, self.severity), self.note, self.overruled),
                grow=self.canvas,
            )
        )
        self.scale_hint = text(role="muted")
        self._hint.hide()
        self.scale_hint.hide()
        middle = row(self.table, self._detail)
        middle.setStretch(0, 6)
        middle.setStretch(1, 5)
        top = row(
            self.inspection,
            self.summary,
            STRETCH,
            self.doubtful,
            menu_button("Scale", scales),
            menu_button("Report", reports),
        )
        self.setLayout(column(top, self.scale_hint, middle, margin=10, grow=middle))
        session.overview_changed.connect(self._offer_inspections)

    def _offer_inspections(self) -> None:
        inspections = self.session.overview["inspections"] if self.session.overview else []
        self._inspections = {str(item["id"]): item for item in inspections[::-1]}
        offer(self.inspection, [(f"{item['site']}, {item['date']}", item["id"]) for item in self._inspections.values()])
        self.inspection.setVisible(bool(self._inspections))
        if self.isVisible() and self._surveyed is None:
            self.refresh()

    def refresh(self) -> None:
        if (number := self.inspection.currentData()) is None:
            self.summary.setText("Add frames first.")
            self._detail.setEnabled(False)
        else:
            self.session.reads.run(
                lambda: (number, findings_version(self.workspace)), self._survey_if_changed, "holdings"
            )
            if not self.canvas.picture or self.canvas.picture.lack == "":  # another screen took over the decoding
                self._shown = None
                self._show_chosen()

    def _survey_if_changed(self, holdings: object) -> None:
        """A survey writes to the workspace too, and must not set off another."""
        if holdings != self._surveyed and not self.session.surveying.is_busy:
            self._surveyed = holdings
            number = self.inspection.currentData()
            self.session.surveying.run("Measuring", partial(findings.tabulate, number), partial(self._take, number))

    def _record(self, job: Callable[..., None], *arguments: object) -> None:
        order = partial(findings.edited, partial(job, *arguments), number := self.inspection.currentData())
        self.session.surveying.run("Recording", order, partial(self._take, number), must_run=True)

    def _take(self, number: int, table: FindingTable) -> None:
        if number == self.inspection.currentData():
            self._findings = table
            self.doubtful.setText(f"Doubtful ({len(table.doubtful):,})")
            self.summary.setText(table.summary)
            self.scale_hint.setText(table.remarks)
            self.scale_hint.setVisible(bool(table.remarks))
            self._fill()
        self._refresh_if_shown()

    def _fill(self) -> None:
        rows = self._findings.doubtful if self.doubtful.isChecked() else self._findings.rows
        self.rows = {item.id: item for item in rows}
        self.table.fill(
            {
                item.id: (item.name, item.probability, item.state, item.severity or "-", item.size, item.width)
                for item in rows
            }
        )
        if rows and not self.table.chosen:
            self.table.selectRow(0)
        self._show_chosen()

    def _show_chosen(self) -> None:
        item = next((self.rows[key] for key in self.table.chosen), None)
        self._detail.setEnabled(item is not None)
        if item == self._shown or not self.isVisible():
            return
        is_another, self._shown = not (item and self._shown and item.id == self._shown.id), item
        if item is None:
            self.canvas.show_picture(None)
            return
        gauged = f"{item.gauged_width_mm / self._mm_per_unit:.4g}" if item.gauged_width_mm else ""
        for field, words in (self.note, item.note), (self.gauged, gauged):
            if is_another or not field.isModified():
                field.setText(words)
        names = dict.fromkeys(filter(None, [*item.severities, item.stated_severity]))
        offer(self.severity, [("Severity as suggested", None), *((name, name) for name in names)])
        self.severity.setCurrentIndex(max(0, self.severity.findData(item.stated_severity)))
        self.overruled.setText(item.overruled)
        self.overruled.setVisible(bool(item.overruled))
        self.canvas.set_layers()
        self._use(Tool())

        def outline(shape: Annotation) -> None:
            if self._shown == item:
                colour = theme.REJECTED if item.state == "rejected" else theme.DETECTION
                self.canvas.set_layers(layers.shapes([layers.Shape(shape, colour)]))

        def show(picture: Picture) -> None:
            self.canvas.show_picture(picture)
            left, top, right, bottom = item.view.xyxy
            self.canvas.fit((left - 60, top - 60, right + 60, bottom + 60))

        self.session.reads.run(partial(outline_of, self.workspace, item.name, item.view), outline, "outline")
        self.session.pictures.show(item.view.frame_id, show)

    def _amend(self, **changes: object) -> None:
        if item := self._shown:
            self._record(findings.amend, item.id, changes)
            if "state" in changes:
                self.table.selectRow(min(list(self.rows).index(item.id) + 1, len(self.rows) - 1))

    def _typed(self, field: QLineEdit, changes: Callable[[str], dict[str, Any]]) -> None:
        if field.isModified():
            field.setModified(False)
            self._amend(**changes(field.text().strip()))

    def _gauged(self, words: str) -> dict[str, Any]:
        return {"gauged_width_mm": parse_positive(words, "a width") * self._mm_per_unit if words else None}

    def _merge(self) -> None:
        if len(self.table.chosen) != 2:
            raise CrackscoutError("hold Ctrl and choose two findings to merge")
        self._record(findings.merge, *self.table.chosen)

    def _use(self, tool: Tool) -> None:
        self.canvas.tool = tool
        self._hint.setText(f"{tool.hint} Esc cancels.")
        self._hint.setVisible(bool(tool.hint))

    def _ask_for_part(self) -> None:
        def split(xyxy: Box) -> None:
            self._use(Tool())
            if self._shown:
                self._record(findings.split, self._shown.id, xyxy)

        self._use(DragTool(self.canvas, "Drag a box around the part to split off.", split))

    def _ask_for_crack(self) -> None:
        def add(points: list[Point]) -> None:
            self._use(Tool())
            if item := self._shown:
                workspace = self.workspace
                self.session.write(
                    lambda: add_finding(workspace, resolve_frame(workspace, item.view.frame_id), "crack", points),
                    "Added.",
                )

        self._use(ClicksTool("Click along the crack, and double-click its end.", done=add))

    def _ask_for_line(self) -> None:
        def state_length(ends: Box) -> None:
            self._use(Tool())
            if (item := self._shown) and (
                words := dialogs.words(self, "Scale", "How long is that line, in millimetres?")
            ):
                line = " ".join(f"{number:g}" for number in (*ends, parse_positive(words, "a length")))
                self._tag({"known_line": line}, FrameQuery(frame_id=item.view.frame_id))

        self._use(DragTool(self.canvas, "Drag along something whose length you know.", state_length, is_line=True))

    def _state_scale(self, tag: str) -> None:
        if (number := self.inspection.currentData()) and (
            words := dialogs.words(self, "Scale of every frame", _SCALE_TAGS[tag])
        ):
            self._tag(_OUTRANKED_BY.get(tag, {}) | {tag: words}, FrameQuery(inspection_id=number))

    def _tag(self, tags: dict[str, str], query: FrameQuery) -> None:
        self.session.write(lambda: tag_frames(self.workspace, find_frames(self.workspace, **query), tags), "Saved.")

    def _export(self, kind: str) -> None:
        visit = self._inspections.get(str(self.inspection.currentData()))
        if visit and (out := dialogs.file_to_save(self, _FORMATS[kind], f"findings-{visit['date']}.{kind}")):
            job = jobs.call(
                "export_findings", kind, out, site=visit["site"], date=parse_date(visit["date"]), with_progress=True
            )
            self.session.chores.run(
                "Writing the report",
                job,
                lambda number: self.session.report(f"Issued report {number} as {out}." if number else f"Wrote {out}."),
            )
