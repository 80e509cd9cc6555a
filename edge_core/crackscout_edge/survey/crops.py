"""The picture of a defect in a report: all of it, outlined, beside a close view of its widest part."""

import cv2
import numpy as np

from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.geometry.arrays import Floats, Image
from crackscout_edge.geometry.centre_lines import mean_width
from crackscout_edge.ingest.pixels import encode_jpeg, shrink

_HEIGHT, _WHOLE_WIDTH, _GAP = 200, 280, 6
_DETAIL_WIDTHS = 3  # the close view is at full resolution, unless it must shrink to span a wide crack this often
OUTLINE, _MARKER = (230, 40, 30), (20, 110, 230)


def draw_crop(image: Image, frame_width: int, shape: Annotation, spot: Floats) -> bytes:
    """`image` may be only a preview of a frame that is `frame_width` wide. `spot` is the (x, y) to show in detail."""
    zoom, size = image.shape[1] / frame_width, np.array(image.shape[1::-1])
    box = np.reshape(shape.xyxy, (2, 2)) * zoom
    panel = np.array([_WHOLE_WIDTH, _HEIGHT])
    corner, whole = window_of(image, box.mean(axis=0), panel * max(1, 1.15 * ((box[1] - box[0]) / panel).max()))
    factor = min(1, (panel / whole.shape[1::-1]).min())
    whole = shrink(whole, int(max(whole.shape[:2]) * factor))[:_HEIGHT, :_WHOLE_WIDTH].copy()

    detail_px = _HEIGHT
    if shape.mask:  # outlined from a little way off, so that the crack itself stays visible
        points = shape.mask.points()
        detail_px = max(_HEIGHT, round(_DETAIL_WIDTHS * mean_width(points) * zoom))
        xs, ys = ((points * zoom - corner) * factor).astype(int).clip(0, np.array(whole.shape[1::-1]) - 1).T
        ink = np.zeros(whole.shape[:2], np.uint8)
        ink[ys, xs] = 1
        outlines, _ = cv2.findContours(
            cv2.dilate(ink, np.ones((7, 7), np.uint8)), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE
        )
        cv2.drawContours(whole, outlines, -1, OUTLINE, 1, cv2.LINE_AA)
    else:
        first, second = ((box - corner) * factor).astype(int).tolist()
        cv2.rectangle(whole, first, second, OUTLINE, 1)
    detail_corner, detail = window_of(image, (spot * zoom).clip(0, size), np.array([detail_px, detail_px]))
    if factor < 0.6:
        first, second = (
            ((np.array([detail_corner, detail_corner + detail.shape[1::-1]]) - corner) * factor).astype(int).tolist()
        )
        cv2.rectangle(whole, first, second, _MARKER, 1)

    detail = shrink(detail, _HEIGHT)
    sheet = np.full((_HEIGHT, _WHOLE_WIDTH + _GAP + _HEIGHT, 3), 255, np.uint8)
    sheet[: whole.shape[0], : whole.shape[1]] = whole
    sheet[: detail.shape[0], _WHOLE_WIDTH + _GAP :][:, : detail.shape[1]] = detail
    return encode_jpeg(sheet, 80)


def window_of(image: Image, centre: Floats, sides: Floats) -> tuple[Floats, Image]:
    """Returns the corner and the pixels of a window, moved or cut to lie inside the image."""
    size = np.array(image.shape[1::-1])
    sides = np.minimum(sides, size).astype(int)
    corner = (centre - sides / 2).clip(0, size - sides).astype(int)
    return corner, image[corner[1] : corner[1] + sides[1], corner[0] : corner[0] + sides[0]]
