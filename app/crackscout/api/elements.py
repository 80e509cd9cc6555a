"""A site's elements, with the scale, material and units that their frames take from them."""

from collections import Counter, defaultdict
from collections.abc import Collection

from typing_extensions import TypedDict

from crackscout_edge.survey.elements import OWN_ONLY, SCALES, WHOLE_SITE, element_key
from crackscout_edge.survey.scale import why_no_scale
from crackscout_edge.survey.statements import ElementValues as ElementValues
from crackscout_edge.workspace.elements import as_measured, checked_values, load_elements, state_element
from crackscout_edge.workspace.frames import StoredFrame, find_frames
from crackscout_edge.workspace.tags import tag_frames
from crackscout_edge.workspace.workspace import Workspace


class ElementRow(TypedDict):
    name: str  # empty for the whole site
    values: ElementValues  # those set for it
    in_force: ElementValues  # those over the whole site's
    frames: int
    without_scale: dict[str, int]  # frames, by reason
    own_tags: dict[str, int]  # by field: frames whose own tag outranks it
    overruled: list[str]


def list_elements(workspace: Workspace, inspection_id: int) -> list[ElementRow]:
    """Returns a row for the whole site, and one for each element that a frame or a statement names."""
    elements, frames = load_elements(workspace, inspection_id), find_frames(workspace, inspection_id=inspection_id)
    members, names, measured = defaultdict(list), {WHOLE_SITE: WHOLE_SITE}, as_measured(workspace, frames)
    on_ground = _with_ground_plane(frames)
    for stored in frames:
        name = stored.frame.tags.get("element", WHOLE_SITE)
        names.setdefault(key := element_key(name), name)
        needs_none = stored.frame.capture.thermal or stored.frame.id in on_ground
        problem = None if needs_none else why_no_scale(measured[stored.frame.id])
        for group in {WHOLE_SITE, key}:
            members[group].append((problem, _outranked(stored.frame.tags)))
    return [
        {
            "name": name,
            "values": elements.stated(name),
            "in_force": elements.in_force(name),
            "frames": len(members[key]),
            "without_scale": dict(Counter(problem for problem, _ in members[key] if problem)),
            "own_tags": dict(Counter(field for _, fields in members[key] for field in fields)),
            "overruled": list(map(str, elements.overruled(name))),
        }
        for key, name in sorted((elements.names | names).items())
    ]


def set_element(
    workspace: Workspace,
    inspection_id: int,
    name: str,
    values: ElementValues,
    *,
    replace: bool = False,
) -> int:
    """Sets these values of an element, or with an empty `name` of the whole site. None removes one.

    A frame's own tags outrank them. It returns how many of the inspection's frames have such a tag, and with
    `replace` removes those, except a line of known length.
    """
    checked = checked_values(workspace, values)
    given = [field for field, value in checked.items() if value is not None]
    with workspace.writing():
        state_element(workspace, inspection_id, name, checked)
        own = [
            stored
            for stored in _frames_of(workspace, inspection_id, name)
            if _outranked(stored.frame.tags) & set(given)
        ]
        if replace:
            tag_frames(workspace, own, dict.fromkeys(_outranked(given), ""))
    return len(own)


def _with_ground_plane(frames: list[StoredFrame]) -> Collection[str]:
    """Returns the ids of the road frames whose ground plane is their scale."""
    if all(stored.inspection.family != "road" for stored in frames):
        return ()
    from crackscout_edge.pipeline.road_tracking import grounds_of  # with scipy, which a bridge does without

    return grounds_of(frames)


def _frames_of(workspace: Workspace, inspection_id: int, name: str) -> list[StoredFrame]:
    return [
        stored
        for stored in find_frames(workspace, inspection_id=inspection_id)
        if element_key(name) in (WHOLE_SITE, element_key(stored.frame.tags.get("element")))
    ]


def _outranked(tags: Collection[str]) -> set[str]:
    """Returns the fields of an element that these tags of a frame would hide."""
    scales = set(SCALES) - {"known_line"}
    return (set(tags) | (scales if scales.intersection(tags) else set())) & ElementValues.__annotations__.keys() - {
        "units",
        *OWN_ONLY,
    }
