"""Drawing on one frame: the tools, the list of what is marked, and undo."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QListWidget, QSpinBox, QWidget

from crackscout import Annotation, Box, Classes, Mask, trace_crack
from crackscout.gui import jobs, layers, theme
from crackscout.gui.canvas import Canvas, Layer, Point, Tool, hide_button
from crackscout.gui.session import Session
from crackscout.gui.state.draft import Draft
from crackscout.gui.state.sketch import Sketch, SketchShape, index_at
from crackscout.gui.tools import AreaTool, BrushTool, ClicksTool, CornerTool, DragTool
from crackscout.gui.widgets import STRETCH, button, choice, column, message, offer, one_of, row, shortcut


class Editor(QWidget):
    """Lays out the tools and the canvas. `side` holds the rest, for its pane to place."""

    edited = Signal()
    escaped = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self.canvas = session, Canvas()
        self.draft: Draft | None = None
        self.tracing = 0  # segments and areas under way
        self.backdrop: Layer | None = None
        self._areas: list[str] = []  # the classes that are no cracks
        self._is_one_defect = False
        self.classes, self.items = choice([], self._rename, "Class"), QListWidget()
        self.brush = QSpinBox(minimum=1, maximum=400, value=5, prefix="Brush ", suffix=" px")
        self.items.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.brush.editingFinished.connect(self.canvas.setFocus)
        self.hint = message(2, "muted")
        self.tool_buttons = {}
        for (name, key), tool in self._tools().items():
            self.tool_buttons[name] = made = button(f"{name} ({key})", partial(self._use, tool))
            shortcut(self, key, made.click)
        one_of(self, list(self.tool_buttons.values()))
        self.tool_buttons["Select"].click()
        self._undo, self._redo = button("Undo", self._undo_edit), button("Redo", partial(self._change, Draft.redo))
        self.hide_button = hide_button(self, self.canvas)
        self._bind_keys()
        self.items.currentRowChanged.connect(self._draw)
        self.canvas.clicked.connect(self._choose)
        self.canvas.pressed.connect(lambda: self.draft and self.draft.note_activity(1))
        session.surveying.failed.connect(self._stop_waiting)
        self.side = column(self.classes, self.items, row(self._undo, self._redo), grow=self.items)
        below = row(self.hint, self.brush, self.hide_button, grow=self.hint)
        self.setLayout(column(row(*self.tool_buttons.values(), STRETCH), self.canvas, below, grow=self.canvas))

    def _tools(self) -> dict[tuple[str, str], Tool]:
        canvas, width = self.canvas, self.brush.value
        return {
            ("Select", "V"): CornerTool(
                canvas, "Click a mark to choose it. Drag a box's corner to resize it.", self._chosen_box, self._resize
            ),
            ("Box", "B"): DragTool(
                canvas, "Drag from corner to corner.", lambda box: self._edit(lambda s: s.with_box(self._name, box))
            ),
            ("Tracer", "T"): ClicksTool(
                "Click two points of a crack, and it is followed between them.", step=self._trace
            ),
            ("Area", "A"): AreaTool(canvas, "Drag a box round a spall or a stain, or click it.", self._outline),
            ("Polygon", "P"): ClicksTool("Click each corner. Double-click or Enter closes it.", done=self._add_polygon),
            ("Brush", "R"): BrushTool(canvas, "Paint the defect. [ and ] change the size.", width, self._add_mask),
            ("Eraser", "E"): BrushTool(
                canvas, "Rub out part of an outline.", width, lambda mask: self._edit(lambda s: s.erased(mask))
            ),
        }

    def _bind_keys(self) -> None:
        keys: dict[str | QKeySequence.StandardKey, Callable[[], object]] = {
            QKeySequence.StandardKey.Undo: self._undo.click,
            "Ctrl+Shift+Z": self._redo.click,
            "Ctrl+Y": self._redo.click,
            "Delete": self._delete,
            "Backspace": self._delete,
            "Escape": self._let_go,
            "[": lambda: self.brush.setValue(int(self.brush.value() / 1.3)),
            "]": lambda: self.brush.setValue(int(self.brush.value() * 1.3) + 1),
        }
        for key, action in (
            keys | {str(number): partial(self._pick_class, number - 1) for number in range(1, 10)}
        ).items():
            shortcut(self, key, action)

    def offer_classes(self, classes: Classes, of_all: str | None = None) -> None:
        """Lists the classes. With `of_all`, the marks are one defect of that class, and change class together."""
        offer(self.classes, [(f"{number}  {name}", name) for number, name in enumerate(classes.names, 1)])
        self._areas = [name for name in classes.names if classes.kind_of(name) != "crack"]
        self._is_one_defect = of_all is not None
        if of_all:
            self.classes.setCurrentIndex(self.classes.findData(of_all))

    def open(self, draft: Draft | None) -> None:
        self.draft = draft
        self.canvas.tool.cancel()
        if draft:
            draft.note_activity()
        self._show(None)

    def apply(self, sketch: Sketch, chosen: int | None = None) -> None:
        self._change(lambda draft: draft.edit(sketch), chosen)

    def _edit(self, change: Callable[[Sketch], Sketch], chosen: int | None = None) -> None:
        if self.draft:
            self.apply(change(self.draft.sketch), chosen)

    def _change(self, change: Callable[[Draft], None], chosen: int | None = None) -> None:
        if draft := self.draft:
            change(draft)
            draft.note_activity()
            self._show(chosen)
            self.edited.emit()

    def _undo_edit(self) -> None:
        self.canvas.tool.cancel()
        self._change(Draft.undo)

    def _show(self, chosen: int | None) -> None:
        self.items.blockSignals(True)
        self.items.clear()
        self.items.addItems([_caption(item) for item in (self.draft.sketch.items if self.draft else ())])
        self.items.setCurrentRow(-1 if chosen is None else chosen)
        self.items.blockSignals(False)
        if self._is_one_defect and self.draft and self.draft.sketch.items:  # as after an undo
            self.classes.setCurrentIndex(self.classes.findData(self.draft.sketch.items[0].annotation.name))
        self._undo.setEnabled(bool(self.draft and len(self.draft.history) > 1))
        self._redo.setEnabled(bool(self.draft and self.draft.undone))
        self._draw()

    def _draw(self) -> None:
        if not (draft := self.draft):
            self.canvas.set_layers()
            return
        shapes = [
            layers.Shape(
                item.annotation, theme.CHOSEN if index == self.items.currentRow() else _colour(item), _caption(item)
            )
            for index, item in enumerate(draft.sketch.items)
        ]
        regions = layers.regions(draft.region, draft.sketch.checked)
        self.canvas.set_layers(*filter(None, [self.backdrop]), layers.shapes(shapes), regions)

    @property
    def _name(self) -> str:
        return str(self.classes.currentData())

    def _use(self, tool: Tool) -> None:
        self.canvas.tool.cancel()
        self.canvas.tool = tool
        self.canvas.setCursor(
            Qt.CursorShape.ArrowCursor if isinstance(tool, CornerTool) else Qt.CursorShape.CrossCursor
        )
        self.hint.setText(tool.hint)
        if isinstance(tool, AreaTool) and self._areas and self._name not in self._areas and not self._is_one_defect:
            self.classes.setCurrentIndex(self.classes.findData(self._areas[0]))
        self.items.setCurrentRow(-1)
        self.canvas.update()

    def _let_go(self) -> None:
        self._use(self.canvas.tool)
        self.escaped.emit()

    def _choose(self, point: Point) -> None:
        if self.draft:
            index = index_at((item.annotation for item in self.draft.sketch.items), point, 1 / self.canvas.scale)
            self.items.setCurrentRow(-1 if index is None else index)

    def _chosen_box(self) -> Box | None:
        """Returns the chosen mark's box, unless it is a mask's, which follows its pixels and cannot be dragged."""
        if not self.draft or (index := self.items.currentRow()) < 0:
            return None
        annotation = self.draft.sketch.items[index].annotation
        return None if annotation.mask else annotation.xyxy

    def _resize(self, xyxy: Box) -> None:
        if (index := self.items.currentRow()) >= 0:
            self._edit(lambda sketch: sketch.changed(index, xyxy=xyxy), index)

    def _pick_class(self, number: int) -> None:
        if number < self.classes.count():
            self.classes.setCurrentIndex(number)
            self._rename()

    def _rename(self) -> None:
        if self._is_one_defect:
            self._edit(lambda sketch: sketch.renamed(self._name))
        elif (index := self.items.currentRow()) >= 0:
            self._edit(lambda sketch: sketch.changed(index, name=self._name), index)

    def _delete(self) -> None:
        if (index := self.items.currentRow()) >= 0:
            self._edit(lambda sketch: sketch.without(index))

    def _add_mask(self, mask: Mask | None) -> None:
        if mask:
            self._edit(lambda sketch: sketch.with_mask(self._name, mask))

    def _add_polygon(self, points: list[Point]) -> None:
        if picture := self.canvas.picture:
            self._add_mask(Mask.from_polygons([np.array(points)], picture.width, picture.height))

    def _trace(self, start: Point, end: Point) -> None:
        picture, draft = self.canvas.picture, self.draft
        if picture is None or picture.lack is not None:
            self._session.problem.emit("the tracer needs the whole frame, and only its preview is here so far")
            return

        def add(mask: Mask | None) -> None:
            self.tracing = max(0, self.tracing - 1)
            if self.draft is draft:
                self._add_mask(mask)

        self.tracing += 1
        self._session.reads.run(partial(trace_crack, picture.levels[0], start, end), add)

    def _outline(self, points: list[Point]) -> None:
        def add(shape: Annotation) -> None:
            self.tracing = max(0, self.tracing - 1)
            if self.draft is draft and (mask := shape.mask):
                self._edit(lambda sketch: sketch.with_mask(shape.name, mask))

        if draft := self.draft:
            self.tracing += 1
            job = jobs.call("draw_shape", draft.stored, self._name, points, "area", self.canvas.visible)
            self._session.surveying.run("Outlining", job, add, must_run=True)

    def _stop_waiting(self) -> None:
        self.tracing = 0


def _caption(item: SketchShape) -> str:
    return item.annotation.name + (f" ({item.correction} automatically)" if item.correction else "")


def _colour(item: SketchShape) -> str:
    return theme.CORRECTED if item.correction else theme.LABEL if item.by_hand else theme.DETECTION
