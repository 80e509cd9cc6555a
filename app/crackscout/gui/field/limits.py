"""The dialog that limits what goes over the link."""

from functools import partial

from pydantic import ValidationError
from PySide6.QtWidgets import QDialog, QLineEdit, QWidget

from crackscout import SyncSettings, save_sync_limits
from crackscout.gui.session import Session
from crackscout.gui.widgets import STRETCH, button, column, form, message, row, set_text, text
from crackscout_edge.system.errors import first_problem

_NAMES = {
    "originals_per_inspection": "Original photos per inspection",
    "megabytes_per_day": "Megabytes a day",
    "kilobytes_per_second": "Kilobytes a second",
}
_ALWAYS = (
    "Previews, measurements, edits and urgent frames always go, so the office gets every finding. "
    "Each finding's best photo goes on top of the number of originals, unless that is 0."
)


class LimitsDialog(QDialog):
    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self._session, self.summary = session, message(2)
        self.fields = {name: QLineEdit(placeholderText="No limit") for name in _NAMES}
        for name, field in self.fields.items():
            value = getattr(session.workspace.settings.sync, name)
            field.setText("" if value is None else f"{value:.12g}")
        limits = form({_NAMES[name]: field for name, field in self.fields.items()})
        save = button("Save", self._save, "primary")
        save.setDefault(True)
        self.setWindowTitle("Upload limits")
        actions = row(STRETCH, button("Cancel", self.reject), save)
        self.setLayout(
            column(
                text(self.windowTitle(), "heading"), limits, text(_ALWAYS, "muted"), self.summary, actions, margin=16
            )
        )
        self.setFixedWidth(480)
        self.finished.connect(self.deleteLater)

    def _save(self) -> None:
        try:
            limits = SyncSettings.model_validate(
                {name: field.text().strip() or None for name, field in self.fields.items()}
            )
        except ValidationError as error:
            name, _, problem = first_problem(error).partition(": ")
            set_text(self.summary, f"{_NAMES[name]}: {problem}.", "danger")
            return
        session = self._session
        session.writes.run(partial(save_sync_limits, session.workspace, limits), partial(_apply, session))
        self.accept()


def _apply(session: Session, _: object) -> None:
    """Restarts a running sync, which has read the old limits."""
    if session.syncing.is_busy:
        session.start_syncing()
    session.report("Saved the limits.")
