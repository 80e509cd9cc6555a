"""Gestures on a canvas. Each tool reports what was drawn, in frame pixels, and knows nothing of labels."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from crackscout import Box, Mask
from crackscout.gui import theme
from crackscout.gui.canvas import Canvas, Point, Tool

_LEAST_DRAG_PX = 3  # on the screen
_HANDLE_PX = 12


def _pen(width: float = 2, alpha: int = 255) -> QPen:
    colour = QColor(theme.CHOSEN)
    colour.setAlpha(alpha)
    return QPen(colour, width, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap, Qt.PenJoinStyle.RoundJoin)


def _paint_line(painter: QPainter, canvas: Canvas, points: Sequence[Point], pen: QPen) -> None:
    painter.setPen(pen)
    on_screen = ((np.reshape(points, (-1, 2)) - canvas.origin) * canvas.scale).tolist()
    painter.drawPolyline(QPolygonF([QPointF(*point) for point in on_screen]))


class DragTool(Tool):
    """Draws a box, or a straight line, from press to release."""

    def __init__(self, canvas: Canvas, hint: str, done: Callable[[Box], None], *, is_line: bool = False) -> None:
        self._canvas, self.hint, self._done, self._is_line = canvas, hint, done, is_line
        self._ends: list[Point] = []

    def press(self, point: Point) -> bool:
        self._ends = [point, point]
        return True

    def drag(self, point: Point) -> None:
        self._ends[1:] = [point] if self._ends else []

    def release(self, point: Point) -> None:
        if self._ends:
            ends, self._ends = np.array([self._ends[0], point]).round(1), []
            sides = np.ptp(ends, axis=0) * self._canvas.scale
            if (sides.max() if self._is_line else sides.min()) >= _LEAST_DRAG_PX:
                self._done(tuple((ends if self._is_line else np.sort(ends, axis=0)).ravel().tolist()))
            elif sides.max() < _LEAST_DRAG_PX:
                self.click(point)

    def click(self, point: Point) -> None:
        """Hears of a press and release in one place."""

    def cancel(self) -> None:
        self._ends = []

    def paint(self, painter: QPainter, canvas: Canvas) -> None:
        if self._ends and self._is_line:
            _paint_line(painter, canvas, self._ends, _pen())
        elif self._ends:
            painter.setPen(_pen())
            painter.drawRect(canvas.to_screen_rect((*self._ends[0], *self._ends[1])))


class CornerTool(DragTool):
    """Drags a corner of the chosen box. Elsewhere it leaves the button to choose and to pan."""

    def __init__(
        self, canvas: Canvas, hint: str, chosen: Callable[[], Box | None], done: Callable[[Box], None]
    ) -> None:
        super().__init__(canvas, hint, done)
        self._chosen = chosen

    def _corners(self) -> list[Point]:
        box = self._chosen()
        return [(box[x], box[y]) for x, y in ((0, 1), (2, 1), (2, 3), (0, 3))] if box else []

    def press(self, point: Point) -> bool:
        corners = self._corners()
        for number, corner in enumerate(corners):
            if np.abs(np.subtract(corner, point)).max() * self._canvas.scale <= _HANDLE_PX:
                self._ends = [corners[number - 2], point]
                return True
        return False

    def paint(self, painter: QPainter, canvas: Canvas) -> None:
        super().paint(painter, canvas)
        painter.setPen(_pen(_HANDLE_PX))
        for corner in self._corners():
            painter.drawPoint(canvas.to_screen(corner))


class AreaTool(DragTool):
    """Reports a dragged box's two corners, or the one point of a click."""

    def __init__(self, canvas: Canvas, hint: str, done: Callable[[list[Point]], None]) -> None:
        super().__init__(canvas, hint, lambda box: done([box[:2], box[2:]]))
        self._clicked = done

    def click(self, point: Point) -> None:
        self._clicked([point])


class PointTool(Tool):
    def __init__(self, hint: str, done: Callable[[Point], None]) -> None:
        self.hint, self._done = hint, done

    def press(self, point: Point) -> bool:
        return True

    def release(self, point: Point) -> None:
        self._done(point)


class MarkerTool(DragTool):
    """Drags a marked point to another. Elsewhere it leaves the button to choose and to pan."""

    def __init__(self, canvas: Canvas, marked: Callable[[], Point | None], done: Callable[[Point], None]) -> None:
        super().__init__(canvas, "", lambda ends: done(ends[2:]), is_line=True)
        self._marked = marked

    def press(self, point: Point) -> bool:
        marked = self._marked()
        is_on_it = marked and np.abs(np.subtract(marked, point)).max() * self._canvas.scale <= _HANDLE_PX
        return bool(is_on_it) and super().press(point)

    def click(self, point: Point) -> None:
        self._canvas.clicked.emit(point)


class ClicksTool(Tool):
    """Points, click by click. `step` hears each new pair; `done` hears them all at a double click or Enter."""

    def __init__(
        self,
        hint: str,
        *,
        done: Callable[[list[Point]], None] | None = None,
        step: Callable[[Point, Point], None] | None = None,
    ) -> None:
        self.hint, self._done, self._step = hint, done, step
        self._points: list[Point] = []
        self._pointer: Point = (0, 0)

    def press(self, point: Point) -> bool:
        self._pointer = point
        self._points.append(point)
        if self._step and len(self._points) == 2:
            points, self._points = self._points, []
            self._step(*points)
        return True

    def hover(self, point: Point) -> None:
        self._pointer = point

    def finish(self) -> bool:
        points, self._points = self._points, []
        if points and self._done:
            self._done(points)
        return bool(points)

    def cancel(self) -> None:
        self._points = []

    def paint(self, painter: QPainter, canvas: Canvas) -> None:
        if self._points:
            _paint_line(painter, canvas, [*self._points, self._pointer], _pen())
            painter.setPen(_pen(8))
            painter.drawPoint(canvas.to_screen(self._points[0]))


class BrushTool(Tool):
    def __init__(self, canvas: Canvas, hint: str, width_px: Callable[[], int], done: Callable[[Mask], None]) -> None:
        self._canvas, self.hint, self._width_px, self._done = canvas, hint, width_px, done
        self._stroke: list[Point] = []
        self._pointer: Point | None = None

    def press(self, point: Point) -> bool:
        self._stroke = [point]
        return True

    def drag(self, point: Point) -> None:
        self._pointer = point
        if self._stroke:
            self._stroke.append(point)

    def hover(self, point: Point) -> None:
        self._pointer = point

    def release(self, point: Point) -> None:
        stroke, self._stroke, picture, width = self._stroke, [], self._canvas.picture, self._width_px()
        if stroke and picture:
            points, size = np.array([*stroke, point]).astype(np.int32), np.array([picture.width, picture.height])
            corner = (points.min(axis=0) - width).clip(0)
            ink = np.zeros((np.minimum(points.max(axis=0) + width + 1, size) - corner)[::-1], np.uint8)
            cv2.polylines(ink, [points - corner], False, 1, max(1, width - 1))  # OpenCV adds a pixel
            if mask := Mask.from_pixels(ink, *corner.tolist()):
                self._done(mask)

    def cancel(self) -> None:
        self._stroke = []

    def paint(self, painter: QPainter, canvas: Canvas) -> None:
        width = max(1.0, self._width_px() * canvas.scale)
        _paint_line(painter, canvas, self._stroke, _pen(width, 140))
        if self._pointer:
            painter.setPen(_pen(1))
            painter.drawEllipse(canvas.to_screen(self._pointer), width / 2, width / 2)
