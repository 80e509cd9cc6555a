"""The picture by which a person judges one place in a frame."""

import cv2
import numpy as np

from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.geometry.arrays import Floats, Image
from crackscout_edge.reports.drawing import side_by_side

_OUTLINE = 230, 40, 30
_SIDE_PX, _NARROWEST_PX, _CONTEXT = 560, 224, 1.5
_CLEARANCE = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (29, 29))


def draw_close_up(image: Image, shape: Annotation) -> Image:
    """Returns the shape's surroundings twice, side by side: untouched, and with a line at a distance around it."""
    box = np.reshape(shape.xyxy, (2, 2))
    corner, view = _window_of(
        image, box.mean(axis=0), np.full(2, max(_NARROWEST_PX, _CONTEXT * np.ptp(box, axis=0).max()))
    )
    zoom = _SIDE_PX / max(view.shape[:2])
    size = [max(1, round(side * zoom)) for side in view.shape[1::-1]]
    plain = cv2.resize(view, size, interpolation=cv2.INTER_CUBIC if zoom > 1 else cv2.INTER_AREA)
    marked = plain.copy()
    if shape.mask:
        ink = np.zeros(plain.shape[:2], np.uint8)
        xs, ys = ((shape.mask.points() + 0.5 - corner) * zoom).astype(int).clip(0, np.array(size) - 1).T
        ink[ys, xs] = 1
        outlines, _ = cv2.findContours(cv2.dilate(ink, _CLEARANCE), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(marked, outlines, -1, _OUTLINE, 2, cv2.LINE_AA)
    else:
        first, second = ((box - corner) * zoom).astype(int).tolist()
        cv2.rectangle(marked, first, second, _OUTLINE, 2)
    return side_by_side(plain, marked)


def _window_of(image: Image, centre: Floats, sides: Floats) -> tuple[Floats, Image]:
    """Returns the corner and the pixels of a window, moved or cut to lie inside the image."""
    size = np.array(image.shape[1::-1])
    sides = np.minimum(sides, size).astype(int)
    corner = (centre - sides / 2).clip(0, size - sides).astype(int)
    return corner, image[corner[1] : corner[1] + sides[1], corner[0] : corner[0] + sides[0]]
