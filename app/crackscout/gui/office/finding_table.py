"""The listed findings as a table."""

import heapq
from collections.abc import Callable, Iterable
from operator import itemgetter

from PySide6.QtCore import QAbstractTableModel, QItemSelectionModel, QModelIndex, QPersistentModelIndex, QSize, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QTableView

from crackscout.gui.office.list_binding import ListBinding
from crackscout.gui.state.finding_list import FindingList
from crackscout.gui.state.findings import Cells, TableRow
from crackscout.gui.table import style_table
from crackscout.gui.theme import STATE_COLOURS

_HEADINGS = {
    "Id": "The finding's id, as in reports and commands",
    "Class": "The kind of defect",
    "Real?": "The probability that it is a real defect of its class",
    "State": "Doubtful: probably no defect. Outvoted: other photos lack it. Confirm either to report it",
    "Width": "The greatest width. G marks a gauged one",
    "Size": "A crack's length, or another defect's area",
    "Severity": "Yours, or else the one that the width suggests",
    "Element": "The element of its photo",
    "Photo": "The photo that shows it best",
}
_ROOT, _STATE = QModelIndex(), Cells._fields.index("state")
_DISPLAY, _SWATCH = Qt.ItemDataRole.DisplayRole.value, Qt.ItemDataRole.DecorationRole.value
_WIDEST_COLUMN_PX = 130
_COMPACT = (
    "* { font-size: 12px } QTableView::item { padding-left: 1px } QHeaderView::section { padding: 6px 0 6px 4px }"
)


class _Model(QAbstractTableModel):
    def __init__(self, findings: FindingList) -> None:
        super().__init__()
        self._findings, self.ids = findings, list[str]()

    def fill(self, ids: list[str]) -> None:
        self.beginResetModel()
        self.ids = ids
        self.endResetModel()

    def rowCount(self, _: QModelIndex | QPersistentModelIndex = _ROOT) -> int:
        return len(self.ids)

    def columnCount(self, _: QModelIndex | QPersistentModelIndex = _ROOT) -> int:
        return len(_HEADINGS)

    def data(self, index: QModelIndex | QPersistentModelIndex, role: int = 0) -> str | QColor | None:
        if role not in (_DISPLAY, _SWATCH) or not (row := self._findings.rows.get(self.ids[index.row()])):
            return None
        if role == _SWATCH:  # as the finding is drawn on its photo
            return QColor(STATE_COLOURS[row.cells.state]) if index.column() == _STATE else None
        return row.cells[index.column()]

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> str | None:
        if role in (_DISPLAY, Qt.ItemDataRole.ToolTipRole) and orientation == Qt.Orientation.Horizontal:
            return list(_HEADINGS.items())[section][role != _DISPLAY]
        return None


class FindingTableView(QTableView):
    def __init__(self, findings: FindingList, on_choice: Callable[[], object], on_sort: Callable[[], object]) -> None:
        super().__init__()
        self._findings, self._on_sort, self._model = findings, on_sort, _Model(findings)
        self.setModel(self._model)
        self.binding = ListBinding(self, findings, self._model.fill, on_choice)
        self.setAccessibleName("Findings")
        self.setStyleSheet(_COMPACT)
        self.setIconSize(QSize(8, 8))
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setTabKeyNavigation(False)
        style_table(self, row_height=30)
        header = self.horizontalHeader()
        header.setDefaultSectionSize(30)
        header.setSortIndicatorShown(True)
        header.setSortIndicator(findings.column, Qt.SortOrder.AscendingOrder)
        header.sortIndicatorChanged.connect(self._sort)
        header.sectionPressed.disconnect()  # which would choose the whole column
        header.sectionEntered.disconnect()
        # With the table's own, each repaint would ask every row whether the whole column is chosen.
        header.setSelectionModel(QItemSelectionModel(self._model, self))

    def fit_columns(self, rows: Iterable[TableRow], *, anew: bool) -> None:
        """Widens each column that is too narrow for these rows. A measure that no row has gives up its room."""
        self.ensurePolished()
        header = self.horizontalHeader()
        # A doubtful scrap has only a box, whose long words would push the last column out of sight.
        cells = [row.cells._replace(size="") if row.is_unlikely else row.cells for row in rows]
        header.setStretchLastSection(False)
        for place, title in enumerate(_HEADINGS):
            longest = heapq.nlargest(20, {*map(itemgetter(place), cells), "unreviewed" * (place == _STATE)}, key=len)
            if longest[0] or anew:
                self.setColumnHidden(place, bool(cells) and not longest[0] and title not in ("Size", "Element"))
            needed = max(map(self.fontMetrics().horizontalAdvance, longest)) + (24 if place == _STATE else 10)
            needed = max(min(needed, _WIDEST_COLUMN_PX), header.fontMetrics().horizontalAdvance(title) + 12)
            self.setColumnWidth(place, needed if anew else max(needed, self.columnWidth(place)))
        header.setStretchLastSection(True)

    def keyboardSearch(self, _: str) -> None:
        """Does nothing, since letters are shortcuts here."""

    def _sort(self, column: int, order: Qt.SortOrder) -> None:
        self._findings.sort_by(column, descending=order == Qt.SortOrder.DescendingOrder)
        self._on_sort()
