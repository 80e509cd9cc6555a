"""What people have said of a site's elements, and what its frames take from that."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import TypeAdapter, ValidationError

from crackscout_edge.ingest.frame import Frame
from crackscout_edge.survey.elements import OF_ONE_VISIT, Elements, ElementStatement
from crackscout_edge.survey.scale import SURFACE_TAG
from crackscout_edge.survey.standard_elements import STANDARD_ELEMENTS, UNITS, unit_named
from crackscout_edge.survey.statements import LONGEST_ELEMENT_NAME, ElementEdit, ElementValues, succession
from crackscout_edge.system.errors import CrackscoutError, first_problem
from crackscout_edge.workspace.frames import StoredFrame
from crackscout_edge.workspace.site_statements import carrier_of, statements_in_force, write_statement
from crackscout_edge.workspace.surfaces import surface_scales
from crackscout_edge.workspace.tags import checked_tags
from crackscout_edge.workspace.workspace import Workspace

_VALUES = TypeAdapter(ElementValues)


def load_elements(workspace: Workspace, inspection_id: int | None) -> Elements:
    return Elements(
        ElementStatement(body.name, device, statement)
        for body, device, statement in statements_in_force(workspace, "element", inspection_id)
        if isinstance(body, ElementEdit)
    )


def as_stated(workspace: Workspace, frames: list[StoredFrame]) -> dict[str, Frame]:
    """Returns these frames by id, each with its element's scale and material where it has none of its own."""
    elements = {number: load_elements(workspace, number) for number in {item.inspection_id for item in frames}}
    return {item.frame.id: elements[item.inspection_id].applied_to(item.frame, item.origin) for item in frames}


def as_measured(workspace: Workspace, frames: list[StoredFrame]) -> dict[str, Frame]:
    """Returns what `as_stated` does, with the scale that a frame takes from its surface."""
    stated = as_stated(workspace, frames)
    for key, scale in surface_scales(workspace, stated).items():
        stated[key] = stated[key].model_copy(update={"tags": stated[key].tags | {SURFACE_TAG: scale}})
    return stated


def checked_values(workspace: Workspace, values: Mapping[str, object]) -> ElementValues:
    """Returns values as they are stored, also from text as it was typed. An empty one removes its field."""
    typed = checked_tags(workspace, {name: "" if value is None else str(value) for name, value in values.items()})
    if unknown := typed.keys() - ElementValues.__annotations__.keys():
        raise CrackscoutError(f"an element has {', '.join(ElementValues.__annotations__)}, and no {min(unknown)!r}")
    given = {
        name: (text.replace(",", ".") if name in (*OF_ONE_VISIT, "quantity") else text).casefold() or None
        for name, text in typed.items()
    }
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d*)?", quantity := typed.get("quantity", "")):
        raise CrackscoutError(f"the comma in {quantity} may mark thousands or decimals; write it with none, or a point")
    if unit := given.get("unit"):
        given["unit"] = unit_named(unit) or unit
    if all(scales := (given.get("mm_per_px"), given.get("standoff_m"))):
        raise CrackscoutError("give mm_per_px or standoff_m, not both")
    try:
        return _VALUES.validate_python({"mm_per_px": None, "standoff_m": None} | given if any(scales) else given)
    except ValidationError as error:
        raise CrackscoutError(first_problem(error)) from error


def state_element(workspace: Workspace, inspection_id: int, name: str, values: ElementValues) -> None:
    """Records what a person says of some of an element's fields. Its other fields stay as they are."""
    if len(name := " ".join(name.split())) > LONGEST_ELEMENT_NAME:
        raise CrackscoutError(f"an element's name has at most {LONGEST_ELEMENT_NAME} characters")
    with workspace.writing():
        carrier, elements = carrier_of(workspace, inspection_id), load_elements(workspace, inspection_id)
        _check_unit(elements.stated(name) | values)
        for of_one_visit in False, True:  # apart, since only a scale goes when its inspection is forgotten
            part: Any = {field: value for field, value in values.items() if (field in OF_ONE_VISIT) == of_one_visit}
            if part:
                earlier = [statement for field in part for statement in elements.statements_on(name, field)]
                edit = ElementEdit(inspection=carrier.inspection, name=name, values=part, **succession(earlier, part))
                write_statement(workspace, edit, carrier)


def _check_unit(values: ElementValues) -> None:
    """Refuses a quantity without a unit.

    A total in an unstated unit would change its meaning with the `units` setting.
    """
    standard = STANDARD_ELEMENTS.get(values.get("number") or 0)
    if values.get("quantity") and not values.get("unit") and not (standard and standard.measure == "count"):
        raise CrackscoutError(f"a quantity needs its unit: {', '.join(UNITS)}")
