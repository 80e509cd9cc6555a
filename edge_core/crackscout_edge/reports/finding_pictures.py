"""A finding's pictures in a report: all of it beside a detail, and before beside after."""

from dataclasses import replace

import cv2
import numpy as np
import shapely

from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.arrays import Floats, Image
from crackscout_edge.geometry.homography import area_ratio
from crackscout_edge.mapping.changes import Change
from crackscout_edge.mapping.crack_map import MappedFinding
from crackscout_edge.mapping.mosaic import FULL_SIZE, Reader, stitch
from crackscout_edge.mapping.surface import Surface
from crackscout_edge.reports import drawing
from crackscout_edge.system.settings import Units

_HEIGHT_PX, _WIDTH_PX = 340, 1100
_DETAIL_WIDTH_PX, _TALL_PX = 440, 600
_BAR_PX = 22
_DETAIL_WIDTHS = 3  # the detail is at full resolution, unless it must shrink to span a wide crack this often
_CLEARANCE_PX = 9  # a finding is outlined from this far off, so that it stays visible itself


def draw_finding(surface: Surface, item: MappedFinding, units: Units, read: Reader) -> Image:
    """Returns the whole finding, outlined, and beside it the place where its width was measured."""
    measures, shape = item.finding.measures, item.shapes[surface.number]
    spot, source = item.anchor_on(surface.number), surface
    if (at := measures.widest_at) and at.frame_id in surface.placements:
        spot = surface.placements[at.frame_id].to_surface(np.array([[at.x, at.y]]))[0]
        source = replace(surface, placements={at.frame_id: surface.placements[at.frame_id]})
    width = (measures.max_width.best or 0) if measures.max_width and measures.unit == surface.unit else 0
    bounds = np.reshape(shape.bounds, (2, 2))
    across, down = np.ptp(bounds, axis=0) / surface.pixel
    height = _TALL_PX if down > max(across, 2 * _HEIGHT_PX) else _HEIGHT_PX
    size = np.array([_DETAIL_WIDTH_PX, height])
    detail_box = _box_in(source, spot, size * max(source.pixel, _DETAIL_WIDTHS * width / _HEIGHT_PX))
    detail = _window(source, detail_box, size, read)

    size = np.array([_WIDTH_PX - drawing.GAP_PX - _DETAIL_WIDTH_PX, height])
    step = max(1.5 * surface.pixel, 1.15 * (np.ptp(bounds, axis=0) / size).max())
    box = _box_in(surface, bounds.mean(axis=0), size * step)
    whole = _window(surface, box, size, read)
    outline = shape.simplify(step).buffer((_CLEARANCE_PX * step + width / 2) * (not shape.area), 3).boundary
    paths = [(np.array(ring.coords) - box[0]) / step for ring in shapely.get_parts(outline)]
    drawing.draw_paths(whole, paths, drawing.STATE_COLOURS[item.finding.condition_state], 2, cased=False)
    frame = (boxes.outline(detail_box.ravel()) - box[0]) / step
    drawing.draw_paths(whole, [frame], drawing.WHITE, 1, cased=False)
    detail_step = float(np.ptp(detail_box[:, 0]) / _DETAIL_WIDTH_PX)
    if measures.widest_at:
        middle = (spot - detail_box[0]) / detail_step
        cv2.circle(detail, middle.astype(int).tolist(), round(26 + width / detail_step), drawing.WHITE, 1, cv2.LINE_AA)
    for picture, per_px in (whole, step), (detail, detail_step):
        drawing.draw_scale_bar(picture, per_px, surface.unit, units, _BAR_PX)
    return drawing.side_by_side(whole, detail)


def _box_in(surface: Surface, centre: Floats, sides: Floats) -> Floats:
    """Returns two corners, moved to lie within what the surface's frames span as far as they can."""
    low, high = surface.footprints.min(axis=(0, 1)), surface.footprints.max(axis=(0, 1))
    corner = np.where(sides < high - low, (centre - sides / 2).clip(low, high - sides), (low + high - sides) / 2)
    return np.array([corner, corner + sides])


def _window(surface: Surface, box: Floats, size: Floats, read: Reader) -> Image:
    return stitch(surface, tuple(box.ravel().tolist()), int(size[0]), read).copy()


def draw_before_and_after(change: Change, units: Units, read: Reader) -> Image | None:
    """Returns the same place in the earlier photo and in the later, unmarked. None if only one visit shows it."""
    if not (views := change.views):
        return None
    size = np.array([(_WIDTH_PX - drawing.GAP_PX) // 2, _HEIGHT_PX])
    step = max(0.8, 1.25 * views.extent_px / _HEIGHT_PX)
    left, top = np.array(views.spot[1:]) - size / 2 * step
    to_own = np.array([[step, 0, left], [0, step, top], [0, 0, 1]])
    pictures = [
        _warped(read(frame_id, FULL_SIZE), transform @ to_own, size)
        for frame_id, transform in (
            (views.other_frame_id, np.reshape(views.to_other, (3, 3))),
            (views.spot.frame_id, np.eye(3)),
        )
    ]
    pictures[0] = _lit_like(*pictures)
    for picture in pictures:
        drawing.draw_scale_bar(picture, step * views.pixel, change.unit, units, _BAR_PX)
    return drawing.side_by_side(*pictures[:: 1 if change.later else -1])


def _lit_like(picture: Image, other: Image) -> Image:
    """Returns a picture in the other's light, so that the eye compares cracks and not exposures. White stays white."""
    own, wanted = (
        np.median(each[each.min(axis=2) < 255].reshape(-1, 3) if each.min() < 255 else [[1]], axis=0)
        for each in (picture, other)
    )
    return np.where(picture == 255, 255, (picture * (wanted / own.clip(1))).clip(0, 254)).astype(np.uint8)


def _warped(image: Image, to_image: Floats, size: Floats) -> Image:
    samples = max(1, round(float(np.sqrt(area_ratio(size[None] / 2, to_image)[0]))))  # to a pixel, along each side
    flags, finer = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, to_image @ np.diag([1 / samples, 1 / samples, 1])
    warped = cv2.warpPerspective(image, finer, (size * samples).tolist(), flags=flags, borderValue=drawing.WHITE)
    return cv2.resize(warped, size.tolist(), interpolation=cv2.INTER_AREA)
