"""Ids that stay with a defect through new scans and new models, by remembering where each was seen."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.survey.merging import Defect
from crackscout_edge.survey.sightings import Sighting
from crackscout_edge.system.files import sha256
from crackscout_edge.workspace.workspace import Workspace

_MARKS, _NEAR_PX = 12, 8.0


def new_id(*origin: object) -> str:
    return sha256(repr(origin).encode())[:8]


def assign_ids(workspace: Workspace, inspection_id: int, defects: Sequence[Defect], reserved: set[str]) -> list[str]:
    """A verdict fixes the id. Otherwise an old id, unless `reserved`, goes to the defect on most of its marks."""
    marks = defaultdict(list)
    query = (
        "select finding_id, frame_id, points from finding_marks join frames on id = frame_id where inspection_id = ?"
    )
    for finding_id, frame_id, points in workspace.sql(query, inspection_id):
        marks[frame_id].append((finding_id, np.array(json.loads(points))))
    claims: Counter[tuple[str, int]] = Counter()
    for number, defect in enumerate(defects):
        for sighting in defect.sightings:
            for finding_id, points in marks[sighting.frame.id]:
                claims[finding_id, number] += _covered(points, sighting)

    ids = {
        number: item.verdict.finding_id
        for number, defect in enumerate(defects)
        for item in defect.sightings
        if item.verdict
    }
    taken = set(reserved)
    for (finding_id, number), _ in sorted((+claims).items(), key=lambda claim: (-claim[1], claim[0])):
        if number not in ids and finding_id not in taken:
            ids[number] = finding_id
            taken.add(finding_id)
    taken |= {finding_id for known in marks.values() for finding_id, _ in known}  # never hand an id to another defect
    for number, defect in enumerate(defects):
        if number not in ids:
            finding_id = new_id(defect.sightings[0].frame.id, defect.sightings[0].shape.xyxy)
            while finding_id in taken:
                finding_id = new_id(finding_id)
            ids[number] = finding_id
            taken.add(finding_id)
    rows = [
        (ids[number], sighting.frame.id, json.dumps(_marks_of(sighting).round().tolist()))
        for number, defect in enumerate(defects)
        for sighting in sorted(defect.sightings, key=lambda item: len(item.trace.xy))
    ]
    workspace.sql_many("insert or replace into finding_marks values (?, ?, ?)", rows)
    return [ids[number] for number in range(len(defects))]


def _marks_of(sighting: Sighting) -> Floats:
    xy = sighting.trace.xy
    return xy[:: -(-len(xy) // _MARKS)] if len(xy) else np.reshape(sighting.shape.xyxy, (1, 2, 2)).mean(axis=1)


def _covered(points: Floats, sighting: Sighting) -> int:
    corners = np.reshape(sighting.shape.xyxy, (2, 2))
    points = points[((points >= corners[0] - _NEAR_PX) & (points <= corners[1] + _NEAR_PX)).all(axis=1)]
    if not len(points) or not len(sighting.trace.xy):
        return len(points)
    return int(np.count_nonzero(np.linalg.norm(points[:, None] - sighting.trace.xy, axis=2).min(axis=1) < _NEAR_PX))
