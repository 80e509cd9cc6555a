"""What is drawn over a map or a photo: the colours of the states, numbers that keep apart, and a scale bar."""

import math
from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.arrays import Floats, Image
from crackscout_edge.reports.units import MM_PER_INCH
from crackscout_edge.survey.standard_elements import MM_PER_FOOT
from crackscout_edge.system.settings import Units

Colour = tuple[int, int, int]
# They differ in lightness too, for the colour-blind and for a grey print.
STATE_COLOURS: dict[int | None, Colour] = {
    1: (110, 225, 130),
    2: (255, 205, 0),
    3: (240, 70, 40),
    4: (150, 0, 150),
    None: (70, 170, 255),
}
STATE_WORDS = {1: "CS1 good", 2: "CS2 fair", 3: "CS3 poor", 4: "CS4 severe", None: "undecided"}
INK, WHITE = (25, 30, 38), (255, 255, 255)

_BAR_UNITS = {"us": [("ft", MM_PER_FOOT), ("in", MM_PER_INCH)], "metric": [("km", 1e6), ("m", 1e3), ("mm", 1)]}
GAP_PX = 10  # between two pictures side by side
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_TURNS = np.radians([-45, -135, 45, 135, -90, 0, 180, 90])
_OFFERS = np.vstack([reach * np.column_stack([np.cos(_TURNS), np.sin(_TURNS)]) for reach in (1.6, 2.8, 4.2, 6)])


def as_hex(colour: Colour) -> str:
    return "#{:02x}{:02x}{:02x}".format(*colour)


def as_png(picture: Image) -> bytes:
    return cv2.imencode(".png", picture[..., ::-1])[1].tobytes()


def side_by_side(left: Image, right: Image) -> Image:
    return np.hstack([left, np.full((len(left), GAP_PX, 3), 255, np.uint8), right])


def scale_bar(longest: float, unit: str, units: Units) -> tuple[float, str]:
    """Returns the longest round length that fits, in `unit`, and its words."""
    names = [("px", 1.0)] if unit == "px" else _BAR_UNITS[units]
    name, size = next((each for each in names if each[1] <= longest), names[-1])
    power = 10 ** math.floor(math.log10(longest / size))
    count = max(step * power for step in (1, 2, 5) if step == 1 or step * power * size <= longest)
    return count * size, f"{count:,g} {name}"


def spread_out(anchors: Sequence[Floats], sizes: Sequence[Floats], room: Floats) -> list[Floats]:
    """Returns a box for each label: near its anchor, inside `room`, and clear of earlier ones where it can be."""
    taken = np.zeros((2 * len(anchors), 4))
    taken[: len(anchors)] = np.tile(np.reshape(anchors, (-1, 2)), 2) + np.array([-4, -4, 4, 4])
    for place, (anchor, size) in enumerate(zip(anchors, sizes, strict=True), len(anchors)):
        corners = (anchor + _OFFERS * size[1] - size / 2).clip(0, np.maximum(room - size, 0))
        offers = np.hstack([corners, corners + size])
        taken[place] = offers[boxes.intersection(offers[:, None], taken[None, :place]).sum(axis=1).argmin()]
    return list(taken[len(anchors) :])


def draw_paths(sheet: Image, paths: Iterable[Floats], colour: Colour, width: int, *, cased: bool = True) -> None:
    """Draws smooth lines, `cased` in a dark edge that sets them off from any photo."""
    points = [np.round(16 * path.clip(-1e5, 1e5) - 8).astype(np.int32) for path in paths]
    for ink, thickness in [(INK, width + 2)] * cased + [(colour, width)]:
        cv2.polylines(sheet, points, False, ink, thickness, cv2.LINE_AA, 4)


def plate_size(words: str, height: float) -> Floats:
    """Returns the width and height of a label that holds these words."""
    return np.array([cv2.getTextSize(words, _FONT, height / 38, 2)[0][0] + 0.5 * height, height])


def draw_plate(sheet: Image, box: Floats, words: str, fill: Colour, rim: Colour = INK) -> None:
    """Writes plain ASCII in a box that `plate_size` has measured."""
    left, top, right, bottom = np.round(box).astype(int).tolist()
    cv2.rectangle(sheet, (left, top), (right, bottom), fill, -1)
    cv2.rectangle(sheet, (left, top), (right, bottom), rim, 1 if rim == INK else 3)
    height, ink = bottom - top, INK if sum(fill) > 380 else WHITE
    cv2.putText(
        sheet, words, (left + height // 4, bottom - round(0.22 * height)), _FONT, height / 38, ink, 2, cv2.LINE_AA
    )


def draw_scale_bar(sheet: Image, units_per_px: float, unit: str, units: Units, height: int) -> None:
    """Draws a scale bar at the bottom left, on a white plate that high."""
    length, words = scale_bar(sheet.shape[1] * units_per_px / 4, unit, units)
    end, base, middle = height // 2 + round(length / units_per_px), len(sheet) - 1, len(sheet) - height // 2
    sheet[base - height :, : end + height // 4] = WHITE
    corner = np.array([end + 2, base - height])
    draw_plate(sheet, np.r_[corner, corner + plate_size(words, height)], words, WHITE, WHITE)
    cv2.line(sheet, (height // 2, middle), (end, middle), INK, 2)
    for x in height // 2, end:
        cv2.line(sheet, (x, middle - height // 4), (x, middle + height // 4), INK, 2)
