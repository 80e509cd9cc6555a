"""A surface's stitched picture, which sharpens to full resolution wherever one zooms in, with its findings."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np
import shapely
from PySide6.QtCore import QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen, QPolygonF, QTransform

from crackscout import Box, Hole, MappedFinding, Surface, Workspace, draw_surface
from crackscout.gui import theme
from crackscout.gui.canvas import Canvas, Point
from crackscout.gui.pictures import Picture, as_qimage
from crackscout.gui.session import Session
from crackscout_edge.geometry.arrays import Floats, Image
from crackscout_edge.reports import drawing
from crackscout_edge.system.settings import Units

_OVERVIEW_PX, _REST_MS = 1400, 150
_REACH_PX, _MOST_NUMBERS = 12, 120
_OUTLINED_FROM = 0.5  # at this zoom a crack shows by itself, and a line on it would hide it


class MapCanvas(Canvas):
    """A canvas for a surface, whose pixels are the size of those of its usual frame."""

    finding_clicked = Signal(str)

    def __init__(self, session: Session, *, has_keys: bool = True) -> None:
        super().__init__(has_keys=has_keys)
        self._session, self._units, self._key = session, session.workspace.settings.units, ""
        self.surface: Surface | None = None
        self.findings: Sequence[MappedFinding] = ()
        self._paths: dict[int | None, QPainterPath] = {}  # by condition state
        self._holes, self._anchors = QPainterPath(), np.zeros((0, 2))
        self._plates: list[tuple[QRectF, MappedFinding]] = []
        self.detail: tuple[Box, Image] | None = None
        self._view: object = None
        self._resting = QTimer(self, singleShot=True, interval=_REST_MS)
        self._resting.timeout.connect(self._sharpen)
        self.clicked.connect(self._click)

    def show_surface(
        self, surface: Surface | None, findings: Sequence[MappedFinding], holes: Sequence[Hole], units: Units
    ) -> None:
        self.surface, self.findings, self._units = surface, findings, units
        key = repr(surface and (hash(tuple(surface.placements)), surface.size))
        if key != self._key:
            self._key, self.detail = key, None
            self.show_picture(None)
            if surface:
                read = partial(_overview, self._session.workspace, surface, key)
                self._session.decoding.run(read, self._take_overview, f"map {id(self)}")
        if surface:
            self._paths = {state: QPainterPath() for state in drawing.STATE_COLOURS}
            for item in findings:
                _add(self._paths[item.finding.condition_state], item.paths_on(surface.number))
            self._anchors = np.reshape([item.anchor_on(surface.number) for item in findings], (-1, 2)) / surface.pixel
            self._holes = _add(QPainterPath(), [hole.outline for hole in holes])
        self.set_layers(self._paint_findings, self._paint_numbers)

    def _take_overview(self, picture: Picture) -> None:
        if picture.frame_id == self._key:
            self.show_picture(picture)

    def _paint_picture(self, painter: QPainter, picture: Picture) -> None:
        super()._paint_picture(painter, picture)
        if self.detail:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, self.scale < 3)
            painter.drawImage(self.to_screen_rect(self.detail[0]), as_qimage(self.detail[1]))
        if (view := (self._key, self.visible, self.scale)) != self._view:
            self._view = view
            self._resting.start()
        self._paint_scale_bar(painter)

    def _sharpen(self) -> None:
        if not (self.picture and self.surface):
            return
        (left, top, right, bottom), zoom = self.visible, min(1, self.scale * self.devicePixelRatioF())
        if (
            zoom * self.picture.width > 1.2 * self.picture.levels[0].shape[1]
            and min(right - left, bottom - top) * zoom > 1
        ):
            read = partial(_detail, self._session.workspace, self.surface, self.visible, zoom)
            self._session.decoding.run(read, partial(self._take_detail, self._key), f"map detail {id(self)}")

    def _take_detail(self, key: str, detail: tuple[Box, Image]) -> None:
        if key == self._key:
            self.detail = detail
            self.update()

    def _paint_findings(self, painter: QPainter, _: Canvas) -> None:
        assert self.surface
        zoom, shift = self.scale / self.surface.pixel, -self.origin * self.scale
        painter.save()
        painter.setTransform(QTransform(zoom, 0, 0, zoom, *shift.tolist()), True)
        painter.fillPath(self._holes, QColor(255, 59, 48, 110))
        painter.strokePath(self._holes, _pen(QColor(theme.DETECTION), 2))
        is_close = self.scale >= _OUTLINED_FROM
        for state, path in self._paths.items():
            painter.strokePath(
                path, _pen(QColor(*drawing.STATE_COLOURS[state], 60 if is_close else 255), 14 if is_close else 3)
            )
        painter.restore()

    def _paint_numbers(self, painter: QPainter, _: Canvas) -> None:
        room, metrics = np.array([self.width(), self.height()]), painter.fontMetrics()
        on_screen = (self._anchors - self.origin) * self.scale
        shown = np.flatnonzero(((on_screen >= 0) & (on_screen < room)).all(axis=1))[:_MOST_NUMBERS].tolist()
        items = [self.findings[index] for index in shown]
        sizes = [np.array([metrics.horizontalAdvance(str(item.number)) + 10, metrics.height() + 2]) for item in items]
        self._plates = []
        for item, anchor, box in zip(
            items, on_screen[shown], drawing.spread_out(list(on_screen[shown]), sizes, room), strict=True
        ):
            plate, colour = (
                QRectF(QPointF(*box[:2]), QPointF(*box[2:])),
                QColor(*drawing.STATE_COLOURS[item.finding.condition_state]),
            )
            fill = colour if item.finding.state == "confirmed" else QColor("white")
            painter.setPen(QColor("black"))
            painter.drawLine(QPointF(*anchor), plate.center())
            painter.fillRect(plate, fill)
            painter.setPen(_pen(colour, 2))
            painter.drawRect(plate)
            painter.setPen(QColor("black" if fill.lightness() > 100 else "white"))
            painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, str(item.number))
            self._plates.append((plate, item))

    def _paint_scale_bar(self, painter: QPainter) -> None:
        if self.surface:
            per_px = self.surface.pixel / self.scale
            length, words = drawing.scale_bar(min(200, self.width() / 3) * per_px, self.surface.unit, self._units)
            end, base = 10 + round(length / per_px), self.height() - 13
            painter.fillRect(
                0, base - 13, end + painter.fontMetrics().horizontalAdvance(words) + 16, 26, QColor("white")
            )
            painter.fillRect(10, base - 2, end - 10, 4, QColor("black"))
            painter.setPen(QColor("black"))
            painter.drawText(end + 8, base + 5, words)

    def _click(self, point: Point) -> None:
        if not self.surface or not self.findings or self.layers_hidden:
            return
        spot = shapely.Point(np.array(point) * self.surface.pixel)
        distances = shapely.distance(spot, [item.shapes[self.surface.number] for item in self.findings])
        hits = [item for plate, item in self._plates if plate.contains(self.to_screen(point))]
        if distances.min() / self.surface.pixel * self.scale < _REACH_PX:
            hits.append(self.findings[distances.argmin()])
        if hits:
            self.finding_clicked.emit(hits[0].finding.id)


def _pen(colour: QColor, width: float) -> QPen:
    pen = QPen(colour, width, Qt.PenStyle.SolidLine, Qt.PenCapStyle.FlatCap, Qt.PenJoinStyle.BevelJoin)
    pen.setCosmetic(True)
    return pen


def _add(path: QPainterPath, lines: Sequence[Floats]) -> QPainterPath:
    for line in lines:
        path.addPolygon(QPolygonF([QPointF(*point) for point in line.tolist()]))
    return path


def _overview(workspace: Workspace, surface: Surface, key: str) -> Picture:
    image = draw_surface(workspace, surface, surface.width_px(_OVERVIEW_PX))
    width, height = (max(1, round(side / surface.pixel)) for side in surface.size)
    return Picture.of(key, (width, height), image, None)


def _detail(workspace: Workspace, surface: Surface, xyxy: Box, zoom: float) -> tuple[Box, Image]:
    left, top, right, bottom = (edge * surface.pixel for edge in xyxy)
    image = draw_surface(workspace, surface, max(1, round((xyxy[2] - xyxy[0]) * zoom)), (left, top, right, bottom))
    return xyxy, cv2.cvtColor(image, cv2.COLOR_RGB2BGRA)
