"""A photo with its findings drawn on it, and where the chosen crack's width was measured."""

from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPen

from crackscout import Annotation, Box, Workspace, outlines_of_frame
from crackscout.gui import layers, theme
from crackscout.gui.canvas import Canvas, Point
from crackscout.gui.pictures import Picture
from crackscout.gui.session import Session
from crackscout.gui.state.finding_list import FindingList
from crackscout.gui.state.sketch import index_at, spans_of

_LEAST_VIEW_PX = 360  # of a photo, so that a scrap is seen with what lies around it
_MARK_PX, _MOST_FRAMED = 11, 50


class FindingCanvas(Canvas):
    finding_clicked = Signal(str)

    def __init__(self, session: Session, findings: FindingList, *, has_keys: bool = True) -> None:
        super().__init__(has_keys=has_keys)
        self.stays_inside = True
        self._session, self._findings = session, findings
        self.frame_id: str | None = None
        self.outlines: dict[str, Annotation] = {}
        self._has_outlines = False
        self.requested: list[Box] = []  # for a closer look
        self._wanted: Box | None = None
        self.setMinimumSize(320, 120)
        self.clicked.connect(self._pick)

    def open(self, frame_id: str | None, xyxy: Box | None = None) -> None:
        """Turns to a photo, or to a part of it. Its picture is given to `take_picture`."""
        if xyxy:
            corners = np.reshape(xyxy, (2, 2))
            half = np.maximum(np.ptp(corners, axis=0), _LEAST_VIEW_PX) / 2 + 20
            xyxy = tuple(np.r_[corners.mean(axis=0) - half, corners.mean(axis=0) + half].tolist())
        self._wanted = xyxy
        if frame_id != self.frame_id:
            self.frame_id, self.outlines, self.requested = frame_id, {}, []
            self._has_outlines = False
            self.show_picture(None)
            self.read_outlines()
        self.fit(xyxy)
        self.draw()

    def take_picture(self, picture: Picture) -> None:
        if picture.frame_id == self.frame_id:
            is_first = self.picture is None
            self.show_picture(picture)
            if is_first:
                self.fit(self._wanted)

    def read_outlines(self) -> None:
        if frame_id := self.frame_id:
            read = partial(_read_outlines, self._session.workspace, frame_id)
            self._session.reads.run(read, partial(self._take_outlines, frame_id), self)

    def shapes(self) -> dict[str, layers.Shape]:
        """Returns what is drawn, by id: all that is likely, and the doubtful while they are listed."""
        rows, chosen, shapes = self._findings.rows, set(self._findings.chosen), {}
        own = {key: row for key, row in rows.items() if key in self.outlines or row.view.frame_id == self.frame_id}
        for key, row in own.items() if self._has_outlines else ():
            if key in chosen or not row.is_unlikely or self._findings.kind == "doubtful":
                # A confirmed finding that the model no longer sees has only its box.
                shape = self.outlines.get(key) or Annotation(name=row.cells.name, xyxy=row.view.xyxy)
                colour = theme.CHOSEN if key in chosen else theme.STATE_COLOURS[row.cells.state]
                caption = key if key in chosen and len(chosen) == 2 else ""
                shapes[key] = layers.Shape(
                    shape, colour, caption, is_framed=key in chosen and len(chosen) <= _MOST_FRAMED
                )
        return shapes

    def draw(self) -> None:
        shapes = sorted(self.shapes().values(), key=lambda shape: shape.colour == theme.CHOSEN)
        self.set_layers(
            layers.shapes(shapes, is_tinted=False), layers.regions(None, self.requested, theme.LABEL), self._paint_width
        )

    @property
    def width_spot(self) -> Point | None:
        """Where the width of the one chosen finding was measured, if that was in this photo."""
        chosen = self._findings.chosen
        spot = self._findings.rows[chosen[0]].widest_at if len(chosen) == 1 else None
        return (spot.x, spot.y) if spot and spot.frame_id == self.frame_id else None

    def _take_outlines(self, frame_id: str, outlines: dict[str, Annotation]) -> None:
        if frame_id == self.frame_id:
            self.outlines, self._has_outlines = outlines, True
            self.draw()

    def _pick(self, point: Point) -> None:
        shapes = self.shapes()
        if (index := index_at((item.annotation for item in shapes.values()), point, 1 / self.scale)) is not None:
            self.finding_clicked.emit(list(shapes)[index])

    def _paint_width(self, painter: QPainter, _: Canvas) -> None:
        if (spot := self.width_spot) and self.rect().contains((at := self.to_screen(spot)).toPoint()):
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for colour, width in (Qt.GlobalColor.black, 4), (theme.LABEL, 2):
                painter.setPen(QPen(QColor(colour), width))
                painter.drawEllipse(at, _MARK_PX, _MARK_PX)
            words = self._findings.rows[self._findings.chosen[0]].width_mark
            layers.paint_plate(painter, at + QPointF(_MARK_PX + 3, _MARK_PX), words, theme.LABEL, self.rect())


def _read_outlines(workspace: Workspace, frame_id: str) -> dict[str, Annotation]:
    """Reads a frame's outlines and unpacks their masks, which the first paint would otherwise wait for."""
    outlines = outlines_of_frame(workspace, frame_id)
    for mask in (shape.mask for shape in outlines.values() if shape.mask):
        spans_of(mask)
    return outlines
