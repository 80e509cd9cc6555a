"""The crack map on the review desk: a click on a finding opens it, and four clicks square the surface up."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QPointF, Signal
from PySide6.QtGui import QColor, QPainter, QPen, QPixmap, QPolygonF
from PySide6.QtWidgets import QLabel, QWidget

from crackscout import CrackMap, Surface, findings_version, square_surface
from crackscout.gui import dialogs, jobs, theme
from crackscout.gui.canvas import Canvas, Point, Tool, hide_button
from crackscout.gui.map_canvas import MapCanvas
from crackscout.gui.session import Session
from crackscout.gui.widgets import (
    STRETCH,
    choice,
    column,
    menu_button,
    message,
    offer,
    row,
    set_text,
    shortcut,
    text,
)
from crackscout.parsing import parse_positive
from crackscout.phrases import count
from crackscout_edge.reports import drawing
from crackscout_edge.reports.units import MM_PER_INCH, length_words

_CORNERS = "top left", "top right", "bottom right", "bottom left"


class MapPane(QWidget):
    finding_wanted = Signal(str)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._map: CrackMap | None = None
        self._version: tuple[int, object] | None = None
        self.canvas, self.remarks = MapCanvas(session), message()
        self.surfaces = choice([], self._show, "Surface")
        self.surfaces.setSizeAdjustPolicy(self.surfaces.SizeAdjustPolicy.AdjustToContents)
        self.hide_button = hide_button(self, self.canvas)
        squaring: dict[str, Callable[[], object]] = {
            "By four corners and a length…": self.ask_for_corners,
            "Remove that rectangle": partial(self._square, None),
        }
        top = row(self.surfaces, self.remarks, self.hide_button, menu_button("Square up", squaring), grow=self.remarks)
        key = [
            part
            for state in drawing.STATE_COLOURS
            for part in (_swatch(state), text(drawing.STATE_WORDS[state], wrap=False))
        ]
        hint = text("A number on white is not reviewed. Click a finding to open it.", "muted", wrap=False)
        self.setLayout(column(top, self.canvas, row(*key, STRETCH, hint), grow=self.canvas))
        self.canvas.finding_clicked.connect(self.finding_wanted)
        shortcut(self, "Escape", self._show)

    def refresh(self, inspection_id: int) -> None:
        version = partial(findings_version, self._session.workspace)
        self._session.reads.run(lambda: (inspection_id, version()), self._read_if_changed, "map version")

    def invalidate(self) -> None:
        """Has the next refresh read the map in any case, as the last reading may have been stopped."""
        self._version = None

    def _read_if_changed(self, version: tuple[int, object]) -> None:
        if version != self._version and not self._session.surveying.is_busy:
            if not self._version or self._version[0] != version[0]:
                self._take(None)
            self._version = version
            self._session.surveying.run("Mapping", jobs.call("crack_map", version[0], with_progress=True), self._take)

    def _take(self, crack_map: CrackMap | None) -> None:
        self._map = crack_map
        offer(
            self.surfaces,
            [(_name_of(each, crack_map), each.number) for each in crack_map.surfaces] if crack_map else [],
        )
        self.surfaces.setVisible(crack_map is not None)
        self._show()

    @property
    def surface(self) -> Surface | None:
        return self._map.surfaces[self.surfaces.currentData() - 1] if self._map and self._map.surfaces else None

    def _show(self) -> None:
        self.canvas.tool = Tool()
        if not (self._map and (surface := self.surface)):
            self.canvas.show_surface(None, (), (), "metric")
            set_text(self.remarks, "Joining the photos…", "muted")
            return
        units = self._map.units[surface.number]
        self.canvas.show_surface(surface, self._map.on(surface), (), units)
        size = " by ".join(length_words(side, surface.unit, units) for side in surface.size)
        scale = f"Scale: {surface.scale_source}." if surface.scale_source else "It has no scale: square it up."
        set_text(self.remarks, f"{count(len(surface.placements), 'photo')}, {size}. {scale}", "muted")

    def ask_for_corners(self) -> None:
        self.canvas.tool = _CornerTool(self)

    def measure(self, corners: list[Point]) -> None:
        """Asks for the size of the rectangle that these points of the canvas are the corners of."""
        if not (self._map and (surface := self.surface)):
            return
        unit, mm = ("inches", MM_PER_INCH) if self._map.units[surface.number] == "us" else ("millimetres", 1)
        self._show()
        question = f"How long is its top side, in {unit}? If you know its height too, write it as 2400 x 1200."
        if words := dialogs.ask_text(self, "Square up", question):
            sides = [
                parse_positive(part, "a length") * mm for part in words.casefold().replace("\u00d7", "x").split("x", 1)
            ]
            self._square([(x * surface.pixel, y * surface.pixel) for x, y in corners], *sides)

    def _square(self, corners: list[Point] | None, *sides: float) -> None:
        if surface := self.surface:
            self._session.write(partial(square_surface, self._session.workspace, surface, corners, *sides), "Saved.")


class _CornerTool(Tool):
    hint = "corners"

    def __init__(self, pane: MapPane) -> None:
        self._pane, self._points = pane, list[Point]()
        self._ask()

    def _ask(self) -> None:
        words = f"Click the {_CORNERS[len(self._points)]} corner of a true rectangle, such as a panel. Esc cancels."
        set_text(self._pane.remarks, words, "danger")

    def press(self, point: Point) -> bool:
        return True

    def release(self, point: Point) -> None:
        self._points.append(point)
        if len(self._points) < len(_CORNERS):
            self._ask()
        else:
            self._pane.measure(self._points)

    def paint(self, painter: QPainter, canvas: Canvas) -> None:
        painter.setPen(QPen(QColor(theme.CHOSEN), 2))
        points: list[QPointF] = list(map(canvas.to_screen, self._points))
        painter.drawPolyline(QPolygonF(points))
        for point in points:
            painter.drawEllipse(point, 5, 5)


def _name_of(surface: Surface, crack_map: CrackMap) -> str:
    name = ", ".join(filter(None, (surface.element, "thermal" * surface.is_thermal)))
    return f"Map {surface.number}{f', {name:.40}' * bool(name)}: {count(len(crack_map.on(surface)), 'finding')}"


def _swatch(state: int | None) -> QLabel:
    patch, label = QPixmap(16, 16), QLabel()
    patch.fill(QColor(*drawing.STATE_COLOURS[state]))
    label.setPixmap(patch)
    return label
