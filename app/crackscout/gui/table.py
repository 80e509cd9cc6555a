"""A table of words, in the app's look."""

from collections.abc import Callable, Mapping, Sequence

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex
from PySide6.QtGui import QShowEvent, Qt
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTableView

_ROOT = QModelIndex()


class _Rows(QAbstractTableModel):
    def __init__(self, headings: Sequence[str]) -> None:
        super().__init__()
        self.headings, self.rows = headings, list[Sequence[object]]()

    def rowCount(self, _: QModelIndex | QPersistentModelIndex = _ROOT) -> int:
        return len(self.rows)

    def columnCount(self, _: QModelIndex | QPersistentModelIndex = _ROOT) -> int:
        return len(self.headings)

    def data(self, index: QModelIndex | QPersistentModelIndex, role: int = 0) -> str | None:
        value = self.rows[index.row()][index.column()] if role == Qt.ItemDataRole.DisplayRole else None
        return None if value is None else str(value)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> str | None:
        wanted = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self.headings[section] if wanted else None


def style_table(table: QTableView, row_height: int) -> None:
    """Gives a table the app's look: striped rows of one line, under headings that fill its width."""
    table.setShowGrid(False)
    table.setWordWrap(False)
    table.setAlternatingRowColors(True)
    table.verticalHeader().hide()
    table.verticalHeader().setDefaultSectionSize(row_height)
    table.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
    table.horizontalHeader().setStretchLastSection(True)


class Table(QTableView):
    """Rows of words. Each has a key, by which it stays chosen when the rows change."""

    def __init__(self, *headings: str, on_choice: Callable[[], object] = lambda: None) -> None:
        super().__init__()
        self._rows, self._keys, self._filling = _Rows(headings), list[str](), False
        self.setModel(self._rows)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        style_table(self, row_height=38)
        header = self.horizontalHeader()
        header.setResizeContentsPrecision(20)
        header.setSectionResizeMode(QHeaderView.ResizeMode.Interactive)
        self.selectionModel().selectionChanged.connect(lambda: self._filling or on_choice())

    @property
    def chosen(self) -> list[str]:
        return [self._keys[index.row()] for index in self.selectionModel().selectedRows()]

    def fill(self, rows: Mapping[str, Sequence[object]], headings: Sequence[str] = ()) -> None:
        if (
            list(rows) == self._keys
            and list(rows.values()) == self._rows.rows
            and headings in ((), self._rows.headings)
        ):
            return
        chosen, self._filling = self.chosen, True
        self._rows.beginResetModel()
        self._keys, self._rows.rows = list(rows), list(rows.values())
        self._rows.headings = headings or self._rows.headings
        self._rows.endResetModel()
        self._fit_columns()
        if chosen and chosen[0] in rows:
            self.selectRow(self._keys.index(chosen[0]))
        self._filling = False

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if not self._keys:
            self._fit_columns()

    def _fit_columns(self) -> None:
        for place in range(self._rows.columnCount() - 1):
            widest = max(self.sizeHintForColumn(place), self.horizontalHeader().sectionSizeHint(place))
            self.setColumnWidth(place, widest + 14)
