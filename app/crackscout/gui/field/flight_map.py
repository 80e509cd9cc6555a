"""The camera's positions, from above or from the side. It needs no map tiles, and so no network."""

import numpy as np
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from crackscout.gui import theme
from crackscout.gui.state.catalogue import RETAKE, Catalogue
from crackscout.gui.widgets import choice, column, row
from crackscout_edge.geometry.arrays import Floats, Ints
from crackscout_edge.reports.drawing import scale_bar

_MARGIN_PX, _LEGEND_PX = 16, 24
_REACH_PX = 24
_PLAIN = "#8a929c"
_COLOURS = {
    "By pass": theme.SERIES,
    "By detections": (_PLAIN, theme.DETECTION),
    "By retakes": (_PLAIN, theme.CORRECTED),
}


class FlightMap(QWidget):
    picked = Signal(str)

    def __init__(self, colouring: str = "By pass") -> None:
        super().__init__()
        self.view = choice(["From above", "From the side"], self._choose_view, "View")
        self.colouring = choice(_COLOURS, self._arrange, "Colour")
        self.colouring.setCurrentText(colouring)
        self.plot = _Plot(self)
        self._catalogue: Catalogue | None = None
        self._current: int | None = None
        self._view_chosen_for: int | None = None  # an inspection
        self.setLayout(column(row(self.view, self.colouring), self.plot, grow=self.plot))

    def show_frame(self, catalogue: Catalogue, frame_id: str | None) -> None:
        """Shows a frame's inspection, with a ring around the frame."""
        self._catalogue, self._current = catalogue, catalogue.places.get(frame_id or "")
        self._arrange()

    def pick(self, place: int) -> None:
        assert self._catalogue
        self.picked.emit(self._catalogue.ids[place])

    @property
    def _inspection(self) -> int:
        return int(self._catalogue.inspection[self._current]) if self._catalogue and self._current is not None else -1

    def _choose_view(self) -> None:
        self._view_chosen_for = self._inspection
        self._arrange()

    def _arrange(self) -> None:
        if catalogue := self._catalogue:
            if (inspection := self._inspection) != self._view_chosen_for:  # a wall is best seen from the side
                self.view.setCurrentIndex(int(catalogue.is_upright(inspection)))
            places, metres = catalogue.flight(inspection, from_side=self.view.currentIndex() == 1)
            colours = _COLOURS[self.colouring.currentText()]
            kinds = (catalogue.passes % len(colours), catalogue.detections > 0, catalogue.status == RETAKE)
            groups = kinds[self.colouring.currentIndex()][places].astype(int)
            self.plot.set_points(places, metres, groups, colours, self._current)


class _Plot(QWidget):
    def __init__(self, owner: FlightMap) -> None:
        super().__init__()
        self._owner = owner
        self.set_points(np.zeros(0, int), np.zeros((0, 2)), np.zeros(0, int), (), None)
        self.setMinimumHeight(120)

    def set_points(
        self, places: Ints, metres: Floats, groups: Ints, colours: tuple[str, ...], current: int | None
    ) -> None:
        self.places, self._metres, self._groups, self._colours, self._current = places, metres, groups, colours, current
        self.update()

    def on_screen(self) -> tuple[Floats, float]:
        """Returns the points on the screen, and the pixels to a metre."""
        room = np.array([self.width(), self.height() - _LEGEND_PX])
        scale = float(((room - 2 * _MARGIN_PX) / np.maximum(np.ptp(self._metres, axis=0), 1)).min())
        middle = (self._metres.min(axis=0) + self._metres.max(axis=0)) / 2
        return (self._metres - middle) * [scale, -scale] + room / 2, scale

    def paintEvent(self, _: QPaintEvent) -> None:
        colours = theme.current()
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(colours.panel))
            if not len(self.places):
                painter.setPen(QColor(colours.muted))
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, "No positions to show")
                return
            points, scale = self.on_screen()
            is_crowded = len(points) > 500
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, not is_crowded)
            for group, colour in enumerate(self._colours):
                spots = np.unique(np.rint(points[self._groups == group] / 2) @ [2, 2j])  # each is drawn once
                cap = Qt.PenCapStyle.SquareCap if is_crowded else Qt.PenCapStyle.RoundCap
                painter.setPen(QPen(QColor(colour), 4 if is_crowded else 11, c=cap))
                if len(spots):
                    painter.drawPointsNp(spots.real.copy(), spots.imag.copy())  # type: ignore[arg-type]
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(colours.text), 2))
            for point in points[self.places == self._current].tolist():
                painter.drawEllipse(QPointF(*point), 10, 10)
            self._paint_legend(painter, scale)

    def _paint_legend(self, painter: QPainter, scale: float) -> None:
        (length_mm, words), line = scale_bar(1000 * self.width() / 3 / scale, "mm", "metric"), self.height() - 10
        end = 10 + round(length_mm / 1000 * scale)
        painter.drawLine(10, line, end, line)
        painter.drawText(end + 6, line + 5, words)
        upwards = "height" if self._owner.view.currentIndex() else "north"
        painter.drawText(
            self.rect().adjusted(0, 0, -8, -2),
            Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignBottom,
            f"↑ {upwards}",
        )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if len(self.places):
            distances = np.hypot(*(self.on_screen()[0] - [event.position().x(), event.position().y()]).T)
            if distances.min() <= _REACH_PX:
                self._owner.pick(int(self.places[distances.argmin()]))
