"""Following a crack between two clicks, from the pixels alone: the cheapest path over a ridge filter."""

import cv2
import numpy as np
from scipy.ndimage import median_filter
from skimage.graph import MCP_Geometric

from crackscout_edge.geometry.arrays import Floats, Image, Ints
from crackscout_edge.geometry.masks import Mask

Point = tuple[float, float]

_SCALES_PX = (1.0, 2.0, 3.5)
_SNAP_PX = 4
_MARGIN_PX, _MARGIN_SHARE = 16, 0.25  # how far a crack may stray from the line between the clicks
_SEARCHED_CELLS = 40_000  # a longer segment is searched on a coarser grid, and then settled onto the crack
_FILTERED_PIXELS = 400_000  # and a very long one in a shrunken copy
_PROFILE = np.arange(-12, 12.01, 0.5, dtype=np.float32)
_WIDTH_RANGE_PX = (2.0, 20.0)


def trace_crack(image: Image, start: Point, end: Point) -> Mask | None:
    """Returns the crack between two clicks, or None if they are too close. `image` has green as its second channel."""
    ends, size = np.array([start, end]) - 0.5, np.array(image.shape[1::-1])
    ends = ends.clip(0, size - 1)
    if (length := float(np.linalg.norm(ends[1] - ends[0]))) < 3:
        return None
    margin = _MARGIN_PX + _MARGIN_SHARE * length
    low = (ends.min(axis=0) - margin).clip(0).astype(int)
    high = np.minimum(ends.max(axis=0) + margin + 1, size).astype(int)
    grey = np.ascontiguousarray(image[low[1] : high[1], low[0] : high[0], 1])
    zoom = min(1.0, (_FILTERED_PIXELS / grey.size) ** 0.5)
    seen = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA) if zoom < 1 else grey
    clicks = np.rint((ends - low) * zoom).astype(int)
    if _is_pale(seen, clicks):
        grey, seen = 255 - grey, 255 - seen
    ridges = ridge_strength(seen)
    first, last = _strongest_near(ridges, clicks, _SNAP_PX)
    path = (_cheapest_path(ridges, first, last) + 0.5) / zoom - 0.5
    return _drawn(path, _widths(grey, path), grey.shape, low)


def ridge_strength(grey: Image) -> Floats:
    """Measures how much each pixel lies at the bottom of a dark line, at whichever scale fits best."""
    values, best = grey.astype(np.float32), np.zeros(grey.shape, np.float32)
    for scale in _SCALES_PX:
        smooth = cv2.GaussianBlur(values, (0, 0), scale)
        xx, yy, xy = (cv2.Sobel(smooth, cv2.CV_32F, *order) for order in ((2, 0), (0, 2), (1, 1)))
        across = (xx + yy) / 2 + cv2.magnitude((xx - yy) / 2, xy)  # the Hessian's larger eigenvalue
        np.maximum(best, across * np.float32(scale**1.5), out=best)
    return best


def _is_pale(grey: Image, clicks: Ints) -> bool:
    """Whether the clicks lie on a bright line, such as a crack filled with efflorescence."""
    patches = np.array(
        [cv2.GaussianBlur(cv2.getRectSubPix(grey, (41, 41), click), (0, 0), 1) for click in clicks.tolist()]
    )
    near = slice(20 - _SNAP_PX, 21 + _SNAP_PX)
    contrast = patches[:, near, near] - np.median(patches, axis=(1, 2), keepdims=True)
    return bool((contrast.max(axis=(1, 2)) > -2 * contrast.min(axis=(1, 2))).all())


def _strongest_near(ridges: Floats, points: Ints, reach: int) -> Ints:
    offsets = np.argwhere(np.ones((2 * reach + 1,) * 2)) - reach
    offsets = offsets[np.hypot(*offsets.T) <= reach + 0.5]
    around = (points[:, None] + offsets).clip(0, np.array(ridges.shape[::-1]) - 1)
    return around[np.arange(len(points)), ridges[around[..., 1], around[..., 0]].argmax(axis=1)]


def _cheapest_path(ridges: Floats, first: Ints, last: Ints) -> Ints:
    """Returns the path along the strongest ridges, as (x, y) rows."""
    step = int(np.ceil((ridges.size / _SEARCHED_CELLS) ** 0.5))
    pooled = cv2.dilate(ridges, np.ones((step, step), np.uint8), anchor=(0, 0))[::step, ::step]
    strong = max(float(np.percentile(pooled, 99)), 1e-3)
    search = MCP_Geometric(1 / (0.05 + np.minimum(pooled / strong, 1)) ** 2)
    source, target = (tuple(point[::-1] // step) for point in (first, last))
    search.find_costs([source], [target])
    cells = np.array(search.traceback(target))[:, ::-1] * step + step // 2
    return np.vstack([first, _strongest_near(ridges, cells[1:-1], step // 2), last])


def _widths(grey: Image, path: Floats) -> Floats:
    """Measures widths at half the depth of the profile across each point.

    Neighbours are averaged, as one profile is mostly grain.
    """
    along = np.gradient(cv2.blur(path.astype(np.float32), (1, 7), borderType=cv2.BORDER_REPLICATE), axis=0)
    across = along[:, ::-1] * [-1, 1] / np.maximum(np.hypot(*along.T), 1e-6)[:, None]
    samples = (path[:, None] + across[:, None] * _PROFILE[:, None]).astype(np.float32)
    profiles = cv2.remap(grey, samples[..., 0], samples[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    profiles = cv2.blur(profiles.astype(np.float32), (1, 9))
    middle = len(_PROFILE) // 2
    surface, bottom = np.percentile(profiles, 80, axis=1), profiles[:, middle - 2 : middle + 3].min(axis=1)
    dark = profiles < ((surface + bottom) / 2)[:, None]
    reach = dark[:, middle:].cumprod(axis=1).sum(axis=1) + dark[:, middle - 1 :: -1].cumprod(axis=1).sum(axis=1)
    return median_filter(reach * float(_PROFILE[1] - _PROFILE[0]), 9, mode="nearest").clip(*_WIDTH_RANGE_PX)


def _drawn(path: Floats, widths: Floats, shape: tuple[int, ...], corner: Ints) -> Mask | None:
    ink, points = np.zeros(shape, np.uint8), np.rint(path).astype(int).tolist()
    for here, there, width in zip(points, points[1:], widths.tolist(), strict=False):
        cv2.line(ink, here, there, 1, max(1, round(width - 1)))  # OpenCV's lines come out a pixel wider than asked
    return Mask.from_pixels(ink, *corner.tolist())
