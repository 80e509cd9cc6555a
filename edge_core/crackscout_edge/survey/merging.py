"""From sightings to physical defects: which show the same thing, and whose stations count towards its size."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.arrays import Bools, Floats
from crackscout_edge.geometry.homography import area_ratio, in_pixels, move
from crackscout_edge.ingest.frame import PREVIEW_PX, Frame
from crackscout_edge.pipeline.sightings import Gathered
from crackscout_edge.survey.fragments import GAP_PX, relation_in_frame
from crackscout_edge.survey.grouping import Join, group_sightings
from crackscout_edge.survey.registration import WORKING_PX
from crackscout_edge.survey.sightings import Sighting

Views = Mapping[str, Mapping[str, Floats]]  # from a frame's pixels to those of each frame that overlaps it
_TOLERANCE_PX, _REGISTRATION_ERROR_PX = 6.0, 3.0
_SHARED_STATIONS, _SHARED_SHARE = 4, 0.3
_QUORUM = 4  # fewer views than this outvote nothing
_MOSTLY = 0.75
_FINER = 1.6  # in area: a view this much closer is the better one, wherever in it the crack lies
_AUTHORITY = {"model": 0, "label": 1, "verdict": 2}


@dataclass(frozen=True)
class Defect:
    sightings: list[Sighting]
    counted: list[Bools]  # for each sighting, the stations that no better view also shows
    outvoted: bool  # most of the equally good views of this place show nothing


def views_of(gathered: Gathered) -> Views:
    """Registered pairs, and those one step further, since most overlapping frames were never tried as a pair."""
    sizes = {key: (item.frame.stats.width, item.frame.stats.height) for key, item in gathered.frames.items()}
    direct: defaultdict[str, dict[str, Floats]] = defaultdict(dict)
    for (first, second), transform in sorted(gathered.matches.items(), key=lambda match: match[0]):
        direct[first][second] = in_pixels(transform, sizes[first], sizes[second])
        direct[second][first] = np.linalg.inv(direct[first][second])
    views = {key: {key: np.eye(3), **direct[key]} for key in sizes}
    for first, neighbours in direct.items():
        for middle, to_middle in neighbours.items():
            for last, onward in direct[middle].items():
                if last not in views[first]:
                    views[first][last] = onward @ to_middle
                    views[last][first] = np.linalg.inv(views[first][last])
    return views


def merge(gathered: Gathered, views: Views) -> list[Defect]:
    merger = _Merger(gathered)
    for first, neighbours in views.items():
        for second, transform in neighbours.items():
            merger.compare(first, second, transform)
    return merger.defects()


class _Merger:
    def __init__(self, gathered: Gathered) -> None:
        self._gathered, self._sightings = gathered, gathered.sightings
        self._by_frame: defaultdict[str, list[int]] = defaultdict(list)
        for index, sighting in enumerate(self._sightings):
            self._by_frame[sighting.frame.id].append(index)
        self._boxes = np.array([sighting.shape.xyxy for sighting in self._sightings]).reshape(-1, 4)
        self._trees = [KDTree(item.trace.xy) if len(item.trace.xy) else None for item in self._sightings]
        self._counted = [np.ones(len(item.trace.xy), bool) for item in self._sightings]
        self._views = [np.ones(len(item.trace.xy), int) for item in self._sightings]  # each station's own counts too
        self._votes = [views.copy() for views in self._views]
        self._joins: list[Join] = []
        self._apart: list[tuple[int, int]] = []
        self._overruled: set[int] = set()

    def compare(self, first: str, second: str, transform: Floats) -> None:
        """Hold each sighting of the first frame against the second frame."""
        others, tolerance = np.array(self._by_frame.get(second, ()), int), self._tolerance(first, second)
        for index in self._by_frame.get(first, ()):
            sighting = self._sightings[index]
            corners = move(self._boxes[index][[[0, 1], [2, 1], [2, 3], [0, 3]]], transform)
            box = np.r_[corners.min(axis=0), corners.max(axis=0)]
            self._heed_label(index, second, transform)
            agreed = np.zeros(len(sighting.trace.xy), bool)
            reach = np.array([-1, -1, 1, 1]) * max(tolerance, GAP_PX)
            for other in others[boxes.intersection(self._boxes[others], box + reach) > 0].tolist():
                rival = self._sightings[other]
                if other == index or rival.kind != sighting.kind:
                    continue
                if first == second and rival.source == sighting.source:  # whoever drew both saw two things
                    relation = relation_in_frame(sighting.trace, rival.trace) if sighting.source == "model" else None
                    if relation == "continues":
                        self._joins.append(Join(0.0, index, other))
                    elif relation == "side by side":
                        self._apart.append((index, other))
                elif self._trees[index] and self._trees[other]:
                    agreed |= self._compare_lines(index, other, transform, tolerance)
                elif (share := float(boxes.intersection(box, self._boxes[other]) / max(boxes.area(box), 1))) > 0.5:
                    agreed[:] = True
                    self._join(index, other, share, share)
            if first != second and sighting.drawn_by_model:
                self._count_vote(index, self._gathered.frames[second].frame, transform, agreed)

    def _count_vote(self, index: int, voter: Frame, transform: Floats, agreed: Bools) -> None:
        """With ten views of each place, keeping every view's faintest detections would add a third to the length."""
        xy = self._sightings[index].trace.xy
        if not voter.stats.quality:
            able = (_off_centre(voter, move(xy, transform)) < 0.95) & (area_ratio(xy, transform) > 1 / _FINER)
            self._views[index] += able | agreed
            self._votes[index] += agreed

    def _tolerance(self, first: str, second: str) -> float:
        """In the second frame's pixels. Registration is done on shrunk copies, so its error grows with the frame."""
        frames = self._gathered.frames
        working_px = PREVIEW_PX if "none" in (frames[first].storage, frames[second].storage) else WORKING_PX
        shrunk_by = max(frames[second].frame.stats.width, frames[second].frame.stats.height) / working_px
        return _TOLERANCE_PX if first == second else max(_TOLERANCE_PX, _REGISTRATION_ERROR_PX * shrunk_by)

    def _heed_label(self, index: int, frame_id: str, transform: Floats) -> None:
        """Where a person has looked, the model has no say, whichever frame it speaks from."""
        sighting, label = self._sightings[index], self._gathered.labels.get(frame_id)
        if label is None or sighting.source != "model":
            return
        stats = self._gathered.frames[frame_id].frame.stats
        checked = np.reshape([(0, 0, stats.width, stats.height)] if label.checked is None else label.checked, (-1, 4))
        points = sighting.trace.xy if len(sighting.trace.xy) else self._boxes[index].reshape(2, 2)
        seen = boxes.contain(checked, move(points, transform)).any(axis=0)
        if len(sighting.trace.xy) and (label.teaches_segmenter or not label.annotations):
            self._counted[index] &= ~seen
        if seen.mean() > _MOSTLY:
            self._overruled.add(index)

    def _compare_lines(self, index: int, other: int, transform: Floats, tolerance: float) -> Bools:
        """Returns the stations that the other sighting also shows."""
        sighting, rival, tree = self._sightings[index], self._sightings[other], self._trees[other]
        assert tree is not None
        moved = move(sighting.trace.xy, transform)
        distance, nearest = tree.query(moved, distance_upper_bound=tolerance)
        shared = np.isfinite(distance)
        agreed = shared.copy()
        if not shared.any():
            return agreed
        # Past the rival's last station the crack is this sighting's alone, though still within the tolerance.
        step, offset = rival.trace.step[nearest[shared]], moved[shared] - rival.trace.xy[nearest[shared]]
        shared[shared] = np.abs((offset * step).sum(axis=1)) <= 0.8 * (step**2).sum(axis=1)
        self._counted[index] &= ~(
            shared & _sees_better(rival, moved, sighting, area_ratio(sighting.trace.xy, transform))
        )
        in_view = np.count_nonzero(_off_centre(rival.frame, moved) < 1)
        if shared.sum() >= min(_SHARED_STATIONS, len(moved)) and shared.sum() >= _SHARED_SHARE * in_view:
            self._join(index, other, float(shared.sum()), float(shared.mean()))
        return agreed

    def _join(self, index: int, other: int, strength: float, share: float) -> None:
        """A rejection covers only what lies mostly on it, so it can never hide a longer crack found later."""
        verdict, rival_verdict = self._sightings[index].verdict, self._sightings[other].verdict
        if verdict and verdict.state == "rejected":
            return
        if not (rival_verdict and rival_verdict.state == "rejected") or share >= _MOSTLY:
            self._joins.append(Join(strength + (1e9 if verdict or rival_verdict else 0), index, other))

    def defects(self) -> list[Defect]:
        defects = []
        for group in group_sightings(self._sightings, self._joins, self._apart):
            if self._overruled.issuperset(group):
                continue
            sightings, counted = [self._sightings[index] for index in group], [self._counted[index] for index in group]
            upheld = [
                (2 * self._votes[index] >= self._views[index]) | (self._views[index] < _QUORUM) for index in group
            ]
            kept = [first & second for first, second in zip(counted, upheld, strict=True)]
            outvoted = all(
                item.source == "model" and 0 < len(flags) > 2 * flags.sum()
                for item, flags in zip(sightings, upheld, strict=True)
            )
            defects.append(Defect(sightings, counted if outvoted else kept, outvoted))
        return defects


def _off_centre(frame: Frame, points: Floats) -> Floats:
    """0 at the centre of the frame, 1 on its border."""
    return np.abs(2 * points / [frame.stats.width, frame.stats.height] - 1).max(axis=1)


def _sees_better(rival: Sighting, in_rival: Floats, own: Sighting, magnified: Floats) -> Bools:
    """People over the model, a sharp frame over a spoilt one, a closer view, and then the more central one."""
    ranks = [(_AUTHORITY[item.source], not item.frame.stats.quality) for item in (rival, own)]
    if ranks[0] != ranks[1]:
        return np.full(len(in_rival), ranks[0] > ranks[1])
    margin = _off_centre(own.frame, own.trace.xy) - _off_centre(rival.frame, in_rival)
    # Hovering frames are equally central throughout; then one of them takes all, so that nothing counts twice.
    more_central = np.where(np.abs(margin) < 1e-3, rival.frame.id < own.frame.id, margin > 0)
    return (magnified > _FINER) | ((magnified > 1 / _FINER) & more_central)
