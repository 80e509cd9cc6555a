"""Pattern (map) cracking: where cracks lie so close together that AASHTO rates their spacing, whatever their width."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import shapely

from crackscout_edge.survey.finding import Finding
from crackscout_edge.survey.standard_elements import MM_PER_FOOT
from crackscout_edge.system.severity import SHIPPED_TABLES, SeverityTable

SPACING_MM = {3: MM_PER_FOOT, 2: 3 * MM_PER_FOOT}  # by condition state: heavy and moderate pattern cracking
_CONCRETES = "reinforced", "prestressed"
_LEAST_SIDE = 1.5  # spacings; a smaller patch is a fork, or a scrap between two cracks


class Pattern(NamedTuple):
    condition_state: int
    material: str
    shape: shapely.Polygon


def rated_by_spacing(tables: Mapping[str, SeverityTable]) -> frozenset[str]:
    """Returns the materials whose table is AASHTO's. An owner's own table rates widths alone."""
    return frozenset(name for name in _CONCRETES if tables.get(name) == SHIPPED_TABLES[name])


def find_patterns(cracks: Sequence[tuple[Finding, shapely.Geometry]], material: str) -> Iterator[Pattern]:
    """Yields the patterns among one surface's cracks of a material. An engineer's milder rating keeps a crack out."""
    for state, spacing in SPACING_MM.items():
        lines = [
            shape
            for item, shape in cracks
            if item.material == material and not (item.stated_severity and (item.condition_state or 0) < state)
        ]
        yield from (Pattern(state, material, region) for region in cracked_closer_than(lines, spacing))


def cracked_closer_than(cracks: Sequence[shapely.Geometry], spacing: float) -> list[shapely.Polygon]:
    """Returns the regions in which no circle of diameter `spacing` fits between the cracks.

    A closing fills the gaps narrower than that. An opening then drops each strip between just two cracks, so a pair,
    or one crack that two photos show a little apart, is no pattern.
    """
    if not cracks:
        return []
    near = shapely.union_all(shapely.buffer(shapely.simplify(cracks, spacing / 50), spacing / 2, quad_segs=4))
    regions = shapely.get_parts(near.buffer(-spacing, 4).buffer(spacing / 2, 4))
    return [region for region in regions if region.area >= (_LEAST_SIDE * spacing) ** 2]
