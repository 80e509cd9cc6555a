"""An element's scale, material and units as they are typed."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from crackscout import CrackscoutError, ElementRow, ElementValues, Workspace, list_elements, set_element
from crackscout.parsing import parse_positive
from crackscout.phrases import describe_missing_scale

SCALE_KINDS = {  # the field that each sets, and its factor
    "metres from the surface": ("standoff_m", 1.0),
    "feet from the surface": ("standoff_m", 0.3048),
    "millimetres to a pixel": ("mm_per_px", 1.0),
}
_METRES, _FEET, _MM_PER_PX = SCALE_KINDS
_CHOSEN, _AMOUNTS = ("face", "material", "units", "unit"), ("number", "quantity")


class TypedElement(NamedTuple):
    """An element's fields as text. It leaves the empty ones to the whole site, or to its frames."""

    scale: str
    scale_kind: str
    focal_35mm: str
    face: str
    material: str
    units: str
    unit: str
    number: str
    quantity: str

    @classmethod
    def of(cls, row: ElementRow, default_units: str) -> "TypedElement":
        values: Mapping[str, Any] = row["values"]
        distance = _FEET if (row["in_force"].get("units") or default_units) == "us" else _METRES
        field, factor = SCALE_KINDS[kind := _MM_PER_PX if "mm_per_px" in values else distance]
        scale, focal = values.get(field), values.get("focal_35mm")
        words = (values.get(name, "") for name in _CHOSEN)
        amounts = (f"{values[name]:.10g}" if name in values else "" for name in _AMOUNTS)
        return cls(f"{scale / factor:g}" if scale else "", kind, f"{focal:g}" if focal else "", *words, *amounts)

    def changes_from(self, before: "TypedElement") -> ElementValues:
        """Returns only what was changed, so that another person's word on the other fields stands."""
        changes: Any = {
            name: getattr(self, name) or None
            for name in (*_CHOSEN, *_AMOUNTS)
            if getattr(self, name) != getattr(before, name)
        }
        if self.number and not self.number.isdecimal():
            raise CrackscoutError(f"an element's number is a whole number, such as 210, not {self.number!r}")
        if self.quantity and parse_positive(self.quantity, "the total") and not self.unit:
            raise CrackscoutError("choose the unit of the total")
        if self.focal_35mm != before.focal_35mm:
            changes["focal_35mm"] = parse_positive(self.focal_35mm, "the focal length") if self.focal_35mm else None
        if self.scale != before.scale or (self.scale and self.scale_kind != before.scale_kind):
            field, factor = SCALE_KINDS[self.scale_kind]
            scale = round(factor * parse_positive(self.scale, "the scale"), 6) if self.scale else None
            changes |= {"standoff_m": None, "mm_per_px": None, field: scale}
        return changes


def save_elements(workspace: Workspace, inspection_id: int, changes: Mapping[str, ElementValues], replace: bool) -> str:
    """Sets each named element's values, all or none. Returns words for what is still lacking."""
    with workspace.writing():
        for name, values in changes.items():
            set_element(workspace, inspection_id, name, values, replace=replace)
    return f"Saved. {describe_missing_scale(list_elements(workspace, inspection_id))}".strip()
