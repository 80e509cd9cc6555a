"""One frame with its findings and uncertainty, and what a crew can say about it."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QWidget

from crackscout import (
    Annotation,
    FrameDetails,
    UncertaintyMap,
    frame_details,
    reject_detection,
    resolve_frame,
    tag_frames,
)
from crackscout.gui import jobs, layers, theme
from crackscout.gui.canvas import Canvas, Layer, Point, hide_button
from crackscout.gui.field.found_panel import FoundPanel
from crackscout.gui.field.summary_loader import SummaryLoader
from crackscout.gui.session import Session
from crackscout.gui.state.frame_summary import FindingSummary, awaiting_second_look
from crackscout.gui.state.sketch import index_at
from crackscout.gui.widgets import button, column, framed, row, set_text, shortcut
from crackscout.phrases import count

_MOST_CAPTIONS = 3  # more would hide one another, and the picture
_MARGIN_PX = 60  # around a finding that is chosen in the list


class Viewer(QWidget):
    label_wanted = Signal(str, str, str)  # the frame, its family and its route

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self.canvas, self.panel = session, Canvas(), FoundPanel(self._go_to, self._draw)
        self.why, self._summaries = self.panel.why, SummaryLoader(self, session.looking)
        self._summaries.arrived.connect(self._take_findings)
        self.frame_id: str | None = None
        self.details: FrameDetails | None = None
        self.shown: list[FindingSummary] = []
        self._chosen: Annotation | None = None
        self._clicked: Point | None = None
        self._uncertainty: dict[str, Layer] = {}  # of one frame at most
        self.hide_button = hide_button(self, self.canvas)
        self.uncertainty_button = button("Uncertainty (U)", self._draw, checkable=True)
        self.urgent_button = button("Urgent (F)", self._flag, checkable=True)
        self.wrong_button = button("Wrong (X)", self._reject)
        self.wrong_button.setToolTip("Say that the chosen finding is no defect")
        self.uncertainty_button.setToolTip("Colour the places where the model is unsure")
        self.urgent_button.setToolTip("Send this photo to the office first")
        label_button = button("Label this frame (L)", self._label)
        for keys, target in zip(
            "UFXL", (self.uncertainty_button, self.urgent_button, self.wrong_button, label_button), strict=True
        ):
            shortcut(self, keys, target.click)
        self.canvas.clicked.connect(self._choose)
        picture = column(
            self.canvas,
            row(self.hide_button, self.uncertainty_button, self.urgent_button, self.wrong_button),
            grow=self.canvas,
        )
        self.setLayout(row(picture, framed(column(self.panel, label_button, grow=self.panel), width=248), grow=picture))

    def show_frame(self, frame_id: str | None, following: Sequence[str]) -> None:
        if frame_id != self.frame_id:
            self.frame_id, self._chosen, self._clicked = frame_id, None, None
            self.details = None
            self._summaries.rest()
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

    def hideEvent(self, _: QHideEvent) -> None:
        self._summaries.rest()

    def _take_details(self, details: FrameDetails) -> None:
        if details.stored.frame.id == self.frame_id:
            if self.isVisible() and not details.stored.frame.capture.thermal:
                self._summaries.want(details.stored.frame.id, details.version)
            self.details = details
            self.why.show_details(details)
            self.urgent_button.setChecked("urgent" in details.stored.frame.tags)
            self._draw()

    def _draw(self) -> None:
        details = self.details
        self._fill_panel()
        chosen = self._chosen_place()
        self.wrong_button.setEnabled(chosen is not None and not self.shown[chosen].is_rejected)
        if details is None:
            self.canvas.set_layers()
            return
        shapes = [
            layers.Shape(item, theme.LABEL, item.name) for item in (details.label.annotations if details.label else ())
        ]
        for place, item in enumerate(self.shown):
            colour = (
                theme.CHOSEN
                if place == chosen and len(self.shown) > 1 and not item.is_rejected
                else theme.STATE_COLOURS[item.state]
            )
            is_named = place == chosen or (place < _MOST_CAPTIONS and not item.is_doubtful)
            shapes.append(layers.Shape(item.shape, colour, item.caption * is_named))
        frame_id = details.stored.frame.id
        uncertainty = self._uncertainty.get(frame_id) if self.uncertainty_button.isChecked() else None
        self.canvas.set_layers(layers.shapes(shapes), *filter(None, [uncertainty]))
        if (
            self.uncertainty_button.isChecked()
            and not uncertainty
            and not self._session.looking.is_busy
            and details.stored.storage != "none"
        ):
            self._session.looking.run(
                "Mapping uncertainty",
                jobs.call("map_uncertainty", frame_id),
                partial(self._take_uncertainty, frame_id),
            )

    def _take_uncertainty(self, frame_id: str, uncertainty: UncertaintyMap) -> None:
        self._uncertainty = {frame_id: layers.uncertainty(uncertainty)}
        self._draw()

    def _fill_panel(self) -> None:
        """Lists the findings. Until they arrive, the picture shows the detections."""
        details, panel = self.details, self.panel
        summary = self._summaries.summary_of(self.frame_id) if details else None
        found = summary.found if summary else []
        doubtful = [item for item in found if item.is_doubtful]
        self.shown = [item for item in found if not item.is_doubtful] + doubtful * panel.doubtful_button.isChecked()
        panel.show_found(self.shown, self._chosen_place())
        panel.doubtful_button.setText(f"Doubtful ({len(doubtful)})" if summary else "Doubtful")
        likely = sum(not (item.is_doubtful or item.is_rejected) for item in found)
        if details and details.stored.frame.capture.thermal:
            panel.heading.setText("Not searched")
        elif summary:
            panel.heading.setText(count(likely, "finding") if likely else "Nothing found")
        else:
            panel.heading.setText("Measuring…" if self.frame_id else "")
            self.shown = awaiting_second_look(details) if details else []
        if details and (details.stored.frame.stats.quality or details.stored.frame.capture.thermal):
            set_text(panel.remark, details.why.status, "danger")
        else:
            lack = summary and summary.why_in_pixels
            set_text(panel.remark, f"Sizes are in pixels: {lack}. Set a scale under More." if lack else "", "muted")

    def _chosen_place(self) -> int | None:
        if len(self.shown) == 1:
            return 0
        return next((place for place, item in enumerate(self.shown) if item.shape == self._chosen), None)

    def _take_findings(self) -> None:
        """Keeps the choice where the crew clicked, though a finding has taken the place of its detection."""
        self._draw()
        if self._clicked:
            self._choose(self._clicked)

    def _choose(self, point: Point) -> None:
        self._clicked = point
        place = index_at([item.shape for item in self.shown], point, 1 / self.canvas.scale)
        self._chosen = None if place is None else self.shown[place].shape
        self._draw()

    def _go_to(self, place: int) -> None:
        self._chosen, self._clicked = self.shown[place].shape, None
        left, top, right, bottom = self._chosen.xyxy
        self.canvas.fit((left - _MARGIN_PX, top - _MARGIN_PX, right + _MARGIN_PX, bottom + _MARGIN_PX))
        self._draw()

    def _flag(self) -> None:
        if frame_id := self.frame_id:
            workspace, tags = self._session.workspace, {"urgent": "yes" if self.urgent_button.isChecked() else ""}
            notice = "Marked urgent: it goes to the office first." if tags["urgent"] else None
            self._session.write(lambda: tag_frames(workspace, [resolve_frame(workspace, frame_id)], tags), notice)

    def _reject(self) -> None:
        if self.details and (place := self._chosen_place()) is not None:
            wrong = self.shown[place].shape
            self._session.write(
                partial(reject_detection, self._session.workspace, self.details.stored.frame.id, wrong),
                "Marked wrong. Reports leave it out, unless someone confirms it under Review.",
            )

    def _label(self) -> None:
        if details := self.details:
            self.label_wanted.emit(
                details.stored.frame.id, details.stored.inspection.family, details.why.route or "dual"
            )
