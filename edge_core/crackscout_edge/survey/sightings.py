"""A sighting is one defect in one frame, from the model, a label or a person's own outline."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.geometry.arrays import Bools, Box
from crackscout_edge.inference.classes import Classes
from crackscout_edge.inference.prediction import Detection
from crackscout_edge.inference.second_look.appearance import Impression
from crackscout_edge.labels.label import Label
from crackscout_edge.survey.fragments import separate_stretches
from crackscout_edge.survey.packing import POINT, STATION, shape_key
from crackscout_edge.survey.statements import Outline, Seen
from crackscout_edge.survey.tracing import Trace

Source = Literal["seen", "model", "label", "outline"]  # "seen": what a statement kept of a sighting that is gone
AUTHORITY = {source: rank for rank, source in enumerate(get_args(Source))}

_BOXED_PIXELS = 200  # of a mask, or half of it, make it the outline of what a box holds
_STATIONS_TO_A_POINT = 3
_NONE = Trace.empty()


@dataclass(frozen=True)
class Sighting:
    key: int
    frame_id: str
    name: str
    kind: str  # sightings of one kind can be the same defect, even if a turn of the camera changed their class
    xyxy: Box
    source: Source
    trace: Trace  # empty for a defect that is no line, or has only a box
    probability: float | None = None  # the detector's
    impression: Impression | None = None  # the second look's
    area_px: int = 0  # of its mask, unless it is a crack
    by_model: bool = False  # the model drew it, so other views can outvote it
    boxed: bool = False  # a label says that a defect is here, and leaves its outline to the model
    owners: tuple[str, ...] = ()  # the findings that people have tied this outline to
    is_rejection: bool = False  # it was outlined in order to reject it
    from_original: bool = True  # otherwise it was traced without the pixels, and has no widths
    seen: Seen | None = None  # what it is made from, if its source is "seen"

    @property
    def stations(self) -> int:
        return len(self.trace.xy)

    def as_seen(self, counted: Bools) -> Seen:
        if self.seen:
            return self.seen
        line = self.trace.xy[::_STATIONS_TO_A_POINT].round().clip(0, 65535)
        return Seen(
            frame_id=self.frame_id,
            key=self.key,
            kind=self.kind,
            xyxy=self.xyxy,
            line=line.astype(POINT.base).tobytes(),
            name=self.name,
            probability=self.probability,
            impression=self.impression,
            stations=pack_trace(self.trace, counted),
            all_stations=self.stations,
            branches=self.trace.branches,
            area_px=self.area_px,
        )

    @classmethod
    def of_seen(cls, seen: Seen) -> Sighting:
        trace = unpack_trace(seen.stations, seen.branches)
        return cls(
            seen.key,
            seen.frame_id,
            seen.name,
            seen.kind,
            seen.xyxy,
            "seen",
            trace,
            seen.probability,
            seen.impression,
            area_px=seen.area_px,
            seen=seen,
        )


def pack_trace(trace: Trace, chosen: Bools | slice = slice(None)) -> bytes:
    table = np.empty(len(trace.xy), STATION)
    table["xy"], table["step"], table["widths"] = trace.xy, trace.step, trace.widths
    return table[chosen].tobytes()


def unpack_trace(content: bytes, branches: int) -> Trace:
    table = np.frombuffer(content, STATION)
    return Trace(table["xy"].astype(float), table["step"].astype(float), table["widths"].astype(float), branches)


def leaves_outline_to_model(annotation: Annotation, detections: Iterable[Detection]) -> bool:
    """Whether a label's annotation only says where a defect is: a box, or the model's own mask accepted as it was."""
    return annotation.mask is None or any(annotation.mask == detection.mask for detection in detections)


def list_sightings(
    frame_id: str, detections: Sequence[Detection], label: Label | None, outlines: Iterable[Outline], classes: Classes
) -> list[tuple[Sighting, Annotation]]:
    """Returns a frame's sightings, not yet traced, each with its shape."""
    found: dict[int, tuple[Sighting, Annotation]] = {}

    def add(shape: Annotation, source: Source) -> Sighting:
        key, kind = shape_key(frame_id, shape), classes.kind_of(shape.name)
        area = shape.mask.area if shape.mask and kind != "crack" else 0
        new = Sighting(key, frame_id, shape.name, kind, shape.xyxy, source, _NONE, area_px=area)
        known = found[key][0] if key in found else new
        found[key] = replace(known, source=source), Annotation(name=shape.name, xyxy=shape.xyxy, mask=shape.mask)
        return found[key][0]

    def amend(sighting: Sighting) -> None:
        found[sighting.key] = sighting, found[sighting.key][1]

    for part in (part for detection in detections for part in separate_stretches(detection)):
        amend(replace(add(part, "model"), probability=part.probability, by_model=True))
    drawn = [(sighting.key, shape.mask.points()) for sighting, shape in found.values() if shape.mask and label]
    for annotation in label.annotations if label else ():
        held = [
            found[key][0]
            for key, points in (drawn if leaves_outline_to_model(annotation, detections) else ())
            if found[key][0].kind == classes.kind_of(annotation.name)
            and boxes.contain(np.array([annotation.xyxy]), points).sum() >= min(len(points) / 2, _BOXED_PIXELS)
        ]
        for sighting in held:
            amend(replace(sighting, name=annotation.name, boxed=True))
        if not held:
            amend(replace(add(annotation, "label"), by_model=False))
    for finding_id, anchor, is_rejection in sorted(outlines, key=lambda outline: outline.finding_id):
        sighting = add(anchor.shape, "outline")
        owners = tuple(dict.fromkeys((*sighting.owners, finding_id)))
        only_rejected = is_rejection and (sighting.is_rejection or not sighting.owners)
        amend(replace(sighting, by_model=anchor.by_model, owners=owners, is_rejection=only_rejected))
    return [found[key] for key in sorted(found)]
