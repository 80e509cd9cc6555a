"""Which of an element's surfaces are faces of one member, and how they lie on each other.

AASHTO counts a foot of a wall or girder once, however many of its faces are cracked there. An element may also be
several members, such as two abutments, whose quantities add up. The cameras' positions and gimbal angles tell which.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import shapely

from crackscout_edge.geometry.arrays import Bools, Floats
from crackscout_edge.ingest.capture import Capture, travel_m
from crackscout_edge.mapping.adjustment import surface_axes
from crackscout_edge.mapping.links import POSITION_ERROR_M
from crackscout_edge.mapping.surface import Surface
from crackscout_edge.survey.gimbal import camera_axes
from crackscout_edge.survey.standard_elements import Measure

_REACH_MM = 1000 * POSITION_ERROR_M
_HALF_THICKNESS_MM = 500  # of a usual member; with the reach, a wall may be 2.5 m thick
_WHOLE_LENGTH = 0.8  # of the element's total: two maps as long as this cannot lie end to end
_PARALLEL = 0.7  # a cosine
_CELL_MM, _CRACK_MARGIN_MM = 20, 50
_LINED_UP = 0.5  # the IoU, along the member, at which two sides show the same defects


class Face(NamedTuple):
    surface: Surface
    transform: Floats  # 2 x 3, from its map onto that of its member's widest face

    def onto_member(self, shape: shapely.Geometry) -> shapely.Geometry:
        return shapely.transform(shape, lambda points: points @ self.transform[:, :2].T + self.transform[:, 2])


class _Poses(NamedTuple):
    """Where surfaces stand, in millimetres east, north and up. What the photos do not tell is NaN."""

    axes: Floats  # surface x 3 x 3: its x, its y, and the way into the member
    middles: Floats

    @classmethod
    def of(cls, surfaces: Sequence[Surface]) -> _Poses:
        captures = (capture for surface in surfaces for capture in surface.captures.values())
        origin = next((capture for capture in captures if travel_m(capture, capture)), Capture())
        return cls(*map(np.array, zip(*(_pose_of(surface, origin) for surface in surfaces), strict=True)))

    @property
    def is_located(self) -> Bools:
        return np.isfinite(self.middles[:, 0])


def _pose_of(surface: Surface, origin: Capture) -> tuple[Floats, Floats]:
    """Returns a surface's axes and its middle, averaged over what each of its cameras makes of them."""
    cameras = {key: axes for key, capture in surface.captures.items() if (axes := camera_axes(capture)) is not None}
    if not cameras:
        return np.full((3, 3), np.nan), np.full(3, np.nan)
    placements, turns = [surface.placements[key] for key in cameras], np.array(list(cameras.values()))
    as_seen = surface_axes(*map(np.array, zip(*((each.homography, each.focal) for each in placements), strict=True)))
    axes = (as_seen.transpose(0, 2, 1) @ turns).mean(axis=0)
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    normal, middles = np.cross(*axes), []
    for key, placement, forward in zip(cameras, placements, turns[:, 2], strict=True):
        if surface.unit == "mm" and (camera_m := travel_m(origin, surface.captures[key])):
            distance = placement.pixel * placement.focal * np.hypot(*placement.size) / 2 * abs(forward @ normal) ** 0.5
            to_middle = (np.array(surface.size) / 2 - placement.centre) @ axes
            middles.append(1000 * np.array(camera_m) + distance * forward + to_middle)
    return np.vstack([axes, normal]), np.median(middles, axis=0) if middles else np.full(3, np.nan)


def group_into_members(
    surfaces: Sequence[Surface],
    measure: Measure,
    total: float | None,
    defects: Mapping[int, Sequence[shapely.Geometry]],
) -> Iterator[list[Face]]:
    """Yields the faces of each member. A surface that nothing ties to another is a member by itself.

    `total` is the element's, in millimetres or pieces, and `defects` holds the shapes on each surface by its number.
    """
    if not (surfaces := sorted(surfaces, key=lambda surface: -surface.size[0])):
        return
    poses, is_left = _Poses.of(surfaces), np.ones(len(surfaces), bool)
    is_level, is_located = np.array([surface.is_level for surface in surfaces]), poses.is_located
    cores = (poses.middles + _HALF_THICKNESS_MM * poses.axes[:, 2])[:, :2]
    # These are faces of one member even without positions: they span its length, or nobody says that there are two.
    is_whole = np.full(len(surfaces), measure == "count" and (total or 1) <= 1)
    if measure == "length" and total:
        is_whole = np.array([surface.size[0] for surface in surfaces]) >= _WHOLE_LENGTH * total
    for first in (place for place in range(len(surfaces)) if is_left[place]):
        apart, (east, north, _) = cores - cores[first], poses.axes[first, 0]
        if measure == "length":
            is_near = np.abs(apart @ [-north, east]) <= _REACH_MM
        elif measure == "count":
            is_near = np.hypot(*apart.T) <= _REACH_MM
        else:  # a deck's top and its soffit
            is_near = is_level & is_level[first]
        joins = is_left & np.where(is_located & is_located[first], is_near, is_whole & is_whole[first])
        joins[first] = False
        is_left &= ~joins
        is_left[first] = False
        sides = defaultdict(list)
        for other in np.flatnonzero(joins).tolist():
            face = Face(surfaces[other], _transform(surfaces, poses, other, first))
            sides[_side_of(face, poses.axes[other, 2] @ poses.axes[first, 2])].append(face)
        faces = [Face(surfaces[first], np.eye(2, 3)), *sides.pop(None, ())]
        for side in sides.values():
            faces += _lined_up(side, faces, defects)
        yield faces


def _transform(surfaces: Sequence[Surface], poses: _Poses, other: int, first: int) -> Floats:
    """Returns the map from one surface onto another. For lack of angles it is the back, and of positions centred."""
    onto = poses.axes[first, :2]
    turn = np.where(np.isnan(turn := onto @ poses.axes[other, :2].T), np.diag([-1, 1]), turn)
    shift = np.nan_to_num(onto @ (poses.middles[other] - poses.middles[first]))
    return np.column_stack([turn, shift + (surfaces[first].size - turn @ surfaces[other].size) / 2])


def _side_of(face: Face, cosine: float) -> tuple[bool, bool] | None:
    """Names a side that runs along the member. None for an end, and for more of the first face, which stay put."""
    if cosine > _PARALLEL or (abs(face.transform[0, 0]) < _PARALLEL and not face.surface.is_level):
        return None
    return face.surface.is_level, face.transform[0, 0] > 0


def _lined_up(
    side: list[Face], placed: Sequence[Face], defects: Mapping[int, Sequence[shapely.Geometry]]
) -> list[Face]:
    """Slides a side along the member, by up to a position's error, if its defects then lie on those already placed.

    A crack that goes through a wall is on both faces, and a satellite fix is too coarse to bring the two together.
    """
    own, others = (_spans(faces, defects) for faces in (side, placed))
    if not (len(own) and len(others)):
        return side
    reach = round(_REACH_MM / _CELL_MM)
    start, end = min(own.min(), others.min()) - reach, max(own.max(), others.max()) + reach
    moving, fixed = np.zeros((2, end - start))
    for cells, spans in (moving, own), (fixed, others):
        for left, right in (spans - start).tolist():
            cells[left:right] = 1
    shared, shifts = np.correlate(fixed, moving[reach:-reach]), np.arange(-reach, reach + 1)
    best = np.lexsort((np.abs(shifts), -shared))[0]
    if shared[best] < _LINED_UP * (moving.sum() + fixed.sum() - shared[best]):
        return side
    slide = np.array([[0, 0, shifts[best] * _CELL_MM], [0, 0, 0]])
    return [Face(face.surface, face.transform + slide) for face in side]


def _spans(faces: Sequence[Face], defects: Mapping[int, Sequence[shapely.Geometry]]) -> Floats:
    """Returns the cells along the member at which each defect starts and ends."""
    bounds = [face.onto_member(shape).bounds for face in faces for shape in defects[face.surface.number]]
    ends = np.reshape(bounds, (-1, 4))[:, [0, 2]] + [-_CRACK_MARGIN_MM, _CRACK_MARGIN_MM]
    return np.rint(ends / _CELL_MM).astype(int)
