"""What people say about frames and findings, field by field, and whose word stands. No clock decides."""

from __future__ import annotations

import datetime
from collections.abc import Collection, Iterable, Mapping
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import Field, NonNegativeInt
from typing_extensions import TypedDict

from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.geometry.arrays import Box, Floats
from crackscout_edge.inference.manifest import FamilyName
from crackscout_edge.inference.second_look.appearance import Impression, pooled
from crackscout_edge.ingest.capture import Capture
from crackscout_edge.survey.inspection import Inspection, SiteName
from crackscout_edge.survey.packing import POINT, FindingId, Key, Packed, Points, Stations
from crackscout_edge.survey.standard_elements import QuantityUnit
from crackscout_edge.system.files import Digest
from crackscout_edge.system.settings import Units

State = Literal["unreviewed", "confirmed", "rejected"]
Note = Annotated[str, Field(max_length=10_000)]
Gauge = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Severity = Annotated[str, Field(max_length=40)]
_Size = Annotated[float, Field(ge=1e-4, le=1e4)]

LONGEST_ELEMENT_NAME = 200
TAG = "tag "  # followed by its name, each tag is a field of its own
_LONGEST_STEP_PX = 25
_UNSAID: Mapping[str, Any] = {"state": None, "note": "", "gauged_width_mm": None, "severity": None}


class Anchor(Packed):
    """An outline in one frame that a person has tied to a finding."""

    frame_id: Digest
    shape: Annotation
    by_model: bool = False
    impression: Impression | None = None  # of a detection that was rejected before it was a finding


class Spot(NamedTuple):
    frame_id: str
    x: float
    y: float


class Outline(NamedTuple):
    """An anchor in force."""

    finding_id: str
    anchor: Anchor
    is_rejection: bool


class Place(Packed):
    """Where a finding lies in one frame."""

    frame_id: Digest
    key: Key | None  # of the sighting, which settles the matter wherever that very sighting exists
    kind: str | None
    xyxy: Box
    line: Points = b""  # along its centre line; none for a defect that is no line


class Seen(Place):
    """One view of a finding as it was when someone spoke of it, so that their word outlives any model."""

    key: Key
    kind: str
    name: str
    probability: float | None = None  # the detector's
    impression: Impression | None = None
    stations: Stations = b""  # those that counted towards its size
    all_stations: NonNegativeInt = 0  # how many it had
    branches: NonNegativeInt = 0
    area_px: NonNegativeInt = 0

    def paths(self) -> list[Floats]:
        """Returns its line, cut where it leaps from one branch to the next."""
        points = np.frombuffer(self.line, POINT).astype(float)
        leaps = np.flatnonzero(np.hypot(*np.diff(points, axis=0).T) > _LONGEST_STEP_PX) + 1
        return np.split(points, leaps) if len(points) else []


class Review(TypedDict, total=False):
    """The fields of a finding that change none of its geometry."""

    state: State
    note: Note
    gauged_width_mm: Gauge | None
    severity: Severity | None


class FindingValues(Review, total=False):
    outlines: tuple[Anchor, ...]  # from adding, splitting or merging; none once it is merged into another
    width_at: Spot | None  # where its width is read; None: where it is greatest


class FrameValues(TypedDict, total=False):
    site: tuple[SiteName, FamilyName]
    date: datetime.date
    capture: Capture  # its time and position, from a track
    tags: dict[str, str]  # an empty value removes its tag


class ElementValues(TypedDict, total=False):
    """What an element is, and what its frames take from it. None removes a value."""

    number: Annotated[int, Field(ge=1, le=99_999)] | None  # AASHTO's, or the owner's own
    unit: QuantityUnit | None
    quantity: Annotated[float, Field(ge=0.01, le=1e8)] | None  # its total, in `unit`
    material: Annotated[str, Field(max_length=200)] | None  # names a severity table
    units: Units | None  # in which its findings are given
    mm_per_px: _Size | None
    standoff_m: _Size | None
    focal_35mm: _Size | None
    face: Literal["vertical", "horizontal"] | None


class Edit(Packed):
    replaces: tuple[Digest, ...] = ()  # earlier statements, in the fields that this one sets
    generation: int = Field(default=0, ge=0, lt=1 << 31)  # one more than the highest of those


class FindingEdit(Edit):
    kind: Literal["finding"] = "finding"
    finding_id: FindingId
    values: FindingValues
    seen: tuple[Seen, ...] = ()

    @property
    def example(self) -> tuple[str, Impression] | None:
        """The kind of defect that it is about, and the second look's impression of that."""
        if impression := pooled([(view.impression, view.all_stations) for view in self.seen if view.impression]):
            return self.seen[0].kind, impression
        return next(((at.shape.name, at.impression) for at in self.values.get("outlines", ()) if at.impression), None)


class Retraction(Packed):
    """Takes back a statement about a finding, which from then on counts as never made."""

    kind: Literal["retraction"] = "retraction"
    revision_id: Digest


class FrameEdit(Edit):
    kind: Literal["frame"] = "frame"
    values: FrameValues


class ElementEdit(Edit):
    kind: Literal["element"] = "element"
    inspection: Inspection
    name: str = Field(max_length=LONGEST_ELEMENT_NAME)  # empty for the whole site
    values: ElementValues


class Verdict(Packed):
    """Format 1's statement about a finding, which repeats every field. It is only read."""

    kind: Literal["verdict"] = "verdict"
    finding_id: FindingId
    anchors: tuple[Anchor, ...]
    state: State = "unreviewed"
    note: Note = ""
    gauged_width_mm: Gauge | None = None
    severity: Severity | None = None

    def changes_from(self, parent: Verdict | None) -> dict[str, Any]:
        """Returns what its author really said: the fields that differ from the verdict that it replaced."""
        if not self.anchors:  # the finding that absorbed it repeats all that was said
            return {**_UNSAID, "outlines": ()}
        before = parent or Verdict(finding_id=self.finding_id, anchors=())
        values = {name: getattr(self, name) for name in _UNSAID if getattr(self, name) != getattr(before, name)}
        if self.anchors != before.anchors or (self.state == "rejected") != (before.state == "rejected"):
            values["outlines"] = self.anchors
        return values


class Statement(NamedTuple):
    """A revision, as the fields that it sets."""

    id: str
    hops: int  # the links that it has crossed on the way here: 0 if it was made here
    author: str
    origin: str
    values: Mapping[str, Any]
    replaces: frozenset[str]
    generation: int
    seen: tuple[Seen, ...] = ()


class Overruled(NamedTuple):
    """A value that someone gave a field, on which another person's word stands."""

    field: str
    value: str
    author: str
    origin: str

    def __str__(self) -> str:
        return f"{self.author} on {self.origin} gave {self.field.replace('_', ' ')} {self.value!r}"


def strongest_state(states: Iterable[State]) -> State:
    """Returns the state of a finding that is made of parts in these states, so that no rejection hides a defect."""
    return min(states, key=("confirmed", "unreviewed", "rejected").index)


def fields_of(values: FrameValues) -> dict[str, Any]:
    """Returns a frame's values with each tag as a field of its own."""
    tags = {TAG + name: value for name, value in values.get("tags", {}).items()}
    return {name: value for name, value in values.items() if name != "tags"} | tags


def standing(statements: Iterable[Statement], field: str) -> list[Statement]:
    """Returns the statements on a field that none replaces: the office's first, then the most revised, then by id."""
    speaking = [statement for statement in statements if field in statement.values]
    replaced = {earlier for statement in speaking for earlier in statement.replaces}
    heads = (statement for statement in speaking if statement.id not in replaced)
    return sorted(heads, key=lambda statement: (statement.hops, -statement.generation, statement.id))


def succession(earlier: Collection[Statement], fields: Iterable[str]) -> dict[str, Any]:
    """Returns `replaces` and `generation` for a new statement on these fields.

    It replaces only statements made here, so that a crew's value stays visible beside the office's. It names
    them all, since a later one may have stayed behind with frames that were moved to another inspection.
    """
    replaced = {each.id for field in fields for each in earlier if field in each.values and each.hops == 0}
    return {
        "replaces": tuple(sorted(replaced)),
        "generation": 1 + max((each.generation for each in earlier), default=-1),
    }


def overruled(heads: Iterable[Statement], field: str, value: object) -> list[Overruled]:
    """Returns the standing statements on a field whose value is not the one in force."""
    return [
        Overruled(field, _in_words(head.values[field]), head.author, head.origin)
        for head in heads
        if head.values[field] not in (value, None) and not (field == "note" and head.values[field] in str(value))
    ]


def _in_words(value: object) -> str:
    if isinstance(value, Capture):
        return f"{value.lat}, {value.lon}"
    if isinstance(value, Spot):
        return f"{value.x:.0f} {value.y:.0f}"
    return str(value[0] if isinstance(value, tuple) else value)
