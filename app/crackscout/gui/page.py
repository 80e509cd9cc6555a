"""The base of all screens, each of which reads the workspace only while it is on show."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from crackscout import DEFAULT_FAMILY
from crackscout.gui.session import Session
from crackscout.gui.widgets import choice, offer


class Page(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, self.workspace = session, session.workspace
        session.changed.connect(self._refresh_if_shown)

    def refresh(self) -> None:
        """Starts reading what the screen shows."""

    def showEvent(self, event: QShowEvent) -> None:
        if not event.spontaneous():
            self.refresh()

    def _refresh_if_shown(self) -> None:
        if self.isVisible():
            self.refresh()


class FamilyPage(Page):
    """A screen for one family at a time. The choice is hidden while the workspace has only one."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.families = choice([], self.refresh, "Family")
        self.families.hide()
        session.overview_changed.connect(self._offer_families)

    @property
    def family(self) -> str:
        return self.families.currentData() or DEFAULT_FAMILY

    def _offer_families(self) -> None:
        if not (overview := self.session.overview):
            return
        before = self.family
        names = sorted({item["family"] for item in overview["inspections"]} or overview["models"])
        offer(self.families, [(name.capitalize(), name) for name in names])
        self.families.setVisible(len(names) > 1)
        if self.family != before:
            self._refresh_if_shown()
