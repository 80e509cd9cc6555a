"""Drawing a defect that the model missed, or redrawing a finding's outline."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from crackscout import (
    Annotation,
    Box,
    Classes,
    CrackscoutError,
    StoredFrame,
    list_classes,
    outlines_of_frame,
    resolve_frame,
)
from crackscout.gui import layers, theme
from crackscout.gui.office.editor import Editor
from crackscout.gui.office.finding_canvas import FindingCanvas
from crackscout.gui.pictures import Picture
from crackscout.gui.session import Session
from crackscout.gui.state import findings
from crackscout.gui.state.draft import Draft
from crackscout.gui.state.sketch import Sketch, SketchShape
from crackscout.gui.widgets import button, column, framed, row, shortcut, text
from crackscout_edge.geometry.annotation import joined

_Start = tuple[StoredFrame, Classes, list[Annotation]]


class DrawingPane(QWidget):
    ended = Signal(list)  # with the edits to record, if any

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self.editor = session, Editor(session)
        self.editor.canvas.stays_inside = True
        self._finding_id: str | None = None
        self._view: Box | None = None
        self.title, self._advice = text(role="heading"), text(role="muted")
        save, cancel = button("Save (Enter)", self._save, "primary"), button("Cancel", lambda: self.ended.emit([]))
        for keys in "Return", "Enter":
            shortcut(self, keys, save.click)
        self.editor.escaped.connect(self._leave_if_untouched)
        side = column(self.title, self._advice, self.editor.side, cancel, save, grow=self.editor.side)
        self.setLayout(row(self.editor, framed(side, width=250), grow=self.editor))

    def open(self, source: FindingCanvas, finding_id: str | None) -> None:
        """Takes over the photo and the view of a canvas, to redraw one of its findings or to add others."""
        assert source.frame_id
        others = {key: shape.annotation for key, shape in source.shapes().items()}
        own = others.pop(finding_id or "", None)
        self._finding_id, self._view = finding_id, source.visible if source.picture and not source.is_whole else None
        self.title.setText(f"Redraw {finding_id}" if finding_id else "Add a defect")
        self._advice.setText(
            "It keeps its id and verdict. What you rub out of a crack is rejected."
            if finding_id
            else "Each separate mark becomes a confirmed finding."
        )
        self.editor.backdrop = layers.shapes(
            [layers.Shape(item, theme.REJECTED, "", False) for item in others.values()]
        )
        self.editor.open(None)
        self.editor.canvas.show_picture(None)
        self._session.pictures.show(source.frame_id, self._take_picture)
        self._session.reads.run(partial(self._read, source.frame_id, finding_id, own), self._begin, "drawing")

    def _read(self, frame_id: str, finding_id: str | None, shown: Annotation | None) -> _Start:
        """Reads what the drawing starts from, since the canvas may so far show only a finding's box."""
        workspace = self._session.workspace
        stored = resolve_frame(workspace, frame_id)
        shape = outlines_of_frame(workspace, frame_id).get(finding_id, shown) if finding_id else None
        if finding_id and not shape:
            raise CrackscoutError("that finding is not in this photo")
        return stored, list_classes(workspace, stored.inspection.family), [shape] if shape else []

    def _begin(self, read: _Start) -> None:
        stored, classes, start = read
        self.editor.offer_classes(classes, start[0].name if start else None)
        sketch = Sketch(items=tuple(SketchShape(annotation=shape) for shape in start))
        self.editor.open(Draft(stored, "dual", [], [sketch]))
        self.editor.tool_buttons["Brush" if start else "Tracer"].click()
        self.editor.canvas.setFocus()

    def _take_picture(self, picture: Picture) -> None:
        is_first = self.editor.canvas.picture is None
        self.editor.canvas.show_picture(picture)
        if is_first:
            self.editor.canvas.fit(self._view)

    def _leave_if_untouched(self) -> None:
        if not self.editor.draft or self.editor.draft.sketch == self.editor.draft.history[0]:
            self.ended.emit([])

    def _save(self) -> None:
        if self.editor.canvas.tool.finish() or self.editor.tracing or not (draft := self.editor.draft):
            return
        shapes = [item.annotation for item in draft.sketch.items] if draft.sketch != draft.history[0] else []
        if self._finding_id and not draft.sketch.items:
            raise CrackscoutError("nothing is left of the finding; cancel, and reject it instead")
        shapes = [joined(shapes)] if self._finding_id and shapes else shapes
        self.ended.emit([partial(findings.outline, self._finding_id, draft.stored.frame.id, item) for item in shapes])
