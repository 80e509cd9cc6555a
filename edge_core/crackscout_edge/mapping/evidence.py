"""What the other visit's photos say of one finding: how much of it they lack, and how much narrower it is in them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import shapely
from scipy.ndimage import binary_opening

from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.arrays import Floats, Image
from crackscout_edge.geometry.homography import move
from crackscout_edge.mapping.crack_map import FramePart
from crackscout_edge.mapping.opening import Interval, Opening
from crackscout_edge.mapping.overlay import Overlay
from crackscout_edge.mapping.photo_pair import PhotoPair
from crackscout_edge.survey.scale import Scale
from crackscout_edge.survey.statements import Spot

_STRETCH = 48  # stations that are laid on the other photo at a time
_CELLS_ACROSS, _AREA_CELLS = 4.5, 240  # the most that a crack's width, and an area's side, span
_LEAST_GONE = 6  # stations in a row; fewer are a pore or a grain that has moved
_TIP_ERROR = 3  # stations
_FEWEST_FOR_A_WIDTH = 12
_UNKNOWN_WIDTH_PX = np.array([0.5, 2, 4])
_LEAST_NEW_AREA = 0.15  # of the whole; outlines differ by less from one model to the next


class ViewPair(NamedTuple):
    """Where to look in both visits."""

    spot: Spot
    other_frame_id: str
    to_other: tuple[float, ...]  # a homography between their pixels, row by row
    extent_px: float
    pixel: float  # its size, in the evidence's unit


@dataclass(frozen=True)
class Evidence:
    """How much of a finding the other visit's photos show: lengths of a crack, or else areas."""

    is_photographed: bool = False  # the other visit has a photo of some of it
    there: float = 0  # the other photos show it, or the other visit has a finding there
    gone: float = 0  # they would show it, and do not
    unknown: float = 0
    error: float = 0  # of `gone`
    wider: Interval | None = None  # than in the other photos
    is_wider: bool = False  # surely, in some stretch
    is_narrower: bool = False
    views: ViewPair | None = None


@dataclass
class Examiner:
    """Holds findings of one visit against the photos of the other."""

    overlays: Mapping[str, Sequence[Overlay]]  # by the frames of the findings' visit
    read: Callable[[str], Image]  # a frame of either, whole and grey
    scales: Mapping[str, Scale]  # of the finding's frames; empty if it is measured in pixels
    known: Mapping[int, shapely.Geometry]  # by surface of the other visit: the findings there that are this one
    _sights: list[tuple[float, ViewPair]] = field(default_factory=list)  # each with how telling it is

    def examine(self, parts: Sequence[FramePart]) -> Evidence:
        return self._area(parts) if parts[0].widths is None else self._crack(parts)

    def _pair(self, frame_id: str, points: Floats, cell_px: float) -> tuple[PhotoPair, ViewPair, Overlay] | None:
        box = np.array([points.min(axis=0), points.max(axis=0)])
        corners = boxes.corners((box + np.array([[-20], [20]])).ravel())
        for overlay in self.overlays.get(frame_id, ()):
            if found := overlay.in_frames(frame_id, corners):
                pair = PhotoPair(self.read(frame_id), self.read(found[0]), found[1], box, cell_px)
                spot, extent = Spot(frame_id, *box.mean(axis=0).tolist()), float(np.ptp(box, axis=0).max())
                to_other = tuple(pair.to_other.ravel().tolist())
                return pair, ViewPair(spot, found[0], to_other, extent, self._pixel(frame_id, points)), overlay
        return None

    def _pixel(self, frame_id: str, points: Floats) -> float:
        return float(self.scales[frame_id].mm_per_px(points).mean()) if self.scales else 1.0

    def _known_in(self, views: ViewPair, overlay: Overlay) -> shapely.Geometry:
        """Returns the other visit's findings of this defect, in the pixels of the frame at hand."""
        placement = overlay.target.placements[views.other_frame_id]
        back = np.linalg.inv(np.reshape(views.to_other, (3, 3)))
        near = self.known.get(overlay.target.number, shapely.Polygon()) & shapely.Polygon(placement.footprint)
        return shapely.make_valid(shapely.transform(near, lambda points: move(placement.to_frame(points), back)))

    def _crack(self, parts: Sequence[FramePart]) -> Evidence:
        """Judges a crack stretch by stretch, each in the view that it is measured in."""
        sizes, error, openings = np.zeros(3), 0.0, []
        usual = _usual(np.vstack([part.widths for part in parts if part.widths is not None]), _UNKNOWN_WIDTH_PX)
        for part in parts:
            lengths = np.hypot(*np.diff(part.points, axis=0).T) * self._pixel(part.frame_id, part.points)
            is_gone, is_there, stretches = np.zeros(len(lengths), bool), np.zeros(len(lengths), bool), []
            for span, width, (pair, views, overlay) in self._stretches(part, usual):
                points = part.points[span.start : span.stop + 1]
                middles = shapely.points((points[1:] + points[:-1]) / 2)
                is_there[span] = shapely.dwithin(middles, self._known_in(views, overlay), 5 + width[1] / 2)
                stretches.append((span, views))
                if stations := pair.along(points):
                    is_gone[span] = stations.is_gone & ~is_there[span]
                    is_there[span] |= stations.is_there
                    if (shared := is_there[span] & stations.is_shown).sum() >= _FEWEST_FOR_A_WIDTH:
                        opening = Opening.between(
                            stations.light[:, shared], width / pair.cell_px, pair.cell_px * views.pixel
                        )
                        openings.append((opening, views))
            is_gone = binary_opening(is_gone, np.ones(_LEAST_GONE))
            self._sights += [(100 * is_gone[span].sum() + is_there[span].mean(), views) for span, views in stretches]
            sizes += [lengths[chosen].sum() for chosen in (is_there, is_gone, ~is_gone & ~is_there)]
            error = max(error, _TIP_ERROR * float(lengths.mean()))
        there, gone, unknown = sizes.tolist()
        if not openings:
            return Evidence(bool(self._sights), there, gone, unknown, error, views=self._most_telling())
        openings.sort(key=lambda item: item[0].deviations)
        (narrowed, _), (widened, _) = ends = openings[0], openings[-1]
        telling, views = max(ends, key=lambda item: abs(item[0].deviations))
        self._sights.append((abs(telling.deviations) * telling.is_sure, views))
        # The stretch that changed most if it surely did, and otherwise the usual one.
        wider = (telling if telling.is_sure else openings[len(openings) // 2][0]).interval
        is_wider, is_narrower = widened.is_sure and widened.share > 0, narrowed.is_sure and narrowed.share < 0
        return Evidence(True, there, gone, unknown, error, wider, is_wider, is_narrower, self._most_telling())

    def _stretches(
        self, part: FramePart, usual: Floats
    ) -> Iterator[tuple[slice, Floats, tuple[PhotoPair, ViewPair, Overlay]]]:
        """Yields each stretch that the other visit has a photo of, with its width."""
        assert part.widths is not None
        count = len(part.widths)
        stations = _STRETCH * max(1, _usual(part.widths, usual)[1] / _CELLS_ACROSS)
        for run in np.array_split(np.arange(count), math.ceil(count / stations)):
            width, points = _usual(part.widths[run], usual), part.points[run[0] : run[-1] + 2]
            if found := self._pair(part.frame_id, points, max(1, width[1] / _CELLS_ACROSS)):
                yield slice(run[0], run[-1] + 1), width, found

    def _area(self, parts: Sequence[FramePart]) -> Evidence:
        """Judges an area in the view that shows the most of it."""
        outlines = {part.frame_id: [each.points for each in parts if each.frame_id == part.frame_id] for part in parts}
        shapes = {
            key: shapely.union_all([shapely.Polygon(ring).buffer(0) for ring in own]) for key, own in outlines.items()
        }
        frame_id = max(shapes, key=lambda key: shapes[key].area)
        shape, points = shapes[frame_id], np.vstack(outlines[frame_id])
        size, cell_px = self._pixel(frame_id, points) ** 2, max(1, np.ptp(points, axis=0).max() / _AREA_CELLS)
        if not (found := self._pair(frame_id, points, cell_px)):
            return Evidence(unknown=shape.area * size)
        pair, views, overlay = found
        rim = 3 * cell_px
        rest = (shape - self._known_in(views, overlay)).buffer(-rim).buffer(rim) & shape
        rings = [np.array(each.exterior.coords) for each in shapely.get_parts(rest) if each.area]
        differs = pair.differs_in(rings, outlines[frame_id]) if rest.area > _LEAST_NEW_AREA * shape.area else False
        gone, unknown = (rest.area * size * (differs is case) for case in (True, None))
        return Evidence(
            True, shape.area * size - gone - unknown, gone, unknown, shape.length * rim / 2 * size, views=views
        )

    def _most_telling(self) -> ViewPair | None:
        return max(self._sights, key=lambda sight: sight[0])[1] if self._sights else None


def _usual(widths: Floats, otherwise: Floats) -> Floats:
    measured = widths[np.isfinite(widths[:, 1])]
    return np.median(measured, axis=0) if len(measured) else otherwise
