"""The crew's main screen: add frames, look through them, and see the flight."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QStackedLayout, QWidget

from crackscout import CrackscoutError, find_frames, tag_from_table
from crackscout.gui import dialogs
from crackscout.gui.field.elements import edit_elements
from crackscout.gui.field.flight_map import FlightMap
from crackscout.gui.field.grid import CELL, FrameGrid
from crackscout.gui.field.intake import Intake
from crackscout.gui.field.placement import ImportBar, edit_frames
from crackscout.gui.field.viewer import Viewer
from crackscout.gui.page import Page
from crackscout.gui.session import Session
from crackscout.gui.state.catalogue import FILTERS, SORTS, Catalogue
from crackscout.gui.widgets import (
    STRETCH,
    button,
    choice,
    column,
    framed,
    menu_button,
    message,
    offer,
    row,
    shortcut,
    text,
)
from crackscout.phrases import count

_WIDE_PX = 1500


class FramesPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.catalogue: Catalogue | None = None
        self._opened: set[str] = set()  # keepers whose duplicates are on show
        self.import_bar, self.grid, self.map, self.viewer = (
            ImportBar(session),
            FrameGrid(session),
            FlightMap(),
            Viewer(session),
        )
        self.intake = Intake(session, self.import_bar, self)
        self.inspection, self.passes = choice([], self._arrange, "Inspection"), choice([], self._arrange, "Pass")
        self.shown = choice(FILTERS, self._arrange, "Show")
        self.sort = choice([f"By {name.lower()}" for name in SORTS], self._arrange, "Sort")
        self.summary = message(2, "muted")
        edit = button("Edit chosen frames… (E)", lambda: edit_frames(session, self, self.grid.chosen))
        describe = menu_button(
            "More", {"Scale and material…": self._edit_elements, "Tags from a table…": self._tag_from_table}
        )
        self.grid.current_changed.connect(self._show_current)
        self.grid.doubleClicked.connect(self._toggle_stack)
        self.map.picked.connect(self.go_to)
        shortcut(self, "D", self._toggle_stack)
        shortcut(edit, "E", edit.click)
        for keys, step in ("N", 1), ("P", -1):
            shortcut(self, keys, partial(self.grid.step, step), repeats=True)
        self._side = framed(column(self.grid, self.map, grow=self.grid))
        middle = row(self._side, self.viewer, grow=self.viewer)
        filters = row(
            self.inspection, self.passes, self.shown, self.sort, self.summary, edit, describe, grow=self.summary
        )
        self.inspection.setSizeAdjustPolicy(self.inspection.SizeAdjustPolicy.AdjustToContents)
        self.inspection.setMaximumWidth(260)
        self.empty, self._full = self._empty_state(), framed(column(filters, middle, grow=middle))
        self._stack = QStackedLayout()
        for widget in (QWidget(), self.empty, self._full):
            self._stack.addWidget(widget)
        top = row(self.intake.menu_button(), self.import_bar, grow=self.import_bar)
        self.setLayout(column(top, self._stack, margin=10, grow=self._stack))

    def _empty_state(self) -> QWidget:
        words = [
            text("Drop a memory card or folder here", "title"),
            text(
                "Name the site above. crackscout copies the photos, finds the cracks and says what to fly again.",
                "muted",
            ),
        ]
        for label in words:
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        actions = (
            button("Choose a folder…", self.intake.choose_folder, "primary"),
            button("Try the simulated flight", lambda: self.session.workspace_wanted.emit(None, True)),
            button("Save practice cards…", self.intake.save_practice_cards),
            button("Join a station…", self.intake.join),
        )
        return framed(column(STRETCH, *words, text(), row(STRETCH, *actions, STRETCH), STRETCH, margin=24), "card")

    def resizeEvent(self, _: object) -> None:
        self._side.setFixedWidth(CELL.width() * (2 if self.width() < _WIDE_PX else 4) + 32)
        self.map.setFixedHeight(self.height() // 3 - 30)

    def refresh(self) -> None:
        self.session.reads.run(partial(Catalogue.read, self.workspace), self._take, "catalogue")

    def go_to(self, frame_id: str) -> None:
        """Chooses a frame, even if a filter or a stack hides it."""
        if self.catalogue and frame_id in self.catalogue.places and not self.grid.go_to(frame_id):
            if (keeper := self.catalogue.keeper[self.catalogue.places[frame_id]]) >= 0:
                self._opened.add(self.catalogue.ids[keeper])
            for box in (self.inspection, self.passes, self.shown):
                box.setCurrentIndex(0)
            self._arrange()
            self.grid.go_to(frame_id)

    def _take(self, catalogue: Catalogue) -> None:
        is_first, self.catalogue = not (self.catalogue and self.catalogue.ids), catalogue
        visits = [(str(item), number) for number, item in reversed(catalogue.inspections.items())]
        offer(self.inspection, [("All inspections", None), *visits])
        self._stack.setCurrentWidget(self._full if catalogue.ids else self.empty)
        self._arrange()
        if is_first and catalogue.ids:
            self.grid.setFocus()

    def _arrange(self) -> None:
        if not (catalogue := self.catalogue):
            return
        inspection = self.inspection.currentData()
        numbers = np.unique(catalogue.passes[(catalogue.inspection == inspection) | (inspection is None)]).tolist()
        offer(self.passes, [("All passes", None), *((f"Pass {number}", number) for number in numbers if number)])
        choices = self.passes.currentData(), self.shown.currentText(), SORTS[self.sort.currentIndex()]
        places = catalogue.arrange(inspection, *choices, self._opened)
        self.grid.fill(catalogue, places)
        stacked = int(catalogue.stack_sizes[places].sum() - np.isin(catalogue.keeper[places], places).sum())
        self.summary.setText(
            count(len(places), "frame") + (f", and {count(stacked, 'repeat')} hidden" if stacked else "")
        )
        self._show_current()

    def _show_current(self) -> None:
        if self.catalogue and self.isVisible():
            following = self.grid.currentIndex().row() + 1
            self.viewer.show_frame(self.grid.current, self.grid.ids[following : following + 2])
            self.map.show_frame(self.catalogue, self.grid.current)

    def _current_inspection(self) -> int:
        if not (self.catalogue and self.grid.current):
            raise CrackscoutError("choose a frame of the inspection first")
        return int(self.catalogue.inspection[self.catalogue.places[self.grid.current]])

    def _edit_elements(self) -> None:
        details = self.viewer.details
        element = details.stored.frame.tags.get("element") if details else None
        edit_elements(self.session, self, self._current_inspection(), element)

    def _tag_from_table(self) -> None:
        number = self._current_inspection()
        title = "Choose a table with a file column, and one for each tag"
        if table := dialogs.file_to_open(self, title, "Tables (*.csv *.tsv *.txt)"):
            self.session.writes.run(
                lambda: tag_from_table(self.workspace, find_frames(self.workspace, inspection_id=number), table),
                lambda tagged: self.session.report(f"Tagged {count(tagged, 'frame')}."),
            )

    def _toggle_stack(self) -> None:
        if current := self.grid.current:
            self._opened ^= {current}
            self._arrange()
