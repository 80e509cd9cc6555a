"""A list that is drawn as rows of equal tiles, for the frames' grid and the findings' gallery."""

from collections.abc import Callable

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, QSize, QStringListModel, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

PaintTile = Callable[[QPainter, QRect, int, bool], None]  # with its row, and whether that is chosen


class TileView(QListView):
    def __init__(self, name: str, tile_size: QSize, paint_tile: PaintTile) -> None:
        super().__init__()
        self._model = QStringListModel(self)  # Qt's own, since a layout asks a model about every row
        self.setModel(self._model)
        self.setItemDelegate(_Tile(self, tile_size, paint_tile))
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setUniformItemSizes(True)
        self.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setAccessibleName(name)

    def set_count(self, count: int) -> None:
        self._model.setStringList([""] * count)

    def keyboardSearch(self, _: str) -> None:
        """Does nothing, since letters are shortcuts here."""


class _Tile(QStyledItemDelegate):
    def __init__(self, view: TileView, size: QSize, paint_tile: PaintTile) -> None:
        super().__init__(view)
        self._size, self._paint_tile = size, paint_tile

    def sizeHint(self, *_: object) -> QSize:
        return self._size

    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        painter.save()
        (font := painter.font()).setPixelSize(12)
        painter.setFont(font)
        self._paint_tile(painter, option.rect, index.row(), bool(option.state & QStyle.StateFlag.State_Selected))
        painter.restore()
