"""Bringing a family's passes, duplicates, scores and routes up to date in the workspace."""

import gc
import json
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
from crackscout_edge.selection.pool import LabelledSet, Member, Ranking, rank_pool
from crackscout_edge.system.files import sha256
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_edge.workspace.frames import StoredFrame, find_frames
from crackscout_edge.workspace.predictions import Summary
from crackscout_edge.workspace.revisions import Labelling, current_labels
from crackscout_edge.workspace.validation import untrainable_frames
from crackscout_edge.workspace.workspace import Workspace

_COLUMNS = (
    "bundle_id, pass, place, status, duplicate_of, score, uncertainty, coverage, redundancy, terms, "
    "a_det, a_seg, probability, shows_defect"
)
_NEW = "excluded." + _COLUMNS.replace(" ", " excluded.")
# Few rows change from one ranking to the next, and the others are not written again.
_SAVE = f"""insert into rankings (frame_id, route, {_COLUMNS})
    select id, 'box', ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ? from frames where id = ?
    on conflict do update set ({_COLUMNS}) = ({_NEW}) where ({_COLUMNS}) is not ({_NEW})"""


@contextmanager
def _collector_paused() -> Iterator[None]:
    """An inspection is many thousands of objects with no cycle among them, and looking for cycles doubled the time."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def rank(workspace: Workspace, bundle: Bundle, progress: Progress = no_progress) -> None:
    """Each inspection that has changed is ranked from scratch, so the order in which its frames came cannot matter."""
    if not (stale := {number: state for number, state, ranked_as in _states(workspace, bundle) if state != ranked_as}):
        return
    labels = current_labels(workspace)
    labelled = labelled_set(workspace, bundle, labels)
    for number in stale:
        _rank_inspection(workspace, bundle, number, labels, labelled, progress)
    with workspace.writing():
        _route(workspace, bundle)
        workspace.sql_many("update inspections set ranked_as = ?2 where id = ?1", list(stale.items()))


def labelled_set(workspace: Workspace, bundle: Bundle, labels: Mapping[str, Labelling]) -> LabelledSet:
    left_out = untrainable_frames(workspace) | set(bundle.manifest.labelled_frames)
    since = [key for key, labelling in labels.items() if labelling.split == "train" and key not in left_out]
    frames = find_frames(workspace, frame_ids=since, family=bundle.family)
    _, members, embeddings = _read_pool(workspace, bundle, frames, labels)
    return LabelledSet.of(bundle, members, embeddings, (labels[member.frame_id].label for member in members))


def _states(workspace: Workspace, bundle: Bundle) -> list[tuple[int, str, str | None]]:
    """For each inspection: a name for all that its ranking depends on, and what that was when it was last ranked."""
    labels = workspace.sql(
        """select count(*), max(revisions.rowid), total(inspection_id * length(record)), (select count(*) from held_out)
        from revisions cross join frames on frames.id = frame_id where kind = 'label'"""
    ).fetchone()
    shared = sha256(f"{bundle.id} {labels} {workspace.settings.model_dump_json()}".encode())
    query = """select inspections.id, version || ' ' || ?, ranked_as from inspections join sites on sites.name = site
        where family = ?"""
    return workspace.sql(query, shared, bundle.family).fetchall()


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
    matches = find_repeats(workspace, scored, passes, embeddings, progress)
    rankings = rank_pool(pool, embeddings, matches, labelled, bundle, workspace.settings)
    rows = [
        (bundle.id, number, place, *_columns(pool[index], rankings[index]))
        for number, run in enumerate(passes, 1)
        for place, index in enumerate(run)
    ]
    workspace.sql_many(_SAVE, rows)


def _read_pool(
    workspace: Workspace, bundle: Bundle, frames: Sequence[StoredFrame], labels: Container[str]
) -> tuple[list[StoredFrame], list[Member], Floats]:
    """Those that are scored, in the order of their ids."""
    query = """select key, summary, embedding from json_each(?) cross join predictions
        on (frame_id, bundle_id) = (value, ?)"""
    ids, found = [stored.frame.id for stored in frames], {}
    for place, summary, embedding in workspace.sql(query, json.dumps(ids), bundle.id):
        found[ids[place]] = frames[place], _member(frames[place].frame, summary, ids[place] in labels), embedding
    rows = [found[key] for key in sorted(found)]
    embeddings = np.frombuffer(b"".join(row[2] for row in rows), "<f4").reshape(-1, len(bundle.arrays.embedding_mean))
    return [row[0] for row in rows], [row[1] for row in rows], embeddings


def _route(workspace: Workspace, bundle: Bundle) -> None:
    """The thresholds are quantiles of the whole family's pool, so one inspection can change another's routes."""
    settings = workspace.settings
    own = "a_det, a_seg, probability from rankings where bundle_id = ? and probability is not null"
    eligible = workspace.sql(f"select {own} and status = 'candidate' and shows_defect", bundle.id).fetchall()
    a_det, a_seg, probability = np.reshape(eligible, (-1, 3)).T
    limits = routing.thresholds(a_det, a_seg, probability, settings.score)
    workspace.set_fact(f"routing limits of {bundle.family}", json.dumps(limits))
    routes = (
        (settings.rounds.only_route or routing.route(det, seg, best, limits), old, row)
        for row, old, det, seg, best in workspace.sql(f"select rowid, route, {own}", bundle.id)
    )
    workspace.sql_many(
        "update rankings set route = ? where rowid = ?", [(new, row) for new, old, row in routes if new != old]
    )


def _member(frame: Frame, summary_json: str, is_labelled: bool) -> Member:
    summary = Summary.model_validate_json(summary_json)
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


def _columns(member: Member, ranking: Ranking) -> tuple[object, ...]:
    terms = json.dumps(ranking.five_scores._asdict()) if ranking.five_scores else None
    routed_by = (
        member.uncertainty.a_det,
        member.uncertainty.a_seg,
        member.instances.best_probability,
        bool(member.content.hull),
    )
    return *ranking[:-1], terms, *routed_by, member.frame_id
