"""A road's pages of the report: its condition, map, strip charts, sections and changes."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import cv2
import numpy as np
from PIL.ImageColor import getrgb

from crackscout_edge.reports.chapter import Chapter, Embed
from crackscout_edge.reports.drawing import as_png
from crackscout_edge.reports.road_charts import INK, MUTED, PAPER, RATING_COLOURS, ChartShape, road_map, strip_chart
from crackscout_edge.reports.road_listings import (
    Listing,
    change_listing,
    condition_words,
    quantity_cells,
    quantity_headings,
    road_caveats,
    section_listing,
)
from crackscout_edge.reports.road_rows import SectionChange, section_row
from crackscout_edge.reports.road_words import distance_words, span_words
from crackscout_edge.reports.templates import PAGE_POINTS, SCREEN_PX_PER_POINT, in_blocks, load_macros
from crackscout_edge.reports.units import tally_words
from crackscout_edge.roads import sections as rules
from crackscout_edge.roads.distresses import LEVELS, QUANTITIES
from crackscout_edge.roads.sections import RoadSurvey

_WIDTH_PX, _MAP_PX, _STRIP_PX, _SHARPNESS = 760, 380, 250, 2
_IN_A_STRIP = 20
_COLOURS = {INK: "#1f2730", MUTED: "#5b6572", PAPER: "#ffffff"}
_GROUND = 243, 244, 246


def road_pages(road: RoadSurvey, changes: Sequence[SectionChange]) -> Chapter:
    """Returns the chapter on a road's sections, with these changes since its previous survey."""
    data = {"sections": [section_row(road, item) for item in road.sections], "changes": list(changes)}
    return Chapter(lambda embed, paper: list(_blocks(road, changes, embed, paper)), data)


def _blocks(road: RoadSurvey, changes: Sequence[SectionChange], embed: Embed, paper: bool) -> Iterator[str]:
    html = load_macros("road.html", swatches=RATING_COLOURS)

    def figure(shapes: list[ChartShape], height_px: int, words: str) -> str:
        width = round(PAGE_POINTS * (1 if paper else SCREEN_PX_PER_POINT))
        return html.picture(embed(_paint(shapes, height_px), "png"), words, width, width * height_px // _WIDTH_PX)

    def table(title: str, listing: Listing) -> Iterator[str]:
        for place, rows in enumerate(in_blocks(listing.rows, paper)):
            yield title * (not place) + html.table(listing.headings, rows)

    heading = html.heading("Condition of the road")
    for words in road_caveats(road):
        heading += html.paragraph(words, "notice")
    if not road.sections:
        yield heading
        return
    along = "the imported alignment" if road.is_imported else "the drive itself"
    heading += html.paragraph(f"Of the lanes driven: {condition_words(road)}. Chainage follows {along}.")
    yield heading + figure(road_map(road, _WIDTH_PX, _MAP_PX), _MAP_PX, "Map of the sections")
    yield from table(html.heading("Quantities by severity", 3), _totals(road))
    for lane, members in groupby(road.sections, lambda section: section.lane):
        own, title = list(members), html.heading(f"Sections, {lane}")
        for strip in (own[start : start + _IN_A_STRIP] for start in range(0, len(own), _IN_A_STRIP)):
            if any(section.surveyed_m for section in strip):
                yield title + figure(strip_chart(road, strip, _WIDTH_PX, _STRIP_PX), _STRIP_PX, "Strip chart")
                title = ""
        rows = [section_row(road, section) for section in own if section.surveyed_m or section.distresses]
        yield from table(title, section_listing(rows, road.units))
        gaps = [span_words(start, end, road.units) for other, start, end in road.not_surveyed() if other == lane]
        yield html.paragraph(f"Not surveyed: {', '.join(gaps)}." if gaps else "All of it was surveyed.")
    if changes:
        title = html.heading(f"Changes since {changes[0]['before']['date']}")
        title += html.paragraph(f"Sections: {tally_words(row['change'] for row in changes)}.")
        changed = [row for row in changes if row["change"] in ("worse", "better")]
        yield from table(title, change_listing(changed, road.units)) if changed else [title]
    yield html.paragraph(_method(road), "quiet")


def _totals(road: RoadSurvey) -> Listing:
    def cells(levels: Sequence[str]) -> list[str]:
        amounts = dict.fromkeys(QUANTITIES, 0.0)
        for (quantity, level), value in (entry for item in road.sections for entry in item.amounts.items()):
            amounts[quantity] += value * (level in levels)
        return quantity_cells(amounts, road.units)

    rows = [*([level, *cells([level])] for level in LEVELS), ["all", *cells(LEVELS)]]
    return Listing(["Severity", *quantity_headings(road.units)], rows)


def _method(road: RoadSurvey) -> str:
    return (
        "Quantities are those of LTPP's Distress Identification Manual, for the lane driven; a number in brackets is a "
        "count. Wheel path and other cracks are longitudinal. Cracks are rated by mean width. Fatigue cracking, "
        "patches and potholes are unrated unless the inspector has rated them. Cracking is the share of the surveyed "
        f"lane taken by fatigue cracking, potholes, and a band of {100 * rules.CRACK_BAND_M:g} cm along each other "
        f"crack. A section is good under {rules.FAIR_FROM_PERCENT}% with no pothole, and poor over "
        f"{rules.POOR_OVER_PERCENT}% or with {rules.POOR_POTHOLES} potholes in {distance_words(100, road.units)}. It "
        "is not rated unless half of it was measured. This rating is no PCI, and ignores rutting and roughness."
    )


def _paint(shapes: Sequence[ChartShape], height_px: int) -> bytes:
    """Returns the shapes as a PNG."""
    sheet = np.full((_SHARPNESS * height_px, _SHARPNESS * _WIDTH_PX, 3), _GROUND, np.uint8)
    for shape in shapes:
        colour = getrgb(_COLOURS.get(shape.colour, shape.colour))
        points = np.rint(_SHARPNESS * shape.points).astype(np.int32)
        if shape.kind == "line":
            cv2.polylines(sheet, [points], False, colour, round(_SHARPNESS * shape.width), cv2.LINE_AA)
        elif shape.kind == "box":
            cv2.rectangle(sheet, points[0].tolist(), points[1].tolist(), colour, cv2.FILLED)
        else:
            words = shape.words.replace("²", "2")
            (width, height), _ = cv2.getTextSize(words, cv2.FONT_HERSHEY_SIMPLEX, 0.8, 1)
            origin = points[0] + [-width // 2 * (shape.kind == "centred text"), height // 3]
            cv2.putText(sheet, words, origin.tolist(), cv2.FONT_HERSHEY_SIMPLEX, 0.8, colour, 1, cv2.LINE_AA)
    return as_png(sheet)
