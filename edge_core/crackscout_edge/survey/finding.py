"""A finding: one physical defect, with its measures and what people have said of it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from crackscout_edge.geometry.arrays import Box
from crackscout_edge.inference.second_look.appearance import Impression
from crackscout_edge.inference.second_look.heads import LIKELY
from crackscout_edge.selection.morphology import Orientation
from crackscout_edge.survey.statements import Overruled, Spot, State
from crackscout_edge.system.settings import Settings
from crackscout_edge.system.severity import ALLIGATOR, AreaTable, SeverityTable, condition_state_of

ChangeKind = Literal["new", "grown", "unchanged", "not found", "not seen"]


class Width(NamedTuple):
    best: float | None  # None below what the resolution supports: then it is only narrower than `high`
    low: float
    high: float


class Position(NamedTuple):
    lat: float
    lon: float
    alt_m: float | None
    of: Literal["camera", "defect"]


class View(NamedTuple):
    """A finding as one frame shows it."""

    frame_id: str
    path: str
    keys: tuple[int, ...]  # of its sightings there, the largest first
    xyxy: Box


class Piece(NamedTuple):
    """Part of a road's defect, in metres ahead of one frame's camera and to the right of the lane's centre."""

    frame_id: str
    near_m: float
    far_m: float
    left_m: float
    right_m: float
    length_m: float
    area_m2: float


class Chainage(NamedTuple):
    from_m: float
    to_m: float
    direction: str
    section_from_m: float | None


@dataclass(frozen=True)
class Measures:
    """A finding's sizes, all in one unit."""

    unit: Literal["mm", "px"]
    scale_source: str | None
    length: float | None  # along the centre line, branches included; None unless it is a traced crack
    box: tuple[float, float]  # across and down, in the view that shows the most of it
    mean_width: Width | None
    max_width: Width | None
    widest_at: Spot | None
    area: float | None = None  # of an outlined defect that is no crack, in the view that shows the most of it
    width_was_moved: bool = False  # a person chose `widest_at`, and `max_width` is the width there


@dataclass(frozen=True)
class Finding:
    """One physical defect in one inspection, over all the frames that show it."""

    id: str
    other_ids: tuple[str, ...]  # of findings that proved to be part of this one; each still finds it
    name: str
    kind: str
    state: State
    note: str
    gauged_width_mm: float | None
    stated_severity: str | None
    overruled: tuple[Overruled, ...]
    outvoted: bool  # most of the equally good views of this place show nothing, and nobody has reviewed it
    probability: float | None  # the second look's, or the detector's where there is none
    measures: Measures
    why_in_pixels: str | None
    orientation: Orientation | None  # in the picture
    branches: int
    position: Position | None
    material: str
    element: str | None
    views: int
    best_view: View
    impression: Impression | None = field(repr=False)
    is_open: bool  # nobody has spoken for it or against it, so the second look decides
    pieces: tuple[Piece, ...] = ()  # of a defect on a road's ground plane
    outline_key: str = field(default="", repr=False)  # differs whenever it is found or drawn otherwise
    spoken_of: tuple[str, ...] = field(default=(), repr=False, compare=False)  # the fields set in this inspection
    first_id: str | None = None  # in the first of the site's inspections that had it, once this one is compared
    change: ChangeKind | None = None  # since the previous inspection, as last compared
    chainage: Chainage | None = None  # on a road, in lists and reports; not stored, since the alignment may change
    # These are not stored, since the tables are settings.
    suggested_severity: str | None = None
    counted_severity: str | None = None  # the one state that it counts in: as stated, or else the likeliest
    condition_state: int | None = None  # the same, from 1 to 4
    question: str | None = None  # what the engineer must answer before it has one

    @property
    def site_id(self) -> str:
        """The id under which its site knows it, and which lists and reports print."""
        return self.first_id or self.id

    @property
    def severity(self) -> str | None:
        return None if self.doubtful else self.stated_severity or self.suggested_severity

    @property
    def is_reported(self) -> bool:
        return self.state != "rejected" and not self.outvoted and not self.doubtful

    @property
    def is_unlikely(self) -> bool:
        """Whether the second look takes it for no defect, and nobody has said otherwise."""
        return self.is_open and self.impression is not None and (self.probability or 0) < LIKELY

    @property
    def doubtful(self) -> bool:
        """Whether it is counted as doubtful. An outvoted one is counted as outvoted, however unlikely."""
        return self.is_unlikely and not self.outvoted

    def rated_by(self, settings: Settings) -> Finding:
        """Returns it with the severity that its gauged or measured width suggests, or else its size."""
        measures, is_scaled = self.measures, self.measures.unit == "mm"
        table: SeverityTable | AreaTable | None = None
        suggested = likeliest = question = None
        if self.kind != "crack" and (table := settings.area_severity.get(self.name.casefold())):
            suggested, question = table.suggest_or_ask(max(measures.box) if is_scaled else None)
            likeliest = None if question else suggested
        elif self.kind == "crack" and self.name != ALLIGATOR and (table := settings.severity.get(self.material)):
            width = (
                measures.mean_width if table.width == "mean" and not measures.width_was_moved else measures.max_width
            )
            if gauged := self.gauged_width_mm:
                suggested = likeliest = table.state_of(gauged)
            elif width and is_scaled:
                suggested, likeliest = table.suggest(width.low, width.high), table.state_of(width.best or width.high)
                if self.pieces and width.best is None and suggested != likeliest:  # a road's pixels are coarse
                    suggested = likeliest = None
        return replace(
            self,
            suggested_severity=suggested,
            counted_severity=self.stated_severity or likeliest,
            condition_state=condition_state_of(self.stated_severity or likeliest, table.states if table else ()),
            question=None if self.stated_severity else question,
        )


def urgency(finding: Finding) -> tuple[object, ...]:
    """Sorts rejected findings last, and otherwise the widest, then the longest or largest, first."""
    measures, gauged = finding.measures, finding.gauged_width_mm
    width = gauged or (measures.max_width.best if measures.max_width else None) or 0
    return (
        finding.state == "rejected",
        measures.unit != "mm" and not gauged,
        -width,
        -(measures.length or 0),
        -(measures.area or 0),
        finding.id,
    )
