"""From a defect's sightings to its finding: its views in order, its measures and its position."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.geometry.arrays import Bools, Floats
from crackscout_edge.geometry.geodesy import moved_by
from crackscout_edge.geometry.homography import area_ratio, move
from crackscout_edge.inference.second_look.appearance import pooled
from crackscout_edge.ingest.frame import Frame
from crackscout_edge.selection.morphology import main_angle_deg, orientation_class
from crackscout_edge.survey.finding import Finding, Measures, Position, View, Width
from crackscout_edge.survey.gimbal import camera_axes
from crackscout_edge.survey.grouping import Defect
from crackscout_edge.survey.identity import Identified
from crackscout_edge.survey.scale import NARROWEST_PX, Scale, focal_px, scale_of, why_no_scale
from crackscout_edge.survey.sightings import AUTHORITY, Sighting
from crackscout_edge.survey.statements import Spot
from crackscout_edge.survey.tracing import may_be_widest
from crackscout_edge.system.files import sha256
from crackscout_edge.system.severity import material_of

_JUDGEMENTS = ("gauged_width_mm", "severity")  # whoever gauges or rates a finding takes it for real
_REACH_PX = 40  # from a spot that a person chose to the station that it means, plus half the crack's width


def views_in_order(defect: Defect, frames: Mapping[str, Frame]) -> list[Sighting]:
    """Returns the sightings, best first: a person's outline, in a good frame, that shows the most of the defect."""
    shown: Counter[tuple[str, str]] = Counter()
    for item in defect.sightings:
        shown[item.frame_id, item.source] += item.stations

    def preference(item: Sighting) -> tuple[object, ...]:
        is_good, area = not frames[item.frame_id].stats.quality, float(boxes.area(np.array(item.xyxy)))
        return AUTHORITY[item.source], is_good, shown[item.frame_id, item.source], item.stations, area, item.key

    return sorted(defect.sightings, key=preference, reverse=True)


def _whole_view(first: Sighting, views: Sequence[Sighting]) -> tuple[Sighting, tuple[int, ...]]:
    """Returns a sighting together with the defect's other fragments in its frame, and the keys of them all."""
    parts = [item for item in views if (item.frame_id, item.source) == (first.frame_id, first.source)]
    columns = zip(*((item.trace.xy, item.trace.step, item.trace.widths) for item in parts), strict=True)
    xy, step, widths = map(np.vstack, columns)
    trace = replace(first.trace, xy=xy, step=step, widths=widths)
    whole = replace(
        first,
        xyxy=boxes.around([item.xyxy for item in parts]),
        trace=trace,
        area_px=sum(item.area_px for item in parts),
    )
    return whole, tuple(item.key for item in parts)


def describe(
    finding_id: str,
    found: Identified,
    frames: Mapping[str, Frame],
    originals: Collection[str],
    family: str,
    confirming: Mapping[str, Sequence[Annotation]],
) -> Finding:
    """Returns a defect's finding. Only the view that it is shown in depends on which `originals` are here.

    `confirming` holds, by frame, the shapes of labels from release 0.1.0, in which a label also confirmed.
    """
    defect, views = found.defect, views_in_order(found.defect, frames)
    main, _ = _whole_view(views[0], views)
    shown, keys = _whole_view(next((item for item in views if item.frame_id in originals), views[0]), views)
    frame, measures = frames[main.frame_id], measure(defect, main, frames, found.values.get("width_at"))
    labelled = [item for item in views if item.boxed or item.source == "label"]
    was_confirmed = any(_touches(item, shape) for item in labelled for shape in confirming.get(item.frame_id, ()))
    state = found.values.get("state", "confirmed" if was_confirmed else "unreviewed")
    reasons = (why_no_scale(frames[item.frame_id]) for item in views if measures.unit == "px")
    impression = pooled([(item.impression, item.stations) for item in views if item.impression])
    is_vouched_for = (
        labelled or any(item.source != "model" for item in views) or any(map(found.values.get, _JUDGEMENTS))
    )
    detector = max((item.probability for item in views if item.probability is not None), default=None)
    return Finding(
        id=finding_id,
        other_ids=found.other_ids,
        name=next((item for item in views if item.boxed or item.source != "model"), main).name,
        kind=main.kind,
        state=state,
        note=found.values.get("note", ""),
        gauged_width_mm=found.values.get("gauged_width_mm"),
        stated_severity=found.values.get("severity"),
        overruled=found.overruled,
        outvoted=defect.outvoted and state == "unreviewed" and not labelled,
        probability=impression.probability if impression else detector,
        impression=impression,
        is_open=state == "unreviewed" and not is_vouched_for,
        outline_key=sha256(repr(sorted(item.key for item in views)).encode())[:16],
        spoken_of=found.spoken_of,
        measures=measures,
        why_in_pixels=next(filter(None, reasons), None),
        orientation=orientation_class(main_angle_deg(main.trace.xy)) if main.stations > 1 else None,
        branches=max(item.trace.branches for item in views),
        position=locate(main, frame),
        material=material_of(family, frame.tags),
        element=frame.tags.get("element"),
        views=len({item.frame_id for item in views}),
        best_view=View(shown.frame_id, frames[shown.frame_id].path, keys, shown.xyxy),
    )


def _touches(sighting: Sighting, shape: Annotation) -> bool:
    return shape.xyxy == sighting.xyxy or bool(boxes.intersection(np.array(sighting.xyxy), np.array(shape.xyxy)))


def station_at(sightings: Iterable[Sighting], spot: Spot) -> tuple[Sighting, Bools] | None:
    """Returns the nearest station that has a width, marked among its sighting's. None if there is none nearby."""
    offers = []
    for item in (item for item in sightings if item.frame_id == spot.frame_id and item.stations):
        beyond_edge = np.hypot(*(item.trace.xy - [spot.x, spot.y]).T) - item.trace.widths[:, 1] / 2
        if (beyond_edge <= _REACH_PX).any():
            nearest = np.nanargmin(beyond_edge)
            offers.append(((beyond_edge[nearest], item.key), (item, np.arange(item.stations) == nearest)))
    return min(offers, key=lambda offer: offer[0])[1] if offers else None


def measure(defect: Defect, best: Sighting, frames: Mapping[str, Frame], width_at: Spot | None = None) -> Measures:
    """Returns a defect's sizes: in millimetres only if every view that contributes has a scale."""
    parts = [
        (sighting, counted) for sighting, counted in zip(defect.sightings, defect.counted, strict=True) if counted.any()
    ]
    parts = parts or [(best, np.ones(len(best.trace.xy), bool))]
    chosen = station_at(defect.sightings, width_at) if width_at else None
    contributing = best, *(part[0] for part in (*parts, chosen) if part)
    scales = {sighting.frame_id: scale_of(frames[sighting.frame_id]) for sighting in contributing}
    pixels = Scale(np.eye(3), "", (1, 1))
    known = {key: scale for key, scale in scales.items() if scale} if all(scales.values()) else {}
    stations = _without_chips(
        [(item, on_surface(item, counted, known.get(item.frame_id, pixels))) for item, counted in parts]
    )
    lengths, measured = stations[:, 0], stations[~np.isnan(stations[:, 1]), :]
    mean_width = max_width = widest_at = None
    if len(measured):
        mean_width = _as_width(np.average(measured[:, 1:], axis=0, weights=measured[:, 0] + 1e-9))
        max_width = _as_width(np.r_[measured[:, 1:4].max(axis=0), measured[measured[:, 2].argmax(), 4]])
        widest_at = _widest_spot(parts, stations[:, 2])
    if chosen:
        station = on_surface(*chosen, known.get(chosen[0].frame_id, pixels))
        max_width, widest_at = _as_width(station[0, 1:]), _widest_spot([chosen], station[:, 2])
    (left, top, right, bottom), own = best.xyxy, known.get(best.frame_id, pixels)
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
        widest_at=widest_at,
        area=best.area_px * float(area_ratio(np.array([[left + right, top + bottom]]) / 2, own.to_mm)[0]) or None,
        width_was_moved=chosen is not None,
    )


def _without_chips(parts: Sequence[tuple[Sighting, Floats]]) -> Floats:
    """Joins the sightings' stations, without the widths of any scrap of the model's that is wider than the crack."""
    stations = np.vstack([rows for _, rows in parts])
    if measured := [(item, rows[:, 2]) for item, rows in parts if not np.isnan(rows[:, 2]).all()]:
        greatest = max(
            np.nanmax(widths)
            for (item, widths), is_long in zip(
                measured,
                may_be_widest([item.seen.all_stations if item.seen else item.stations for item, _ in measured]),
                strict=True,
            )
            if is_long or (item.source != "seen" and not item.by_model)
        )
        stations[stations[:, 2] > greatest, 1:] = np.nan
    return stations


def _widest_spot(parts: Sequence[tuple[Sighting, Bools]], widths: Floats) -> Spot:
    """Returns the middle of the stations that share the greatest width."""
    widest = np.flatnonzero(widths == np.nanmax(widths))
    station, starts = widest[len(widest) // 2], np.cumsum([0, *(np.count_nonzero(counted) for _, counted in parts)])
    sighting, counted = parts[index := int(np.searchsorted(starts, station, "right")) - 1]
    x, y = sighting.trace.xy[counted][station - starts[index]].round(1).tolist()
    return Spot(sighting.frame_id, x, y)


def on_surface(sighting: Sighting, counted: Bools, scale: Scale, narrowest_px: float = NARROWEST_PX) -> Floats:
    """Returns each station's length, its low, best and high width, and the narrowest that its pixels could show."""
    xy, step, widths = sighting.trace.xy[counted], sighting.trace.step[counted], sighting.trace.widths[counted]
    length = np.hypot(*(move(xy + step / 2, scale.to_mm) - move(xy - step / 2, scale.to_mm)).T)
    # On a slanted surface a pixel is not square, so its size across the crack is its area over its size along it.
    across = area_ratio(xy, scale.to_mm) * np.hypot(*step.T) / np.maximum(length, 1e-9)
    return np.column_stack(
        [length, widths * across[:, None] * [scale.spread[0], 1, scale.spread[1]], narrowest_px * across]
    )


def _as_width(values: Floats) -> Width:
    low, best, high, narrowest = values.tolist()
    return Width(best, low, high) if best >= narrowest else Width(None, 0.0, max(high, narrowest))


def locate(sighting: Sighting, frame: Frame) -> Position | None:
    """Returns the defect's position if the range, gimbal angles and optics are known, and otherwise the camera's."""
    capture, stats, focal = frame.capture, frame.stats, focal_px(frame)
    if capture.lat is None or capture.lon is None:
        return None
    if not (capture.range_m and focal) or (axes := camera_axes(capture)) is None:
        return Position(capture.lat, capture.lon, capture.alt_m, "camera")
    right, down = (np.reshape(sighting.xyxy, (2, 2)).mean(axis=0) - [stats.width / 2, stats.height / 2]) / focal
    east, north, up = (capture.range_m * np.array([right, down, 1]) @ axes).tolist()
    lat, lon = moved_by((capture.lat, capture.lon), east, north)
    return Position(lat, lon, None if capture.alt_m is None else capture.alt_m + up, "defect")
