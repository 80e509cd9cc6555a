"""Collecting an inspection's sightings and registrations. The slow parts are done once and kept in the workspace."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import cv2

from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.geometry.arrays import Floats, Image
from crackscout_edge.inference.classes import Classes
from crackscout_edge.ingest.pixels import decode
from crackscout_edge.labels.label import Label
from crackscout_edge.survey import tracing
from crackscout_edge.survey.fragments import separate_stretches
from crackscout_edge.survey.registration import Features, likely_neighbours, register, voters_of
from crackscout_edge.survey.sightings import (
    Sighting,
    Source,
    measure_shapes,
    pack_measured,
    unpack_measured,
)
from crackscout_edge.survey.verdict import Verdict
from crackscout_edge.system.errors import BadContentError
from crackscout_edge.system.files import sha256
from crackscout_edge.system.parallel import map_in_order, usable_cores
from crackscout_edge.system.progress import Progress
from crackscout_edge.workspace.frames import StoredFrame, find_frames, preview_of, read_original
from crackscout_edge.workspace.matches import load_matches, save_matches
from crackscout_edge.workspace.predictions import current_detections
from crackscout_edge.workspace.revisions import current_labels, current_verdicts
from crackscout_edge.workspace.workspace import Workspace

_MOST_WORKERS = 4  # each holds a decoded frame
_log = logging.getLogger(__name__)


class _Shape(NamedTuple):
    annotation: Annotation
    source: Source
    verdict: Verdict | None = None


@dataclass
class Gathered:
    frames: dict[str, StoredFrame]
    labels: dict[str, Label]
    sightings: list[Sighting] = field(default_factory=list)
    matches: dict[tuple[str, str], Floats] = field(default_factory=dict)
    bundle_ids: set[str] = field(default_factory=set)
    unscored: list[str] = field(default_factory=list)


def gather(workspace: Workspace, inspection_id: int, classes: Classes, progress: Progress) -> Gathered:
    frames = {item.frame.id: item for item in find_frames(workspace, inspection_id=inspection_id)}
    labels = current_labels(workspace, inspection_id=inspection_id)
    gathered = Gathered(frames, {frame_id: labelling.label for frame_id, labelling in labels.items()})
    shapes = _shapes_by_frame(workspace, gathered)

    def measure(frame_id: str) -> list[Sighting]:
        return _measure_frame(workspace, frames[frame_id], shapes[frame_id], classes)

    threads = min(usable_cores(), _MOST_WORKERS)
    for done, sightings in enumerate(map_in_order(measure, shapes, threads), 1):
        gathered.sightings += sightings
        progress("Measuring", done, len(shapes))
    _register_new_frames(workspace, [frames[frame_id] for frame_id in shapes], progress)
    stored = load_matches(workspace, inspection_id, "survey")
    gathered.matches = {
        pair: found for pair, found in stored.items() if found is not None and set(pair) <= shapes.keys()
    }
    return gathered


def _shapes_by_frame(workspace: Workspace, gathered: Gathered) -> dict[str, list[_Shape]]:
    """Frames that show something, and labelled ones, whose "nothing here" also speaks for their neighbours."""
    anchored = defaultdict(list)
    for entry in current_verdicts(workspace).values():
        for anchor in entry.verdict.anchors:
            anchored[anchor.frame_id].append(_Shape(anchor.shape, "verdict", entry.verdict))
    shapes = {}
    for frame_id, stored in gathered.frames.items():
        label, word, stats = gathered.labels.get(frame_id), current_detections(workspace, frame_id), stored.frame.stats
        found = [shape for shape in anchored[frame_id] if shape.annotation.lies_within(stats.width, stats.height)]
        found += [_Shape(item, "label") for item in (label.annotations if label else ())]
        if word:
            gathered.bundle_ids.add(word.bundle_id)
            unchecked = () if label and label.checked is None else word.detections
            found += [_Shape(part, "model") for item in unchecked for part in separate_stretches(item)]
        elif not label:
            gathered.unscored.append(frame_id)
        if found or label:
            shapes[frame_id] = found
    return shapes


def _measure_frame(
    workspace: Workspace, stored: StoredFrame, shapes: Sequence[_Shape], classes: Classes
) -> list[Sighting]:
    frame, pixels = stored.frame, "card" if stored.storage == "none" else "original"
    kinds = [classes.kind_of(shape.annotation.name) for shape in shapes]
    described = "".join(shape.annotation.model_dump_json(include={"name", "xyxy", "mask"}) for shape in shapes)
    source = f"{pixels} {tracing.METHOD} {sha256(described.encode())}"
    content, has_features = (
        _derived(workspace, frame.id, "traces", source),
        _derived(workspace, frame.id, "features", pixels),
    )
    if content is None or has_features is None:
        image, is_original = _best_pixels(workspace, stored)
        if pixels == "original" and not is_original:  # try the original again next time
            pixels, source = "card", "card"
        wanted = [(shape.annotation, kind == "crack") for shape, kind in zip(shapes, kinds, strict=True)]
        content = pack_measured(measure_shapes(image, is_original, frame, wanted))
        features = None if has_features else Features.of(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY))
        with workspace.writing():
            workspace.sql("insert or replace into derived values (?, 'traces', ?, ?)", frame.id, source, content)
            if features:
                workspace.sql(
                    "insert or replace into derived values (?, 'features', ?, ?)", frame.id, pixels, features.to_bytes()
                )
                workspace.sql("delete from derived where frame_id = ? and name = 'registered'", frame.id)
                workspace.sql(
                    "delete from matches where method = 'survey' and (first_id = ?1 or second_id = ?1)", frame.id
                )
    return [
        Sighting(frame, shape.annotation, kind, shape.source, shape.verdict, *measured)
        for shape, kind, measured in zip(shapes, kinds, unpack_measured(content), strict=True)
    ]


def _best_pixels(workspace: Workspace, stored: StoredFrame) -> tuple[Image, bool]:
    if stored.storage != "none":
        try:
            return decode(read_original(workspace, stored)), True
        except BadContentError as error:
            _log.warning("Cannot measure widths in %r: %s.", stored.frame.path, error)
    return decode(preview_of(workspace, stored.frame.id)), False


def _derived(workspace: Workspace, frame_id: str, name: str, source: str | None = None) -> bytes | None:
    query = "select content from derived where frame_id = ?1 and name = ?2 and (?3 is null or source = ?3)"
    return workspace.value(query, frame_id, name, source)


def _register_new_frames(workspace: Workspace, frames: Sequence[StoredFrame], progress: Progress) -> None:
    ids = [stored.frame.id for stored in frames]
    visit = str(frames[0].inspection_id) if frames else ""
    new = [index for index, frame_id in enumerate(ids) if _derived(workspace, frame_id, "registered", visit) is None]
    if not new:
        return

    def features_of(index: int) -> Features:
        return Features.from_bytes(_derived(workspace, ids[index], "features") or b"")

    in_time = sorted(range(len(ids)), key=lambda index: frames[index].shot)
    pairs = likely_neighbours([voters_of(features_of(index)) for index in range(len(ids))], new, progress)
    pairs |= {(min(pair), max(pair)) for pair in pairwise(in_time)}
    known = load_matches(workspace, frames[0].inspection_id, "survey")
    todo = sorted(pair for pair in pairs if (ids[pair[0]], ids[pair[1]]) not in known)
    found = {}
    for pair, transform in zip(
        todo, map_in_order(lambda pair: register(*map(features_of, pair)), todo, usable_cores()), strict=True
    ):
        found[ids[pair[0]], ids[pair[1]]] = transform
        progress("Joining frames", len(found), len(todo))
    with workspace.writing():
        save_matches(workspace, found, "survey")
        workspace.sql_many(
            "insert or replace into derived values (?, 'registered', ?, x'')", [(ids[index], visit) for index in new]
        )
