"""What is drawn over a frame. Masks are rasterised for the screen alone, so their cost does not grow with the frame."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath, QPen

from crackscout import Annotation, Box, UncertaintyMap
from crackscout.gui import theme
from crackscout.gui.canvas import Canvas, Layer
from crackscout.gui.pictures import as_qimage
from crackscout.gui.state.sketch import points_of
from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.arrays import Floats, Ints

_MOST_CAPTIONS = 40
_CAPTION_FROM_PX = 28


class Shape(NamedTuple):
    annotation: Annotation
    colour: str
    caption: str = ""


def shapes(items: Sequence[Shape]) -> Layer:
    def paint(painter: QPainter, canvas: Canvas) -> None:
        corners = np.array([item.annotation.xyxy for item in items], float).reshape(-1, 4)
        seen = [
            items[index] for index in np.flatnonzero(boxes.intersection(corners, np.array(canvas.visible)) > 0).tolist()
        ]
        alpha = 220 if canvas.scale < 1 else 110  # close up, the crack must show through
        masks = [(points_of(item.annotation.mask), _argb(item.colour, alpha)) for item in seen if item.annotation.mask]
        _paint_cells(painter, canvas, masks, 1)
        for number, item in enumerate(seen):
            box = canvas.to_screen_rect(item.annotation.xyxy)
            painter.setPen(QPen(QColor(item.colour), 1 if item.annotation.mask else 2))
            painter.drawRect(box)
            if item.caption and number < _MOST_CAPTIONS and max(box.width(), box.height()) > _CAPTION_FROM_PX:
                _paint_caption(painter, canvas, box, item)

    return paint


def uncertainty(known: UncertaintyMap) -> Layer:
    colours = _argb(theme.UNCERTAIN, 0) + ((np.sqrt(known.bits.clip(0, 1)) * 230).astype(np.uint32) << 24)
    order = np.argsort(known.bits)  # where cells share a screen pixel, the most uncertain is drawn last
    cells = [(known.cells[order], colours[order])]
    return lambda painter, canvas: _paint_cells(painter, canvas, cells, known.cell_px)


def regions(current: Box | None, checked: Sequence[Box]) -> Layer:
    def paint(painter: QPainter, canvas: Canvas) -> None:
        if current:
            outside = QPainterPath()
            outside.addRect(QRectF(canvas.rect()))
            outside.addRect(canvas.to_screen_rect(current))
            painter.fillPath(outside, QColor(0, 0, 0, 120))
        painter.setPen(QPen(QColor("#30d158"), 2, Qt.PenStyle.DashLine))
        for region in checked:
            painter.drawRect(canvas.to_screen_rect(region))

    return paint


def _argb(colour: str, alpha: int) -> np.uint32:
    return np.uint32(alpha << 24 | int(colour[1:], 16))


def _paint_cells(
    painter: QPainter, canvas: Canvas, groups: Iterable[tuple[Ints, Floats | np.uint32]], cell_px: float
) -> None:
    step = max(cell_px, 1.5 / canvas.scale)  # a hairline stays a visible line however far out the view is
    visible = np.array(canvas.visible)
    first, last = (visible[:2] // step).astype(int), (visible[2:] // step).astype(int) + 1
    pixels = np.zeros((last - first)[::-1], np.uint32)
    for cells, colours in groups:
        xs, ys = ((cells[:, axis] * (cell_px / step)).astype(int) - first[axis] for axis in (0, 1))
        inside = (xs >= 0) & (xs < pixels.shape[1]) & (ys >= 0) & (ys < pixels.shape[0])
        pixels[ys[inside], xs[inside]] = colours[inside] if isinstance(colours, np.ndarray) else colours
    target = canvas.to_screen_rect(tuple((np.r_[first, last] * step).tolist()))
    painter.drawImage(target, as_qimage(pixels, QImage.Format.Format_ARGB32))


def _paint_caption(painter: QPainter, canvas: Canvas, box: QRectF, item: Shape) -> None:
    width, height = painter.fontMetrics().horizontalAdvance(item.caption) + 8, painter.fontMetrics().height()
    corner = QPointF(max(0, min(box.left(), canvas.width() - width)), max(0, box.top() - height))
    plate = QRectF(corner.x(), corner.y(), width, height)
    painter.fillRect(plate, QColor(item.colour))
    painter.setPen(QColor("black"))
    painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, item.caption)
