"""The listed findings as a gallery of crops."""

from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent

from crackscout import Annotation, View, outline_of
from crackscout.gui import layers, theme
from crackscout.gui.office.list_binding import ListBinding
from crackscout.gui.pictures import Picture, as_qimage, draw_fitted
from crackscout.gui.session import Session
from crackscout.gui.state.crops import crop_of
from crackscout.gui.state.finding_list import FindingList
from crackscout.gui.theme import STATE_COLOURS
from crackscout.gui.tiles import TileView

_CROP_PX, _CELL = 132, QSize(150, 157)
_KEPT_CROPS, _CROPS_AT_ONCE = 600, 40


class _Crop(NamedTuple):
    photo: QImage
    outline: QImage


class Gallery(TileView):
    def __init__(self, session: Session, findings: FindingList, on_choice: Callable[[], object]) -> None:
        super().__init__("Crops of findings", _CELL, self._paint_tile)
        self._session, self.findings = session, findings
        self.outlines_hidden = False
        self._crops: OrderedDict[View, _Crop | None] = OrderedDict()  # None while it is cut, or if that failed
        self._lacking: list[int] = []  # the rows that were painted without their crop
        self._is_cutting = False
        self.binding = ListBinding(self, findings, lambda ids: self.set_count(len(ids)), on_choice)

    def crop(self, row: int, view: View) -> _Crop | None:
        if view not in self._crops:
            self._lacking.append(row)
            return None
        self._crops.move_to_end(view)
        return self._crops[view]

    def paintEvent(self, event: QPaintEvent) -> None:
        self._lacking = []
        super().paintEvent(event)
        if self._lacking and not self._is_cutting:
            self._cut_from(self._lacking[0])

    def _cut_from(self, row: int) -> None:
        """Cuts this row's crop and the next ones of its photo, which is slow to decode."""
        rows = [found for key in self.binding.ids[row:] if (found := self.findings.rows.get(key))]
        views = [item.view for item in rows if item.view.frame_id == rows[0].view.frame_id]
        views = [view for view in views if view not in self._crops][:_CROPS_AT_ONCE]
        self._crops.update(dict.fromkeys(views))
        self._is_cutting, side = True, round(_CROP_PX * self.devicePixelRatioF())
        self._session.decoding.run(partial(self._cut, views, side), self._keep)

    def _cut(self, views: list[View], side: int) -> dict[View, _Crop]:
        try:
            picture = self._session.pictures.read(views[0].frame_id)
            return {view: _cut_out(picture, outline_of(self._session.workspace, "", view), side) for view in views}
        finally:
            self._is_cutting = False

    def _keep(self, crops: dict[View, _Crop]) -> None:
        self._crops.update(crops)
        while len(self._crops) > _KEPT_CROPS:
            self._crops.popitem(last=False)
        self.viewport().update()

    def _paint_tile(self, painter: QPainter, tile: QRect, place: int, is_chosen: bool) -> None:
        colours, align = theme.current(), Qt.AlignmentFlag
        if not (row := self.findings.rows.get(self.binding.ids[place])):
            return
        cell = tile.adjusted(1, 1, -1, -1)
        square = QRect(cell.left() + 8, cell.top() + 5, _CROP_PX, _CROP_PX)
        painter.fillRect(cell, QColor(colours.accent if is_chosen else colours.window))
        painter.fillRect(square, QColor(colours.panel))
        if crop := self.crop(place, row.view):
            for image in crop[:1] if self.outlines_hidden else crop:
                draw_fitted(painter, image, square)
        painter.setPen(QColor(colours.on_accent if is_chosen else colours.text))
        below = QRect(square.left(), square.bottom() + 1, square.width(), cell.bottom() - square.bottom())
        painter.drawText(below, align.AlignVCenter | align.AlignRight, row.cells.probability)
        metrics, words = painter.fontMetrics(), f"{row.cells.name}, {row.cells.size}"
        room = below.width() - metrics.horizontalAdvance(row.cells.probability) - 2
        if metrics.horizontalAdvance(words) > room:
            words = metrics.elidedText(row.cells.name, Qt.TextElideMode.ElideRight, room)
        painter.drawText(below, align.AlignVCenter | align.AlignLeft, words)
        if row.cells.state != "unreviewed":
            layers.paint_plate(painter, square.topLeft().toPointF(), row.cells.state, STATE_COLOURS[row.cells.state])


def _cut_out(picture: Picture, shape: Annotation, side: int) -> _Crop:
    corners = np.reshape(crop_of(shape, picture.width, picture.height), (2, 2))
    scale = side / np.ptp(corners, axis=0).max()
    size, level = (np.ptp(corners, axis=0) * scale).round().astype(int).clip(1), picture.level_for(scale)
    (left, top), (right, bottom) = (corners * level.shape[1] / picture.width).astype(int).tolist()
    pixels = cv2.resize(level[top : bottom + 1, left : right + 1], size.tolist(), interpolation=cv2.INTER_AREA)
    outline = layers.outlines([layers.Shape(shape, theme.DETECTION)], corners[0], scale, size, layers.CLEAR)
    return _Crop(as_qimage(pixels).copy(), outline)
