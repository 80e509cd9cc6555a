"""Joining the maps of one frame at several scales, so that a crack of any width is found.

Each scale is CELL times coarser than the last. A pixel of a coarse map is therefore one cell of the next finer map.
"""

import cv2
import numpy as np

from crackscout_edge.geometry.arrays import Floats, Image, Ints
from crackscout_edge.inference.manifest import RegionRule
from crackscout_edge.inference.regions import CELL, CellMap, Region, find_regions

_SMALLEST_SIDE_PX = 48  # a smaller view is mostly border
_RIM_PX = 1.5  # how far the segmenter's masks reach beyond a crack
_CRUMB_PX = 15  # once enlarged, a smaller piece would be a detection of its own
_SLACK_PX = 2  # how far a coarse outline may stray from a fine one of the same crack
_LACKING_SHARE = 0.1  # with less of a region unseen, adding it would only put bumps on a good outline
_AROUND = np.ones((3, 3), np.uint8)
_MARGIN = 2
# Row k holds the bilinear weights of a cell's k-th neighbour for each of the cell's pixels.
_ALONG = np.maximum(0, 1 - np.abs((np.arange(CELL) + 0.5) / CELL - 0.5 - np.arange(-1, 2)[:, None]))
_BILINEAR = np.kron(_ALONG, _ALONG).astype(np.float32)


def coarser_views(image: Image, count: int) -> list[Image]:
    """Returns up to `count` views, each CELL times smaller than the last."""
    views: list[Image] = []
    while len(views) < count and min(image.shape[:2]) >= CELL * _SMALLEST_SIDE_PX:
        image = image[: image.shape[0] // CELL * CELL, : image.shape[1] // CELL * CELL]
        for _ in range(2):  # two halvings are several times faster than one step
            image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        views.append(image)
    return views


def with_coarser(fine: CellMap, coarse: CellMap, rule: RegionRule) -> CellMap:
    """Adds to `fine` the stretches of the regions of `coarse` that it lacks. What both see, `fine` outlines."""
    regions = [region for region in find_regions(coarse, rule) if region.is_sure(rule)]
    if not regions:
        return fine
    class_count = fine.probability.shape[1]
    seen = np.zeros((class_count, coarse.height + 2 * _MARGIN, coarse.width + 2 * _MARGIN), np.uint8)
    cells, classes = np.nonzero(fine.probability.max(axis=2) > rule.pixel)
    seen[classes, fine.rows[cells] + _MARGIN, fine.columns[cells] + _MARGIN] = 1
    parts = [(fine.rows, fine.columns, fine.probability)]
    for region in regions:
        left, top, right, bottom = map(int, region.xyxy)
        window = seen[region.segment_id - 1, top : bottom + 2 * _MARGIN, left : right + 2 * _MARGIN]
        rows, columns, enlarged = _enlarge(_lacking(region, window))
        rows, columns = rows + top - _MARGIN, columns + left - _MARGIN
        inside = (rows >= 0) & (rows < coarse.height) & (columns >= 0) & (columns < coarse.width)
        probability = np.zeros((inside.sum(), class_count, CELL * CELL), np.float32)
        probability[:, region.segment_id - 1] = region.mean_probability * enlarged[inside]
        parts.append((rows[inside], columns[inside], probability))
    return _greatest(fine, *(np.concatenate(part) for part in zip(*parts, strict=True)))


def _lacking(region: Region, seen: Image) -> Image:
    """Returns the region's pixels that the finer scale has not `seen`, without their rim, in the same window."""
    pixels = np.zeros_like(seen)
    pixels[region.ys - region.ys.min() + _MARGIN, region.xs - region.xs.min() + _MARGIN] = 1
    depth = cv2.distanceTransform(cv2.morphologyEx(pixels, cv2.MORPH_CLOSE, _AROUND), cv2.DIST_L2, 3)
    inner = (depth > _RIM_PX) | (depth > 0.6 * cv2.dilate(depth, _AROUND))  # a thin stretch keeps its ridge
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(inner.view(np.uint8))
    core = inner & (stats[:, cv2.CC_STAT_AREA] >= _CRUMB_PX)[np.asarray(pieces, np.int32)]
    unseen = core & (cv2.dilate(seen, _AROUND, iterations=_SLACK_PX) == 0)
    if unseen.sum() < _LACKING_SHARE * core.sum():
        return np.zeros_like(seen)
    return core * cv2.dilate(unseen.view(np.uint8), _AROUND, iterations=_SLACK_PX + 1)  # so that it joins what was seen


def _enlarge(pixels: Image) -> tuple[Ints, Ints, Floats]:
    """Returns the rows, columns and cover of the cells that these pixels become, with a smooth outline."""
    rows, columns = np.nonzero(cv2.dilate(pixels, _AROUND))
    down, across = np.indices((3, 3)).reshape(2, -1) - 1
    cover = pixels[rows[:, None] + down, columns[:, None] + across] @ _BILINEAR
    return rows, columns, np.clip(4 * cover - 1, 0, 1)  # a soft outline would read as the network's doubt


def _greatest(fine: CellMap, rows: Ints, columns: Ints, probability: Floats) -> CellMap:
    """Returns the map that lists each cell once, with the greatest probability given for each of its pixels."""
    places = rows * fine.width + columns
    order = np.argsort(places, kind="stable")
    starts = np.flatnonzero(np.diff(places[order], prepend=-1))
    greatest = np.maximum.reduceat(probability[order], starts)
    from_coarser = np.maximum.reduceat(order, starts) >= len(fine.rows)  # the fine cells were given first
    return CellMap(fine.width, fine.height, rows[order[starts]], columns[order[starts]], greatest, from_coarser)
