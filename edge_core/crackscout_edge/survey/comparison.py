"""Holding a frame's sightings against every other view: which show the same thing, and whose stations count."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.arrays import Bools, Floats, Ints
from crackscout_edge.geometry.homography import area_ratio, in_pixels, move
from crackscout_edge.inference.classes import Classes
from crackscout_edge.inference.prediction import Detection
from crackscout_edge.ingest.frame import Frame
from crackscout_edge.labels.label import Label
from crackscout_edge.survey.fragments import GAP_PX, Stretch, relation_in_frame
from crackscout_edge.survey.sightings import AUTHORITY, Sighting, leaves_outline_to_model
from crackscout_edge.survey.views import Registration, off_centre_of

# `share` is how much of the sighting lies on the other one.
JOIN = np.dtype([("other", "<i8"), ("strength", "<f4"), ("share", "<f4")])
ACROSS_A_GAP, SIDE_BY_SIDE = 0.0, -1.0  # strengths: a guess, and a reason against such a guess
MOSTLY = 0.75

_TOLERANCE_PX, _REGISTRATION_ERROR_PX = 6.0, 2.0
_SHARED_STATIONS, _SHARED_SHARE = 4, 0.3
_QUORUM = 4  # fewer views than this outvote nothing
_FINER = 1.6  # in area: a view this much closer is the better one, wherever in it the crack lies
_OUTWARDS = np.array([-1, -1, 1, 1])


@dataclass(frozen=True)
class ViewComparison:
    """What the other views say of one sighting."""

    counted: Bools  # the stations that no better view also shows
    upheld: Bools  # those that most equally good views show too
    denied: float  # the share of it where a label says that there is no such defect
    joins: Floats  # of dtype JOIN


class Checked:
    """Where a label says that there is nothing but what it marks."""

    def __init__(self, label: Label, detections: Sequence[Detection], frame: Frame, classes: Classes) -> None:
        whole = [(0, 0, frame.stats.width, frame.stats.height)]
        self.label, self._regions = label, np.reshape(whole if label.checked is None else label.checked, (-1, 4))
        left_to_model = [item for item in label.annotations if leaves_outline_to_model(item, detections)]
        # An empty label counts where the frame had detections: the pre-labels may have left them all out as doubtful.
        self.has_only_boxes = len(left_to_model) == len(label.annotations) and bool(left_to_model or detections)
        self._boxes = defaultdict(list)
        for item in left_to_model:
            self._boxes[classes.kind_of(item.name)].append(item.xyxy)

    def denies(self, kind: str, points: Floats, tolerance: float) -> Bools:
        marked = np.reshape(self._boxes.get(kind, ()), (-1, 4)) + tolerance * _OUTWARDS
        return np.asarray(boxes.contain(self._regions, points).any(axis=0) & ~boxes.contain(marked, points).any(axis=0))


class FrameSightings:
    """A frame with its sightings, in layers: those of one kind that one author drew, and so saw as separate things."""

    def __init__(self, frame: Frame, sightings: Iterable[Sighting], checked: Checked | None, is_scored: bool) -> None:
        self.frame, self.checked, self.size = frame, checked, (frame.stats.width, frame.stats.height)
        self.can_vote = is_scored and not frame.stats.quality
        layers = defaultdict(list)
        for item in sorted(sightings, key=lambda item: item.key):
            # Outlines come from several statements, so two of them may well show the same stretch.
            layers[item.kind, item.source, item.key if item.source == "outline" else None].append(item)
        self.layers = [_Layer(self, members) for members in layers.values()]


class _Layer:
    def __init__(self, owner: FrameSightings, sightings: list[Sighting]) -> None:
        first = sightings[0]
        self.sightings, self.kind, self.source, self.by_model = sightings, first.kind, first.source, first.by_model
        self.authority = (
            AUTHORITY[first.source],
            not owner.frame.stats.quality,
            all(item.from_original for item in sightings),
        )
        self.name = owner.frame.id, first.key
        self.keys = np.array([item.key for item in sightings])
        self.boxes = np.array([item.xyxy for item in sightings], float)
        self.sizes = np.array([item.stations for item in sightings])
        self.xy = np.vstack([item.trace.xy for item in sightings])
        self.step = np.vstack([item.trace.step for item in sightings])
        self.member = np.repeat(np.arange(len(sightings)), self.sizes)  # each station's sighting
        self.off_centre = off_centre_of(self.xy, owner.size)
        self.half_width = np.array([item.trace.half_width for item in sightings])[self.member]

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.xy)

    def count(self, stations: Bools) -> Ints:
        """Returns how many of these stations each sighting has."""
        return np.bincount(self.member[stations], minlength=len(self.sightings))


def compare_frame(
    own: FrameSightings, views: Sequence[tuple[FrameSightings, Registration]]
) -> dict[int, ViewComparison]:
    """Returns each sighting's comparison, by key. It depends on nothing but the frame and its `views`."""
    comparisons: dict[int, ViewComparison] = {}
    for layer in own.layers:
        tally = _Tally(layer)
        tally.relate_fragments()
        tally.hold_against(own, np.eye(3), _TOLERANCE_PX, is_own=True)
        for other, (transform, working_px) in views:
            # Registration is done on shrunk copies, so its error grows with the frame.
            tolerance = max(_TOLERANCE_PX, _REGISTRATION_ERROR_PX * max(other.size) / working_px)
            tally.hold_against(other, in_pixels(transform, own.size, other.size), tolerance, is_own=False)
        comparisons |= tally.comparisons()
    return comparisons


class _Tally:
    def __init__(self, layer: _Layer) -> None:
        self._layer = layer
        self._counted = np.ones(len(layer.xy), bool)
        self._views, self._votes = np.ones(len(layer.xy), int), np.ones(len(layer.xy), int)  # its own counts too
        self._denied_stations, self._denied_boxes = np.zeros(len(layer.xy), bool), np.zeros(len(layer.keys), bool)
        self._joins: list[list[tuple[int, float, float]]] = [[] for _ in layer.sightings]

    def relate_fragments(self) -> None:
        layer = self._layer
        near = boxes.intersection((layer.boxes + GAP_PX * _OUTWARDS)[:, None], layer.boxes[None]) > 0
        stretches = [Stretch(item.trace) for item in layer.sightings]
        for first, second in np.argwhere(np.triu(near, 1) & (layer.source == "model")).tolist():
            if relation := relation_in_frame(stretches[first], stretches[second]):
                strength = ACROSS_A_GAP if relation == "continues" else SIDE_BY_SIDE
                for own, other in (first, second), (second, first):
                    self._joins[own].append((layer.sightings[other].key, strength, 0))

    def hold_against(self, other: FrameSightings, transform: Floats, tolerance: float, *, is_own: bool) -> None:
        layer = self._layer
        moved, magnified = move(layer.xy, transform), area_ratio(layer.xy, transform)
        off_centre, agreed = off_centre_of(moved, other.size), np.zeros(len(moved), bool)
        near = off_centre < 1 + 2 * tolerance / min(other.size)
        for rival in other.layers:
            if rival is layer or rival.kind != layer.kind:
                continue
            if near.any() and len(rival.xy):
                agreed |= self._compare_lines(rival, near, moved, off_centre, magnified, tolerance)
            if not (layer.sizes.all() and rival.sizes.all()):
                agreed |= self._compare_boxes(rival, transform)
        if other.checked and layer.source == "model":
            self._heed_label(other.checked, transform, moved, tolerance, agreed | is_own)
        # With ten views of each place, keeping every view's faintest detections would add a third to the length.
        if layer.by_model and other.can_vote and not is_own:
            self._views += agreed | ((off_centre < 0.95) & (magnified > 1 / _FINER))
            self._votes += agreed

    def _compare_lines(
        self, rival: _Layer, near: Bools, moved: Floats, off_centre: Floats, magnified: Floats, tolerance: float
    ) -> Bools:
        """Returns the stations that the rival also shows."""
        layer, agreed = self._layer, np.zeros(len(moved), bool)
        reach = np.maximum(tolerance, rival.half_width)  # views disagree about where a wide crack's middle is
        distance, nearest = rival.tree.query(moved[near], distance_upper_bound=reach.max())
        agreed[near] = found = distance < reach.take(nearest, mode="clip")
        shared, nearest = np.flatnonzero(agreed), nearest[found]
        # Past the rival's last station the crack is this sighting's alone, though still within the tolerance.
        step, offset = rival.step[nearest], moved[shared] - rival.xy[nearest]
        abreast = np.abs((offset * step).sum(axis=1)) <= 0.8 * (step**2).sum(axis=1)
        shared, nearest = shared[abreast], nearest[abreast]
        margin = layer.off_centre[shared] - off_centre[shared]
        self._counted[shared[_sees_better(rival, layer, margin, magnified[shared])]] = False

        pairs, counts = np.unique(layer.member[shared] * len(rival.keys) + rival.member[nearest], return_counts=True)
        own, others = np.divmod(pairs, len(rival.keys))
        enough = np.maximum(np.minimum(_SHARED_STATIONS, layer.sizes), _SHARED_SHARE * layer.count(off_centre < 1))
        joined = counts >= enough[own]
        self._join(own[joined], rival.keys[others[joined]], counts[joined], (counts / layer.sizes[own])[joined])
        return agreed

    def _compare_boxes(self, rival: _Layer, transform: Floats) -> Bools:
        """Compares the pairs of which one is no line. Returns the stations that the rival also shows."""
        layer, moved = self._layer, self._moved_boxes(transform)
        shares = boxes.intersection(moved[:, None], rival.boxes[None]) / np.maximum(boxes.area(moved), 1)[:, None]
        own, others = np.nonzero((shares > 0.5) & (np.outer(layer.sizes, rival.sizes) == 0))
        self._join(own, rival.keys[others], shares[own, others], shares[own, others])
        return np.isin(layer.member, own)

    def _moved_boxes(self, transform: Floats) -> Floats:
        corners = move(boxes.corners(self._layer.boxes).reshape(-1, 2), transform).reshape(-1, 4, 2)
        return np.hstack([corners.min(axis=1), corners.max(axis=1)])

    def _join(self, own: Ints, others: Ints, strengths: Floats, shares: Floats) -> None:
        for index, *join in zip(own.tolist(), others.tolist(), strengths.tolist(), shares.tolist(), strict=True):
            self._joins[index].append(tuple(join))

    def _heed_label(self, checked: Checked, transform: Floats, moved: Floats, tolerance: float, shown: Bools) -> None:
        """Denies what lies where a person has looked and marked nothing, whichever frame the model saw it in."""
        layer = self._layer
        covered = np.array([checked.label.checks(item.name) for item in layer.sightings])
        denied = checked.denies(layer.kind, moved, tolerance) & covered[layer.member]
        if checked.has_only_boxes:
            # A box is rough. It takes away what its frame showed, and not a faint end that only another view shows.
            denied &= shown | (layer.count(denied) > MOSTLY * layer.sizes)[layer.member]
        self._denied_stations |= denied
        inner = self._moved_boxes(transform) - 0.5 * _OUTWARDS  # a box's edge may be the frame's own
        corners = checked.denies(layer.kind, inner.reshape(-1, 2), tolerance)
        boxed = np.array([item.boxed for item in layer.sightings])
        self._denied_boxes |= corners.reshape(-1, 2).all(axis=1) & covered & ~boxed

    def comparisons(self) -> dict[int, ViewComparison]:
        layer, ends = self._layer, np.cumsum(self._layer.sizes)[:-1]
        upheld = (2 * self._votes >= self._views) | (self._views < _QUORUM)
        denied = np.where(layer.sizes, layer.count(self._denied_stations) / layer.sizes.clip(1), self._denied_boxes)
        parts = np.split(self._counted & ~self._denied_stations, ends), np.split(upheld, ends), denied.tolist()
        return {
            sighting.key: ViewComparison(counted, upheld, share, np.array(sorted(joins), JOIN))
            for sighting, joins, counted, upheld, share in zip(layer.sightings, self._joins, *parts, strict=True)
        }


def _sees_better(rival: _Layer, own: _Layer, margin: Floats, magnified: Floats) -> Bools:
    """Tells where the rival is the better view: a person's, then sharper, an original, closer, more central."""
    if rival.authority != own.authority:
        return np.full(len(margin), rival.authority > own.authority)
    # Hovering frames are equally central throughout; then one of them takes all, so that nothing counts twice.
    more_central = np.where(np.abs(margin) < 1e-3, rival.name < own.name, margin > 0)
    return (magnified > _FINER) | ((magnified > 1 / _FINER) & more_central)
