"""Parting a detection into stretches, and deciding which stretches in a frame are one crack.

Both go by the masks alone, so a device and a station agree whichever of them holds the original.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy.ndimage import binary_opening
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from crackscout_edge.geometry.arrays import Bools, Floats, Ints
from crackscout_edge.geometry.centre_lines import BRIDGE_PX, CentreLine, centre_lines
from crackscout_edge.geometry.line_shapes import Circle, rims, ruled_stretches
from crackscout_edge.geometry.masks import Mask
from crackscout_edge.inference.prediction import Detection
from crackscout_edge.survey.tracing import STATION_PX, Trace, stations_of

GAP_PX = 160.0  # the longest stretch over which a crack may fade, or pass through a hole, and still be one
_TOUCHING_PX, _NEAR_PX = 24, 48
_TOUCHING_SHARE, _FARTHEST_TOUCH_PX = 0.4, 64  # of the shorter stretch
_STRETCH_STATIONS, _HEADING_STATIONS = 6, 15
_AIMED, _IN_LINE = 0.8, 0.95  # cosines
_BESIDE_PX = (100, 300)  # tips may pass each other by half the shorter stretch, but by no less or more than these
_HOLE_PX, _HOLE_WIDTHS = 40, 4  # a filled hole is wider than both


class _Tips(NamedTuple):
    xy: Floats
    heading: Floats  # unit vectors, out of the stretch


def separate_stretches(detection: Detection) -> list[Detection]:
    """Parts a region into its unconnected lines, and those from the joints and holes that they touch.

    A region bridges gaps in any direction, so two cracks side by side can be one, and so can a crack and a joint.
    """
    if detection.mask is None or detection.source != "region" or not (lines := centre_lines(detection.mask)):
        return [detection]
    courses = [stations_of(line)[0] for line in lines]
    xy, joints = np.vstack(courses), _number_joints(lines, courses)
    pieces = _number_pieces(lines, courses, joints)
    # A line that turns off a joint cuts the corner, and must not take the joint's pixels there with it.
    at_a_joint = (joints == 0) & (KDTree(xy[joints > 0]).query(xy)[0] < BRIDGE_PX)
    large = (np.bincount(pieces)[pieces] >= _STRETCH_STATIONS) & ~at_a_joint
    if len(np.unique(pieces[large])) < 2:
        return [detection]
    points = detection.mask.points()
    owners = pieces[large][_nearest(xy[large], points)]
    masks = (Mask.from_points(*points[owners == piece].T) for piece in np.unique(owners))
    return [detection.model_copy(update={"mask": mask, "xyxy": tuple(map(float, mask.xyxy))}) for mask in masks]


def _number_joints(lines: Sequence[CentreLine], courses: list[Floats]) -> Ints:
    """Returns for each station the number of the joint that it runs along, or 0."""
    xy, joints = np.vstack(courses), np.zeros(sum(map(len, courses)), int)
    for line, course in zip(lines, courses, strict=True):
        for ruled in ruled_stretches(course, float(np.median(line.mask_width))):
            along_it = binary_opening(ruled.holds(xy), np.ones(_STRETCH_STATIONS))  # not a crack that crosses it
            joints[along_it & (joints == 0)] = joints.max() + 1
    return joints


def _number_pieces(lines: Sequence[CentreLine], courses: list[Floats], joints: Ints) -> Ints:
    """Returns a number for each station. A crack stays one piece across a hole, but a joint connects no cracks."""
    xy = np.vstack(courses)
    pairs = KDTree(xy).query_pairs(BRIDGE_PX + STATION_PX / 2, output_type="ndarray")
    pairs = pairs[joints[pairs[:, 0]] == joints[pairs[:, 1]]]
    count, pieces = connected_components(coo_array((np.ones(len(pairs)), pairs.T), (len(xy),) * 2), directed=False)
    holes = rims(courses) + _filled_holes(lines)
    for number, hole in enumerate(holes, count):
        inside = hole.holds(xy)
        pieces[inside | np.isin(pieces, pieces[inside & (pieces >= count)])] = number  # arcs of one rim are one hole
    return pieces


def _filled_holes(lines: Sequence[CentreLine]) -> list[Circle]:
    """Returns the places where a thin line swells to a blob, and soon shrinks again."""
    least = max(_HOLE_PX, _HOLE_WIDTHS * float(np.median(np.concatenate([line.mask_width for line in lines]))))
    holes = []
    for line in lines:
        swollen = np.flatnonzero(line.mask_width > least / 2)
        for run in np.split(swollen, np.flatnonzero(np.diff(swollen) > 1) + 1):
            if (width := line.mask_width[run].max(initial=0)) >= max(least, len(run) / 2):
                holes.append(Circle(line.xy[run[line.mask_width[run].argmax()]], width / 2))
    return holes


def _nearest(stations: Floats, points: Ints) -> Ints:
    """Returns the station nearest to each pixel, looked up once for a square of them, as a wide mask has millions."""
    side = 1 + int(len(points) / len(stations) / 64)
    squares = points // side
    _, first, square = np.unique(squares @ [squares.max() + 1, 1], return_index=True, return_inverse=True)
    return KDTree(stations).query(points[first])[1][square]


class Stretch:
    """A traced stretch, with what `relation_in_frame` asks of it. Each is held against many, so answers are kept."""

    def __init__(self, trace: Trace) -> None:
        self.xy = trace.xy

    @cached_property
    def courses(self) -> list[Floats]:
        """Its stations, line by line."""
        return np.split(self.xy, np.flatnonzero(np.hypot(*np.diff(self.xy, axis=0).T) > 1.5 * STATION_PX) + 1)

    @cached_property
    def tips(self) -> _Tips:
        ends = [way[: _HEADING_STATIONS + 1] for course in self.courses for way in (course, course[::-1])]
        xy = np.array([end[0] for end in ends])
        return _Tips(xy, _unit(xy - [end[-1] for end in ends]))

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.xy)

    @cached_property
    def is_joint(self) -> bool:
        return any(ruled.holds(self.xy).mean() > 0.8 for course in self.courses for ruled in ruled_stretches(course))

    @cached_property
    def is_hole(self) -> bool:
        return any(circle.holds(self.xy).mean() > 0.8 for circle in rims(self.courses))


def relation_in_frame(first: Stretch, second: Stretch) -> Literal["continues", "side by side"] | None:
    """Tells whether two stretches are one crack, or two that must be kept apart, or neither.

    They are one if they face each other across a gap, if their tips pass each other, or if one branches off the other.
    """
    if min(len(first.xy), len(second.xy)) < 2:
        return None
    short, long = sorted((first, second), key=lambda stretch: (len(stretch.xy), stretch.xy[0].tolist()))
    if _run_side_by_side(short, long):
        return "side by side"
    lengths = STATION_PX * len(short.xy), STATION_PX * len(long.xy)
    reach = min(GAP_PX, _TOUCHING_PX + min(2 * lengths[0], lengths[1] / 2))
    # A scrap may lie near a crack by chance. A long stretch seldom ends there unless the two are one.
    touching = float(np.clip(lengths[0] * _TOUCHING_SHARE, _TOUCHING_PX, _FARTHEST_TOUCH_PX))
    joined = (
        _face(short.tips, long.tips, reach, _AIMED)
        or _pass_each_other(short, long)
        or _end_on(short.tips, long, touching)
        or _end_on(long.tips, short, touching)
    )
    if not joined or short.is_hole or long.is_hole:
        return None
    if short.is_joint or long.is_joint:  # or a straight stretch of a crack, which then runs on in line with it
        return "continues" if _face(short.tips, long.tips, reach, _IN_LINE) else None
    return "continues"


def _unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def _run_side_by_side(short: Stretch, long: Stretch) -> bool:
    distance, nearest = long.tree.query(short.xy, distance_upper_bound=_NEAR_PX)
    abreast = len(np.unique(nearest[np.isfinite(distance)]))  # beyond a tip, all stations have the same nearest
    return bool(abreast * STATION_PX > np.clip(len(short.xy) * STATION_PX / 2, *_BESIDE_PX))


def _face(first: _Tips, second: _Tips, reach: float, cosine: float) -> bool:
    """Tells whether two tips point at each other. Across a short gap it is enough that they point opposite ways."""
    gaps, ways = cdist(first.xy, second.xy), _unit(second.xy - first.xy[:, None])
    aims = np.minimum((ways * first.heading[:, None]).sum(axis=2), -(ways * second.heading).sum(axis=2))
    return bool(((gaps <= reach) & (aims > cosine) | (gaps <= _TOUCHING_PX) & _opposed(first, second, cosine)).any())


def _opposed(first: _Tips, second: _Tips, cosine: float) -> Bools:
    return first.heading @ second.heading.T < -cosine


def _pass_each_other(first: Stretch, second: Stretch) -> bool:
    """Tells whether a crack steps sideways here, with each half running on a little past the other."""
    near = [cdist(own.tips.xy, other.xy).min(axis=1) <= _NEAR_PX for own, other in ((first, second), (second, first))]
    return bool((np.outer(*near) & _opposed(first.tips, second.tips, _AIMED)).any())


def _end_on(tips: _Tips, other: Stretch, touching: float) -> bool:
    """Tells whether a tip touches the other stretch, or would if it ran on a little."""
    ahead = tips.xy + tips.heading * (_NEAR_PX - _TOUCHING_PX / 2)
    return bool(cdist(tips.xy, other.xy).min() <= touching or cdist(ahead, other.xy).min() <= _TOUCHING_PX / 2)
