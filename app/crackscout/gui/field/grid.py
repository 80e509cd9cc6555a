"""Thumbnails, with each frame's duplicates stacked under it."""

from collections import OrderedDict
from functools import partial

import cv2
import numpy as np
from PySide6.QtCore import QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPen
from PySide6.QtWidgets import QStyle

from crackscout import preview_of
from crackscout.gui import theme
from crackscout.gui.pictures import as_qimage, draw_fitted
from crackscout.gui.session import Session
from crackscout.gui.state.catalogue import CANDIDATE, DUPLICATE, LABELLED, RETAKE, THERMAL, Catalogue
from crackscout.gui.tiles import TileView
from crackscout_edge.geometry.arrays import Image, Ints
from crackscout_edge.ingest.pixels import decode, shrink
from crackscout_edge.reports.rows import file_name

CELL = QSize(132, 118)
_KEPT_THUMBNAILS = 600
_STATUS_BADGES = {
    RETAKE: ("retake", theme.CORRECTED),
    LABELLED: ("labelled", theme.LABEL),
    THERMAL: ("thermal", theme.REJECTED),
    DUPLICATE: ("repeat", theme.REJECTED),
}


class FrameGrid(TileView):
    current_changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__("Frames", CELL, self._paint_tile)
        self._session, self._filling = session, False
        self._awaits_ranking = False  # nobody chose the current frame, so the best one takes its place
        self.catalogue: Catalogue | None = None
        self.ids: list[str] = []
        self._thumbnails: OrderedDict[str, Image | None] = OrderedDict()
        self.selectionModel().currentChanged.connect(self._moved)

    @property
    def current(self) -> str | None:
        return self.ids[row] if (row := self.currentIndex().row()) >= 0 else None

    @property
    def chosen(self) -> list[str]:
        return [key for span in self.selectionModel().selection() for key in self.ids[span.top() : span.bottom() + 1]]  # type: ignore[attr-defined]

    def fill(self, catalogue: Catalogue, places: Ints) -> None:
        self.catalogue, ids = catalogue, np.array(catalogue.ids, object)[places].tolist()
        if ids != self.ids:
            before, scrolled, self._filling = self.current, self.verticalScrollBar().value(), True
            stays = before in ids and not self._awaits_ranking
            self.ids = ids
            self.set_count(len(ids))
            self.doItemsLayout()
            self.verticalScrollBar().setValue(scrolled)
            self.setAutoScroll(False)  # new frames must not pull the view from under the user
            self.setCurrentIndex(self._model.index(ids.index(before) if stays else 0))
            self._awaits_ranking = bool(ids) and not stays and catalogue.status[places[0]] != CANDIDATE
            self.setAutoScroll(True)
            self._filling = False
            if self.current != before:
                self.scrollTo(self.currentIndex())
        self.viewport().update()

    def _moved(self) -> None:
        if not self._filling:
            self._awaits_ranking = False
            self.current_changed.emit()

    def go_to(self, frame_id: str) -> bool:
        if frame_id in self.ids:
            self.setCurrentIndex(self._model.index(self.ids.index(frame_id)))
        return self.current == frame_id

    def step(self, by: int) -> None:
        if 0 <= (row := self.currentIndex().row() + by) < len(self.ids):
            self.setCurrentIndex(self._model.index(row))

    def thumbnail(self, frame_id: str) -> Image | None:
        if frame_id not in self._thumbnails:
            self._thumbnails[frame_id] = None
            longest = round(CELL.width() * self.devicePixelRatioF())
            self._session.reads.run(partial(self._read, frame_id, longest), partial(self._keep, frame_id))
            if len(self._thumbnails) > _KEPT_THUMBNAILS:
                self._thumbnails.popitem(last=False)
        self._thumbnails.move_to_end(frame_id)
        return self._thumbnails[frame_id]

    def _read(self, frame_id: str, longest: int) -> Image | None:
        if frame_id not in self._thumbnails:  # scrolled far away by now
            return None
        return cv2.cvtColor(shrink(decode(preview_of(self._session.workspace, frame_id)), longest), cv2.COLOR_RGB2BGRA)

    def _keep(self, frame_id: str, pixels: Image | None) -> None:
        if pixels is None:
            self._thumbnails.pop(frame_id, None)
        elif frame_id in self._thumbnails:
            self._thumbnails[frame_id] = pixels
        self.viewport().update()

    def _paint_tile(self, painter: QPainter, tile: QRect, row: int, is_chosen: bool) -> None:
        catalogue, frame_id, colours = self.catalogue, self.ids[row], theme.current()
        assert catalogue
        place, cell = catalogue.places[frame_id], tile.adjusted(2, 2, -2, -2)
        stack = catalogue.stack_sizes[place]
        photo = QRect(cell.left() + 4, cell.top() + 4, cell.width() - 8, cell.height() - 26)
        if is_chosen:
            painter.fillRect(cell, QColor(colours.accent))
        painter.setPen(QPen(QColor(colours.line)))
        painter.setBrush(QColor(colours.panel))
        if stack:
            photo.adjust(0, 6, -6, 0)
            painter.drawRects([photo.translated(6, -6), photo.translated(3, -3)])
        painter.fillRect(photo, QColor(colours.panel))
        if (pixels := self.thumbnail(frame_id)) is not None:
            draw_fitted(painter, as_qimage(pixels), photo)
        painter.setPen(QColor(colours.on_accent if is_chosen else colours.text))
        name = painter.fontMetrics().elidedText(
            file_name(catalogue.paths[place]), Qt.TextElideMode.ElideLeft, cell.width() - 6
        )
        painter.drawText(cell.adjusted(0, 0, 0, -3), Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignHCenter, name)
        align = Qt.AlignmentFlag
        if catalogue.detections[place]:
            _badge(
                painter, photo, align.AlignTop | align.AlignLeft, f"{catalogue.detections[place]} detected", "#ff8a80"
            )
        if stack:
            _badge(painter, photo, align.AlignTop | align.AlignRight, f"+{stack}", "#ffffff")
        if status := _STATUS_BADGES.get(catalogue.status[place]):
            _badge(painter, photo, align.AlignBottom | align.AlignLeft, *status)
        if catalogue.urgent[place]:
            _badge(painter, photo, align.AlignBottom | align.AlignRight, "urgent", theme.CHOSEN)


def _badge(painter: QPainter, within: QRect, corner: Qt.AlignmentFlag, words: str, colour: str) -> None:
    size = QSize(painter.fontMetrics().horizontalAdvance(words) + 8, 17)
    plate = QStyle.alignedRect(Qt.LayoutDirection.LeftToRight, corner, size, within)
    painter.fillRect(plate, QColor(colour))
    painter.setPen(QColor("black"))
    painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, words)
