"""The findings' last step: from the sightings and marks that a change has loosened, to findings with their ids."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from scipy.cluster.hierarchy import DisjointSet

from crackscout_edge.pipeline.road_tracking import ground_measurer
from crackscout_edge.survey.comparison import ViewComparison
from crackscout_edge.survey.description import describe, views_in_order
from crackscout_edge.survey.grouping import group_sightings
from crackscout_edge.survey.identity import Issued, identify, new_id
from crackscout_edge.survey.marks import Mark, Overlap, find_overlaps, reach_of
from crackscout_edge.survey.sightings import Sighting
from crackscout_edge.workspace import findings, marks, surveyed_frames
from crackscout_edge.workspace.elements import as_measured
from crackscout_edge.workspace.findings import NewFinding
from crackscout_edge.workspace.frames import find_frames
from crackscout_edge.workspace.marks import StoredMark
from crackscout_edge.workspace.revisions import confirming_shapes, finding_statements
from crackscout_edge.workspace.sightings import StoredSighting, sightings_in, sightings_to_group, sightings_with_keys
from crackscout_edge.workspace.workspace import Workspace


class _Loose:
    """The sightings and marks that are in no cluster, with every cluster that one of them touches."""

    def __init__(self, workspace: Workspace, inspection_id: int) -> None:
        self._workspace = workspace
        self.sightings: dict[int, Sighting] = {}
        self.comparisons: dict[int, ViewComparison] = {}
        self.marks: dict[int, StoredMark] = {}
        self.overlaps: defaultdict[str, list[Overlap]] = defaultdict(list)
        self.clusters: set[int] = set()
        self.touching = DisjointSet()  # of sightings' keys, ids, and clusters' numbers made negative
        self._reached: set[int | None] = set()
        self._take(
            sightings_to_group(workspace, inspection_id, None), marks.marks_to_group(workspace, inspection_id, None)
        )
        asked: set[str] = set()
        while (ids := self.overlaps.keys() - asked) | (
            clusters := {each for each in self._reached if each} - self.clusters
        ):
            asked, self.clusters = asked | ids, self.clusters | clusters
            self._take(
                sightings_to_group(workspace, inspection_id, clusters),
                marks.marks_to_group(workspace, inspection_id, clusters, ids),
            )

    def _take(self, sightings: Iterable[StoredSighting], stored_marks: Iterable[StoredMark]) -> None:
        joined = {key for stored in sightings for key in self._add(stored)}
        new_marks = [stored for stored in stored_marks if stored.number not in self.marks]
        keys = joined | {stored.place.key for stored in new_marks if stored.place.key is not None}
        for found in sightings_with_keys(self._workspace, keys - self.sightings.keys()):
            self._add(found)
        for stored in new_marks:
            self.marks[stored.number] = stored
            self._reached.add(stored.cluster)
            self.overlaps[stored.finding_id] += (overlaps := self._overlaps_of(stored))
            self._touch(stored.finding_id, (overlap.key for overlap in overlaps))

    def _add(self, stored: StoredSighting) -> list[int]:
        """Returns the keys that it is joined to, if it is new."""
        if (key := stored.sighting.key) in self.sightings:
            return []
        self.sightings[key], self.comparisons[key] = stored.sighting, stored.comparison
        self._reached.add(stored.cluster)
        # All that a cluster's member is joined to is in that cluster, and one link is quicker than its dozens.
        joined = [] if stored.cluster else self.comparisons[key].joins["other"].tolist()
        self._touch(key, [-stored.cluster] if stored.cluster else joined)
        return joined

    def _touch(self, member: int | str, others: Iterable[int]) -> None:
        self.touching.add(member)
        for other in others:
            self.touching.add(other)
            self.touching.merge(member, other)

    def _overlaps_of(self, stored: StoredMark) -> list[Overlap]:
        near: dict[int, StoredSighting] = {}

        def nearby() -> Iterator[Sighting]:
            for item in sightings_in(self._workspace, stored.place.frame_id, reach_of(stored.place)):
                near[item.sighting.key] = item
                yield item.sighting

        overlaps = overlaps_of(stored, self.comparisons, nearby())
        for overlap in (overlap for overlap in overlaps if overlap.key in near):
            self._add(near[overlap.key])
        return overlaps


def overlaps_of(
    stored: StoredMark, comparisons: Mapping[int, ViewComparison], nearby: Iterable[Sighting]
) -> list[Overlap]:
    """Lays a mark on its very sighting, or on those `nearby` if that is gone or a label denies it."""
    mark, key = as_mark(stored), stored.place.key
    exact = [Overlap(mark, key, 1, 1)] if key is not None and key in comparisons else []
    if stored.is_outline or (exact and comparisons[exact[0].key].denied < 1):
        return exact
    return exact + find_overlaps(mark, nearby)


def as_mark(stored: StoredMark) -> Mark:
    return Mark(stored.finding_id, stored.place, stored.revision_id, stored.from_device)


def group_loose_sightings(workspace: Workspace, inspection_id: int, family: str) -> None:
    """Works out the findings of every cluster that has changed, and replaces the old ones in one transaction."""
    loose = _Loose(workspace, inspection_id)
    issued, numbers = _issued(workspace, inspection_id, loose), defaultdict(list)
    for stored in loose.marks.values():
        numbers[stored.finding_id].append(stored.number)
    frame_ids = {item.frame_id for item in loose.sightings.values()} | {
        item.place.frame_id for item in loose.marks.values()
    }
    stored_frames = find_frames(workspace, frame_ids=frame_ids)
    frames = as_measured(workspace, stored_frames)
    originals = {item.frame.id for item in stored_frames if item.storage != "none"}
    confirming = confirming_shapes(workspace, frame_ids)

    measured = ground_measurer(workspace, inspection_id, stored_frames)

    clusters = []
    for members in loose.touching.subsets():
        keys = sorted(key for key in members if key in loose.sightings)
        ids = sorted(key for key in members if key in issued)
        defects = group_sightings([loose.sightings[key] for key in keys], loose.comparisons)
        new = [
            NewFinding(
                measured(describe(found.id or "", found, frames, originals, family, confirming), found, frames),
                [item.key for item in views_in_order(found.defect, frames)],
                tuple(map(Sighting.as_seen, found.defect.sightings, found.defect.counted)),
            )
            for found in identify(defects, [issued[finding_id] for finding_id in ids], loose.comparisons)
        ]
        clusters.append((keys, [number for finding_id in ids for number in numbers[finding_id]], new))

    with workspace.writing():
        findings.dissolve(workspace, loose.clusters)
        for keys, mark_numbers, new in clusters:
            cluster = findings.add_cluster(workspace, keys, mark_numbers)
            for item in new:
                findings.add_finding(workspace, inspection_id, cluster, _with_id(workspace, item, cluster))
        surveyed_frames.end_survey(workspace, inspection_id)


def _issued(workspace: Workspace, inspection_id: int, loose: _Loose) -> Mapping[str, Issued]:
    homes, statements = marks.homes_of(workspace, loose.overlaps), finding_statements(workspace, loose.overlaps)
    issued = {key: Issued(key, homes[key] == inspection_id, overlaps=found) for key, found in loose.overlaps.items()}
    for stored in loose.marks.values():
        issued[stored.finding_id].marks.append(as_mark(stored))
    for finding_id, said in statements.items():  # what was said of its part in another inspection stays there
        here = {mark.revision_id for mark in issued[finding_id].marks}
        issued[finding_id].statements = [item for item in said if item.id in here or not item.seen]
    return issued


def unused_id(workspace: Workspace, origin: object) -> str:
    finding_id = new_id(origin)
    while marks.is_issued(workspace, finding_id):
        finding_id = new_id(finding_id)
    return finding_id


def _with_id(workspace: Workspace, new: NewFinding, cluster: int) -> NewFinding:
    if new.finding.id:
        return new
    marks.issue(workspace, finding_id := unused_id(workspace, min(new.keys)), new.seen, cluster)
    surveyed_frames.owe_surveys_again(workspace, {seen.frame_id for seen in new.seen})
    return new._replace(finding=replace(new.finding, id=finding_id))
