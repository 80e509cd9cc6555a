"""Laying one visit's surfaces on another's, and pairing the findings that then lie on each other."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
import shapely
from scipy.spatial import KDTree

from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.geometry.homography import move
from crackscout_edge.mapping.links import Pair
from crackscout_edge.mapping.surface import Surface, surfaces_by_frame

_ASTRAY = 0.015  # of a frame's diagonal: a tie this far off is no part of the overlay
_APART, _LEAST_APART_PX = 0.002, 8  # how far two views of one crack may lie from each other
_NEAREST_TIES = 9
_SAME_PLACE = 0.3  # of the smaller of two; less is only one crack crossing another


@dataclass(frozen=True, eq=False)
class Overlay:
    """How a surface lies on one of the other visit: a homography, mended near each tie by what that leaves."""

    source: Surface
    target: Surface
    homography: Floats
    ties: Floats  # 2 surfaces x tie x 2

    def move(self, points: Floats) -> Floats:
        nearest = self._tree.query(points, _NEAREST_TIES)[1]
        return move(points, self.homography) + np.median(self._leftovers[nearest], axis=1)

    @property
    def reversed(self) -> Overlay:
        return Overlay(self.target, self.source, np.linalg.inv(self.homography), self.ties[::-1])

    @cached_property
    def tolerance(self) -> float:
        """How far apart, on the target, two views of one crack may lie."""
        share = max(_APART, _LEAST_APART_PX / _diagonal_px(self.target))
        scatter = np.median(np.hypot(*(self.move(self.ties[0, ::7]) - self.ties[1, ::7]).T))
        return float(max(share * _diagonal_px(self.target) * self.target.pixel, 3 * scatter))

    def in_frames(self, frame_id: str, corners: Floats) -> tuple[str, Floats] | None:
        """Returns the target's frame that best shows four corners of one of the source's, and the map into it."""
        on_source = self.source.placements[frame_id].to_surface(corners)
        middle = on_source.mean(axis=0, keepdims=True)
        there = move(on_source, self.homography) + self.move(middle) - move(middle, self.homography)
        if not (other := self.target.best_frame(there.mean(axis=0))):
            return None
        pixels = self.target.placements[other].to_frame(there)
        return other, cv2.getPerspectiveTransform(corners.astype(np.float32), pixels.astype(np.float32))

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.ties[0])

    @cached_property
    def _leftovers(self) -> Floats:
        return self.ties[1] - move(self.ties[0], self.homography)


def _diagonal_px(surface: Surface) -> float:
    return float(np.median([np.hypot(*placement.size) for placement in surface.placements.values()]))


def overlays_of(later: Sequence[Surface], earlier: Sequence[Surface], ties: Mapping[Pair, Floats]) -> list[Overlay]:
    """Returns each later surface on each earlier one that it overlaps, the surest first. `ties` join their frames."""
    sides = surfaces_by_frame(later), surfaces_by_frame(earlier)
    joined = defaultdict(list)
    for pair, shares in sorted(ties.items()):
        for ends, points in (pair, shares), (pair[::-1], shares[::-1]):
            if ends[0] in sides[0] and ends[1] in sides[1]:
                surfaces = sides[0][ends[0]], sides[1][ends[1]]
                placements = (surface.placements[end] for surface, end in zip(surfaces, ends, strict=True))
                joined[surfaces].append(
                    [own.to_surface(at * own.size) for own, at in zip(placements, points, strict=True)]
                )
    overlays = []
    for (source, target), lists in joined.items():
        points = np.concatenate(lists, axis=1)
        reach = _ASTRAY * _diagonal_px(target) * target.pixel
        homography, fits = cv2.findHomography(points[0], points[1], cv2.RANSAC, reach)
        if homography is not None and fits.sum() > max(_NEAREST_TIES, len(fits) / 3):
            overlays.append(Overlay(source, target, homography, points[:, fits.ravel() > 0]))
    return sorted(overlays, key=lambda overlay: -overlay.ties.shape[1])


class MappedOutline(NamedTuple):
    kind: str
    shapes: Mapping[int, shapely.Geometry]  # by surface
    half_width_px: float


class Counterpart(NamedTuple):
    later: str
    earlier: str
    share_of_later: float
    share_of_earlier: float


def counterparts(
    later: Mapping[str, MappedOutline], earlier: Mapping[str, MappedOutline], overlays: Sequence[Overlay]
) -> list[Counterpart]:
    """Returns the pairs of findings, by id, that are the same defect in whole or in part, the closest pair first."""
    shared: defaultdict[Pair, Floats] = defaultdict(lambda: np.zeros(2))
    new_on, old_on = _by_surface(later), _by_surface(earlier)
    for overlay in overlays:
        old, shapes = list(old_on[overlay.target.number]), list(old_on[overlay.target.number].values())
        tree = shapely.STRtree(shapes)
        for key, shape in new_on[overlay.source.number].items():
            item = later[key]
            moved = shapely.make_valid(shapely.transform(shape, overlay.move))
            reach = overlay.tolerance + item.half_width_px * overlay.target.pixel
            for index in tree.query(moved, "dwithin", reach).tolist():
                if (other := earlier[old[index]]).kind == item.kind:
                    shared[key, old[index]] += (
                        _share_near(moved, shapes[index], reach) * _share_on(item, overlay.source),
                        _share_near(shapes[index], moved, reach) * _share_on(other, overlay.target),
                    )
    pairs = [
        Counterpart(*pair, *shares.clip(max=1).tolist())
        for pair, shares in shared.items()
        if shares.max() >= _SAME_PLACE
    ]
    return sorted(pairs, key=lambda pair: (-pair.share_of_later * pair.share_of_earlier, pair))


def _by_surface(outlines: Mapping[str, MappedOutline]) -> Mapping[int, dict[str, shapely.Geometry]]:
    found = defaultdict[int, dict[str, shapely.Geometry]](dict)
    for key, item in outlines.items():
        for number, shape in item.shapes.items():
            found[number][key] = shape
    return found


def _share_near(shape: shapely.Geometry, other: shapely.Geometry, reach: float) -> float:
    near = shape & other.simplify(reach / 8).buffer(reach, 2)
    return float(near.area / shape.area if shape.area else near.length / shape.length)


def _share_on(item: MappedOutline, surface: Surface) -> float:
    return float(item.shapes[surface.number].length / sum(shape.length for shape in item.shapes.values()))
