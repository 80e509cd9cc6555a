"""Keeps the review desk's list of findings up to date, and has the worker record each edit."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Signal

from crackscout import findings_version
from crackscout.gui.session import Session
from crackscout.gui.state import findings
from crackscout.gui.state.finding_list import FindingList
from crackscout.gui.state.findings import Edit, FindingTable
from crackscout.gui.worker_process import Context
from crackscout.phrases import count


class FindingFeed(QObject):
    arrived = Signal(object, bool)  # a table, and whether it is the first of its inspection

    def __init__(self, parent: QObject, session: Session) -> None:
        super().__init__(parent)
        self._session, self.findings = session, FindingList()
        self.inspection_id: int | None = None
        self.shown_id: int | None = None  # the inspection that the list holds
        self._surveyed: object = None
        self._requests = 0
        self._has_unanswered_edit = False
        session.surveying.failed.connect(self._recover)

    def refresh(self) -> None:
        if (number := self.inspection_id) is not None:
            version = partial(findings_version, self._session.workspace)
            self._session.reads.run(lambda: (number, version()), self._survey_if_changed, "findings version")

    def invalidate(self) -> None:
        """Has the next refresh ask the worker in any case, as the last survey may have been stopped."""
        self._surveyed = None

    def record(self, *edits: Edit) -> int:
        """Makes the edits of one action, and returns the number of that request."""
        return self._request("Recording", partial(findings.edited, edits), must_run=True)

    def undo(self) -> None:
        self._request("Undoing", findings.undone, must_run=True)

    def after_edits(self, action: Callable[[], None]) -> None:
        """Acts once the list holds the chosen inspection with every edit so far, even if its survey was stopped."""
        self._request("Measuring", findings.tabulate, must_run=False, then=action)

    def _survey_if_changed(self, version: object) -> None:
        """Asks for the findings if they may have changed. A survey writes too, and must not set off another."""
        if version != self._surveyed and not self._session.surveying.is_busy:
            self._surveyed = version
            self._request("Measuring", findings.tabulate, must_run=False)

    def _recover(self) -> None:
        """Reads the list again after a failure, so that a verdict that was not stored does not stay on show."""
        if self._has_unanswered_edit:
            self._has_unanswered_edit = False
            self._request("Measuring", findings.tabulate, must_run=False)

    def _request(
        self,
        title: str,
        job: Callable[[int, Context], FindingTable],
        *,
        must_run: bool,
        then: Callable[[], None] = lambda: None,
    ) -> int:
        assert self.inspection_id is not None
        self._requests += 1
        self._has_unanswered_edit |= must_run
        take = partial(self._take, self._requests, then)
        self._session.surveying.run(title, partial(job, self.inspection_id), take, must_run=must_run)
        return self._requests

    def _take(self, request: int, then: Callable[[], None], table: FindingTable) -> None:
        is_first, self.shown_id = table.inspection_id != self.shown_id, table.inspection_id
        self._has_unanswered_edit &= request < self._requests
        if moved := self.findings.take(table, request):
            words = (f"{count(n, 'finding')} became {'doubtful' if down else 'likely'}." for down, n in moved.items())
            self._session.notice.emit(" ".join(words))
        elif table.undid:
            self._session.notice.emit(f"Undid the last edit, of {count(len(table.touched), 'finding')}.")
        self.arrived.emit(table, is_first)
        then()
