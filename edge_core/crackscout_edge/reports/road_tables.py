"""A road's sections and distresses as CSV, GeoJSON and KML."""

from typing import Literal

from crackscout_edge.reports.road_charts import RATING_COLOURS
from crackscout_edge.reports.road_listings import road_caveats
from crackscout_edge.reports.road_rows import DistressRow, distress_rows, flattened, section_row
from crackscout_edge.reports.road_words import span_words
from crackscout_edge.reports.tables import WRITERS, Layer, Line
from crackscout_edge.roads.sections import RoadSurvey
from crackscout_edge.system.errors import CrackscoutError

RoadFormat = Literal["csv", "geojson", "kml"]
_BESIDE_M = 2.0  # each direction is drawn to its own right, or one would hide the other


def section_file(road: RoadSurvey, format: RoadFormat) -> bytes:
    """Returns the sections as rows, or as lines that are coloured by their rating."""
    if not (road.alignment and road.sections):
        raise CrackscoutError(road_caveats(road)[0].removesuffix("."))
    rows = [flattened(section_row(road, section)) for section in road.sections]
    aside_m = _BESIDE_M * (len({lane.direction for lane in road.lanes}) > 1)
    lines = [
        Line(
            span_words(section.from_m, section.to_m, "metric"),
            road.alignment.stretch(section.from_m, section.to_m, section.lane.sign * aside_m).round(7).tolist(),
            RATING_COLOURS[section.rating],
        )
        for section in road.sections
    ]
    layer = Layer("sections", tuple(rows[0]), ("direction", "rating", "cracking_percent", "surveyed_m"), lines)
    return WRITERS[format](rows, layer)


def distress_file(road: RoadSurvey, format: RoadFormat) -> bytes:
    layer = Layer("distresses", tuple(DistressRow.__annotations__), ("chainage_m", "length_m", "area_m2", "severity"))
    return WRITERS[format](distress_rows(road), layer)
