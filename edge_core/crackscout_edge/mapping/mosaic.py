"""Stitching any part of a surface, at any size, from the frames that show each place best."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from crackscout_edge.geometry.arrays import Box, Floats, Image
from crackscout_edge.geometry.homography import sampled_at
from crackscout_edge.mapping.links import Pair, TiePoints, fit_steps
from crackscout_edge.mapping.placement import Placement
from crackscout_edge.mapping.surface import Surface
from crackscout_edge.survey.views import off_centre_of
from crackscout_edge.system.parallel import map_in_order

# Returns a frame's picture, with at least that many pixels along its longer side if it has them.
Reader = Callable[[str, int], Image]
FULL_SIZE = 1 << 20  # asks a reader for all of a frame's pixels

_CELL_PX = 8  # frames are chosen, and their pixels located, on a grid this coarse
_SEAM = 0.04  # of a frame's half width: wide enough to hide a seam, and too narrow to show anything twice
_WEIGHT = 1e5
_FLAWED, _OUTSIDE = 5.0, 50.0  # costs


class _Patch(NamedTuple):
    frame_id: str
    cells: tuple[slice, slice]
    pixels: Floats  # of the frame, at each cell's middle
    cost: Floats


def stitch(surface: Surface, xyxy: Box, width_px: int, read: Reader, threads: int = 1) -> Image:
    """Returns a box of the surface as a picture that wide. What no frame shows is white."""
    step = (xyxy[2] - xyxy[0]) / width_px
    height_px = max(1, round((xyxy[3] - xyxy[1]) / step))
    # With a cell to spare on each side, so that every pixel lies between the middles of four.
    origin, shape = np.array(xyxy[:2]) - _CELL_PX * step, (height_px // _CELL_PX + 3, width_px // _CELL_PX + 3)
    patches = [_patch_of(surface, key, origin, _CELL_PX * step, shape) for key in surface.frames_in(xyxy)]
    best = np.full(shape, np.inf, np.float32)
    for patch in patches:
        np.minimum(best[patch.cells], patch.cost, out=best[patch.cells])
    picture = np.full((shape[0] * _CELL_PX, shape[1] * _CELL_PX, 3), 255, np.uint8)
    total = np.ones(picture.shape[:2], np.float32)  # the white's weight
    for warped in map_in_order(partial(_warp, surface, best, step, read), patches, threads):
        if warped:
            window, pixels, weight = warped
            picture[window] = cv2.blendLinear(picture[window], pixels, total[window], weight)
            total[window] += weight
    return picture[_CELL_PX : _CELL_PX + height_px, _CELL_PX : _CELL_PX + width_px]


def _patch_of(surface: Surface, frame_id: str, origin: Floats, cell: float, shape: tuple[int, int]) -> _Patch:
    placement = surface.placements[frame_id]
    outline = (placement.footprint - origin) / cell
    left, top = (outline.min(axis=0) - 2).clip(0, shape[::-1]).astype(int)
    right, bottom = (outline.max(axis=0) + 3).clip(0, shape[::-1]).astype(int)
    middles = np.dstack(np.meshgrid(np.arange(left, right), np.arange(top, bottom))) + 0.5
    pixels = placement.to_frame(middles.reshape(-1, 2) * cell + origin)
    off_centre = off_centre_of(pixels, placement.size)
    cost = off_centre + math.log(placement.pixel / surface.pixel) + _FLAWED * (frame_id in surface.flawed)
    rim = 1 + 3 * cell / placement.pixel / min(placement.size)  # the cells that the frame's edge cuts through
    cost = np.where(off_centre < 1, cost, np.where(off_centre < rim, cost + _OUTSIDE, np.inf))
    cells = slice(top, bottom), slice(left, right)
    return _Patch(frame_id, cells, pixels.reshape(middles.shape).astype(np.float32), cost.reshape(middles.shape[:2]))


def _warp(
    surface: Surface, best: Floats, step: float, read: Reader, patch: _Patch
) -> tuple[tuple[slice, slice], Image, Floats] | None:
    """Returns where a frame counts, its pixels there and their weights. None if others show all of it better."""
    excess = np.subtract(patch.cost, best[patch.cells], out=np.ones_like(patch.cost), where=np.isfinite(patch.cost))
    weight: Floats = _WEIGHT * (1 - excess / _SEAM).clip(0).astype(np.float32)
    x, y, width, height = cv2.boundingRect(cv2.dilate((weight > 0).view(np.uint8), np.ones((3, 3), np.uint8)))
    if not width:
        return None
    placement, part = surface.placements[patch.frame_id], np.s_[y : y + height, x : x + width]
    wanted = math.ceil(max(placement.size) * min(1, placement.pixel / step))
    image = read(patch.frame_id, wanted)
    pixels, weight = (cv2.resize(each[part], None, fx=_CELL_PX, fy=_CELL_PX) for each in (patch.pixels, weight))
    weight *= cv2.inRange(pixels, np.zeros(2), np.array(placement.size, float)) > 0
    pixels = pixels * np.float32(image.shape[1] / placement.size[0])
    warped = sampled_at(image, pixels)
    top, left = (patch.cells[0].start + y) * _CELL_PX, (patch.cells[1].start + x) * _CELL_PX
    window = slice(top, top + len(warped)), slice(left, left + warped.shape[1])
    return window, cv2.convertScaleAbs(warped, alpha=placement.gain), weight


def evenly_exposed(
    placements: Mapping[str, Placement], links: Mapping[Pair, TiePoints], thumbnails: Iterable[Image]
) -> dict[str, Placement]:
    """Gives each frame the gain that makes it as bright as its neighbours at their ties. `thumbnails` are grey."""
    number, small = {key: place for place, key in enumerate(placements)}, dict(zip(placements, thumbnails, strict=True))

    def brightness(frame_id: str, shares: Floats) -> Floats:
        xs, ys = (shares.clip(0, 0.999) * small[frame_id].shape[::-1]).astype(int).T
        return np.log(small[frame_id][ys, xs] + 5.0)

    steps = [np.median(brightness(a, link.ties[0]) - brightness(b, link.ties[1])) for (a, b), link in links.items()]
    ends = np.array([[number[end] for end in pair] for pair in links])
    gains = dict(
        zip(placements, np.exp(fit_steps(ends, np.array(steps), np.ones(len(ends)), 0.05)).tolist(), strict=False)
    )
    return {key: replace(each, gain=gains.get(key, 1.0)) for key, each in placements.items()}
