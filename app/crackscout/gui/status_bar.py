"""Always in view: the link, the backlog, the model, and the work under way."""

from collections.abc import Callable

from PySide6.QtGui import Qt
from PySide6.QtWidgets import QFrame, QSizePolicy
from rich.filesize import decimal

from crackscout.gui.session import Session
from crackscout.gui.widgets import bar, button, row, say, text
from crackscout.gui.worker import Worker
from crackscout.phrases import count, duration


class StatusBar(QFrame):
    def __init__(self, session: Session, join: Callable[[], object]) -> None:
        super().__init__()
        self._session = session
        self.link, self.backlog, self.model, self.work = (text(wrap=False) for _ in range(4))
        self._join, self.stop, self._progress = button("Join…", join), button("Stop", self._stop), bar()
        self._progress.setFixedWidth(120)
        self.work.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.setProperty("role", "panel")
        self.setFixedHeight(48)
        parts = row(
            self.link, self._join, self.backlog, self.model, self.work, self._progress, self.stop, grow=self.work
        )
        parts.setContentsMargins(14, 2, 10, 2)
        parts.setSpacing(22)
        self.setLayout(parts)
        for signal in (session.overview_changed, session.syncing.changed, session.serving.changed):
            signal.connect(self._show_state)
        for worker in self._workers:
            worker.changed.connect(self._show_work)
        self._show_work()

    @property
    def _workers(self) -> list[Worker]:
        return [self._session.chores, self._session.surveying, self._session.capturing]

    def _show_state(self) -> None:
        session, overview = self._session, self._session.overview
        if overview is None:
            return
        sync, (stage, _, _), warning = overview["sync"], session.syncing.progress, session.syncing.last_warning
        self._join.setVisible(not sync and not session.serving.is_busy)
        self.link.setToolTip(Qt.convertFromPlainText(warning) if warning else "")
        if not sync:
            say(self.link, *(("Station running", "good") if session.serving.is_busy else ("No station", "muted")))
        elif warning or not session.syncing.is_busy:
            say(self.link, "No link", "danger")
        else:
            say(self.link, *(("Linked", "good") if stage == "Sending" else ("Connecting", "muted")))
        self.backlog.setVisible(bool(sync))
        if sync and (items := sum(sync["waiting"].values())):
            time_left = f", {duration(sync['seconds_left'])}" if sync["seconds_left"] else ""
            self.backlog.setText(f"{count(items, 'item')} to send ({decimal(sync['waiting_bytes'])}{time_left})")
        else:
            self.backlog.setText("Nothing to send")
        models = ", ".join(f"{family} {f'release {n}' if n else 'seed'}" for family, n in overview["releases"].items())
        self.model.setText(f"Model: {models or 'bridge seed'}")

    def _show_work(self) -> None:
        busy = next((worker for worker in self._workers if worker.is_busy), None)
        stage, done, total = busy.progress if busy else ("", 0, 0)
        self.work.setText(
            (busy and busy.last_warning)
            or (
                f"{stage}: {done:,} of {total:,}"
                if total > 1
                else f"{stage}: {done:,} so far"
                if done and not total
                else stage
            )
        )
        self._progress.setRange(0, total if total > 1 else 0)
        self._progress.setValue(done)
        for part in (self._progress, self.stop):
            part.setVisible(busy is not None)

    def _stop(self) -> None:
        if busy := next((worker for worker in self._workers if worker.is_busy), None):
            busy.stop()
