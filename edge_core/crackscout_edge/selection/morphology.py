"""The shape of a frame's main defect, which can save it from being called a duplicate."""

from typing import Literal

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict

from crackscout_edge.geometry.arrays import Image, Ints
from crackscout_edge.geometry.skeleton import skeleton_of
from crackscout_edge.system.settings import DuplicateSettings

Orientation = Literal["horizontal", "vertical", "oblique"]
_GRID = 96  # shape is judged on a sketch this many pixels long
_SPUR_PX = 8


class Morphology(BaseModel):
    model_config = ConfigDict(frozen=True)

    length: float  # over the diagonal of its box
    width: float  # the mean, over the frame's diagonal
    branched: bool
    orientation: Orientation


def describe(points: Ints, frame_diagonal: float) -> Morphology:
    """Describes a mask's shape from the (x, y) of its pixels."""
    corner, sides = points.min(axis=0), np.ptp(points, axis=0) + 1
    step = max(1.0, sides.max() / _GRID)
    xs, ys = ((points - corner) / step).astype(int).T + 1
    sketch = np.zeros((ys.max() + 2, xs.max() + 2), np.uint8)
    sketch[ys, xs] = 1
    line = skeleton_of(sketch)
    length = max(_length(line) * step, 1.0)
    return Morphology(
        length=length / float(np.hypot(*sides)),
        width=len(points) / length / frame_diagonal,
        branched=_is_branched(line),
        orientation=orientation_class(main_angle_deg(points)),
    )


def differs(first: Morphology | None, second: Morphology | None, settings: DuplicateSettings) -> bool:
    if first is None or second is None:
        return False
    return (
        abs(first.length - second.length) > settings.length_difference
        or abs(first.width - second.width) > settings.width_difference
        or (first.branched, first.orientation) != (second.branched, second.orientation)
    )


def main_angle_deg(points: Ints) -> float:
    """Returns the principal axis's angle, anticlockwise from the horizontal as the frame is seen, 0 to 180."""
    xs, ys = (points - points.mean(axis=0)).T
    return float(np.degrees(np.arctan2(-2 * xs @ ys, xs @ xs - ys @ ys)) / 2 % 180)


def orientation_class(angle_deg: float) -> Orientation:
    tilt = min(angle_deg, 180 - angle_deg)
    return "horizontal" if tilt < 30 else "vertical" if tilt > 60 else "oblique"


def _length(line: Image) -> float:
    straight = (line[1:] & line[:-1]).sum() + (line[:, 1:] & line[:, :-1]).sum()
    diagonal = (line[1:, 1:] & line[:-1, :-1]).sum() + (line[1:, :-1] & line[:-1, 1:]).sum()
    return float(straight + np.sqrt(2) * diagonal)


def _is_branched(line: Image) -> bool:
    """Whether a fork is left once short spurs are worn away."""
    line = line.copy()
    for _ in range(_SPUR_PX):
        line[_neighbourhood(line) <= 2] = 0
    return bool((line & (_neighbourhood(skeleton_of(line)) > 3)).any())


def _neighbourhood(line: Image) -> Image:
    return cv2.boxFilter(line, -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT) * line
