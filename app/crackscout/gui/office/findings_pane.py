"""An inspection's findings, as a table or a gallery beside their photo, with all that can be said of them."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QKeySequence, QShowEvent
from PySide6.QtWidgets import QLineEdit, QSplitter, QStackedWidget, QWidget

from crackscout import Box, CrackscoutError, Review, Spot
from crackscout.gui import jobs
from crackscout.gui.canvas import Point
from crackscout.gui.office.finding_details import FindingDetails
from crackscout.gui.office.finding_feed import FindingFeed
from crackscout.gui.office.finding_table import FindingTableView
from crackscout.gui.office.gallery import Gallery
from crackscout.gui.office.photo_pane import PhotoPane
from crackscout.gui.session import Session
from crackscout.gui.state import findings as edits
from crackscout.gui.state.finding_list import Kind
from crackscout.gui.state.findings import FindingTable, TableRow
from crackscout.gui.tools import DragTool, PointTool
from crackscout.gui.widgets import STRETCH, button, column, framed, menu_button, message, one_of, row, shortcut
from crackscout.phrases import count
from crackscout_edge.survey.statements import State

_KINDS: dict[Kind, str] = {"likely": "Likely", "waiting": "To review", "doubtful": "Doubtful"}
_MOST_ALIKE = 11  # with the one that they resemble, as many as the gallery shows at once


class FindingsPane(QWidget):
    drawing_wanted = Signal(object)  # the id of the finding to redraw, or None to add one
    closer_look_wanted = Signal(str)  # at this frame
    gallery_wanted = Signal()

    def __init__(self, session: Session, feed: FindingFeed) -> None:
        super().__init__()
        self._session, self._feed, self.findings = session, feed, feed.findings
        self._rejected: str | None = None  # by the last key, which has moved the choice on
        self._current: str | None = None  # as last shown
        self._chosen: set[str] = set()
        self.table = FindingTableView(self.findings, self._follow_choice, self._show_and_follow)
        self.gallery = Gallery(session, self.findings, self._follow_choice)
        self.photo, self.details = PhotoPane(session, self.findings), FindingDetails(self.findings)
        self._views, self.remarks = QStackedWidget(), message(role="muted")
        for view in self.table, self.gallery:
            self._views.addWidget(view)
        self.kind_buttons = {kind: button(name, self._filter, checkable=True) for kind, name in _KINDS.items()}
        self.kind_buttons["doubtful"].setToolTip("What is probably no defect. Confirm one to report it.")
        one_of(self, list(self.kind_buttons.values()))
        self.search = QLineEdit(placeholderText="Filter (Ctrl+F)", clearButtonEnabled=True)
        self.search.setToolTip("Words from any column or note, such as a photo, an element or a state")
        self.search.textChanged.connect(self._filter)
        self._buttons = {
            "C": button("Confirm (C)", partial(self._judge, "confirmed"), "primary"),
            "X": button("Reject (X)", partial(self._judge, "rejected")),
            "S": button("Show similar (S)", self._find_similar),
            "Ctrl+Z": button("Undo", feed.undo),
            "D": button("Add (D)", partial(self.drawing_wanted.emit, None)),
            "M": button("Redraw (M)", lambda: self.drawing_wanted.emit(self._one().id)),
            "J": button("Merge (J)", self._merge),
        }
        self._buttons["J"].setToolTip("Hold Ctrl and choose two findings that are one defect")
        self._lay_out()
        self._connect()
        self.show_gallery(False)

    def _lay_out(self) -> None:
        more: dict[str, Callable[[], object]] = {
            "Split off a part…": self._ask_for_part,
            "Show where the width was measured (W)": self._show_width,
            "Measure the width elsewhere…": self._ask_for_width,
            "Measure the width where it is greatest": partial(self._move_width, None),
            "Take back the verdict (U)": partial(self._judge, "unreviewed"),
            "Take a closer look at this photo (L)": self._look_closer,
        }
        buttons = list(self._buttons.values())
        filters = row(*self.kind_buttons.values(), self.search, grow=self.search)
        left = column(filters, self._views, row(*buttons[:4], STRETCH), grow=self._views)
        right = column(self.photo, self.details, row(*buttons[4:], menu_button("More", more), STRETCH), grow=self.photo)
        halves = QSplitter(childrenCollapsible=False, handleWidth=10)
        for place, layout in enumerate((left, right)):
            halves.addWidget(framed(layout))
            halves.setStretchFactor(place, place)
        halves.setSizes([660, 464])
        self.setLayout(column(halves, self.remarks, grow=halves))

    def _connect(self) -> None:
        for keys, target in self._buttons.items():
            shortcut(self, keys, target.click)
        shortcut(self, "U", partial(self._judge, "unreviewed"))
        shortcut(self, "W", self._show_width)
        shortcut(self, "L", self._look_closer)
        shortcut(self, "Escape", self._let_go)
        shortcut(self, QKeySequence.StandardKey.Find, self.search.setFocus)
        for signal in self.search.returnPressed, self.details.done_typing:
            signal.connect(self.setFocus)
        self._feed.arrived.connect(self._take)
        self.details.amended.connect(self._amend)
        self.photo.chose.connect(self._take_choice)
        self.photo.tool_changed.connect(self._show_details)
        self.photo.width_moved.connect(self._move_width)
        self.photo.hide_button.toggled.connect(self._hide_outlines)

    @property
    def view(self) -> FindingTableView | Gallery:
        return self.gallery if self._views.currentWidget() is self.gallery else self.table

    def show_gallery(self, wanted: bool) -> None:
        self._views.setCurrentWidget(self.gallery if wanted else self.table)
        for widget in self, self.photo.canvas:  # so that the arrows always go through the list
            widget.setFocusProxy(self.view)
        self.setFocus()
        self._show()

    def open_finding(self, finding_id: str) -> None:
        self.findings.leave_similar()
        self.findings.choose([finding_id])
        self.photo.is_close_up = True
        self._show_and_follow()

    def showEvent(self, _: QShowEvent) -> None:
        self._feed.invalidate()
        self.photo.show_picture()
        self.setFocus()

    def _take(self, table: FindingTable, is_first: bool) -> None:
        findings, current = self.findings, self._current
        self.remarks.setText(table.remarks)
        if is_first:
            self.photo.is_close_up = False
            findings.show_only(findings.kind, self.search.text())
        if touched := [key for key in table.touched if key in findings.rows]:
            findings.leave_similar()
            findings.choose(touched)
        if not findings.chosen and not self.photo.canvas.frame_id:
            findings.choose(findings.listed[:1])
        self.table.fit_columns(table.changed.values(), anew=is_first)
        self._show(reread=table.is_reshaped)  # reading a thousand outlines would hold up the next key
        if is_first or findings.current != current:
            self.photo.follow()

    def _show(self, *, reread: bool = False) -> None:
        findings, chosen = self.findings, len(self.findings.chosen)
        self._current, self._chosen = findings.current, set(findings.chosen)
        self.view.binding.update()
        self.photo.draw(reread=reread)
        self._show_details()
        for kind, target in self.kind_buttons.items():
            target.setText(f"{_KINDS[kind]} {findings.count(kind):,}")
        has_photo = self._feed.shown_id is not None
        for keys, is_possible in zip(
            "CXSMJD", (chosen, chosen, chosen, chosen == 1, chosen == 2, has_photo), strict=True
        ):
            self._buttons[keys].setEnabled(bool(is_possible))
        self._buttons["Ctrl+Z"].setEnabled(has_photo)

    def _show_details(self) -> None:
        self.details.show_chosen(self.photo.canvas.tool.hint)

    def _show_and_follow(self) -> None:
        self._take_choice()
        self.photo.follow()

    def _take_choice(self) -> None:
        self._rejected = None
        self._show()

    def _follow_choice(self) -> None:
        chosen = set(self.findings.chosen)
        if not (chosen < self._chosen and len(chosen) + 1 == len(self._chosen)):  # sparing one leaves the view as it is
            self.photo.is_close_up = len(chosen) <= 2
        self._show_and_follow()

    def _filter(self) -> None:
        kind = next(kind for kind, target in self.kind_buttons.items() if target.isChecked())
        self.findings.show_only(kind, self.search.text())
        self._show_and_follow()

    def _let_go(self) -> None:
        self.photo.use(None)
        self.setFocus()
        if self.findings.similar:
            self.findings.leave_similar()
            self._show_and_follow()

    def _hide_outlines(self, hidden: bool) -> None:
        self.gallery.outlines_hidden = hidden
        self.gallery.viewport().update()

    def _one(self) -> TableRow:
        if len(self.findings.chosen) != 1:
            raise CrackscoutError("choose one finding first")
        return self.findings.rows[self.findings.chosen[0]]

    def _amend(self, ids: list[str], changes: Review) -> int:
        return self._feed.record(partial(edits.amend, ids, changes))

    def _judge(self, state: State) -> None:
        if judged := self.findings.current:
            self.findings.set_pending_verdict(
                state, self._amend(self.findings.chosen, {"state": state}), self.photo.in_view
            )
            self._show_and_follow()
            self._rejected = judged if state == "rejected" else None

    def _find_similar(self) -> None:
        example = self._rejected or self.findings.current
        assert example

        def show(ids: list[str]) -> None:
            rows = self.findings.rows  # the listed come first: the rejection itself may have made the others doubtful
            unjudged = (key for key in ids if key in rows and not rows[key].has_verdict)
            if not (alike := list(dict.fromkeys([*self.findings.waiting_among(ids), *unjudged]))[:_MOST_ALIKE]):
                self._session.notice.emit(f"Nothing that awaits a verdict looks like {example}.")
                return
            self.findings.show_similar(example, alike)
            self.gallery_wanted.emit()
            self._show_and_follow()
            self._session.notice.emit(
                f"Chose {count(len(alike), 'look-alike')} of {example}. Ctrl+click spares one, X rejects the rest, "
                "and Esc goes back."
            )

        job = jobs.call("similar_findings", example, inspection_id=self._feed.shown_id, limit=200)
        self._session.surveying.run("Comparing", job, show)

    def _merge(self) -> None:
        kept, absorbed = self.findings.chosen
        self._feed.record(partial(edits.merge, kept, absorbed))

    def _look_closer(self) -> None:
        if frame_id := self.photo.canvas.frame_id:
            self.closer_look_wanted.emit(frame_id)

    def _ask_for_part(self) -> None:
        def split(xyxy: Box) -> None:
            self._feed.record(partial(edits.split, item.id, xyxy))

        self.photo.open((item := self._one()).view.frame_id, item.view.xyxy)
        self.photo.use(DragTool(self.photo.canvas, "Drag a box around the part to split off.", self.photo.once(split)))

    def _show_width(self) -> None:
        if not (spot := self._one().widest_at):
            raise CrackscoutError("no width was measured on this finding")
        self.photo.open(spot.frame_id, (spot.x, spot.y, spot.x, spot.y))

    def _ask_for_width(self) -> None:
        self._one()
        self.photo.use(PointTool("Click the crack where its width is to be read.", self.photo.once(self._move_width)))

    def _move_width(self, point: Point | None) -> None:
        frame_id = self.photo.canvas.frame_id
        spot = Spot(frame_id, round(point[0], 1), round(point[1], 1)) if point and frame_id else None
        self._feed.record(partial(edits.move_width, self._one().id, spot))
