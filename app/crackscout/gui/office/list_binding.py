"""Keeping a table or a gallery in step with the list of findings, without moving it under the user's eyes."""

from collections.abc import Callable
from itertools import groupby

from PySide6.QtCore import QItemSelection, QItemSelectionModel, QItemSelectionRange, QModelIndex, QPoint
from PySide6.QtWidgets import QAbstractItemView

from crackscout.gui.state.finding_list import FindingList

_FLAGS = QItemSelectionModel.SelectionFlag


class ListBinding:
    def __init__(
        self,
        view: QAbstractItemView,
        findings: FindingList,
        fill: Callable[[list[str]], None],
        on_choice: Callable[[], object],
    ) -> None:
        """Binds a view to the list. `fill` gives its model the rows, and `on_choice` hears of the user's choices."""
        self._view, self._findings, self._fill, self._on_choice = view, findings, fill, on_choice
        self.ids: list[str] = []
        self._current: str | None = None
        self._is_updating = False
        view.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        view.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        view.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        view.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        view.selectionModel().selectionChanged.connect(lambda: None if self._is_updating else self._take_choice())

    def update(self) -> None:
        """Shows the list as it is now. It scrolls only to follow the current finding to another."""
        view, findings, self._is_updating = self._view, self._findings, True
        view.setAutoScroll(False)
        rows = {key: row for row, key in enumerate(findings.listed)}
        if findings.listed != self.ids:
            self._refill(rows)
        if set(self._chosen()) != set(findings.chosen):
            self._select(sorted(rows[key] for key in findings.chosen))
        if findings.current:
            view.selectionModel().setCurrentIndex(self._index(rows[findings.current]), _FLAGS.NoUpdate)
            if findings.current != self._current:
                view.scrollTo(view.currentIndex())
        self._current, self._is_updating = findings.current, False
        view.setAutoScroll(True)
        view.viewport().update()

    def _refill(self, rows: dict[str, int]) -> None:
        """Replaces the rows, and keeps the current one, or else the first in sight, where it is on the screen."""
        view = self._view
        first = max(0, view.indexAt(QPoint(10, 10)).row())
        in_sight = view.viewport().rect().intersects(view.visualRect(view.currentIndex()))
        candidates = [view.currentIndex().row()] * in_sight + list(range(first, len(self.ids)))
        anchor = next((row for row in candidates if self.ids[row] in rows), None)
        held = None if anchor is None else (self.ids[anchor], view.visualRect(self._index(anchor)).top())
        self.ids = self._findings.listed
        self._fill(self.ids)
        view.doItemsLayout()
        if held:
            bar = view.verticalScrollBar()
            bar.setValue(bar.value() + view.visualRect(self._index(rows[held[0]])).top() - held[1])

    def _select(self, rows: list[int]) -> None:
        selection = QItemSelection()
        for _, run in groupby(enumerate(rows), lambda pair: pair[1] - pair[0]):
            members = [row for _, row in run]
            selection.append(QItemSelectionRange(self._index(members[0]), self._index(members[-1])))
        self._view.selectionModel().select(selection, _FLAGS.ClearAndSelect | _FLAGS.Rows)

    def _index(self, row: int) -> QModelIndex:
        return self._view.model().index(row, 0)

    def _chosen(self) -> list[str]:
        """Returns the selected ids. It reads ranges, since Qt would ask the model about every cell."""
        spans = self._view.selectionModel().selection()
        return [key for span in spans for key in self.ids[span.top() : span.bottom() + 1]]  # type: ignore[attr-defined]

    def _take_choice(self) -> None:
        row = self._view.currentIndex().row()
        self._findings.choose(dict.fromkeys(self._chosen()), self.ids[row] if row >= 0 else None)
        self._current = self._findings.current
        self._on_choice()
