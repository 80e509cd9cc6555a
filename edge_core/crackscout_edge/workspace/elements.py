"""Statements about a site's elements.

Each is filed under an inspection, which it follows if that is moved whole. It travels with any one of its frames.
"""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import TypeAdapter, ValidationError

from crackscout_edge.ingest.frame import Frame
from crackscout_edge.survey.elements import OF_ONE_VISIT, WHOLE_SITE, Elements, ElementStatement, element_key
from crackscout_edge.survey.inspection import Inspection, site_key
from crackscout_edge.survey.scale import SURFACE_TAG
from crackscout_edge.survey.standard_elements import STANDARD_ELEMENTS, UNITS, unit_named
from crackscout_edge.survey.statements import LONGEST_ELEMENT_NAME, ElementEdit, ElementValues, succession
from crackscout_edge.system.errors import CrackscoutError, first_problem
from crackscout_edge.workspace import revisions
from crackscout_edge.workspace.frames import LOCAL, StoredFrame, find_frame
from crackscout_edge.workspace.surfaces import surface_scales
from crackscout_edge.workspace.surveyed_frames import mark_stale
from crackscout_edge.workspace.tags import checked_tags
from crackscout_edge.workspace.workspace import Workspace

_VALUES = TypeAdapter(ElementValues)
_SAME_SITE = "(select id from inspections where site = (select site from inspections where id = ?1))"


def load_elements(workspace: Workspace, inspection_id: int | None) -> Elements:
    rows = workspace.sql(
        f"""select id, hops, content, device from element_statements cross join revisions on id = revision_id
        where inspection_id = ?1 or not of_one_visit and inspection_id in {_SAME_SITE} order by revisions.rowid""",
        inspection_id,
    )
    said = []
    for number, hops, text, device in rows:
        revision = revisions.Revision.model_validate_json(text)
        assert isinstance(revision.body, ElementEdit)
        [statement] = revisions.as_statements([revisions.Entry(number, hops, revision)])
        said.append(ElementStatement(revision.body.name, device, statement))
    return Elements(said)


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
        first = workspace.value("select min(id) from frames where inspection_id = ?", inspection_id)
        if not (carrier := find_frame(workspace, first or "")):
            raise CrackscoutError("that inspection has no frames")
        elements = load_elements(workspace, inspection_id)
        _check_unit(elements.stated(name) | values)
        for of_one_visit in False, True:  # apart, since only a scale goes when its inspection is forgotten
            part: Any = {field: value for field, value in values.items() if (field in OF_ONE_VISIT) == of_one_visit}
            if part:
                earlier = [statement for field in part for statement in elements.statements_on(name, field)]
                edit = ElementEdit(inspection=carrier.inspection, name=name, values=part, **succession(earlier, part))
                file_statement(
                    workspace, revisions.write(workspace, carrier.frame.id, edit, None), edit, carrier, LOCAL
                )


def _check_unit(values: ElementValues) -> None:
    """Refuses a quantity without a unit.

    A total in an unstated unit would change its meaning with the `units` setting.
    """
    standard = STANDARD_ELEMENTS.get(values.get("number") or 0)
    if values.get("quantity") and not values.get("unit") and not (standard and standard.measure == "count"):
        raise CrackscoutError(f"a quantity needs its unit: {', '.join(UNITS)}")


def file_statement(
    workspace: Workspace, revision_id: str, edit: ElementEdit, carrier: StoredFrame, device: str
) -> None:
    """Files a statement under the inspection that it names or, if that has been moved, under its frame's."""
    inspection_id = _number_of(workspace, edit.inspection) or carrier.inspection_id
    of_one_visit = bool(edit.values.keys() & OF_ONE_VISIT)
    row = revision_id, inspection_id, of_one_visit, device
    if workspace.sql("insert or ignore into element_statements values (?, ?, ?, ?)", *row).rowcount:
        frames = workspace.sql(
            f"""select id, json_extract(record, '$.tags.element') from frames
            where inspection_id in {"(?1)" if of_one_visit else _SAME_SITE}""",
            inspection_id,
        )
        key = element_key(edit.name)
        mark_stale(workspace, [frame_id for frame_id, own in frames if key in (WHOLE_SITE, element_key(own))])


def _number_of(workspace: Workspace, inspection: Inspection) -> int | None:
    return workspace.value(
        """select inspections.id from inspections join sites on sites.name = site where (key, family, date) = (?, ?, ?)
        and exists (select 1 from frames where inspection_id = inspections.id)""",
        *(site_key(inspection.site), inspection.family, inspection.date.isoformat()),
    )


def spare_elements(workspace: Workspace, inspection_id: int) -> None:
    """Before an inspection is forgotten, hands what stays true of its site's elements to the frames that remain."""
    rows = workspace.sql(
        """select revision_id, (
            select min(frames.id) from frames join inspections on inspections.id = frames.inspection_id
            where frames.inspection_id != ?1 and site = (select site from inspections where id = filed.inspection_id)
            and (frames.inspection_id = filed.inspection_id or not of_one_visit)
        ) from element_statements as filed cross join revisions on revisions.id = revision_id
        where inspection_id = ?1 or frame_id in (select id from frames where frames.inspection_id = ?1)""",
        inspection_id,
    ).fetchall()
    workspace.sql_many("delete from revisions where id = ?", [row[:1] for row in rows if not row[1]])
    for statement in (
        "update revisions set frame_id = ?2 where id = ?1",
        "update deliveries set frame_id = ?2 where (kind, item_id) = ('revision', ?1)",
        "update element_statements set inspection_id = (select inspection_id from frames where id = ?2) "
        "where revision_id = ?1",
    ):
        workspace.sql_many(statement, [row for row in rows if row[1]])
