"""What is drawn over a frame. Masks are rasterised for the screen alone, so their cost does not grow with the frame."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np
from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath, QPen

from crackscout import Annotation, Box, UncertaintyMap
from crackscout.gui import theme
from crackscout.gui.canvas import Canvas, Layer
from crackscout.gui.pictures import as_qimage
from crackscout.gui.state.sketch import spans_of
from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.arrays import Floats, Image, Ints

_MOST_CAPTIONS, _MOST_GROUPS = 40, 127  # each takes two of an indexed image's colours
_CAPTION_FROM_PX, _FRAME_MARGIN_PX = 44, 9


class Shape(NamedTuple):
    annotation: Annotation
    colour: str
    caption: str = ""
    is_framed: bool = True  # whether a mask's box is drawn too


class Style(NamedTuple):
    gap: int  # between a mask and its line, in pixels of the screen
    line: int
    tint: int  # of 255


_FROM_AFAR, _TINTED, CLEAR = Style(0, 1, 70), Style(0, 2, 36), Style(5, 1, 0)


def shapes(items: Sequence[Shape], *, is_tinted: bool = True) -> Layer:
    """Returns a layer that draws these shapes. Close up, masks are tinted, or else ringed to show what they lie on."""
    corners = np.array([item.annotation.xyxy for item in items], float).reshape(-1, 4)

    @lru_cache(maxsize=1)  # a tool in hand repaints at every move of the pointer
    def drawn(origin: tuple[float, float], scale: float, size: tuple[int, int]) -> QImage:
        style = _FROM_AFAR if scale < 0.3 else _TINTED if is_tinted else CLEAR
        return outlines(items, np.array(origin), scale, np.array(size), style)

    def paint(painter: QPainter, canvas: Canvas) -> None:
        painter.drawImage(0, 0, drawn(tuple(canvas.origin), canvas.scale, (canvas.width(), canvas.height())))
        seen = (
            items[index] for index in np.flatnonzero(boxes.intersection(corners, np.array(canvas.visible)) > 0).tolist()
        )
        for number, item in enumerate(item for item in seen if item.is_framed or not item.annotation.mask):
            margin = _FRAME_MARGIN_PX if item.annotation.mask else 0
            box = canvas.to_screen_rect(item.annotation.xyxy).adjusted(-margin, -margin, margin, margin)
            painter.setPen(QPen(QColor(item.colour), 1 if item.annotation.mask else 2))
            painter.drawRect(box)
            if item.caption and number < _MOST_CAPTIONS and max(box.width(), box.height()) > _CAPTION_FROM_PX:
                corner = box.topLeft() - QPointF(0, painter.fontMetrics().height())
                paint_plate(painter, corner, item.caption, item.colour, canvas.rect())

    return paint


def outlines(items: Iterable[Shape], origin: Floats, scale: float, size: Ints, style: Style) -> QImage:
    """Returns a transparent image of that size, with a line round each mask."""
    groups = defaultdict(list)
    for item in items:
        if item.annotation.mask:
            groups[item.colour, item.annotation.name].append(spans_of(item.annotation.mask))
    indices, table, reach = np.zeros(size[::-1], np.uint8), [0], style.gap + style.line
    for (colour, _), spans in islice(groups.items(), _MOST_GROUPS):  # by class too, as a bar lies in a spall
        corners = (np.vstack(spans)[:, [0, 1, 0, 2]] + ([0, 0, 1, 0] - np.tile(origin, 2))) * scale
        cells = np.floor(corners).astype(np.int32)
        np.maximum(cells[:, 2:], cells[:, :2] + 1, out=cells[:, 2:])  # a hairline stays visible from afar
        cells = cells[(cells[:, 2:] > 0).all(axis=1) & (cells[:, :2] < size).all(axis=1)]
        if len(cells):
            low, high = (cells[:, :2].min(axis=0) - reach).clip(0), np.minimum(cells[:, 2:].max(axis=0) + reach, size)
            inside = _covered((cells - np.tile(low, 2)).clip(0, np.tile(high - low, 2)), high - low)
            near, far = (cv2.dilate(inside, _disc(by)) for by in (style.gap, reach))
            window = indices[low[1] : high[1], low[0] : high[0]]
            np.copyto(window, len(table), where=inside.view(bool) & (window == 0))
            np.copyto(window, len(table) + 1, where=far > near)
            table += [int(_argb(colour, style.tint)), int(_argb(colour, 235))]
    image = as_qimage(indices, QImage.Format.Format_Indexed8)
    image.setColorTable(table)
    return image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)


def _disc(radius: int) -> Image:
    return (np.hypot(*np.ogrid[-radius : radius + 1, -radius : radius + 1]) < radius + 0.5).view(np.uint8)


def _covered(xyxy: Ints, size: Ints) -> Image:
    """Returns 1 where any of these rectangles lies, by summing up their corners."""
    corners = np.zeros(size[::-1] + 1, np.float32)
    for x, y, sign in (0, 1, 1), (2, 1, -1), (0, 3, -1), (2, 3, 1):
        np.add.at(corners.ravel(), xyxy[:, y] * corners.shape[1] + xyxy[:, x], np.float32(sign))
    return (cv2.integral(corners, sdepth=cv2.CV_32F)[1:-1, 1:-1] > 0.5).view(np.uint8)


def uncertainty(known: UncertaintyMap) -> Layer:
    colours = _argb(theme.UNCERTAIN, 0) + ((np.sqrt(known.bits.clip(0, 1)) * 230).astype(np.uint32) << 24)
    order = np.argsort(known.bits)  # where cells share a screen pixel, the most uncertain is drawn last
    cells, colours = known.cells[order], colours[order]
    return lambda painter, canvas: _paint_cells(painter, canvas, cells, colours, known.cell_px)


def regions(current: Box | None, checked: Sequence[Box], colour: str = theme.CONFIRMED) -> Layer:
    def paint(painter: QPainter, canvas: Canvas) -> None:
        if current:
            outside = QPainterPath()
            outside.addRect(QRectF(canvas.rect()))
            outside.addRect(canvas.to_screen_rect(current))
            painter.fillPath(outside, QColor(0, 0, 0, 120))
        painter.setPen(QPen(QColor(colour), 2, Qt.PenStyle.DashLine))
        for region in checked:
            painter.drawRect(canvas.to_screen_rect(region))

    return paint


def _argb(colour: str, alpha: int) -> np.uint32:
    return np.uint32(alpha << 24 | int(colour[1:], 16))


def _paint_cells(painter: QPainter, canvas: Canvas, cells: Ints, colours: Floats, cell_px: float) -> None:
    step = max(cell_px, 1.5 / canvas.scale)  # a hairline stays a visible line however far out the view is
    visible = np.array(canvas.visible)
    first, last = (visible[:2] // step).astype(int), (visible[2:] // step).astype(int) + 1
    pixels = np.zeros((last - first)[::-1], np.uint32)
    xs, ys = ((cells[:, axis] * (cell_px / step)).astype(int) - first[axis] for axis in (0, 1))
    inside = (xs >= 0) & (xs < pixels.shape[1]) & (ys >= 0) & (ys < pixels.shape[0])
    pixels[ys[inside], xs[inside]] = colours[inside]
    target = canvas.to_screen_rect(tuple((np.r_[first, last] * step).tolist()))
    painter.drawImage(target, as_qimage(pixels, QImage.Format.Format_ARGB32))


def paint_plate(painter: QPainter, corner: QPointF, words: str, colour: str, within: QRect | None = None) -> None:
    """Writes words on a coloured plate, which is pushed in from the edges of `within`."""
    width, height = painter.fontMetrics().horizontalAdvance(words) + 8, painter.fontMetrics().height()
    if within:
        corner = QPointF(
            max(0, min(corner.x(), within.width() - width)), max(0, min(corner.y(), within.height() - height))
        )
    plate = QRectF(corner.x(), corner.y(), width, height)
    painter.fillRect(plate, QColor(colour))
    painter.setPen(QColor("black"))
    painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, words)
