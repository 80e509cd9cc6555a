"""The crack map: an inspection's findings, numbered and drawn on its surfaces."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
import shapely
from scipy.spatial import KDTree

from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.geometry.masks import Mask
from crackscout_edge.mapping.patterns import Pattern, find_patterns
from crackscout_edge.mapping.surface import Surface
from crackscout_edge.survey.elements import element_key
from crackscout_edge.survey.finding import Finding
from crackscout_edge.survey.inspection import Inspection
from crackscout_edge.survey.sightings import unpack_trace
from crackscout_edge.survey.statements import Seen
from crackscout_edge.survey.tracing import Trace
from crackscout_edge.system.settings import Units

_SAME_POINT_PX, _JOINED_PX, _SIMPLIFIED_PX = 0.5, 6, 0.2
_OUTLINE_PX = 400  # an area's outline is traced at about this size


class FramePart(NamedTuple):
    """What one frame shows of a finding, in its pixels: one unbroken line, or the outline of an area."""

    frame_id: str
    points: Floats
    widths: Floats | None  # of a line: low, best and high between each point and the next; NaN where it has none


@dataclass(frozen=True, eq=False)
class MappedFinding:
    """A finding with its number, and its shape on each surface that it lies on."""

    number: int  # as the map and the report print it
    finding: Finding
    shapes: Mapping[int, shapely.Geometry] = field(repr=False)  # lines or polygons, by the number of their surface

    @cached_property
    def surface(self) -> int:
        """The number of the surface that holds the most of it."""
        return max(self.shapes, key=lambda number: self.shapes[number].length)

    def paths_on(self, surface: int) -> list[Floats]:
        """Returns its lines on a surface, or its outlines, which end where they start."""
        shape = self.shapes[surface]
        return [np.array(line.coords) for line in shapely.get_parts(shape.boundary if shape.area else shape)]

    def anchor_on(self, surface: int) -> Floats:
        """Returns the point on it that its number is tied to."""
        largest = max(shapely.get_parts(self.shapes[surface]), key=lambda part: part.length)
        point = largest.representative_point() if largest.area else largest.interpolate(0.5, normalized=True)
        return np.array(point.coords[0])


@dataclass(frozen=True, eq=False)
class CrackMap:
    """An inspection's surfaces, with the findings that a report prints."""

    inspection: Inspection
    surfaces: Sequence[Surface]
    findings: Sequence[MappedFinding]  # in the order of their numbers
    units: Mapping[int, Units]  # by surface
    rated_by_spacing: frozenset[str] = frozenset()  # materials

    def on(self, surface: Surface) -> list[MappedFinding]:
        """Returns the findings that lie on a surface, wholly or in part."""
        return self._by_surface.get(surface.number, [])

    @cached_property
    def _by_surface(self) -> dict[int, list[MappedFinding]]:
        found = defaultdict(list)
        for item in self.findings:
            for number in item.shapes:
                found[number].append(item)
        return found

    @cached_property
    def patterns(self) -> Mapping[int, list[Pattern]]:
        """The pattern cracking on each surface, by its number, the worst first. It needs a scale."""
        found: dict[int, list[Pattern]] = {surface.number: [] for surface in self.surfaces}
        for surface in (surface for surface in self.surfaces if surface.unit == "mm" and not surface.is_thermal):
            shapes = ((item.finding, item.shapes[surface.number]) for item in self.on(surface))
            cracks = [(finding, shape) for finding, shape in shapes if finding.kind == "crack" and not shape.area]
            for material in sorted(self.rated_by_spacing):
                found[surface.number] += find_patterns(cracks, material)
        return found

    @cached_property
    def worth_drawing(self) -> list[Surface]:
        """The surfaces with a finding or with several frames, and the largest of each element in any case."""
        by_size = sorted(self.surfaces, key=lambda surface: (len(surface.placements), -surface.number))
        largest = {element_key(surface.element): surface for surface in by_size}
        return [
            each
            for each in self.surfaces
            if self.on(each) or len(each.placements) > 2 or each is largest[element_key(each.element)]
        ]


def numbered(findings: Iterable[MappedFinding]) -> list[MappedFinding]:
    """Numbers them element by element and map by map, the worst state first. Those of one state keep their order."""

    def place(item: MappedFinding) -> tuple[str, int, float]:
        return element_key(item.finding.element), item.surface, -(item.finding.condition_state or 2.5)

    return [replace(item, number=number) for number, item in enumerate(sorted(findings, key=place), 1)]


def parts_of(views: Sequence[Seen], masks: Mapping[int, Mask]) -> list[FramePart]:
    """Returns a finding's parts. A crack's are just the stretches that count towards its length, each once."""
    if lines := [part for view in views for part in _lines(view.frame_id, unpack_trace(view.stations, 0))]:
        return lines
    longest = max(views, key=lambda view: view.all_stations)
    if paths := [path for path in longest.paths() if len(path) > 1]:
        return [FramePart(longest.frame_id, path, np.full((len(path) - 1, 3), np.nan)) for path in paths]
    outlined = [view for view in views if view.key in masks]
    return [FramePart(view.frame_id, ring, None) for view in outlined for ring in _rings(masks[view.key])] or [
        FramePart(view.frame_id, boxes.corners(np.array(view.xyxy)), None) for view in views
    ]


def _lines(frame_id: str, trace: Trace) -> list[FramePart]:
    starts, ends = trace.xy - trace.step / 2, trace.xy + trace.step / 2
    breaks = np.flatnonzero(np.hypot(*(starts[1:] - ends[:-1]).T) > _SAME_POINT_PX) + 1
    runs = (run for run in np.split(np.arange(len(starts)), breaks) if len(run))
    return [FramePart(frame_id, np.vstack([starts[run[0]], ends[run]]), trace.widths[run]) for run in runs]


def _rings(mask: Mask) -> list[Floats]:
    step, spans = max(1, max(mask.width, mask.height) // _OUTLINE_PX), mask.spans() - [mask.left, mask.top, mask.top]
    cells = np.zeros((mask.height // step + 1, mask.width // step + 1), np.uint8)
    for x, top, bottom in (spans[spans[:, 0] % step == 0] // step).tolist():
        cells[top : max(bottom, top + 1), x] = 1
    contours, _ = cv2.findContours(cells, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    # A contour runs through the middles of the outermost cells.
    grown = (shapely.LineString(np.vstack([ring[:, 0], ring[:1, 0]])).buffer(0.5, 1) for ring in contours)
    return [(np.array(ring.exterior.simplify(0.7).coords) + 0.5) * step + [mask.left, mask.top] for ring in grown]


def shapes_on(surface_of: Mapping[str, Surface], parts: Iterable[FramePart]) -> dict[int, shapely.Geometry]:
    """Moves a finding's parts onto their frames' surfaces, and joins them up there."""
    by_surface = defaultdict(list)
    for part in parts:
        by_surface[surface_of[part.frame_id]].append(part)
    shapes = {}
    for surface, own in by_surface.items():
        paths = [surface.placements[part.frame_id].to_surface(part.points) for part in own]
        if own[0].widths is None:
            shape = shapely.union_all([shapely.Polygon(path).buffer(surface.pixel / 100, 1) for path in paths])
        else:
            shape = _joined(paths, _JOINED_PX * surface.pixel)
        shape = shape.simplify(_SIMPLIFIED_PX * surface.pixel)
        shapes[surface.number] = shapely.Point(paths[0][0]).buffer(surface.pixel, 1) if shape.is_empty else shape
    return shapes


def _joined(paths: list[Floats], reach: float) -> shapely.Geometry:
    """Makes one line of two whose ends are each other's nearest, as where one view of a crack takes over."""
    ends = np.array([path[end] for path in paths for end in (0, -1)])
    nearest = KDTree(ends).query(ends, 2, distance_upper_bound=reach)[1]
    partner = np.where(nearest[:, 0] == np.arange(len(ends)), nearest[:, 1], nearest[:, 0])
    for end, other in enumerate(partner.tolist()):
        if other < len(ends) and partner[other] == end and other // 2 != end // 2:
            paths[end // 2][-(end % 2)] = (ends[end] + ends[other]) / 2
    return shapely.line_merge(shapely.MultiLineString(paths))
