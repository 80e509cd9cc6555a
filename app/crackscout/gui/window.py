"""The main window: the screens, and the way between them."""

import re
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSettings, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from crackscout import Route, Workspace
from crackscout.gui import theme
from crackscout.gui.field.frames_page import FramesPage
from crackscout.gui.field.pack_up import PackUpPage
from crackscout.gui.help_sheet import HelpSheet
from crackscout.gui.office.data_page import DataPage
from crackscout.gui.office.fleet_page import FleetPage
from crackscout.gui.office.models_page import ModelsPage
from crackscout.gui.office.review_page import ReviewPage
from crackscout.gui.office.road_page import RoadPage
from crackscout.gui.session import Session
from crackscout.gui.status_bar import StatusBar
from crackscout.gui.widgets import STRETCH, button, column, framed, one_of, row, shortcut, text
from crackscout.phrases import as_statement

# Errors are worded for the command line, and name its commands.
_SCREENS = {
    "queue": "Review",
    "findings": "Review",
    "import": "Data",
    "classes": "Models",
    "rounds": "Models",
    "models": "Models",
    "fleet": "Fleet",
    "join": "Frames",
    "frames": "Frames",
    "scan": "Frames",
    "train": "Models",
    "judge": "Models",
    "rollback": "Models",
}


class Window(QWidget):
    def __init__(self, workspace: Workspace, preferences: QSettings, *, is_simulated: bool = False) -> None:
        super().__init__()
        self.session, self._preferences = (session := Session(self, workspace, is_simulated=is_simulated)), preferences
        self.frames, self.review = FramesPage(session), ReviewPage(session)
        self.pack_up = PackUpPage(session, self.frames.intake)
        self.models, self.fleet, self.data = ModelsPage(session), FleetPage(session), DataPage(session)
        self.road = RoadPage(session)
        field = {"Frames": self.frames, "Pack up": self.pack_up}
        office = {
            "Review": self.review,
            "Models": self.models,
            "Fleet": self.fleet,
            "Data": self.data,
            "Road": self.road,
        }
        self._pages, self.page_buttons = QStackedWidget(), {}
        for number, (name, page) in enumerate((field | office).items(), 1):
            self._pages.addWidget(page)
            self.page_buttons[name] = button(name, partial(self._pages.setCurrentWidget, page), "page")
            shortcut(self, f"Ctrl+{number}", self.page_buttons[name].click)
        one_of(self, buttons := list(self.page_buttons.values()))
        self._theme_button = button(self._other_theme, self._switch_theme, "page")
        leave = []
        if is_simulated:
            leave = [
                text("Simulation", "group"),
                button("Leave", lambda: session.workspace_wanted.emit(None, False), "primary"),
            ]
        rail = column(
            *(
                text("Field", "group"),
                *buttons[: len(field)],
                text("Office", "group"),
                *buttons[len(field) :],
                STRETCH,
                *leave,
            ),
            *(self._theme_button, button("Keys (F1)", self._help, "page")),
            margin=6,
        )
        rail.setSpacing(2)
        shortcut(self, "F1", self._help)
        self.status = StatusBar(session, self.frames.intake.join)
        self.message = self.status.message
        body = row(framed(rail, "panel", 126), self._pages, grow=self._pages)
        whole = column(body, self.status, grow=body)
        for layout in (body, whole):
            layout.setSpacing(0)
        self.setLayout(whole)
        self.page_buttons["Road"].hide()
        session.overview_changed.connect(self._offer_road)
        session.notice.connect(self.status.tell)
        session.problem.connect(self._complain)
        self.frames.viewer.label_wanted.connect(self._label)
        self.review.closer_look.training_wanted.connect(self.page_buttons["Models"].click)
        self.setWindowTitle(f"crackscout: {'simulated flight' if is_simulated else workspace.root.name}")
        self.setAcceptDrops(True)
        self.resize(1280, 720)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        event.setDropAction(Qt.DropAction.CopyAction)  # a file manager deletes what it takes to have been moved
        event.accept()
        self.page_buttons["Frames"].click()
        self.frames.intake.take([Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()])

    def closeEvent(self, event: QCloseEvent) -> None:
        if focused := self.focusWidget():
            focused.clearFocus()  # so that a note being typed is recorded
        self.hide()
        self.session.close()
        event.accept()

    def _offer_road(self) -> None:
        has_road, road = any(item["family"] == "road" for item in self.session.inspections), self.page_buttons["Road"]
        if road.isChecked() and not has_road:
            self.page_buttons["Frames"].click()
        road.setVisible(has_road)
        road.setEnabled(has_road)

    def _complain(self, message: str) -> None:
        """Shows a problem in the app's own words."""
        words = re.sub(
            r"`crackscout (\w+)[^`]*`",
            lambda found: f"the {_SCREENS[found[1]]} screen" if found[1] in _SCREENS else found[0],
            as_statement(message),
        )
        self.status.tell(words, is_problem=True)

    def _label(self, frame_id: str, family: str, route: Route) -> None:
        self.review.look_closer(frame_id, route, family)
        self.page_buttons["Review"].click()

    def _help(self) -> None:
        HelpSheet(self).show()

    @property
    def _other_theme(self) -> str:
        return next(name for name, colours in theme.THEMES.items() if colours != theme.current())

    def _switch_theme(self) -> None:
        self._preferences.setValue("theme", self._other_theme)
        theme.apply(self._other_theme)
        self._theme_button.setText(self._other_theme)
