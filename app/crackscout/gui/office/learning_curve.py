"""What the model in use has gained in validation score, over the labels and verdicts that trained it."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QWidget

from crackscout.gui import theme


class LearningCurve(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.points: Sequence[tuple[int, float]] = []
        self.setMinimumSize(280, 150)

    def show_points(self, points: Sequence[tuple[int, float]]) -> None:
        self.points = points
        self.update()

    def paintEvent(self, _: QPaintEvent) -> None:
        colours, align = theme.current(), Qt.AlignmentFlag
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(colours.muted))
            if not self.points:
                painter.drawText(self.rect(), align.AlignCenter, "It appears once a new model has been judged.")
                return
            labels, scores = np.array(self.points).T
            plot, low, high = QRectF(self.rect()).adjusted(56, 10, -20, -42), scores.min() - 0.02, scores.max() + 0.02

            def at(label_count: float, score: float) -> QPointF:
                across, up = label_count / max(labels.max(), 1), (score - low) / (high - low)
                return QPointF(plot.left() + plot.width() * across, plot.bottom() - plot.height() * up)

            painter.drawText(self.rect(), align.AlignBottom | align.AlignHCenter, "labels and verdicts learnt from")
            for count in np.unique(np.linspace(0, labels.max(), 5).round()):
                painter.drawText(
                    QRectF(at(count, low).x() - 30, plot.bottom() + 2, 60, 20), align.AlignCenter, f"{count:.0f}"
                )
            for score in np.linspace(low, high, 4):
                painter.setPen(QColor(colours.muted))
                painter.drawText(
                    QRectF(0, at(0, score).y() - 10, 50, 20), align.AlignRight | align.AlignVCenter, f"{score:+.2f}"
                )
                painter.setPen(QPen(QColor(colours.muted), 0.4))
                painter.drawLine(at(0, score), at(max(labels.max(), 1), score))
            line = QPolygonF([at(*point) for point in self.points])
            for width, draw in (3, painter.drawPolyline), (10, painter.drawPoints):
                painter.setPen(QPen(QColor(colours.accent), width, c=Qt.PenCapStyle.RoundCap))
                draw(line)
