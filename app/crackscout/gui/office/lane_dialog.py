"""The dialog that gives a drive its ground plane: from a lane drawn on one picture, or the camera's mount."""

from functools import partial

from PySide6.QtGui import QColor, QPainter, QPen
from PySide6.QtWidgets import QDialog, QLineEdit, QWidget

from crackscout import Box, CrackscoutError, StoredFrame, find_frames, mark_lane, save_rig, tag_frames
from crackscout.gui import theme
from crackscout.gui.canvas import Canvas
from crackscout.gui.session import Session
from crackscout.gui.tools import DragTool
from crackscout.gui.widgets import STRETCH, button, column, form, framed, message, row, set_text, text
from crackscout.parsing import parse_positive
from crackscout.phrases import as_statement

_HINTS = (
    "Find a straight, level stretch. Drag along one edge of the lane.",
    "Now drag along its other edge.",
    "Give the lane's width, and save.",
)
_FIELDS = {
    "lane_width_m": ("Lane width, m", "As measured"),
    "field_of_view_deg": ("Field of view, °", "From the drive"),
    "camera_height_m": ("Height, m", ""),
    "camera_pitch_deg": ("Pitch, °", "-15 looks down"),
    "rig": ("Save as a rig", "Its name"),
}
_PICTURES = 12  # that Another picture steps through


def set_up_camera(session: Session, parent: QWidget, inspection_id: int) -> None:
    session.writes.run(
        lambda: sorted(find_frames(session.workspace, inspection_id=inspection_id), key=lambda stored: stored.shot),
        lambda frames: LaneDialog(session, parent, frames).open(),
    )


class LaneDialog(QDialog):
    def __init__(self, session: Session, parent: QWidget, frames: list[StoredFrame]) -> None:
        super().__init__(parent)
        self._session, self._frames, self._place, self._edges = session, frames, len(frames) // 2, list[Box]()
        self.canvas, self.hint, tags = Canvas(), message(4), frames[self._place].frame.tags
        self.canvas.tool = DragTool(self.canvas, _HINTS[0], self._take_edge, is_line=True)
        self.canvas.set_layers(self._paint_edges)
        self.fields = {name: QLineEdit(tags.get(name, ""), placeholderText=hint) for name, (_, hint) in _FIELDS.items()}
        fields = form({title: self.fields[name] for name, (title, _) in _FIELDS.items()})
        fields.insertRow(2, text("Or, with no lane drawn, the camera's mount:", "muted"))
        self._save_button = button("Save", self._save, "primary")
        actions = row(STRETCH, button("Cancel", self.reject), self._save_button)
        side = column(self.hint, button("Another picture", self._show_next), fields, STRETCH, actions)
        self.setLayout(row(self.canvas, framed(side, width=320), margin=12, grow=self.canvas))
        self.setWindowTitle("Camera and lane")
        self.resize(1140, 600)
        self._save_button.setDefault(True)
        self.finished.connect(self.deleteLater)
        self._show_next()

    def _show_next(self) -> None:
        self._place, self._edges = (self._place + 1 + len(self._frames) // _PICTURES) % len(self._frames), []
        read = partial(self._session.pictures.read, self._frames[self._place].frame.id)
        self._session.reads.run(read, self.canvas.show_picture, "lane")
        set_text(self.hint, _HINTS[0], "")

    def _take_edge(self, edge: Box) -> None:
        self._edges = [*self._edges, edge] if len(self._edges) < 2 else [edge]
        set_text(self.hint, _HINTS[len(self._edges)], "")

    def _paint_edges(self, painter: QPainter, canvas: Canvas) -> None:
        painter.setPen(QPen(QColor(theme.CHOSEN), 3))
        for edge in self._edges:
            painter.drawLine(canvas.to_screen(edge[:2]), canvas.to_screen(edge[2:]))

    def _save(self) -> None:
        typed = {name: field.text().strip() for name, field in self.fields.items()}
        self._save_button.setEnabled(False)
        self._session.writes.run(partial(self._record, typed, self._frames[self._place], self._edges), self._finish)

    def _record(self, typed: dict[str, str], shown: StoredFrame, edges: list[Box]) -> str | None:
        """Returns what is wrong, to be shown here, since the status bar lies behind this dialog."""
        workspace, rig, view = self._session.workspace, typed.pop("rig"), typed["field_of_view_deg"]
        try:
            if len(edges) == 2:
                width_m = parse_positive(typed["lane_width_m"], "a lane's width")
                degrees = parse_positive(view, "a field of view") if view else None
                tags = mark_lane(workspace, shown.frame.id, edges, width_m=width_m, field_of_view_deg=degrees)
            elif typed["camera_height_m"] and typed["camera_pitch_deg"]:
                tag_frames(workspace, self._frames, tags := typed | {"lane_edges": ""})
            else:
                return "draw both edges of the lane, or give the camera's height and pitch"
            if rig:
                save_rig(workspace, rig, tags)
        except CrackscoutError as error:
            return str(error)
        return None

    def _finish(self, problem: str | None) -> None:
        self._save_button.setEnabled(True)
        if problem:
            set_text(self.hint, as_statement(problem), "danger")
        else:
            self._session.report("Saved. The findings are being measured on the ground.")
            self.accept()
