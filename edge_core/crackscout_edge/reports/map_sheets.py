"""A surface's crack map on paper: one sheet, or an overview and as many parts as keep the numbers readable."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import shapely

from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.arrays import Box, Floats, Image
from crackscout_edge.mapping.coverage import Hole
from crackscout_edge.mapping.crack_map import CrackMap, MappedFinding
from crackscout_edge.mapping.mosaic import Reader, stitch
from crackscout_edge.mapping.surface import Surface
from crackscout_edge.reports import drawing
from crackscout_edge.reports.rows import file_name
from crackscout_edge.reports.templates import PAGE_POINTS
from crackscout_edge.reports.units import area_words, length_words
from crackscout_edge.system.settings import Units

PX_PER_POINT = 2.2
_TALLEST_POINTS, _TALLEST_FOR_ONE_PHOTO, _LEAST_POINTS = 520, 270, 240
_PLATE_PX = 24
_MOST_FINDINGS, _LONGEST = 45, 4.0  # on one sheet; and its width over its height
_MOST_HALVINGS, _MARGIN = 8, 0.04


class Sheet(NamedTuple):
    name: str  # the surface's number, and for a part its own after a point
    xyxy: Box
    findings: Sequence[MappedFinding]  # those that it numbers
    parts: Sequence["Sheet"] = ()


def plan_sheets(surface: Surface, findings: Sequence[MappedFinding]) -> list[Sheet]:
    """Returns the whole surface's sheet, and then its parts if it needs any."""
    whole: Box = 0, 0, *surface.size
    cut = list(_halved(surface, whole, findings, _MOST_HALVINGS))
    if not cut or cut[0][0] == whole:
        return [Sheet(str(surface.number), whole, findings)]
    parts = [Sheet(f"{surface.number}.{place}", *part) for place, part in enumerate(cut, 1)]
    return [Sheet(str(surface.number), whole, (), parts), *parts]


def _halved(
    surface: Surface, xyxy: Box, findings: Sequence[MappedFinding], halvings: int
) -> Iterator[tuple[Box, Sequence[MappedFinding]]]:
    width, height = xyxy[2] - xyxy[0], xyxy[3] - xyxy[1]
    if findings and (not halvings or (len(findings) <= _MOST_FINDINGS and width < _LONGEST * height)):
        yield xyxy, findings
    elif findings:
        axis = int(height > width)
        first, second = list(xyxy), list(xyxy)
        first[axis + 2] = second[axis] = middle = (xyxy[axis] + xyxy[axis + 2]) / 2
        for half, is_beyond in (first, False), (second, True):
            own = [item for item in findings if (item.anchor_on(surface.number)[axis] >= middle) == is_beyond]
            yield from _halved(surface, (half[0], half[1], half[2], half[3]), own, halvings - 1)


def draw_sheet(crack_map: CrackMap, surface: Surface, sheet: Sheet, holes: Sequence[Hole], read: Reader) -> Image:
    """Returns the stitched picture with all the findings that reach into it, and a scale bar below."""
    corners = np.reshape(sheet.xyxy, (2, 2))
    corners = (corners + _MARGIN * np.diff(corners, axis=0).min() * np.array([[-1], [1]])).clip(0, surface.size)
    width, height = corners[1] - corners[0]
    tallest = _TALLEST_POINTS if len(surface.placements) > 1 else _TALLEST_FOR_ONE_PHOTO
    points = min(PAGE_POINTS, tallest * width / height, max(_LEAST_POINTS, width / surface.pixel / 1.5))
    zoom = round(points * PX_PER_POINT) / width
    picture = stitch(surface, tuple(corners.ravel().tolist()), round(width * zoom), read).copy()
    for hole in holes:
        _draw_region(picture, (hole.outline - corners[0]) * zoom, "gap", drawing.WHITE)
    for state, _, region in reversed(crack_map.patterns[surface.number]):
        outline = (np.array(region.exterior.coords) - corners[0]) * zoom
        _draw_region(picture, outline, f"pattern CS{state}", drawing.STATE_COLOURS[state])
    everything = crack_map.on(surface)[::-1]  # the worst on top
    bounds = shapely.bounds([item.shapes[surface.number] for item in everything]).reshape(-1, 4)
    for item in compress(everything, boxes.intersection(np.add(bounds, [0, 0, 1e-6, 1e-6]), corners.ravel()) > 0):
        paths = [(path - corners[0]) * zoom for path in item.paths_on(surface.number)]
        drawing.draw_paths(picture, paths, drawing.STATE_COLOURS[item.finding.condition_state], 2)
    for part in sheet.parts:
        outline = (boxes.outline(np.array(part.xyxy)) - corners[0]) * zoom
        drawing.draw_paths(picture, [outline], drawing.WHITE, 1)
        drawing.draw_plate(
            picture, np.r_[outline[0], outline[0] + drawing.plate_size(part.name, _PLATE_PX)], part.name, drawing.WHITE
        )
    anchors = [(item.anchor_on(surface.number) - corners[0]) * zoom for item in sheet.findings]
    sizes = [drawing.plate_size(str(item.number), _PLATE_PX) for item in sheet.findings]
    plates = drawing.spread_out(anchors, sizes, np.array(picture.shape[1::-1]))
    drawing.draw_paths(
        picture,
        [np.array([at, (box[:2] + box[2:]) / 2]) for at, box in zip(anchors, plates, strict=True)],
        drawing.INK,
        1,
        cased=False,
    )
    for item, box in zip(sheet.findings, plates, strict=True):
        colour = drawing.STATE_COLOURS[item.finding.condition_state]
        look = (colour, drawing.INK) if item.finding.state == "confirmed" else (drawing.WHITE, colour)
        drawing.draw_plate(picture, box, str(item.number), *look)
    picture = np.pad(picture, ((0, _PLATE_PX + 6), (0, 0), (0, 0)), constant_values=255)
    drawing.draw_scale_bar(picture, 1 / zoom, surface.unit, crack_map.units[surface.number], _PLATE_PX)
    return picture


def _draw_region(picture: Image, outline: Floats, words: str, colour: drawing.Colour) -> None:
    drawing.draw_paths(picture, [outline], colour, 2)
    middle, half = outline.mean(axis=0), drawing.plate_size(words, _PLATE_PX) / 2
    drawing.draw_plate(picture, np.r_[middle - half, middle + half], words, colour)


def map_caption(surface: Surface, holes: Sequence[Hole], units: Units) -> str:
    """Returns the sentences below a map's heading: its photos, size, scale and gaps."""
    paths = [file_name(path) for path in surface.paths.values()]
    photos = (
        f"{len(paths):,} {'thermal ' * surface.is_thermal}photos, {paths[0]} to {paths[-1]}" if paths[1:] else paths[0]
    )
    size = " by ".join(length_words(side, surface.unit, units) for side in surface.size)
    scale = f"Scale: {surface.scale_source}." if surface.scale_source else "No scale is known."
    missed = area_words(sum(hole.area for hole in holes), surface.unit, units)
    return f"From {photos}; {size}. {scale}" + f" No sound photo shows the gaps, of {missed} in all." * bool(holes)
