"""A road's coloured map and strip chart, as shapes that the app and the report each paint in their own way."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.reports.drawing import scale_bar
from crackscout_edge.reports.road_words import amount_words, chainage_words, unit_of
from crackscout_edge.roads.alignment import unit
from crackscout_edge.roads.distresses import Quantity
from crackscout_edge.roads.sections import Rating, RoadSurvey, Section

INK, MUTED, PAPER = "ink", "muted", "paper"  # colours that the painter chooses
RATING_COLOURS: dict[Rating, str] = {
    "good": "#1b9e77",
    "fair": "#f2b701",
    "poor": "#c4261d",
    "not rated": "#6fa8dc",
    "not surveyed": "#aab1ba",
}
_BARS: dict[str, tuple[str, str, tuple[Quantity, ...]]] = {  # by class: title, colour, and what its bars add up
    "alligator crack": ("Fatigue", "#e07b00", ("fatigue_m2",)),
    "longitudinal crack": ("Longitudinal", "#0072b2", ("longitudinal_wheel_path_m", "longitudinal_non_wheel_path_m")),
    "transverse crack": ("Transverse", "#56b4e9", ("transverse_m",)),
    "patch": ("Patches", "#8d6cab", ("patch_m2",)),
    "pothole": ("Potholes", "#d1175c", ("pothole_count",)),
}
_LABELS_PX, _AXIS_PX, _MARGIN_PX, _LETTER_PX = 122, 22, 26, 7
_NAMES_PX = 72  # beside the map's line, for its chainages


class ChartShape(NamedTuple):
    """In pixels, for letters about 13 high."""

    kind: Literal["line", "box", "text", "centred text"]
    points: Floats  # a line's, a box's two corners, or the one at which text is half as high
    colour: str
    width: float = 1
    words: str = ""
    section: Section | None = None  # the one that it stands for


def _text(x: float, y: float, words: str, colour: str = INK, *, centred: bool = False) -> ChartShape:
    return ChartShape("centred text" if centred else "text", np.array([[x, y]]), colour, words=words)


def _box(
    left: float, top: float, right: float, bottom: float, colour: str, section: Section | None = None
) -> ChartShape:
    return ChartShape(
        "box", np.array([[left, top], [max(right, left + 1.5), max(bottom, top + 1.5)]]), colour, section=section
    )


def road_map(road: RoadSurvey, width: float, height: float) -> list[ChartShape]:
    """Returns the sections from above with north up, each lane to its own right of the alignment."""
    if not (road.sections and (line := road.alignment)):
        return []
    up = unit(line.at(np.array([(line.start_m + line.end_m) / 2])))
    east = unit(np.cross([[0, 0, 1]], up))
    axes = np.vstack([east, -np.cross(up, east)]).T
    flat = line.points @ axes
    room = np.array([width - 2 * _NAMES_PX, height - _NAMES_PX - 2 * _AXIS_PX]).clip(1)
    zoom = float((room / np.ptp(flat, axis=0).clip(1)).min())
    origin = np.array([width / 2, height / 2 - _AXIS_PX]) - zoom * (flat.min(axis=0) + flat.max(axis=0)) / 2

    def at(chainages_m: Floats, aside_px: float) -> Floats:
        return origin + zoom * line.at(chainages_m, aside_px / zoom) @ axes

    shapes, lanes = [], list(road.lanes)
    for section in sorted(road.sections, key=lambda item: item.rating in ("fair", "poor")):  # the worst stay on top
        place = [lane for lane in lanes if lane.sign == section.lane.sign].index(section.lane)
        along = np.linspace(section.from_m, section.to_m, 2 + int((section.to_m - section.from_m) * zoom / 3))
        points = at(along, section.lane.sign * (9 * place + 5) * (len(lanes) > 1))
        shapes.append(ChartShape("line", points, RATING_COLOURS[section.rating], 8, section=section))
    named: list[Floats] = []
    for chainage_m in [line.start_m, line.end_m, *(section.to_m for section in road.sections)]:
        middle, end = (at(np.array([chainage_m]), aside_px)[0] for aside_px in (0, -16))
        label = end + (end - middle) * [1.7, 0.6]
        if all(math.dist(label, other) > 64 for other in named):
            named.append(label)
            shapes += [
                ChartShape("line", np.array([middle, end]), INK),
                _text(label[0], label[1], chainage_words(chainage_m, road.units), centred=True),
            ]
    return shapes + _key(road, zoom, width, height)


def _key(road: RoadSurvey, zoom: float, width: float, height: float) -> list[ChartShape]:
    length_mm, words = scale_bar(1000 * width / 4 / zoom, "mm", road.units)
    end, y = 10 + length_mm / 1000 * zoom, height - 1.5 * _AXIS_PX
    shapes = [ChartShape("line", np.array([[10, y], [end, y]]), INK, 2), _text(end + 6, y, f"{words}; north is up")]
    x, y, used = 10.0, y + _AXIS_PX, {section.rating for section in road.sections}
    for rating, colour in RATING_COLOURS.items():
        if rating in used:
            shapes += [_box(x, y - 5, x + 14, y + 5, colour), _text(x + 18, y, rating)]
            x += 30 + _LETTER_PX * len(rating)
    return shapes


def strip_chart(road: RoadSurvey, sections: Sequence[Section], width: float, height: float) -> list[ChartShape]:
    """Returns one lane's consecutive sections along their chainage: ratings, a plan of the lane, and quantities."""
    if not sections:
        return []
    lane, start_m, end_m = sections[0].lane, sections[0].from_m, sections[-1].to_m
    row_px, zoom = (height - _AXIS_PX) / (len(_BARS) + 2), (width - _LABELS_PX - _MARGIN_PX) / (end_m - start_m)

    def x(chainage_m: float) -> float:
        return _LABELS_PX + (min(max(chainage_m, start_m), end_m) - start_m) * zoom

    seam = float((x(end_m) - _LABELS_PX) / len(sections) > 8)
    top, bottom = 0.8 * row_px, 2 * row_px - 4
    shapes = [_text(4, 0.35 * row_px, "Condition"), _text(4, (top + bottom) / 2, "Lane plan")]
    if len(road.lanes) > 1:
        shapes.append(_text(4, height - _AXIS_PX + 12, str(lane).replace(", lane", "").capitalize()[:14], MUTED))
    for section in sorted(sections, key=lambda item: item.rating in ("fair", "poor")):
        left, right = x(section.from_m), x(section.to_m) - seam
        shapes.append(_box(left, 2, right, top - 4, RATING_COLOURS[section.rating], section))
        if right - left > _LETTER_PX * len(section.rating) + 4:
            colour = "#ffffff" if section.rating == "poor" else "#000000"
            shapes.append(_text((left + right) / 2, top / 2 - 1, section.rating, colour, centred=True))
    shapes.append(_box(x(start_m), top, x(end_m), bottom, PAPER))
    gaps = road.lanes[lane].seen.gaps(start_m, end_m)
    shapes += [_box(x(start), top, x(end), bottom, RATING_COLOURS["not surveyed"]) for start, end in gaps]
    for item in {item.finding.id: item for section in sections for item in section.distresses if item.amounts}.values():
        half = item.finding.measures.box[0] / 2000 if item.finding.pieces else 0.15
        sides = (lane.sign * (item.lane_offset_m or 0) + np.array([-half, half])) / road.lanes[lane].lane_m + 0.5
        near, far = top + (bottom - top - 2) * sides.clip(0, 1)
        shapes.append(
            _box(x(item.from_m), near, max(x(item.to_m), x(item.from_m) + 3), far + 2, _BARS[item.finding.name][1])
        )
    for number, (title, colour, quantities) in enumerate(_BARS.values(), 3):
        base, totals = number * row_px - 2, [sum(map(section.total, quantities)) for section in sections]
        most = max(sum(map(section.total, quantities)) for section in road.sections)  # so that all strips compare
        shapes += [
            _text(4, base - row_px / 2, f"{title} {unit_of(quantities[0], road.units)[0]}"),
            ChartShape("line", np.array([[x(start_m), base], [x(end_m), base]]), MUTED),
        ]
        for section, total in zip(sections, totals, strict=True):
            left = x(section.from_m)
            right = x(section.to_m) - seam
            words = amount_words(quantities[0], total, road.units)
            is_labelled = right - left > _LETTER_PX * 5 + 16
            if total:
                edge = right - (_LETTER_PX * 5 + 6) * is_labelled
                shapes.append(_box(left, base - (row_px - 5) * total / most, edge, base, colour, section))
                shapes += [_text(edge + 3, base - 8, words)] * is_labelled
    last_px = -math.inf
    for chainage_m in [start_m, *(section.to_m for section in sections)]:
        if x(chainage_m) - last_px > 64:
            last_px, y = x(chainage_m), height - _AXIS_PX
            shapes += [
                ChartShape("line", np.array([[last_px, y - 2], [last_px, y + 3]]), INK),
                _text(last_px, y + 12, chainage_words(chainage_m, road.units), centred=True),
            ]
    return shapes
