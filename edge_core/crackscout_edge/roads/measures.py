"""A tracked defect's sizes on the ground. Each stretch of it is measured once, in the nearest view that shows it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.arrays import Bools, Floats
from crackscout_edge.inference.second_look.appearance import Impression, pooled
from crackscout_edge.roads.ground import Ground
from crackscout_edge.roads.tracking import LONGITUDINAL, POTHOLE, TRANSVERSE, Footprint, Shift
from crackscout_edge.survey.description import on_surface, station_at
from crackscout_edge.survey.finding import Finding, Measures, Piece, Width
from crackscout_edge.survey.scale import RESOLVED_PX, Scale
from crackscout_edge.survey.sightings import AUTHORITY, Sighting
from crackscout_edge.survey.statements import Spot

Shifts = Mapping[str, Mapping[str, Shift]]  # from each frame to those that overlap it

_STRIP_M = 0.05  # a long defect is measured in strips across the road
_PIECE_STRIPS = 40
_RIG_ERROR = 0.1
_AS_NEAR, _WEIGHT_OF_A_MISS = 1.6, 0.65  # in distance; and against a sighting's probability
_LONGEST_POTHOLE_M = 3.0
_CLOSE = 0.6  # of the distance that is measured
_LEAST_FILL = 0.35  # of its box; a smaller mask outlines only part of a pothole
_Counted = tuple[Sighting, Bools]


def on_ground(
    finding: Finding,
    sightings: Sequence[Sighting],
    grounds: Mapping[str, Ground],
    shifts: Shifts,
    width_at: Spot | None,
) -> Finding:
    """Returns the finding with its measures on the ground, if its frames have one. `sightings` are the best first."""
    if not all(item.frame_id in grounds for item in sightings):
        return finding
    placed = (Footprint.of(item, grounds[item.frame_id], _skew(shifts.get(item.frame_id, {}))) for item in sightings)
    footprints = [item for item in placed if item]
    if not footprints:
        return replace(finding, outvoted=finding.is_open, why_in_pixels="it does not lie on the road in sight")
    ground = grounds[footprints[0].sighting.frame_id]
    is_short = finding.name in (POTHOLE, TRANSVERSE)
    pieces, counted = (
        _in_one_view(finding.name, footprints, grounds) if is_short else _in_strips(footprints, grounds, shifts)
    )
    is_line = finding.name in (LONGITUDINAL, TRANSVERSE)
    mean, greatest, widest_at = widths_on_ground(counted if is_line else (), grounds)
    if chosen := width_at and station_at(sightings, width_at):
        _, greatest, widest_at = widths_on_ground([chosen], grounds)
    length_m, area_m2 = sum(piece.length_m for piece in pieces), sum(piece.area_m2 for piece in pieces)
    across_m = max(piece.right_m - piece.left_m for piece in pieces)
    measures = Measures(
        unit="mm",
        scale_source=ground.source,
        length=1000 * length_m if is_line else None,
        box=(1000 * across_m, 1000 * sum(piece.far_m - piece.near_m for piece in pieces)),
        mean_width=mean,
        max_width=greatest,
        widest_at=widest_at,
        area=None if is_line else 1e6 * area_m2,
        width_was_moved=bool(chosen),
    )
    is_outvoted = finding.is_open and _is_outvoted(footprints, grounds, shifts)
    if impression := finding.impression and _pooled_by_size(sightings):
        finding = replace(finding, impression=impression, probability=impression.probability)
    return replace(finding, measures=measures, pieces=tuple(pieces), why_in_pixels=None, outvoted=is_outvoted)


def _pooled_by_size(sightings: Sequence[Sighting]) -> Impression | None:
    """Pools the views' impressions by their boxes' pixels, so that a far view or a sliver counts little."""
    return pooled([(item.impression, int(boxes.area(np.array(item.xyxy)))) for item in sightings if item.impression])


def _skew(shifts: Mapping[str, Shift]) -> float:
    """Returns the slant at which the road passes a camera that looks a little aside, or round a bend."""
    right, ahead = np.reshape([shift[:2] for shift in shifts.values() if shift.is_seen], (-1, 2)).T
    return float(right @ ahead / (ahead @ ahead + 4))


def _is_outvoted(footprints: Sequence[Footprint], grounds: Mapping[str, Ground], shifts: Shifts) -> bool:
    """Whether the frames that had its place about as near, and show nothing there, outweigh those that show it."""
    support = dict.fromkeys((item.sighting.frame_id for item in footprints), 0.0)
    nearest_m, missing = min(item.middle_m[1] for item in footprints), dict[str, float]()
    for item in footprints:
        ground = grounds[frame_id := item.sighting.frame_id]
        # From afar, alligator cracking looks like a pothole that is metres long.
        is_too_long = item.sighting.name == POTHOLE and np.diff(item.ahead_m)[0] > _LONGEST_POTHOLE_M
        if item.ahead_m[0] < ground.far_m and not is_too_long:
            support[frame_id] = max(support[frame_id], item.sighting.probability or 1)
        for other, shift in shifts.get(frame_id, {}).items():
            right_m, ahead_m = item.moved(shift.reversed()).middle_m
            is_near = ground.near_m < ahead_m - shift.error_m and ahead_m < min(ground.far_m, _AS_NEAR * nearest_m)
            if is_near and ground.shows(right_m, ahead_m) and other not in support:
                missing[other] = _WEIGHT_OF_A_MISS * (nearest_m / max(ahead_m, nearest_m, 1e-3)) ** 2
    return sum(support.values()) < sum(missing.values())


def _in_one_view(
    name: str, footprints: Sequence[Footprint], grounds: Mapping[str, Ground]
) -> tuple[list[Piece], list[_Counted]]:
    """Measures a pothole in its nearest view that is whole, and a transverse crack in the one that shows most of it."""
    views: dict[tuple[str, str], list[Footprint]] = {}
    for item in footprints:
        views.setdefault((item.sighting.frame_id, item.sighting.source), []).append(item)

    def piece_of(parts: Sequence[Footprint]) -> Piece:
        near, far = min(item.ahead_m[0] for item in parts), max(item.ahead_m[1] for item in parts)
        left, right = min(item.left_m[0] for item in parts), max(item.right_m[0] for item in parts)
        box_px = float(boxes.area(np.array(boxes.around([item.sighting.xyxy for item in parts]))))
        fill = max(item.sighting.area_px for item in parts) / max(box_px, 1)
        area = (right - left) * (far - near) * (fill if fill > _LEAST_FILL else math.pi / 4)  # or else an ellipse
        sizes = (right - left, 0.0) if name == TRANSVERSE else (0.0, area)
        return Piece(parts[0].sighting.frame_id, *np.round([near, far, left, right, *sizes], 4).tolist())

    def preference(parts: Sequence[Footprint]) -> tuple[object, ...]:
        piece, sighting = piece_of(parts), parts[0].sighting
        ground = grounds[piece.frame_id]
        is_whole = name == TRANSVERSE or (piece.near_m > ground.near_m + 0.05 and not parts[0].is_cut(ground))
        merit = piece.length_m * (1 - 0.02 * piece.near_m) if name == TRANSVERSE else -piece.near_m
        return AUTHORITY[sighting.source], is_whole, piece.near_m < ground.far_m, merit, sighting.key

    best = max(views.values(), key=preference)
    nearest = min(views.values(), key=lambda parts: (not parts[0].sighting.stations, piece_of(parts)[1:]))
    return [piece_of(best)], [(item.sighting, np.ones(item.sighting.stations, bool)) for item in nearest]


def _in_strips(
    footprints: Sequence[Footprint], grounds: Mapping[str, Ground], shifts: Shifts
) -> tuple[list[Piece], list[_Counted]]:
    views: dict[str, list[Footprint]] = {}
    for item in sorted(footprints, key=lambda item: -AUTHORITY[item.sighting.source]):
        own = views.setdefault(item.sighting.frame_id, [])
        if not own or own[0].sighting.source == item.sighting.source:  # a person's outline replaces the model's
            own.append(item)
    pieces, counted = list[Piece](), list[_Counted]()
    for chain in _chains(sorted(views), shifts):
        taken, seen_from_m = set[int](), math.inf
        whole = [(at_m, item) for key, at_m in chain.items() for item in views[key] if not item.is_cut(grounds[key])]
        # The frame that is furthest on is the nearest to all that it shows.
        for frame_id, at_m in sorted(chain.items(), key=lambda item: (-item[1], item[0])):
            ground = grounds[frame_id]
            own = [_as_wide_as(item, at_m, whole) if item.is_cut(ground) else item for item in views[frame_id]]
            strips, sides = _strips_of(own, at_m, ground)
            is_new = np.array([strip not in taken for strip in strips.tolist()])
            # Far off, a box's margin is metres long, so there the word of a nearer frame stands.
            is_new &= strips * _STRIP_M < max(seen_from_m, at_m + _CLOSE * ground.far_m)
            seen_from_m = at_m + ground.near_m + 0.3
            for run in np.split(np.flatnonzero(is_new), np.flatnonzero(np.diff(strips[is_new]) > 1) + 1):
                ahead = (strips[run] + 0.5) * _STRIP_M - at_m
                if len(run) and not _is_overhang(strips[run], ahead, taken, ground):
                    taken.update(strips[run].tolist())
                    pieces += _pieces(frame_id, ahead, sides[:, run])
                    counted += [(item.sighting, _between(item.sighting, ground, ahead)) for item in own]
    return pieces, counted


def _as_wide_as(cut: Footprint, at_m: float, whole: Sequence[tuple[float, Footprint]]) -> Footprint:
    """Gives an area that runs out of the picture the sides that it has in the nearest frame that shows both."""
    if not whole or cut.sighting.name == LONGITUDINAL:
        return cut
    _, nearest = min(whole, key=lambda view: (abs(view[0] - at_m), view[1].sighting.key))
    return cut._replace(left_m=nearest.left_m, right_m=nearest.right_m)


def _chains(frame_ids: Sequence[str], shifts: Shifts) -> list[dict[str, float]]:
    """Returns the groups of these frames that overlap, with how far along the road each was taken."""
    chains, left = [], dict.fromkeys(frame_ids)
    while left:
        chain = {(first := next(iter(left))): 0.0}
        del left[first]
        for frame_id in (reached := [first]):
            for other, shift in sorted(shifts.get(frame_id, {}).items()):
                if other in left:
                    chain[other] = chain[frame_id] + shift.ahead_m
                    reached.append(other)
                    del left[other]
        start = min(chain.values())
        chains.append({frame_id: round(at_m - start, 3) for frame_id, at_m in chain.items()})
    return chains


def _strips_of(footprints: Sequence[Footprint], at_m: float, ground: Ground) -> tuple[Floats, Floats]:
    """Returns the numbers of the strips that one frame shows a defect in, and its left and right side in each."""
    ends = np.array([item.ahead_m for item in footprints])
    # Far off, a box's end is vague by metres.
    ends[:, 1] = np.minimum(ends[:, 1], np.maximum(1.3 * ground.far_m, ends[:, 0] + 1))
    spans = np.rint((ends + at_m) / _STRIP_M).astype(int)
    spans[:, 1] = np.maximum(spans[:, 1], spans[:, 0] + 1)
    strips = np.arange(spans.min(), spans.max())
    inside = (strips >= spans[:, :1]) & (strips < spans[:, 1:])
    lefts, rights = np.stack([item.sides_at((strips + 0.5) * _STRIP_M - at_m) for item in footprints], axis=1)
    sides = np.array([np.where(inside, lefts, np.inf).min(axis=0), np.where(inside, rights, -np.inf).max(axis=0)])
    return strips[inside.any(axis=0)], sides[:, inside.any(axis=0)]


def _is_overhang(strips: Floats, ahead_m: Floats, taken: set[int], ground: Ground) -> bool:
    """Whether a far view only puts the defect's end a little beyond where a nearer one does."""
    is_end = (strips[0] - 1 in taken) != (strips[-1] + 1 in taken)
    is_cut = ahead_m[0] < ground.near_m + 0.2
    return is_end and not is_cut and len(strips) * _STRIP_M < ground.error_m(float(ahead_m[0]))


def _pieces(frame_id: str, ahead_m: Floats, sides: Floats) -> list[Piece]:
    ends = [*range(0, len(ahead_m), _PIECE_STRIPS), len(ahead_m)]
    pieces = []
    for start, end in pairwise(ends):
        near, far = ahead_m[start] - _STRIP_M / 2, ahead_m[end - 1] + _STRIP_M / 2
        left, right = sides[:, start:end].mean(axis=1)
        length = math.hypot(far - near, min(far - near, abs(sides[:, end - 1].mean() - sides[:, start].mean())))
        sizes = np.round([near, far, left, right, length, (far - near) * (right - left)], 4)
        pieces.append(Piece(frame_id, *sizes.tolist()))
    return pieces


def _between(sighting: Sighting, ground: Ground, ahead_m: Floats) -> Bools:
    along = ground.place(sighting.trace.xy)[:, 1]
    return (along >= ahead_m[0]) & (along <= ahead_m[-1])


def widths_on_ground(
    counted: Sequence[_Counted], grounds: Mapping[str, Ground]
) -> tuple[Width | None, Width | None, Spot | None]:
    """Returns the mean width, the greatest and its place. A crack finer than the pixels is only "narrower than"."""
    rows, spots = [np.zeros((0, 5))], []
    for sighting, chosen in counted:
        ground, trace = grounds[sighting.frame_id], sighting.trace
        chosen = chosen & ~np.isnan(trace.widths[:, 1]) & (ground.place(trace.xy)[:, 1] < ground.far_m)
        scale = Scale(np.diag([1000, 1000, 1]) @ ground.from_pixels, "", (1 - _RIG_ERROR, 1 + _RIG_ERROR))
        rows.append(on_surface(sighting, chosen, scale, RESOLVED_PX))
        spots += [Spot(sighting.frame_id, x, y) for x, y in trace.xy[chosen].round(1).tolist()]
    if not spots:
        return None, None, None
    lengths, low, best, high, finest = (stations := np.vstack(rows)).T
    is_resolved = best >= finest
    if lengths[is_resolved].sum() <= lengths.sum() / 2:
        below = Width(None, 0.0, float(np.average(np.maximum(high, finest), weights=lengths + 1e-9)))
        return below, below, None
    low, best, high = np.average(stations[is_resolved, 1:4], axis=0, weights=lengths[is_resolved] + 1e-9).tolist()
    widest = int(np.where(is_resolved, stations[:, 2], -1).argmax())
    return Width(best, low, high), Width(*stations[widest, [2, 1, 3]].tolist()), spots[widest]
