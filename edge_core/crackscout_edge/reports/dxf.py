"""The crack map as a drawing: in millimetres, a layer for each class, with each surface's picture beneath."""

import io
import re
from collections.abc import Mapping

import numpy as np
from ezdxf.colors import rgb2int
from ezdxf.document import Drawing
from ezdxf.enums import MTextEntityAlignment
from ezdxf.filemanagement import new
from ezdxf.units import MM
from ezdxf.zoom import window

from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.mapping.crack_map import CrackMap, MappedFinding
from crackscout_edge.mapping.surface import Surface
from crackscout_edge.reports.drawing import STATE_COLOURS, scale_bar
from crackscout_edge.reports.units import size_words, width_words
from crackscout_edge.system.settings import Units

_LABELS, _NOTES, _TITLES, _PICTURES = "map labels", "map notes", "map titles", "map pictures"
_APPLICATION = "CRACKSCOUT"
_NO_LAYER_NAME = re.compile(r'[<>/\\":;?*|=`,\x00-\x1f]')
_LETTERS_TO_A_LINE = 60
_GAP, _LETTERS_ACROSS = 0.15, 110  # of a surface's size


def as_dxf(crack_map: CrackMap, underlays: Mapping[int, tuple[str, tuple[int, int]]]) -> bytes:
    """Lays the surfaces side by side, from the origin. `underlays` holds each one's picture: its file name and size.

    A surface without a scale is in pixels. Beside scaled ones, its findings are on layers of their own.
    """
    surfaces = crack_map.worth_drawing
    has_scale = any(surface.unit == "mm" for surface in surfaces)
    drawing = new("R2010", units=MM if has_scale else 0)
    drawing.appids.add(_APPLICATION)
    drawing.set_raster_variables(frame=0, quality=1, units="mm" if has_scale else "none")
    for name in _PICTURES, _LABELS, _NOTES, _TITLES:
        drawing.layers.add(name)
    left = 0.0
    for surface in surfaces:
        sheet = _Elevation(drawing, surface, left, crack_map.units[surface.number])
        sheet.add_underlay(*underlays[surface.number])
        sheet.add_title(f"{crack_map.inspection}. {surface.element or 'Surface'}, map {surface.number}")
        sheet.add_findings(crack_map.on(surface), " (pixels)" * (has_scale and surface.unit == "px"))
        left += surface.size[0] + _GAP * max(surface.size)
    window(drawing.modelspace(), (0, 0), (left, max((surface.size[1] for surface in surfaces), default=0)))
    drawing.write(text := io.StringIO())
    return drawing.encode(text.getvalue())


def plain(text: str) -> str:
    """Returns MTEXT in which no program finds a code, such as \\P, %%c or ^J. An empty group parts one."""
    text = re.sub(r"[\x00-\x20\x7f-\x9f\u2028\u2029]+", " ", text)
    text = re.sub(r"[\\{}]", lambda found: {"\\": r"\\{}"}.get(found[0], "\\" + found[0]), text)
    return re.sub(r"%(?=[%<])", "%{}", text).replace("^", "^ ")


class _Elevation:
    def __init__(self, drawing: Drawing, surface: Surface, left: float, units: Units) -> None:
        self._drawing, self._space, self._surface, self._units = drawing, drawing.modelspace(), surface, units
        self._origin = np.array([left, surface.size[1]])
        self._letter = float(np.sqrt(np.prod(surface.size))) / _LETTERS_ACROSS

    def _placed(self, points: Floats) -> list[list[float]]:
        """A drawing's y runs up."""
        return (np.asarray(points) * [1, -1] + self._origin).tolist()

    def _line(self, ends: Floats, layer: str) -> None:
        start, end = self._placed(ends)
        self._space.add_line(start, end, dxfattribs={"layer": layer})

    def _write(self, words: str, at: Floats, layer: str, size: float = 1, *, is_below: bool = False) -> None:
        look = {"layer": layer, "char_height": size * self._letter, "width": _LETTERS_TO_A_LINE * size * self._letter}
        corner = MTextEntityAlignment.TOP_LEFT if is_below else MTextEntityAlignment.BOTTOM_LEFT
        self._space.add_mtext(plain(words), look).set_location(self._placed(at), attachment_point=corner)

    def add_underlay(self, file_name: str, size_px: tuple[int, int]) -> None:
        definition = self._drawing.add_image_def(file_name, size_px, name=f"map {self._surface.number}")
        self._space.add_image(definition, (self._origin[0], 0), self._surface.size, dxfattribs={"layer": _PICTURES})

    def add_title(self, words: str) -> None:
        surface, letter = self._surface, self._letter
        self._write(words + ". NO SCALE: in pixels" * (surface.unit == "px"), np.array([0, -2 * letter]), _TITLES, 2)
        length, bar_words = scale_bar(surface.size[0] / 4, surface.unit, self._units)
        base = surface.size[1] + 3 * letter
        for line in [[0, base], [length, base]], *([[x, base - letter], [x, base]] for x in (0, length)):
            self._line(np.array(line), _TITLES)
        self._write(bar_words, np.array([length + letter, base]), _TITLES)

    def add_findings(self, findings: list[MappedFinding], layer_suffix: str) -> None:
        number = self._surface.number
        for item in findings:
            finding, anchor = item.finding, item.anchor_on(number)
            layer = _NO_LAYER_NAME.sub("_", finding.name)[:200] + layer_suffix
            if not self._drawing.layers.has_entry(layer):
                self._drawing.layers.add(layer)
            look = {"layer": layer, "true_color": rgb2int(STATE_COLOURS[finding.condition_state])}
            for path in item.paths_on(number):
                is_closed = item.shapes[number].area > 0
                line = self._space.add_lwpolyline(
                    self._placed(path[: len(path) - is_closed]), "xy", close=is_closed, dxfattribs=look
                )
                line.set_xdata(_APPLICATION, [(1000, finding.site_id), (1071, item.number)])
            measures = finding.measures
            facts = (
                f"{item.number} {finding.name} {finding.site_id}",
                finding.severity,
                measures.max_width and width_words(measures.max_width, measures.unit, self._units).partition(" (")[0],
                size_words(finding, self._units),
                finding.change in ("new", "grown") and finding.change,
                finding.state != "confirmed" and "not reviewed",
            )
            corner = anchor + self._letter * np.array([1.5, -1.5])
            self._line(np.array([anchor, corner]), _LABELS)
            self._write(", ".join(fact for fact in facts if isinstance(fact, str)), corner, _LABELS)
            if finding.note:
                self._write(finding.note, corner + np.array([0, self._letter / 2]), _NOTES, 0.8, is_below=True)
