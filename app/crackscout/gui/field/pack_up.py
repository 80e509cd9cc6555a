"""Before packing up: what to fly again, the scale, whether the card may be formatted, and what the office has."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent

from crackscout import (
    CardReport,
    ElementRow,
    Retake,
    Workspace,
    latest_inspection_id,
    list_elements,
    list_retakes,
    too_coarse,
)
from crackscout.gui import dialogs, jobs
from crackscout.gui.canvas import Canvas
from crackscout.gui.field.coverage import CoverageCheck
from crackscout.gui.field.elements import edit_elements
from crackscout.gui.field.flight_map import FlightMap
from crackscout.gui.field.intake import Intake
from crackscout.gui.field.limits import LimitsDialog
from crackscout.gui.map_canvas import MapCanvas
from crackscout.gui.page import Page
from crackscout.gui.session import Session
from crackscout.gui.state.catalogue import Catalogue
from crackscout.gui.table import Table
from crackscout.gui.widgets import STRETCH, button, card, choice, column, message, offer, row, set_text, text
from crackscout.phrases import (
    count,
    describe_card,
    describe_coarseness,
    describe_hole,
    describe_items,
    describe_missing_scale,
)
from crackscout_edge.reports.rows import file_name


class _State(NamedTuple):
    catalogue: Catalogue
    inspection_id: int | None
    retakes: list[Retake]
    elements: list[ElementRow]
    coarseness: str


class PackUpPage(Page):
    def __init__(self, session: Session, intake: Intake) -> None:
        super().__init__(session)
        self._intake = intake
        self._catalogue: Catalogue | None = None
        self._retakes: list[Retake] = []
        self._checked: tuple[Path, object] | None = None
        self.inspection, self.verdict = choice([], self.refresh, "Inspection"), text(role="heading")
        self.inspection.setSizeAdjustPolicy(self.inspection.SizeAdjustPolicy.AdjustToContents)
        self.table = Table("File", "Taken", "Where", "Why", on_choice=self._show_chosen)
        self.map, self.canvas = FlightMap("By retakes"), Canvas()
        self.scale_verdict, self.coarseness = message(3), message(4, "danger")
        self.canvas.setMinimumHeight(140)
        self.card_verdict, self._card_details, self._office = message(3), message(4), message(7)
        set_text(self.card_verdict, "No card has been checked.", "muted")
        for words in self.scale_verdict, self.coarseness, self.card_verdict, self._card_details, self._office:
            words.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.coverage, self.surface = CoverageCheck(self, session), MapCanvas(session, has_keys=False)
        self.surface.hide()
        self.coverage.changed.connect(self._show_retakes)
        views = column(self.map, self.canvas, self.surface)
        for place in range(views.count()):
            views.setStretch(place, 1)
        middle = row(self.table, views)
        middle.setStretch(0, 3)
        middle.setStretch(1, 2)
        limits = button("Upload limits…", lambda: LimitsDialog(session, self).open())
        cards = row(
            card(
                "Scale",
                self.scale_verdict,
                self.coarseness,
                STRETCH,
                row(button("Scale and material…", self._set_scale), STRETCH),
            ),
            card(
                "Memory card",
                self.card_verdict,
                self._card_details,
                STRETCH,
                row(button("Check a card…", self._choose_card), STRETCH),
            ),
            card(
                "The office",
                self._office,
                STRETCH,
                row(button("Send by USB drive…", self._send_by_drive), limits, STRETCH),
            ),
        )
        for place in range(cards.count()):
            cards.setStretch(place, 1)
        self.setLayout(
            column(row(self.inspection, self.verdict, grow=self.verdict), middle, cards, margin=10, grow=middle)
        )
        session.overview_changed.connect(self._show_delivery)

    def showEvent(self, event: QShowEvent) -> None:
        """Withdraws "safe to format", since another card may by now lie at the same path, or this one hold more."""
        if not event.spontaneous() and self.card_verdict.property("role") == "good":
            set_text(self.card_verdict, "The card may have changed since it was checked. Check it again.", "muted")
            self._card_details.clear()
        super().showEvent(event)

    def refresh(self) -> None:
        self.session.reads.run(partial(_read, self.workspace, self.inspection.currentData()), self._take, "pack up")
        state = self._intake.last_card, id(self._intake.last_report)
        if state[0] and state != self._checked and not self.session.capturing.is_busy:
            self._checked = state[0], state[1]
            self._check(state[0])

    def _take(self, found: _State) -> None:
        self._catalogue, number, self._retakes, elements, coarseness = found
        self.coarseness.setText(coarseness)
        if lack := describe_missing_scale(elements):
            set_text(self.scale_verdict, lack, "danger")
        else:
            set_text(self.scale_verdict, "Every frame has a scale." if elements else "", "good")
        offer(
            self.inspection,
            [(str(item), key) for key, item in self._catalogue.inspections.items()][::-1],
        )
        self.inspection.setCurrentIndex(self.inspection.findData(number))
        self.inspection.setVisible(number is not None)
        if (
            number is not None
            and not self.session.capturing.is_busy
            and self._catalogue.inspections[number].family != "road"
        ):
            self.coverage.check(number, int((self._catalogue.inspection == number).sum()))
        self._show_retakes()

    def _show_retakes(self) -> None:
        number = self.inspection.currentData()
        holes, spare = self.coverage.holes_of(number), self.coverage.spare_frames(number)
        retakes = [item for item in self._retakes if item.frame_id not in spare]
        self.table.fill(
            {
                item.frame_id or item.path: (
                    *(file_name(item.path), item.taken, item.place),
                    item.reason + ", but other photos cover it" * (item.frame_id in spare),
                )
                for item in sorted(self._retakes, key=lambda item: item.frame_id in spare)
            }
            | {
                key: (surface.element or f"Map {surface.number}", "", describe_hole(hole), "a hole in the coverage")
                for key, (surface, hole) in holes.items()
            }
        )
        tasks = [f"take {count(len(retakes), 'frame')} again"] * bool(retakes) + [
            f"fill {count(len(holes), 'hole')}"
        ] * bool(holes)
        if tasks:
            set_text(self.verdict, f"{' and '.join(tasks).capitalize()} before you leave.", "danger")
        elif number:
            words, role = self.coverage.verdict_on(number)
            flaws = "No frame needs taking again." if spare else "No frame is blurred, badly exposed or blocked."
            set_text(self.verdict, f"{flaws} {words}".strip(), role)
        else:
            set_text(self.verdict, "Add frames first.", "muted")
        if (tasks or spare) and not self.table.chosen:
            self.table.selectRow(0)
        self._show_chosen()

    def _show_chosen(self) -> None:
        holes = self.coverage.holes_of(self.inspection.currentData())
        surface = next((holes[key][0] for key in self.table.chosen if key in holes), None)
        for view in self.map, self.canvas, self.surface:
            view.setVisible((view is self.surface) == bool(surface))
        if surface:
            its_holes = [hole for other, hole in holes.values() if other is surface]
            self.surface.show_surface(surface, (), its_holes, self.workspace.settings.units)
        elif catalogue := self._catalogue:
            chosen = next((key for key in self.table.chosen if key in catalogue.places), None)
            own = np.flatnonzero(catalogue.inspection == self.inspection.currentData())
            self.map.show_frame(catalogue, chosen or (catalogue.ids[own[0]] if len(own) else None))
            if chosen and self.isVisible():
                self.session.pictures.show(chosen, self.canvas.show_picture)
            else:
                self.canvas.show_picture(None)

    def _set_scale(self) -> None:
        edit_elements(self.session, self, self.inspection.currentData())

    def _choose_card(self) -> None:
        if folder := dialogs.folder(self, "Choose the memory card"):
            self._check(folder)

    def _check(self, folder: Path) -> None:
        set_text(self.card_verdict, f"Not checked yet: {folder}", "muted")
        self._card_details.clear()
        self.session.chores.run(
            "Checking the card", jobs.call("check_card", folder, with_progress=True), self._show_card
        )

    def _show_card(self, report: CardReport) -> None:
        names = ", ".join(map(file_name, report.not_kept[:3]))
        self._card_details.setText(describe_card(report) + (f" For example: {names}." if names else ""))
        if report.safe_to_format:
            set_text(self.card_verdict, f"Every file is copied, so it is safe to format {report.card}.", "good")
        else:
            set_text(self.card_verdict, f"Do not format {report.card}.", "danger")

    def _show_delivery(self) -> None:
        if (overview := self.session.overview) and (sync := overview["sync"]):
            arrived = count(overview["delivered"]["original"], "original")
            spent = " Today's upload limit is reached, so originals wait." * sync["daily_budget_spent"]
            self._office.setText(f"It has {arrived}. Waiting here: {describe_items(sync['waiting'])}.{spent}")
        else:
            self._office.setText("This computer has joined no station, so nothing is sent.")

    def _send_by_drive(self) -> None:
        if folder := dialogs.folder(self, "Choose the USB drive"):
            self.session.chores.run(
                "Writing to the drive",
                jobs.call("sync_through_folder", folder, with_progress=True),
                lambda report: self.session.report(
                    f"Left {count(report.on_drive, 'item')} on the drive for the office."
                ),
            )


def _read(workspace: Workspace, number: int | None) -> _State:
    catalogue = Catalogue.read(workspace)
    if number not in catalogue.inspections:  # then the one that frames were last added to
        number = latest_inspection_id(workspace)
    if number is None:
        return _State(catalogue, None, [], [], "")
    coarse = {file_name(path): widths for path, widths in too_coarse(workspace, number).items()}
    retakes, elements = list_retakes(workspace, number), list_elements(workspace, number)
    return _State(catalogue, number, retakes, elements, describe_coarseness(coarse) if coarse else "")
