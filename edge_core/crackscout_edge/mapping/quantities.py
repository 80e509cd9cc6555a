"""An element's quantity in each condition state, as AASHTO element inspection counts it.

Each unit of length or area counts once, over all faces, at its worst state and for one defect. So defects are added
worst first, and each is given only the units that those before it have left.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

import shapely
from typing_extensions import TypedDict

from crackscout_edge.mapping.coverage import covered_by
from crackscout_edge.mapping.crack_map import CrackMap
from crackscout_edge.mapping.members import Face, group_into_members
from crackscout_edge.mapping.surface import Surface
from crackscout_edge.survey.elements import WHOLE_SITE, Elements, element_key
from crackscout_edge.survey.finding import Finding
from crackscout_edge.survey.standard_elements import STANDARD_ELEMENTS, UNITS, Measure, QuantityUnit, usual_unit
from crackscout_edge.system.settings import Units
from crackscout_edge.system.severity import AreaTable

# An open question may end in CS3, so it hides what is milder.
_WORST_FIRST = {4: "CS4", 3: "CS3", None: "undecided", 2: "CS2", 1: "CS1"}
_CRACKING, _PRESTRESSED_CRACKING = 1130, 1110
_PRECEDENCE = (1090, 1080, _PRESTRESSED_CRACKING, _CRACKING, 1120)  # where one unit has two defects in one state
_SLACK = 0.03  # of a unit: a measuring error must not round a crack of 3 ft up to 4
_NEAR = 0.5  # of a unit: patches this close share their units


class QuantityRow(TypedDict):
    """A whole element, or with a `defect` its part that counts for that defect. What is not known is None."""

    site: str
    date: str
    element: str
    number: int | None
    defect: str
    defect_number: int | None
    unit: QuantityUnit
    total: float | None
    CS1: float | None
    CS2: float | None
    CS3: float | None
    CS4: float | None
    undecided: float | None  # awaits a width, or an answer on depth or section loss
    photographed: float | None
    without_scale: int  # findings that could not be counted


class DefectType(NamedTuple):
    name: str
    number: int | None


_Rating = tuple[str, DefectType]  # a state's column, and the defect


def _cracking(name: str, material: str) -> DefectType:
    return DefectType(name, _PRESTRESSED_CRACKING if material == "prestressed" else _CRACKING)


def defect_of(finding: Finding, area_tables: Mapping[str, AreaTable]) -> DefectType:
    """Returns the AASHTO defect that a finding counts for."""
    if finding.kind == "crack":
        return _cracking("Cracking", finding.material)
    table = area_tables.get(finding.name.casefold())
    return DefectType(
        (table and table.defect_name) or finding.name.capitalize(), table.defect_number if table else None
    )


def units_along(shapes: Sequence[shapely.Geometry], unit: float) -> int:
    """Returns the fewest whole units of length, along x, that take in these shapes."""
    count, reached = 0, -math.inf
    for left, _, right, _ in sorted(shapely.bounds(shapely.get_parts(shapes)).tolist()):
        if right > reached + _SLACK * unit:
            start = max(left, reached)
            more = _whole((right - start) / unit)
            count, reached = count + more, start + more * unit
    return count


def units_over(shapes: Sequence[shapely.Geometry], unit: float) -> int:
    """Returns the whole units of area that these shapes take up. A crack takes a band one unit wide."""
    patches = [
        shape if shape.area else shape.simplify(unit / 10).buffer(unit / 2, cap_style="flat") | shape.buffer(unit / 999)
        for shape in shapes
    ]
    parts = shapely.get_parts(shapely.union_all(patches))
    groups = shapely.get_parts(shapely.union_all(shapely.buffer(parts, _NEAR * unit / 2)))
    areas: defaultdict[int, float] = defaultdict(float)
    for group, part in shapely.STRtree(parts).query(groups, "intersects").T.tolist():
        areas[group] += parts[part].area
    return sum(_whole(area / unit**2) for area in areas.values())


def _whole(units: float) -> int:
    return max(1, math.ceil(units - _SLACK))


def _units_of(measure: Measure, shapes: Sequence[shapely.Geometry], unit: float) -> int:
    if not shapes or measure == "count":
        return int(bool(shapes))
    return units_along(shapes, unit) if measure == "length" else units_over(shapes, unit)


def list_quantities(
    crack_map: CrackMap, elements: Elements, units: Units, area_tables: Mapping[str, AreaTable]
) -> list[QuantityRow]:
    """Returns a row for each element, followed by one for each of its defects. `units` is for unphotographed ones."""
    surfaces: dict[str, list[Surface]] = {key: [] for key in elements.names if "quantity" in elements.stated(key)}
    for surface in (surface for surface in crack_map.surfaces if not surface.is_thermal):
        surfaces.setdefault(element_key(surface.element), []).append(surface)
    rows = []
    for key, own in sorted(surfaces.items()):
        values, name = elements.stated(key), elements.names.get(key) or (own and own[0].element) or WHOLE_SITE
        standard = STANDARD_ELEMENTS.get(values.get("number") or 0)
        measure: Measure = standard.measure if standard else "area" if own and own[0].is_level else "length"
        unit = values.get("unit") or usual_unit(measure, crack_map.units[own[0].number] if own else units)
        visit = crack_map.inspection
        common = {"site": visit.site, "date": visit.day, "element": name, "number": values.get("number"), "unit": unit}
        for row in _rows_of(crack_map, own, unit, values.get("quantity"), area_tables):
            rows.append(cast(QuantityRow, {field: (common | row).get(field) for field in QuantityRow.__annotations__}))
    return rows


def _rows_of(
    crack_map: CrackMap,
    surfaces: Sequence[Surface],
    unit: QuantityUnit,
    total: float | None,
    area_tables: Mapping[str, AreaTable],
) -> list[dict[str, object]]:
    """Returns one element's row, and then its defects', without the fields that they share."""
    measure, side = UNITS[unit]
    countable = [surface for surface in surfaces if surface.unit == "mm" or measure == "count"]
    left_out = {item for surface in set(surfaces).difference(countable) for item in crack_map.on(surface)}
    shapes = {each.number: [item.shapes[each.number] for item in crack_map.on(each)] for each in countable}
    amounts, seen = Counter[_Rating](), 0.0
    for faces in group_into_members(countable, measure, total and total * side, shapes):
        amounts.update(_count_member(_rated_shapes(crack_map, faces, area_tables), measure, side))
        seen += _photographed(faces, measure, side)

    states, counted = list(_WORST_FIRST.values()), 0.0
    by_defect: defaultdict[DefectType, dict[str, float]] = defaultdict(lambda: dict.fromkeys(states, 0))
    for state, defect in sorted(amounts, key=_worst_first):
        amount = min(amounts[state, defect], (total or math.inf) - counted)
        by_defect[defect][state], counted = round(amount, 3), counted + amount

    whole: dict[str, object] = {}
    if countable:
        sums = {state: round(sum(own[state] for own in by_defect.values()), 3) for state in states}
        # Findings that could not be counted may lie anywhere, so then nothing is known to be sound.
        sound = round(total - counted + sums["CS1"], 3) if total and not left_out else None
        whole = sums | {"CS1": sound, "photographed": round(min(seen, total or seen), 1)}
    rows = [{"defect": "", "total": total, "without_scale": len(left_out), **whole}]
    for defect in sorted(by_defect, key=_precedence):
        sizes = {**by_defect[defect], "total": round(sum(by_defect[defect].values()), 3)}
        rows.append({"defect": defect.name, "defect_number": defect.number, "without_scale": 0, **sizes})
    return rows


def _precedence(defect: DefectType) -> tuple[int, str]:
    return _PRECEDENCE.index(defect.number) if defect.number in _PRECEDENCE else len(_PRECEDENCE), defect.name


def _worst_first(rating: _Rating) -> tuple[int, tuple[int, str]]:
    return list(_WORST_FIRST.values()).index(rating[0]), _precedence(rating[1])


def _rated_shapes(
    crack_map: CrackMap, faces: Sequence[Face], area_tables: Mapping[str, AreaTable]
) -> dict[_Rating, list[shapely.Geometry]]:
    """Returns the findings and patterns of all a member's faces, on one map."""
    rated = defaultdict(list)
    for face in faces:
        for item in crack_map.on(face.surface):
            rating = _WORST_FIRST[item.finding.condition_state], defect_of(item.finding, area_tables)
            rated[rating].append(face.onto_member(item.shapes[face.surface.number]))
        for state, material, region in crack_map.patterns[face.surface.number]:
            rated[_WORST_FIRST[state], _cracking("Pattern cracking", material)].append(face.onto_member(region))
    return rated


def _count_member(rated: Mapping[_Rating, list[shapely.Geometry]], measure: Measure, side: float) -> dict[_Rating, int]:
    """Returns the units that each rating takes of those that worse ones have left."""
    amounts, shapes, counted = {}, [], 0
    for rating in sorted(rated, key=_worst_first):
        shapes += rated[rating]
        amounts[rating] = max(0, _units_of(measure, shapes, side) - counted)
        counted += amounts[rating]
    return amounts


def _photographed(faces: Sequence[Face], measure: Measure, side: float) -> float:
    """Returns how many units of a member a sound photo shows, on any of its faces."""
    covered = [face.onto_member(covered_by(face.surface, sound_only=True)) for face in faces]
    if not (parts := [part for part in shapely.get_parts(covered) if not part.is_empty]) or measure == "count":
        return float(bool(parts))
    if measure == "length":
        parts = [shapely.box(left, 0, right, side) for left, _, right, _ in shapely.bounds(parts) if left < right]
    return float(shapely.union_all(parts).area / side**2)
