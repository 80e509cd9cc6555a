"""The review desk: an inspection's findings, its map and changes, the regions worth a closer look and the report."""

from functools import partial

from PySide6.QtWidgets import QStackedWidget

from crackscout import (
    Box,
    CrackscoutError,
    InspectionRow,
    ReportDetails,
    Route,
    Workspace,
    report_details,
    resolve_frame,
    tag_frames,
)
from crackscout.gui import dialogs
from crackscout.gui.field.elements import edit_elements
from crackscout.gui.office.changes_pane import ChangesPane
from crackscout.gui.office.closer_look import CloserLook
from crackscout.gui.office.drawing_pane import DrawingPane
from crackscout.gui.office.finding_feed import FindingFeed
from crackscout.gui.office.findings_pane import FindingsPane
from crackscout.gui.office.map_pane import MapPane
from crackscout.gui.office.report_dialog import ReportDialog
from crackscout.gui.page import Page
from crackscout.gui.session import Session
from crackscout.gui.state.findings import Edit
from crackscout.gui.tools import DragTool
from crackscout.gui.widgets import (
    button,
    choice,
    column,
    framed,
    menu_button,
    message,
    offer,
    one_of,
    row,
    set_text,
    shortcut,
)
from crackscout.parsing import is_earlier_visit, parse_positive
from crackscout.phrases import describe_visit

_VIEWS = "Table", "Gallery", "Map", "Changes", "Closer look"


class ReviewPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._inspections: dict[int, InspectionRow] = {}
        self.feed = FindingFeed(self, session)
        self.findings, self.drawing = FindingsPane(session, self.feed), DrawingPane(session)
        self.closer_look = CloserLook(session)
        self.map, self.changes = MapPane(session), ChangesPane(session)
        self.inspection, self.summary = choice([], self.refresh, "Inspection"), message()
        self.inspection.setSizeAdjustPolicy(self.inspection.SizeAdjustPolicy.AdjustToContents)
        self.inspection.setMaximumWidth(260)
        self.view_buttons = {name: button(name, self._show_view) for name in _VIEWS}
        self.view_buttons["Closer look"].setMinimumWidth(150)  # with its count
        self.view_buttons["Closer look"].setToolTip("Check the pixels of the regions that would teach the model most")
        one_of(self, list(self.view_buttons.values()))
        scales = {
            "Scale, material and quantity of an element…": self._edit_elements,
            "Draw a line of known length…": self._ask_for_line,
        }
        menus = menu_button("Scale", scales), button("Report…", self._prepare_report)
        self._bars, self._panes = QStackedWidget(), QStackedWidget()
        for bar in row(self.inspection, self.summary, *menus, grow=self.summary), self.closer_look.bar:
            self._bars.addWidget(framed(bar))
        for pane in self.findings, self.closer_look, self.drawing, self.map, self.changes:
            self._panes.addWidget(pane)
        self._top = framed(row(*self.view_buttons.values(), self._bars, grow=self._bars))
        self.setLayout(column(self._top, self._panes, margin=10, grow=self._panes))
        self._connect()

    def _connect(self) -> None:
        table, gallery, *_ = self.view_buttons.values()
        shortcut(self.findings, "G", lambda: (table if gallery.isChecked() else gallery).click())
        self.findings.gallery_wanted.connect(gallery.click)
        self.findings.drawing_wanted.connect(self._draw)
        self.findings.closer_look_wanted.connect(self._look_at_photo)
        self.map.finding_wanted.connect(self._open_finding)
        self.changes.finding_wanted.connect(self._open_finding)
        self.drawing.ended.connect(self._end_drawing)
        self.closer_look.requests_changed.connect(self._show_requests)
        self.feed.arrived.connect(self._show_summary)
        self.session.overview_changed.connect(self._offer_inspections)
        self.session.surveying.changed.connect(self._catch_up)

    def refresh(self) -> None:
        if not self.closer_look.isVisible():
            self.closer_look.refresh()
        self.feed.inspection_id = number = self.inspection.currentData()
        self.findings.setEnabled(number is not None and number == self.feed.shown_id)
        if number is None:
            set_text(self.summary, "Add frames first.", "muted")
            return
        visit = self._inspections[number]
        has_maps = visit["family"] != "road"
        has_changes = has_maps and any(is_earlier_visit(other, visit) for other in self._inspections.values())
        for name, is_offered in ("Map", has_maps), ("Changes", has_changes):
            self.view_buttons[name].setVisible(is_offered)
            if self.view_buttons[name].isChecked() and not is_offered:
                self.view_buttons["Table"].click()
        if has_changes and not self.closer_look.isVisible():  # first, so that only what changed is left to review
            self.changes.compare(visit, anew=False)
        if self.findings.isVisible():
            self.findings.photo.read_photos(visit)
        self._catch_up()

    def look_closer(self, frame_id: str, route: Route, family: str) -> None:
        """Opens a frame's pixels for checking, whether or not a round has asked for them."""
        self.closer_look.open_frame(frame_id, route, family)
        self.view_buttons["Closer look"].click()

    def _catch_up(self) -> None:
        """Asks for what changed while the worker was busy."""
        if self.isVisible() and not self.closer_look.isVisible() and not self.session.surveying.is_busy:
            self.feed.refresh()
            if self.map.isVisible() and self.feed.inspection_id is not None:
                self.map.refresh(self.feed.inspection_id)

    def _offer_inspections(self) -> None:
        self._inspections = {item["id"]: item for item in self.session.inspections}
        offer(self.inspection, [(describe_visit(item), item["id"]) for item in self._inspections.values()])
        self.inspection.setVisible(bool(self._inspections))
        if (number := self.inspection.currentData()) != self.feed.inspection_id:
            self._refresh_if_shown()
        elif number is not None and self.findings.isVisible():
            self.findings.photo.read_photos(self._inspections[number])

    def _show_view(self) -> None:
        view = next(name for name, target in self.view_buttons.items() if target.isChecked())
        panes = {"Map": self.map, "Changes": self.changes, "Closer look": self.closer_look}
        self._bars.setCurrentIndex(view == "Closer look")
        self._panes.setCurrentWidget(panes.get(view, self.findings))
        self.map.invalidate()
        if view not in panes:
            self.findings.show_gallery(view == "Gallery")
        elif view == "Changes":
            self.changes.compare(self._inspections[self.inspection.currentData()], anew=True)
        if view != "Closer look":
            self.refresh()

    def _open_finding(self, finding_id: str) -> None:
        self.view_buttons["Table"].click()
        self.findings.open_finding(finding_id)

    def _show_summary(self) -> None:
        rows, was_enabled = self.feed.findings.rows.values(), self.findings.isEnabled()
        states = [item.cells.state for item in rows]
        words = ", ".join(f"{states.count(state):,} {state}" for state in ("confirmed", "rejected"))
        is_done = "unreviewed" not in states
        set_text(self.summary, *((f"All reviewed: {words}", "good") if is_done else (words, "muted")))
        self.findings.setEnabled(self.feed.shown_id == self.feed.inspection_id)
        if not was_enabled and self.findings.isVisible():
            self.findings.setFocus()

    def _show_requests(self, frame_ids: set[str]) -> None:
        self.view_buttons["Closer look"].setText(f"Closer look {len(frame_ids) or ''}".strip())
        self.findings.photo.take_requests(frame_ids)

    def _look_at_photo(self, frame_id: str) -> None:
        if visit := self._inspections.get(self.inspection.currentData()):
            self.look_closer(frame_id, self.closer_look.route_of(frame_id), visit["family"])

    def _draw(self, finding_id: str | None) -> None:
        canvas = self.findings.photo.canvas
        if finding_id and finding_id not in canvas.shapes():
            self.findings.photo.follow()
        if canvas.frame_id:
            self._top.setEnabled(False)
            self._panes.setCurrentWidget(self.drawing)
            self.drawing.open(canvas, finding_id)

    def _end_drawing(self, edits: list[Edit]) -> None:
        if edits:
            self.feed.record(*edits)
        self._top.setEnabled(True)
        self._show_view()

    def _ask_for_line(self) -> None:
        photo = self.findings.photo

        def state_length(ends: Box) -> None:
            if (frame_id := photo.canvas.frame_id) and (
                words := dialogs.ask_text(self, "Scale", "How long is that line, in millimetres?")
            ):
                line = " ".join(f"{number:g}" for number in (*ends, parse_positive(words, "a length")))
                self.session.write(partial(_state_line, self.workspace, frame_id, line), "Saved.")

        hint = "Drag along something whose length you know."
        photo.use(DragTool(photo.canvas, hint, photo.once(state_length), is_line=True))

    def _edit_elements(self) -> None:
        findings = self.feed.findings
        element = findings.rows[findings.current].cells.element if findings.current else None
        edit_elements(self.session, self, self.inspection.currentData(), element)

    def _prepare_report(self) -> None:
        if not (visit := self._inspections.get(self.inspection.currentData())):
            raise CrackscoutError("add frames first")

        def show(details: ReportDetails) -> None:
            unreviewed = sum(item.cells.state == "unreviewed" for item in self.feed.findings.rows.values())
            ReportDialog(self.session, self, visit, details, unreviewed).open()

        read = partial(report_details, self.workspace, visit["id"])
        self.feed.after_edits(partial(self.session.writes.run, read, show))


def _state_line(workspace: Workspace, frame_id: str, line: str) -> None:
    tag_frames(workspace, [resolve_frame(workspace, frame_id)], {"known_line": line})
