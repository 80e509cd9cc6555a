"""Paints a road's map or strip chart, and tells which section is clicked."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QWidget

from crackscout.gui import theme
from crackscout_edge.reports.road_charts import INK, MUTED, PAPER, ChartShape
from crackscout_edge.roads.sections import Section

_REACH_PX = 16


class RoadFigure(QWidget):
    picked = Signal(object)

    def __init__(self, name: str) -> None:
        super().__init__()
        self.shapes: list[ChartShape] = []
        self._draw: Callable[[int, int], list[ChartShape]] = lambda width, height: []
        self._chosen: Section | None = None
        self.setAccessibleName(name)
        self.setMinimumSize(300, 250)

    def show_figure(self, draw: Callable[[int, int], list[ChartShape]]) -> None:
        """Shows the shapes that `draw` gives for a width and a height."""
        self._draw, self.shapes = draw, draw(self.width(), self.height())
        self.update()

    def choose(self, section: Section | None) -> None:
        self._chosen = section
        self.update()

    def resizeEvent(self, _: QResizeEvent) -> None:
        self.show_figure(self._draw)

    def paintEvent(self, _: QPaintEvent) -> None:
        colours = theme.current()
        named = {INK: colours.text, MUTED: colours.muted, PAPER: colours.window}
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(colours.panel))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            (font := painter.font()).setPixelSize(12)
            painter.setFont(font)
            for shape in self.shapes:
                _paint(painter, shape, named.get(shape.colour, shape.colour))
            if chosen := next(
                (shape for shape in self.shapes if shape.section and shape.section is self._chosen), None
            ):
                if chosen.kind == "line":
                    _paint(painter, chosen._replace(width=chosen.width + 6), colours.text)
                    _paint(painter, chosen, chosen.colour)
                else:
                    painter.setPen(QPen(QColor(colours.text), 2))
                    painter.drawRect(
                        QRectF(QPointF(*chosen.points[0]), QPointF(chosen.points[1, 0], self.height() - 23))
                    )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        at = np.array([event.position().x(), event.position().y()])

        def distance(shape: ChartShape) -> float:
            if shape.kind == "box":  # anywhere in its column
                return float(max(shape.points[0, 0] - at[0], at[0] - shape.points[1, 0], 0))
            return float(np.hypot(*(shape.points - at).T).min())

        nearest = min((shape for shape in self.shapes if shape.section), key=distance, default=None)
        if nearest and distance(nearest) <= _REACH_PX:
            self.picked.emit(nearest.section)


def _paint(painter: QPainter, shape: ChartShape, colour: str) -> None:
    points = [QPointF(*point) for point in shape.points.tolist()]
    painter.setPen(QPen(QColor(colour), shape.width, c=Qt.PenCapStyle.FlatCap, j=Qt.PenJoinStyle.RoundJoin))
    if shape.kind == "line":
        painter.drawPolyline(points)
    elif shape.kind == "box":
        painter.fillRect(QRectF(*points), QColor(colour))
    else:
        shift = painter.fontMetrics().horizontalAdvance(shape.words) / 2 if shape.kind == "centred text" else 0
        painter.drawText(points[0] + QPointF(-shift, 4), shape.words)
