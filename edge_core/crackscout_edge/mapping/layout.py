"""Sorting frames into surfaces. Each grows from one frame, surest match first, for as long as the next one fits."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import cv2
import numpy as np

from crackscout_edge.geometry.arrays import Floats, Ints
from crackscout_edge.ingest.frame import Frame
from crackscout_edge.mapping.adjustment import Block
from crackscout_edge.mapping.links import Pair, TiePoints
from crackscout_edge.mapping.placement import Placement, centred
from crackscout_edge.survey.gimbal import camera_axes
from crackscout_edge.survey.registration import TIES
from crackscout_edge.survey.scale import focal_px, is_too_slanted, slant_of

_USUAL_FOCAL = 1.5  # in half diagonals, as a 32 mm lens has
_FOCAL_ERROR, _UNKNOWN_FOCAL_ERROR = 0.03, 0.4
_GIMBAL_ERROR, _UNKNOWN_FACING_ERROR = 0.05, 0.3
_AGREES, _FITS = 0.12, 0.02  # misfits in half diagonals: of a match when a frame is added, and in the end
_ROUGH = 0.01
_MOST_STRETCH = 1.3  # more, and the frame shows another face than the surface's
_STEEPEST_DEG, _MOST_TURN_DEG = 65, 55
_FRAMES_TO_FIX_A_SLANT = 4
_FRAMES_BETWEEN_ADJUSTMENTS = 24


class CameraPrior(NamedTuple):
    """All that the layout needs to know of a frame."""

    size: tuple[int, int]
    camera: str | None
    focal: float | None  # in half diagonals
    slant: float | None  # how far it looks above the surface's normal, in radians
    axis: tuple[float, float, float] | None  # east, north and up

    @classmethod
    def of(cls, frame: Frame) -> CameraPrior:
        size, capture = (frame.stats.width, frame.stats.height), frame.capture
        axis = None if (axes := camera_axes(capture)) is None else tuple(axes[2].tolist())
        focal, slant = focal_px(frame), slant_of(frame)
        if slant and is_too_slanted(frame, 1.2 * slant, focal or _USUAL_FOCAL * math.hypot(*size) / 2):
            slant = None  # squared up, its far edge would stretch without end
        return cls(size, capture.camera, focal and round(2 * focal / math.hypot(*size), 2), slant, axis)


class Layout(NamedTuple):
    """One surface's frames, in a plane of no particular turn or size."""

    placements: dict[str, Placement]
    pairs: list[Pair]  # the matches that it rests on


def lay_out(viewpoints: Mapping[str, CameraPrior], links: Mapping[Pair, TiePoints]) -> Iterator[Layout]:
    """Yields surfaces until every frame is on one. A frame that joins no other is a surface by itself."""
    ids, pairs = list(viewpoints), sorted(links)
    block = _block_of(viewpoints, {pair: links[pair] for pair in pairs})
    strengths, is_taken = np.array([links[pair].strength for pair in pairs]), np.zeros(len(ids), bool)
    links_of: list[list[int]] = [[] for _ in ids]
    for link, ends in enumerate(block.pairs.tolist()):
        for end in ends:
            links_of[end].append(link)
    # Two like windows may match better than true neighbours do, but the frames around the one do not see the other.
    around = [set(block.pairs[own].ravel().tolist()) for own in links_of]
    strengths = strengths * np.array([len(around[first] & around[second]) - 1.75 for first, second in block.pairs])
    axes = np.array([item.axis or (0, 0, 0) for item in viewpoints.values()], float)
    for seed in sorted(range(len(ids)), key=lambda frame: -strengths[links_of[frame]].sum()):
        if not is_taken[seed]:
            frames, used = _Growth(block, strengths, links_of, axes, is_taken).grow(seed)
            placements = {}
            for frame in sorted(frames):
                distortion, focal = block.lenses[block.lens[frame]].tolist()
                size = viewpoints[ids[frame]].size
                placements[ids[frame]] = Placement(size, block.homographies[frame].copy(), distortion, math.exp(focal))
            yield Layout(placements, [pairs[link] for link in used])


def _block_of(viewpoints: Mapping[str, CameraPrior], links: Mapping[Pair, TiePoints]) -> Block:
    number, views = {key: place for place, key in enumerate(viewpoints)}, list(viewpoints.values())
    lenses = {key: place for place, key in enumerate(dict.fromkeys(view[:3] for view in views))}
    prior = np.array(
        [(math.log(focal or _USUAL_FOCAL), _FOCAL_ERROR if focal else _UNKNOWN_FOCAL_ERROR) for *_, focal in lenses]
    )
    ties = [
        [centred(points, viewpoints[end].size) for end, points in zip(pair, link.ties, strict=True)]
        for pair, link in links.items()
    ]
    return Block(
        homographies=np.tile(np.eye(3), (len(views), 1, 1)),
        lens=np.array([lenses[view[:3]] for view in views]),
        facing=np.array([(0, -math.sin(view.slant or 0)) for view in views]),
        facing_error=np.array(
            [(_UNKNOWN_FACING_ERROR, _UNKNOWN_FACING_ERROR if view.slant is None else _GIMBAL_ERROR) for view in views]
        ),
        lenses=prior[:, :1] * [0, 1],
        lens_prior=prior,
        pairs=np.array([[number[end] for end in pair] for pair in links], int).reshape(-1, 2),
        ties=np.reshape(ties, (-1, 2, TIES, 2)),
        tie_errors=np.array([link.error for link in links.values()]),
    )


class _Growth:
    def __init__(
        self, block: Block, strengths: Floats, links_of: list[list[int]], axes: Floats, is_taken: Ints
    ) -> None:
        self._block, self._strengths, self._links_of, self._axes = block, strengths, links_of, axes
        self._is_taken = is_taken  # by this surface or an earlier one
        self._frames: dict[int, None] = {}  # in the order added
        self._links: list[int] = []  # between those
        self._offers: list[tuple[float, int]] = []
        self._heading = np.zeros(3)

    def grow(self, seed: int) -> tuple[list[int], list[int]]:
        """Returns the surface's frames, and the links that fit."""
        block = self._block
        block.lenses = block.lens_prior[:, :1] * [0, 1]
        sine = -block.facing[seed, 1]
        turn = np.array([[1, 0, 0], [0, math.sqrt(1 - sine**2), -sine], [0, sine, math.sqrt(1 - sine**2)]])
        block.homographies[seed] = turn * [1, 1, math.exp(block.lenses[block.lens[seed], 1])]
        self._add(seed)
        refused, settled, settled_as_a_whole = list[tuple[float, int]](), 1, 1
        while self._offers or settled < len(self._frames):
            if self._offers and len(self._frames) < min(2 * settled + 1, settled + _FRAMES_BETWEEN_ADJUSTMENTS):
                if not self._try((offer := heapq.heappop(self._offers))[1]):
                    refused.append(offer)
                continue
            if is_whole := len(self._frames) >= 2 * settled_as_a_whole:
                settled_as_a_whole = len(self._frames)
            self._adjust(0 if is_whole else max(0, settled - _FRAMES_BETWEEN_ADJUSTMENTS), _AGREES, rounds=3)
            settled = len(self._frames)
            if not self._offers:  # what drift has kept out may fit now
                self._offers, refused = sorted(refused), []
        if len(self._frames) > 1:
            self._adjust(0, _AGREES, rounds=8)
            self._adjust(0, _FITS, rounds=6, only_if_fewer=True)
        return list(self._frames), self._fitting(self._links, _FITS).tolist()

    def _add(self, frame: int) -> None:
        self._frames[frame], self._is_taken[frame] = None, True
        self._heading += self._axes[frame]
        for link in self._links_of[frame]:
            if all(end in self._frames for end in self._block.pairs[link]):
                self._links.append(link)
            elif not self._is_taken[self._block.pairs[link]].all():
                heapq.heappush(self._offers, (-self._strengths[link], link))

    def _try(self, link: int) -> bool:
        """Places a frame by this link. Returns False if the link is refused for now."""
        block, ends = self._block, self._block.pairs[link].tolist()
        if self._is_taken[ends].all():
            return True
        new = int(ends[0] in self._frames)
        frame, points = ends[new], [block.view_points(np.array([link]), end)[0] for end in (new, 1 - new)]
        transform = cv2.findHomography(*points)[0]
        if block.tie_errors[link] > _ROUGH:  # such ties show a shift, and no perspective
            transform = np.eye(3)
            transform[:2, 2] = np.median(points[1] - points[0], axis=0)
        if transform is None:
            return True
        block.homographies[frame] = block.homographies[ends[1 - new]] @ transform
        others = [each for each in self._links_of[frame] if block.pairs[each].sum() - frame in self._frames]
        if 2 * self._strengths[self._fitting(others, _AGREES)].sum() < self._strengths[others].sum():
            return False
        if is_possible := self._faces_the_surface(frame) or self._fits_once_tilted(frame, others):
            self._add(frame)
        return is_possible

    def _fits_once_tilted(self, frame: int, its_links: list[int]) -> bool:
        """Whether a young surface, whose own slant is still a guess, can be tilted so that this frame fits too."""
        if len(self._frames) >= _FRAMES_TO_FIX_A_SLANT:
            return False
        block, frames = self._block, [*self._frames, frame]
        before = block.homographies[frames]
        block.adjust(np.array(frames), self._fitting(self._links + its_links, _AGREES), with_lenses=False, rounds=10)
        if not (fits := all(map(self._faces_the_surface, frames))):
            block.homographies[frames] = before
        return fits

    def _faces_the_surface(self, frame: int) -> bool:
        """Whether a real camera could see the plane as the frame is placed, and the gimbal does not say otherwise."""
        heading, homography = self._heading, self._block.homographies[frame]
        if self._axes[frame].any() and self._axes[frame] @ heading < _cos(_MOST_TURN_DEG) * np.linalg.norm(heading):
            return False
        [axes] = self._block.axes(np.array([frame]))
        normal, (longest, shortest) = np.cross(*axes.T), np.linalg.svd(axes, compute_uv=False)
        is_before_the_horizon = np.hypot(*homography[2, :2]) < 0.75 * abs(homography[2, 2])
        is_steep = normal[2] < _cos(_STEEPEST_DEG) * np.linalg.norm(normal)
        return bool(longest < _MOST_STRETCH * shortest and is_before_the_horizon and not is_steep)

    def _fitting(self, links: list[int], tolerance: float) -> Ints:
        chosen = np.array(links, int)
        return chosen[self._block.misfits(chosen) < tolerance + 3 * self._block.tie_errors[chosen]]

    def _adjust(self, first: int, tolerance: float, *, rounds: int, only_if_fewer: bool = False) -> None:
        """Adjusts the frames from the `first` that was added on."""
        frames = list(self._frames)[first:]
        touching = sorted({link for frame in frames for link in self._links_of[frame]}.intersection(self._links))
        links = self._fitting(touching, tolerance)
        if not only_if_fewer or len(links) < len(touching):
            self._block.adjust(np.array(frames), links, with_lenses=first == 0, rounds=rounds)


def _cos(degrees: float) -> float:
    return math.cos(math.radians(degrees))
