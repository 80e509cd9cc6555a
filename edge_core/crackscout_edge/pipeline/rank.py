"""Bringing a family's passes, duplicates, scores and routes up to date in the workspace."""

import gc
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.ingest.frame import Frame
from crackscout_edge.pipeline.repeats import find_repeats
from crackscout_edge.selection import routing
from crackscout_edge.selection.categories import categorise
from crackscout_edge.selection.duplicates import Content
from crackscout_edge.selection.passes import split_into_passes
from crackscout_edge.selection.pool import LabelledSet, Member, rank_pool
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_edge.workspace import rankings
from crackscout_edge.workspace.frames import StoredFrame, find_frames
from crackscout_edge.workspace.predictions import Summary
from crackscout_edge.workspace.revisions import Labelling, current_labels
from crackscout_edge.workspace.validation import untrainable_frames
from crackscout_edge.workspace.workspace import Workspace


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Pauses the garbage collector: an inspection is many objects with no cycle, and looking doubled the time."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def rank(workspace: Workspace, bundle: Bundle, progress: Progress = no_progress) -> None:
    """Ranks each inspection that has changed, from scratch, so the order in which its frames came cannot matter."""
    if not (stale := rankings.stale_inspections(workspace, bundle.family, bundle.id)):
        return
    labels = current_labels(workspace)
    labelled = labelled_set(workspace, bundle, labels)
    for number in stale:
        _rank_inspection(workspace, bundle, number, labels, labelled, progress)
    with workspace.writing():
        _route(workspace, bundle)
        rankings.mark_ranked(workspace, stale)


def labelled_set(workspace: Workspace, bundle: Bundle, labels: Mapping[str, Labelling]) -> LabelledSet:
    left_out = untrainable_frames(workspace) | set(bundle.manifest.labelled_frames)
    since = [key for key, labelling in labels.items() if labelling.split == "train" and key not in left_out]
    frames = find_frames(workspace, frame_ids=since, family=bundle.family)
    _, members, embeddings = _read_pool(workspace, bundle, frames, labels)
    return LabelledSet.of(bundle, members, embeddings, (labels[member.frame_id].label for member in members))


@_collector_paused()
def _rank_inspection(
    workspace: Workspace,
    bundle: Bundle,
    inspection_id: int,
    labels: Container[str],
    labelled: LabelledSet,
    progress: Progress,
) -> None:
    everything = find_frames(workspace, inspection_id=inspection_id)
    scored, pool, embeddings = _read_pool(workspace, bundle, everything, labels)
    if not pool:
        return
    indices = {member.frame_id: index for index, member in enumerate(pool)}
    flown = split_into_passes(stored.shot for stored in everything)
    passes = [[indices[shot.frame_id] for shot in run if shot.frame_id in indices] for run in flown]
    matches = find_repeats(workspace, scored, passes, embeddings, labels, progress)
    ranked = rank_pool(pool, embeddings, matches, labelled, bundle, workspace.settings)
    rankings.save_rankings(workspace, bundle.id, (((pool[index], ranked[index]) for index in run) for run in passes))


def _read_pool(
    workspace: Workspace, bundle: Bundle, frames: Sequence[StoredFrame], labels: Container[str]
) -> tuple[list[StoredFrame], list[Member], Floats]:
    """Returns those of `frames` that are scored, in the order of their ids, with what ranking needs of each."""
    ids, found = [stored.frame.id for stored in frames], {}
    for place, summary, embedding in rankings.load_summaries(workspace, ids, bundle.id):
        found[ids[place]] = frames[place], _member(frames[place].frame, summary, ids[place] in labels), embedding
    rows = [found[key] for key in sorted(found)]
    embeddings = np.frombuffer(b"".join(row[2] for row in rows), "<f4").reshape(-1, len(bundle.arrays.embedding_mean))
    return [row[0] for row in rows], [row[1] for row in rows], embeddings


def _route(workspace: Workspace, bundle: Bundle) -> None:
    """Routes the whole family: the thresholds are quantiles of its pool, so one inspection can change another's."""
    settings = workspace.settings
    by_error = settings.score.uncertainty == "error" and bundle.manifest.design.regions_absorb_boxes
    a_det, a_seg, probability = rankings.routing_sample(workspace, bundle.id)
    limits = routing.thresholds(a_det, a_seg, probability, settings.score, by_error=by_error)
    rankings.save_routing_limits(workspace, bundle.family, limits)
    only = settings.rounds.only_route
    rankings.save_routes(
        workspace, bundle.id, lambda det, seg, best: only or routing.route(det, seg, best, limits), by_error=by_error
    )


def _member(frame: Frame, summary: Summary, is_labelled: bool) -> Member:
    return Member(
        frame_id=frame.id,
        uncertainty=summary.uncertainty,
        content=Content(summary.morphology, summary.hull),
        instances=summary.instances,
        categories=categorise(frame.capture, frame.tags, frame.stats.brightness),
        has_problems=bool(frame.stats.quality),
        is_thermal=frame.capture.thermal,
        is_labelled=is_labelled,
    )
