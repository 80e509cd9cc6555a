"""One frame with its detections and uncertainty, and what a crew can say about it."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from crackscout import FrameDetails, UncertaintyMap, frame_details, reject_detection, resolve_frame, tag_frames
from crackscout.gui import jobs, layers, theme
from crackscout.gui.canvas import Canvas, Layer, Point
from crackscout.gui.field.why_panel import WhyPanel
from crackscout.gui.session import Session
from crackscout.gui.state.sketch import index_at
from crackscout.gui.widgets import button, column, framed, row, shortcut


class Viewer(QWidget):
    label_wanted = Signal(str, str, str)  # the frame, its family and its route

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self.canvas, self.why = session, Canvas(), WhyPanel()
        self.frame_id: str | None = None
        self.details: FrameDetails | None = None
        self._chosen: int | None = None
        self._uncertainty: dict[str, Layer] = {}  # of one frame at most
        self.hide_button = button(
            "Hide (H)", lambda: self.canvas.hide_layers(self.hide_button.isChecked()), checkable=True
        )
        self.uncertainty_button = button("Uncertainty (U)", self._draw, checkable=True)
        self.urgent_button = button("Urgent (F)", self._flag, checkable=True)
        self.wrong_button = button("Wrong (X)", self._reject)
        self.wrong_button.setToolTip("Click a detection first, unless there is only one")
        label_button = button("Label this frame (L)", self._label)
        for keys, target in zip(
            "HUFXL",
            (self.hide_button, self.uncertainty_button, self.urgent_button, self.wrong_button, label_button),
            strict=True,
        ):
            shortcut(self, keys, target.click)
        self.canvas.clicked.connect(self._choose)
        picture = column(
            self.canvas,
            row(self.hide_button, self.uncertainty_button, self.urgent_button, self.wrong_button),
            grow=self.canvas,
        )
        self.setLayout(row(picture, framed(column(self.why, label_button, grow=self.why), width=232), grow=picture))

    def show_frame(self, frame_id: str | None, following: Sequence[str]) -> None:
        if frame_id != self.frame_id:
            self.frame_id, self._chosen = frame_id, None
            self.details = None
            self._draw()
        self.setEnabled(frame_id is not None)
        if frame_id is None:
            self.canvas.show_picture(None)
            self.why.show_details(None)
            return
        self._session.reads.run(
            partial(frame_details, self._session.workspace, frame_id), self._take_details, "details"
        )
        self._session.pictures.show(frame_id, self.canvas.show_picture, following)

    def _take_details(self, details: FrameDetails) -> None:
        if details.stored.frame.id == self.frame_id:
            if not self.details or self.details.detections != details.detections:
                self._chosen = 0 if len(details.detections) == 1 else None
            self.details = details
            self.why.show_details(details)
            self.urgent_button.setChecked("urgent" in details.stored.frame.tags)
            self._draw()

    def _draw(self) -> None:
        details, shapes = self.details, []
        self.wrong_button.setEnabled(bool(details and self._chosen is not None and not details.rejected[self._chosen]))
        if details is None:
            self.canvas.set_layers()
            return
        if details.label:
            shapes += [layers.Shape(item, theme.LABEL, item.name) for item in details.label.annotations]
        for index, item in enumerate(() if details.label and details.label.checked is None else details.detections):
            colour = theme.CHOSEN if index == self._chosen and len(details.detections) > 1 else theme.DETECTION
            caption = "marked wrong" if details.rejected[index] else f"{item.name} {item.probability:.0%}"
            shapes.append(layers.Shape(item, theme.REJECTED if details.rejected[index] else colour, caption))
        frame_id = details.stored.frame.id
        uncertainty = self._uncertainty.get(frame_id) if self.uncertainty_button.isChecked() else None
        self.canvas.set_layers(layers.shapes(shapes), *filter(None, [uncertainty]))
        if (
            self.uncertainty_button.isChecked()
            and not uncertainty
            and not self._session.surveying.is_busy
            and details.stored.storage != "none"
        ):
            self._session.surveying.run(
                "Mapping uncertainty",
                jobs.call("map_uncertainty", frame_id),
                partial(self._take_uncertainty, frame_id),
            )

    def _take_uncertainty(self, frame_id: str, uncertainty: UncertaintyMap) -> None:
        self._uncertainty = {frame_id: layers.uncertainty(uncertainty)}
        self._draw()

    def _choose(self, point: Point) -> None:
        if self.details:
            self._chosen = index_at(self.details.detections, point, 1 / self.canvas.scale)
            self._draw()

    def _flag(self) -> None:
        if frame_id := self.frame_id:
            workspace, tags = self._session.workspace, {"urgent": "yes" if self.urgent_button.isChecked() else ""}
            notice = "Marked urgent: it goes to the office first." if tags["urgent"] else None
            self._session.write(lambda: tag_frames(workspace, [resolve_frame(workspace, frame_id)], tags), notice)

    def _reject(self) -> None:
        if self.details and self._chosen is not None:
            wrong = self.details.detections[self._chosen]
            self._session.write(
                partial(reject_detection, self._session.workspace, self.details.stored.frame.id, wrong),
                "Marked wrong. Reports leave it out, unless someone confirms it under Review.",
            )

    def _label(self) -> None:
        if details := self.details:
            self.label_wanted.emit(
                details.stored.frame.id, details.stored.inspection.family, details.why.route or "dual"
            )
