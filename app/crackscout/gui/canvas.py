"""A frame that zooms to single pixels, with layers on top and a tool in hand."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QPushButton, QWidget

from crackscout import Box
from crackscout.gui import theme
from crackscout.gui.pictures import Picture, as_qimage
from crackscout.gui.widgets import button, shortcut

Point: TypeAlias = tuple[float, float]  # in upright frame pixels
Layer: TypeAlias = Callable[[QPainter, "Canvas"], None]

_MOST_ZOOM = 48.0
_CLICK_PX = 4


class Tool:
    """What the left button does. This one leaves it to pan."""

    hint = ""

    def press(self, point: Point) -> bool:
        """Whether the tool takes this drag."""
        return False

    def drag(self, point: Point) -> None: ...

    def release(self, point: Point) -> None: ...

    def hover(self, point: Point) -> None: ...

    def finish(self) -> bool:
        """Ends the shape, on a double click or Enter. Returns whether there was one."""
        return False

    def cancel(self) -> None: ...

    def paint(self, painter: QPainter, canvas: "Canvas") -> None: ...


class Canvas(QWidget):
    clicked = Signal(object)  # a click that no tool took
    pressed = Signal()

    def __init__(self, *, has_keys: bool = True) -> None:
        """Makes an empty canvas. Of several that are on show together, only one may have the keys that zoom."""
        super().__init__()
        self.picture: Picture | None = None
        self.layers: list[Layer] = []
        self.tool, self.layers_hidden = Tool(), False
        self.scale, self.origin = 1.0, np.zeros(2)  # screen pixels to a frame pixel; the frame point at the top left
        self._framed: Box | None = None  # what stays in view when the widget is resized, until the user zooms or pans
        self._pan_from: QPointF | None = None
        self._pressed_at, self._tool_has_drag = QPointF(), False
        self.stays_inside = False  # whether a part near the frame's edge is shown off centre, with no blank beside it
        self.modifiers = Qt.KeyboardModifier.NoModifier  # at the last press
        self.setMouseTracking(True)
        self.setMinimumSize(320, 240)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        if has_keys:
            for keys, factor in ("+", 1.5), ("=", 1.5), ("-", 1 / 1.5):
                shortcut(self, keys, partial(self.zoom, factor), repeats=True)
            shortcut(self, "0", self.fit)
            shortcut(self, "Z", lambda: self.zoom(1 / self.scale))

    def show_picture(self, picture: Picture | None) -> None:
        """Shows a picture. The view stays as it is when the whole frame replaces its preview."""
        same = picture and self.picture and picture.frame_id == self.picture.frame_id
        self.picture = picture
        if not same:
            self.fit()
        self.update()

    def set_layers(self, *layers: Layer) -> None:
        self.layers = list(layers)
        self.update()

    def hide_layers(self, hidden: bool) -> None:
        self.layers_hidden = hidden
        self.update()

    def fit(self, xyxy: Box | None = None) -> None:
        if self.picture:
            self._framed = xyxy or (0, 0, self.picture.width, self.picture.height)
            corners, room = np.reshape(self._framed, (2, 2)), np.array([self.width(), self.height()])
            self.scale = min(
                float((room / np.maximum(corners[1] - corners[0], 1)).min()) * (0.94 if xyxy else 1), _MOST_ZOOM
            )
            self.origin = corners.mean(axis=0) - room / 2 / self.scale
            if self.stays_inside:
                spare = [self.picture.width, self.picture.height] - room / self.scale
                self.origin = np.where(spare > 0, self.origin.clip(0, spare), spare / 2)
            self.update()

    def zoom(self, factor: float, around: QPointF | None = None) -> None:
        if self.picture:
            around = QPointF(self.rect().center()) if around is None else around
            anchor, least = (
                self.to_frame(around),
                min(self.width() / self.picture.width, self.height() / self.picture.height, 1) / 2,
            )
            self.scale = float(np.clip(self.scale * factor, least, _MOST_ZOOM))
            self.origin, self._framed = anchor - np.array([around.x(), around.y()]) / self.scale, None
            self.update()

    def to_frame(self, at: QPointF) -> Point:
        return float(self.origin[0] + at.x() / self.scale), float(self.origin[1] + at.y() / self.scale)

    def to_screen(self, point: Point) -> QPointF:
        return QPointF(*((np.array(point) - self.origin) * self.scale).tolist())

    def to_screen_rect(self, xyxy: Box) -> QRectF:
        return QRectF(self.to_screen(xyxy[:2]), self.to_screen(xyxy[2:])).normalized()

    @property
    def visible(self) -> Box:
        """The part of the frame that is on the screen."""
        assert self.picture
        ends = np.r_[self.origin, self.to_frame(QPointF(self.width(), self.height()))]
        return tuple(ends.clip(0, [self.picture.width, self.picture.height] * 2).tolist())

    @property
    def is_whole(self) -> bool:
        """Whether the whole frame is fitted to the widget."""
        return self.picture is not None and self._framed == (0, 0, self.picture.width, self.picture.height)

    def paintEvent(self, _: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.current().panel))
            if not self.picture:
                return
            self._paint_picture(painter, self.picture)
            for layer in () if self.layers_hidden else self.layers:
                layer(painter, self)
            self.tool.paint(painter, self)
            if self.picture.lack:
                painter.fillRect(0, 0, self.width(), 28, QColor(0, 0, 0, 190))
                painter.setPen(QColor("white"))
                painter.drawText(8, 19, self.picture.lack)

    def _paint_picture(self, painter: QPainter, picture: Picture) -> None:
        level = picture.level_for(self.scale * self.devicePixelRatioF())
        # Close up, whole source pixels are drawn as the squares that they are.
        ratio = np.array([level.shape[1] / picture.width, level.shape[0] / picture.height] * 2)
        seen = np.array(self.visible) * ratio
        source = np.r_[np.floor(seen[:2]), np.ceil(seen[2:])]
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, self.scale < 3 or picture.lack is not None)
        window = QRectF(QPointF(*source[:2]), QPointF(*source[2:]))
        painter.drawImage(self.to_screen_rect(tuple((source / ratio).tolist())), as_qimage(level), window)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)

    def resizeEvent(self, _: QResizeEvent) -> None:
        if self._framed and self.picture:
            self.fit(None if self.is_whole else self._framed)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom(1.002 ** event.angleDelta().y(), event.position())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_at, is_left = event.position(), event.button() == Qt.MouseButton.LeftButton
        self.modifiers = event.modifiers()
        if self.picture and is_left:
            self.pressed.emit()
            self._tool_has_drag = self.tool.press(self._within(event))
        self._pan_from = None if self._tool_has_drag else event.position()
        self.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pan_from is not None:
            moved, self._pan_from = event.position() - self._pan_from, event.position()
            self.origin, self._framed = self.origin - np.array([moved.x(), moved.y()]) / self.scale, None
        elif self.picture and self._tool_has_drag:
            self.tool.drag(self._within(event))
        elif self.picture and self.tool.hint:
            self.tool.hover(self._within(event))
        else:
            return
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        had_drag, self._tool_has_drag, self._pan_from = self._tool_has_drag, False, None
        if self.picture and had_drag:
            self.tool.release(self._within(event))
        elif self.picture and (event.position() - self._pressed_at).manhattanLength() < _CLICK_PX:
            self.clicked.emit(self.to_frame(event.position()))
        self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if not self.tool.finish():
            self.mousePressEvent(event)
        self.update()

    def _within(self, event: QMouseEvent) -> Point:
        assert self.picture
        x, y = self.to_frame(event.position())
        return min(max(x, 0), self.picture.width), min(max(y, 0), self.picture.height)


def hide_button(pane: QWidget, *canvases: Canvas) -> QPushButton:
    """Returns the button that hides what is drawn over these canvases. H presses it while `pane` is on show."""

    def toggle() -> None:
        for canvas in canvases:
            canvas.hide_layers(made.isChecked())

    made = button("Hide (H)", toggle, checkable=True)
    made.setToolTip("Hide the outlines, to see the photo itself")
    shortcut(pane, "H", made.click)
    return made
