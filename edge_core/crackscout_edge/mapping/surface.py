"""A surface: a roughly flat face of an element, upright and to scale, with each frame's place on it."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Literal

import cv2
import numpy as np

from crackscout_edge.geometry.arrays import Box, Floats
from crackscout_edge.geometry.homography import area_ratio, move
from crackscout_edge.ingest.capture import Capture
from crackscout_edge.ingest.frame import Frame
from crackscout_edge.mapping.adjustment import surface_axes
from crackscout_edge.mapping.placement import Placement
from crackscout_edge.survey.scale import FROM_CONTROL_POINTS, Scale, control_points, looks_at_a_level_face, scale_of
from crackscout_edge.survey.views import off_centre_of
from crackscout_edge.system.errors import CrackscoutError

_UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], float)
_LONGEST_PICTURE_PX = 30_000
_CARRIED_ERROR = 0.02  # what a scale loses on its way across a surface


@dataclass(frozen=True, eq=False)
class Surface:
    """A roughly flat face. Its x runs to the right and its y down, from the top left of all that its frames show."""

    number: int  # from 1, within its inspection
    element: str | None
    unit: Literal["mm", "px"]
    scale_source: str | None
    is_thermal: bool
    is_level: bool  # a deck or soffit
    placements: Mapping[str, Placement] = field(repr=False)  # by frame id, in the order taken
    paths: Mapping[str, str] = field(repr=False)
    flawed: frozenset[str] = field(repr=False)  # the frames that should be taken again
    spread: tuple[float, float] = (1, 1)  # the least and most that a true size may be, as multiples of the map's
    captures: Mapping[str, Capture] = field(default_factory=dict, repr=False)

    @cached_property
    def footprints(self) -> Floats:
        return np.array([placement.footprint for placement in self.placements.values()])

    @cached_property
    def _frame_boxes(self) -> Floats:
        return np.hstack([self.footprints.min(axis=1), self.footprints.max(axis=1)])

    @cached_property
    def size(self) -> tuple[float, float]:
        width, height = self.footprints.max(axis=(0, 1)).tolist()
        return width, height

    @cached_property
    def pixel(self) -> float:
        """The size of a pixel of its usual frame."""
        return float(np.median([placement.pixel for placement in self.placements.values()]))

    def width_px(self, square_px: int) -> int:
        """Returns the width of its picture, at full resolution or with as many pixels as a square of that side."""
        width, height = self.size
        zoom = min(1 / self.pixel, square_px / math.sqrt(width * height), _LONGEST_PICTURE_PX / max(width, height))
        return max(1, round(width * zoom))

    def frames_in(self, xyxy: Box) -> list[str]:
        """Returns the frames that may show part of a box."""
        touches = np.minimum(self._frame_boxes[:, 2:], xyxy[2:]) >= np.maximum(self._frame_boxes[:, :2], xyxy[:2])
        return list(compress(self.placements, touches[:, 0] & touches[:, 1]))

    def best_frame(self, point: Floats) -> str | None:
        """Returns the frame that shows a point best: a sound one, then the finest and most central."""
        offers = []
        for key in self.frames_in((*point, *point)):
            placement = self.placements[key]
            if (off_centre := off_centre_of(placement.to_frame(np.array([point])), placement.size)[0]) < 1:
                offers.append((key in self.flawed, math.log(placement.pixel) + off_centre / 2, key))
        return min(offers)[-1] if offers else None

    def scale_in(self, frame_id: str) -> Scale:
        """Returns the scale that one of its frames takes from it."""
        placement = self.placements[frame_id]
        grid = np.indices((4, 4)).reshape(2, -1).T / 3 * placement.size
        return Scale(cv2.findHomography(grid, placement.to_surface(grid))[0], self.scale_source or "", self.spread)


def surfaces_by_frame(surfaces: Iterable[Surface]) -> dict[str, Surface]:
    return {key: surface for surface in surfaces for key in surface.placements}


def square_up(number: int, placements: Mapping[str, Placement], frames: Mapping[str, Frame]) -> Surface:
    """Turns and scales a layout: by its control points if it has any, and otherwise by its frames."""
    own = [frames[key] for key in placements]
    is_level = 2 * sum(map(looks_at_a_level_face, own)) > len(own)
    scales = {frame.id: scale for frame in own if (scale := scale_of(frame))}
    source, spread = None, (1.0, 1.0)
    if len(own) == len(scales) == 1:  # so that a lone photo's map measures just as its findings do
        [(key, scale)], flat = scales.items(), as_taken(number, own[0])
        placements = {key: replace(flat.placements[key].moved(scale.to_mm), focal=placements[key].focal)}
    if (transform := _by_control_points(placements, own)) is not None:
        source, spread = FROM_CONTROL_POINTS, (1 - _CARRIED_ERROR, 1 + _CARRIED_ERROR)
    else:
        ratios = [
            scale.mm_per_px(np.array([placements[key].size]) / 2)[0] / placements[key].pixel
            for key, scale in scales.items()
        ]
        size = np.median(ratios or [1 / placement.pixel for placement in placements.values()])
        transform = _upright(list(placements.values()), is_level) * [[size], [size], [1]]
        if scales:
            source = ", ".join(sorted({scale.source for scale in scales.values()}))
            low, high = np.median([scale.spread for scale in scales.values()], axis=0).tolist()
            spread = low - _CARRIED_ERROR, high + _CARRIED_ERROR
    left, top = np.vstack([placement.moved(transform).footprint for placement in placements.values()]).min(axis=0)
    transform = np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]]) @ transform
    return Surface(
        number=number,
        element=own[0].tags.get("element"),
        unit="mm" if source else "px",
        scale_source=source,
        is_thermal=own[0].capture.thermal,
        is_level=is_level,
        placements={key: placement.moved(transform) for key, placement in placements.items()},
        paths={frame.id: frame.path for frame in own},
        flawed=frozenset(frame.id for frame in own if frame.stats.quality),
        spread=spread,
        captures={frame.id: frame.capture for frame in own},
    )


def as_taken(number: int, frame: Frame) -> Surface:
    """Returns a frame as a surface in its own pixels."""
    size = width, height = frame.stats.width, frame.stats.height
    radius = math.hypot(*size) / 2
    placement = Placement(size, np.array([[radius, 0, width / 2], [0, radius, height / 2], [0, 0, 1]]), 0, 1)
    element, paths = frame.tags.get("element"), {frame.id: frame.path}
    return Surface(number, element, "px", None, frame.capture.thermal, False, {frame.id: placement}, paths, frozenset())


def _upright(placements: list[Placement], is_level: bool) -> Floats:
    """Returns the turn that makes the frames upright. A deck, which has no up, is laid with its length across."""
    spans = np.array([each.to_surface(np.array([[0.4, 0.5], [0.6, 0.5]]) * each.size) for each in placements])
    angles = np.arctan2(*(spans[:, 1] - spans[:, 0]).T[::-1])
    # Some may be on their side or upside down, so the majority settles the quarter turn and all of them the rest.
    angle = np.angle(np.exp(4j * angles).sum()) / 4
    angle += np.pi / 2 * np.bincount(np.round((angles - angle) / (np.pi / 2)).astype(int) % 4).argmax()
    if is_level and len(placements) > 1:
        outline = np.vstack([placement.footprint for placement in placements]).astype(np.float32)
        sides = np.diff(cv2.boxPoints(cv2.minAreaRect(outline))[:3], axis=0)
        lengthways = np.arctan2(*sides[np.hypot(*sides.T).argmax()][::-1])
        angle += (lengthways - angle + np.pi / 2) % np.pi - np.pi / 2
    return np.array([[np.cos(angle), np.sin(angle), 0], [-np.sin(angle), np.cos(angle), 0], [0, 0, 1]])


def _by_control_points(placements: Mapping[str, Placement], frames: list[Frame]) -> Floats | None:
    """Returns the map to true millimetres by one set of control points: two surfaces may have joined since."""
    sets = defaultdict(list)
    for frame in frames:
        for name, rows in control_points(frame.tags).items():
            sets[name].append(np.hstack([placements[frame.id].to_surface(rows[:, :2]), rows[:, 2:]]))
    outline = np.vstack([placement.footprint for placement in placements.values()])
    for rows in (np.vstack(sets[name]) for name in sorted(sets)):
        transform = cv2.findHomography(rows[:, :2], rows[:, 2:])[0] if len(rows) >= 4 else None
        if transform is not None and _keeps_whole(transform, outline):
            return transform
    return None


def _keeps_whole(transform: Floats, outline: Floats) -> bool:
    """Whether a surface stays one piece, unmirrored and of a possible shape."""
    sizes = area_ratio(outline, transform)
    sides = (outline @ transform[2, :2] + transform[2, 2]) * np.linalg.det(transform)
    return bool((sides > 0).all() and sizes.max() < 400 * sizes.min())


def rectangle_on(surface: Surface, corners: Floats, width_mm: float, height_mm: float | None) -> Floats:
    """Returns where a true rectangle's corners belong, given clockwise from the top left of the map.

    Without a height, its shape is the one that the cameras would see as these corners.
    """
    if not cv2.isContourConvex(corners.astype(np.float32)) or cv2.contourArea(corners.astype(np.float32), True) <= 0:
        raise CrackscoutError("give the rectangle's corners clockwise, starting at its top left")
    to_square = cv2.findHomography(corners, _UNIT_SQUARE)[0]
    if to_square is None or not _keeps_whole(to_square, surface.footprints.reshape(-1, 2)):
        raise CrackscoutError("those corners are too skewed for the whole surface; choose a larger rectangle")
    if height_mm is None:
        own = surface.placements.values()
        axes = surface_axes(
            np.array([to_square @ each.homography for each in own]), np.array([each.focal for each in own])
        )
        across, down = np.linalg.norm(axes, axis=1).T
        height_mm = width_mm * float(np.median(down / across))
    return move(_UNIT_SQUARE, np.diag([width_mm, height_mm, 1]))
