"""The concrete and masonry elements of AASHTO's Manual for Bridge Element Inspection, and the units of quantities."""

from typing import Literal, NamedTuple

from crackscout_edge.system.settings import Units

MM_PER_FOOT = 304.8
QuantityUnit = Literal["ft", "m", "sq ft", "sq m", "each"]
Measure = Literal["length", "area", "count"]


class StandardElement(NamedTuple):
    name: str
    measure: Measure
    material: str  # names a severity table; none is shipped for masonry


_KINDS: dict[tuple[str, Measure], tuple[int | None, int | None, int | None]] = {  # reinforced, prestressed, masonry
    ("deck", "area"): (12, 13, None),
    ("top flange", "area"): (16, 15, None),
    ("slab", "area"): (38, None, None),
    ("box girder", "length"): (105, 104, None),
    ("open girder", "length"): (110, 109, None),
    ("stringer", "length"): (116, 115, None),
    ("arch", "length"): (144, 143, 145),
    ("floor beam", "length"): (155, 154, None),
    ("column", "count"): (205, 204, None),
    ("pier wall", "length"): (210, None, 213),
    ("abutment", "length"): (215, None, 217),
    ("pile cap or footing", "length"): (220, None, None),
    ("pile", "count"): (227, 226, None),
    ("pier cap", "length"): (234, 233, None),
    ("culvert", "length"): (241, 245, 244),
    ("approach slab", "area"): (321, 320, None),
    ("bridge railing", "length"): (331, None, 334),
}
_MATERIALS = ("Reinforced concrete", "reinforced"), ("Prestressed concrete", "prestressed"), ("Masonry", "masonry")
STANDARD_ELEMENTS = {
    number: StandardElement(f"{words} {kind}", measure, material)
    for (kind, measure), numbers in _KINDS.items()
    for number, (words, material) in zip(numbers, _MATERIALS, strict=True)
    if number
}

# Each unit's measure, and the millimetres along one side of it.
UNITS: dict[QuantityUnit, tuple[Measure, float]] = {
    "ft": ("length", MM_PER_FOOT),
    "m": ("length", 1000),
    "sq ft": ("area", MM_PER_FOOT),
    "sq m": ("area", 1000),
    "each": ("count", 1),
}
_SPELLINGS: dict[QuantityUnit, str] = {
    "ft": "ft feet foot lf linft linearft linearfeet",
    "m": "m metre metres meter meters lm",
    "sq ft": "sqft sf ft2 ft² squarefeet squarefoot squareft",
    "sq m": "sqm sm m2 m² squaremetre squaremetres squaremeter squaremeters",
    "each": "each ea",
}


def unit_named(text: str) -> QuantityUnit | None:
    letters = "".join(filter(str.isalnum, text.casefold()))
    return next((unit for unit, spellings in _SPELLINGS.items() if letters in spellings.split()), None)


def usual_unit(measure: Measure, units: Units) -> QuantityUnit:
    own = [unit for unit, (kind, _) in UNITS.items() if kind == measure]
    return own[0 if units == "us" else -1]
