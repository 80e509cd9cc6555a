"""The status bar: the link, the backlog, the model, the work under way, and messages."""

from collections.abc import Callable

from PySide6.QtCore import QTimer
from PySide6.QtGui import Qt
from PySide6.QtWidgets import QFrame, QSizePolicy, QStackedWidget
from rich.filesize import decimal

from crackscout.gui.session import Session
from crackscout.gui.widgets import STRETCH, bar, button, framed, message, row, set_text, text
from crackscout.gui.worker import Worker
from crackscout.phrases import count, describe_release, duration

_NOTICE_MS = 10_000


class StatusBar(QFrame):
    def __init__(self, session: Session, join: Callable[[], object]) -> None:
        super().__init__()
        self._session = session
        self.link, self.backlog, self.model = (text(wrap=False) for _ in range(3))
        self.message, self.work = message(2), message(2)
        self._join, self.stop, self._progress = button("Join…", join), button("Stop", self._stop), bar()
        self.link.setFixedWidth(116)
        self.work.setFixedWidth(210)
        self.work.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self._progress.setFixedWidth(90)
        self._middle, state = QStackedWidget(), row(self._join, self.backlog, self.model, STRETCH)
        state.setSpacing(22)
        self._middle.addWidget(framed(state))
        self._middle.addWidget(framed(row(button("Close", self._close_message), self.message, grow=self.message)))
        self._middle.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._fade = QTimer(self, singleShot=True, interval=_NOTICE_MS)
        self._fade.timeout.connect(self._close_message)
        self.setProperty("role", "panel")
        self.setFixedHeight(48)
        parts = row(self.link, self._middle, self.work, self._progress, self.stop, grow=self._middle)
        parts.setContentsMargins(14, 2, 10, 2)
        self.setLayout(parts)
        for signal in (session.overview_changed, session.syncing.changed, session.serving.changed):
            signal.connect(self._show_state)
        for worker in self._workers:
            worker.changed.connect(self._show_work)
        self._show_work()

    def tell(self, words: str, *, is_problem: bool = False) -> None:
        """Shows a message for a while, or a problem until it is closed or replaced."""
        set_text(self.message, words, "danger" if is_problem else "")
        self._middle.setCurrentIndex(1)
        if is_problem:
            self._fade.stop()
        else:
            self._fade.start()

    def _close_message(self) -> None:
        self._middle.setCurrentIndex(0)

    @property
    def _workers(self) -> list[Worker]:
        return [self._session.chores, self._session.surveying, self._session.capturing, self._session.installing]

    def _show_state(self) -> None:
        session, overview = self._session, self._session.overview
        if overview is None:
            return
        sync, (stage, _, _), warning = overview["sync"], session.syncing.progress, session.syncing.last_warning
        self._join.setVisible(not sync and not session.serving.is_busy)
        self.link.setToolTip(Qt.convertFromPlainText(warning) if warning else "")
        if not sync:
            set_text(self.link, *(("Station running", "good") if session.serving.is_busy else ("No station", "muted")))
        elif warning or not session.syncing.is_busy:
            set_text(self.link, "Offline", "danger")
        else:
            set_text(self.link, *(("Connected", "good") if stage == "Sending" else ("Connecting", "muted")))
        self.backlog.setVisible(bool(sync))
        if sync and (items := sum(sync["waiting"].values())):
            time_left = f", {duration(sync['seconds_left'])}" if sync["seconds_left"] else ""
            self.backlog.setText(f"{count(items, 'item')} to send ({decimal(sync['waiting_bytes'])}{time_left})")
        else:
            self.backlog.setText("Nothing to send")
        models = ", ".join(f"{family} ({describe_release(n)})" for family, n in overview["releases"].items())
        self.model.setText(f"Model: {models or describe_release(0)}")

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
        for part in (self.work, self._progress, self.stop):
            part.setVisible(busy is not None)

    def _stop(self) -> None:
        if busy := next((worker for worker in self._workers if worker.is_busy), None):
            busy.stop()
