"""A finding: one physical defect, with its measures and what people have said of it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from crackscout_edge.geometry.arrays import Bools, Floats
from crackscout_edge.geometry.geodesy import moved_by
from crackscout_edge.geometry.homography import area_ratio, move
from crackscout_edge.inference.prediction import Detection
from crackscout_edge.selection.morphology import Orientation, main_angle_deg, orientation_class
from crackscout_edge.survey.merging import Defect
from crackscout_edge.survey.scale import NARROWEST_PX, Scale, focal_px, scale_of
from crackscout_edge.survey.sightings import Sighting
from crackscout_edge.survey.verdict import State, Verdict
from crackscout_edge.system.severity import SeverityTable, material_of


class Width(NamedTuple):
    best: float | None  # None below what the resolution supports: then it is only narrower than `high`
    low: float
    high: float


class Position(NamedTuple):
    lat: float
    lon: float
    alt_m: float | None
    of: Literal["camera", "defect"]


@dataclass(frozen=True)
class Measures:
    unit: Literal["mm", "px"]
    scale_source: str | None
    length: float | None  # along the centre line, branches included; None unless it is a traced crack
    box: tuple[float, float]  # across and down, in the best view
    mean_width: Width | None
    max_width: Width | None


@dataclass(frozen=True)
class Finding:
    id: str
    defect: Defect
    best_view: Sighting
    verdict: Verdict | None
    measures: Measures
    orientation: Orientation | None  # as the best view shows it
    branches: int
    position: Position | None
    material: str
    suggested_severity: str | None

    @property
    def name(self) -> str:
        return self.best_view.shape.name

    @property
    def state(self) -> State:
        """A label is a person's word too."""
        if self.verdict:
            return self.verdict.state
        return "confirmed" if any(sighting.source == "label" for sighting in self.defect.sightings) else "unreviewed"

    @property
    def severity(self) -> str | None:
        return (self.verdict.severity if self.verdict else None) or self.suggested_severity

    @property
    def probability(self) -> float | None:
        shapes = [sighting.shape for sighting in self.defect.sightings]
        return max((shape.probability for shape in shapes if isinstance(shape, Detection)), default=None)


def choose_best_view(defect: Defect, duplicates: set[str]) -> Sighting:
    """A person's outline if there is one, in a good frame, showing as much of the defect as any does."""

    def preference(sighting: Sighting) -> tuple[object, ...]:
        frame, (left, top, right, bottom) = sighting.frame, sighting.shape.xyxy
        size = len(sighting.trace.xy), (right - left) * (bottom - top)
        return (
            sighting.source == "verdict",
            sighting.source == "label",
            not frame.stats.quality,
            frame.id not in duplicates,
            *size,
            frame.id,
        )

    return max(defect.sightings, key=preference)


def describe(
    finding_id: str, defect: Defect, best: Sighting, family: str, tables: Mapping[str, SeverityTable]
) -> Finding:
    verdict = next((sighting.verdict for sighting in defect.sightings if sighting.verdict), None)
    measures, material = measure(defect, best), material_of(family, best.frame.tags)
    suggested = None
    if (table := tables.get(material)) and best.kind == "crack":
        if verdict and verdict.gauged_width_mm:
            suggested = table.suggest(verdict.gauged_width_mm, verdict.gauged_width_mm)
        elif measures.unit == "mm" and measures.max_width:
            suggested = table.suggest(measures.max_width.low, measures.max_width.high)
    orientation = orientation_class(main_angle_deg(best.trace.xy)) if len(best.trace.xy) > 1 else None
    branches = max(sighting.trace.branches for sighting in defect.sightings)
    return Finding(
        finding_id, defect, best, verdict, measures, orientation, branches, locate(best), material, suggested
    )


def measure(defect: Defect, best: Sighting) -> Measures:
    """In millimetres only if every view that contributes has a scale."""
    parts = [
        (sighting, counted) for sighting, counted in zip(defect.sightings, defect.counted, strict=True) if counted.any()
    ]
    parts = parts or [(best, np.ones(len(best.trace.xy), bool))]
    scales = {sighting.frame.id: scale_of(sighting.frame) for sighting in (best, *(part[0] for part in parts))}
    pixels = Scale(np.eye(3), "", (1, 1))
    known = {key: scale for key, scale in scales.items() if scale} if all(scales.values()) else {}
    stations = np.vstack(
        [_on_surface(sighting, counted, known.get(sighting.frame.id, pixels)) for sighting, counted in parts]
    )
    lengths, measured = stations[:, 0], stations[~np.isnan(stations[:, 1]), :]
    mean_width = max_width = None
    if len(measured):
        mean_width = _as_width(np.average(measured[:, 1:], axis=0, weights=measured[:, 0] + 1e-9))
        max_width = _as_width(np.r_[measured[:, 1:4].max(axis=0), measured[measured[:, 2].argmax(), 4]])
    (left, top, right, bottom), own = best.shape.xyxy, known.get(best.frame.id, pixels)
    ends = move(
        np.array([[left, (top + bottom) / 2], [right, (top + bottom) / 2], [left, top], [left, bottom]]), own.to_mm
    )
    return Measures(
        unit="mm" if known else "px",
        scale_source=", ".join(sorted({scale.source for scale in known.values()})) or None,
        length=float(lengths.sum()) if len(lengths) else None,
        box=(math.dist(*ends[:2]), math.dist(*ends[2:])),
        mean_width=mean_width,
        max_width=max_width,
    )


def _on_surface(sighting: Sighting, counted: Bools, scale: Scale) -> Floats:
    """For each station: length, low, best and high width, and the narrowest width that its pixels could show."""
    xy, step, widths = sighting.trace.xy[counted], sighting.trace.step[counted], sighting.trace.widths[counted]
    length = np.hypot(*(move(xy + step / 2, scale.to_mm) - move(xy - step / 2, scale.to_mm)).T)
    # On a slanted surface a pixel is not square, so its size across the crack is its area over its size along it.
    across = area_ratio(xy, scale.to_mm) * np.hypot(*step.T) / np.maximum(length, 1e-9)
    return np.column_stack(
        [length, widths * across[:, None] * [scale.spread[0], 1, scale.spread[1]], NARROWEST_PX * across]
    )


def _as_width(values: Floats) -> Width:
    low, best, high, narrowest = values.tolist()
    return Width(best, low, high) if best >= narrowest else Width(None, 0.0, max(high, narrowest))


def locate(sighting: Sighting) -> Position | None:
    """The defect's own position takes a range, the gimbal's angles and the optics. Otherwise it is the camera's."""
    capture, stats, focal = sighting.frame.capture, sighting.frame.stats, focal_px(sighting.frame)
    if capture.lat is None or capture.lon is None:
        return None
    if not (capture.range_m and focal) or capture.yaw_deg is None or capture.pitch_deg is None:
        return Position(capture.lat, capture.lon, capture.alt_m, "camera")
    right, down = (np.reshape(sighting.shape.xyxy, (2, 2)).mean(axis=0) - [stats.width / 2, stats.height / 2]) / focal
    yaw, pitch = math.radians(capture.yaw_deg), math.radians(capture.pitch_deg)
    ahead, up = math.cos(pitch) + down * math.sin(pitch), math.sin(pitch) - down * math.cos(pitch)
    east, north = ahead * math.sin(yaw) + right * math.cos(yaw), ahead * math.cos(yaw) - right * math.sin(yaw)
    lat, lon = moved_by((capture.lat, capture.lon), east * capture.range_m, north * capture.range_m)
    return Position(lat, lon, None if capture.alt_m is None else float(capture.alt_m + up * capture.range_m), "defect")
