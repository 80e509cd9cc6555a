"""Bringing a family's passes, duplicates, scores and routes up to date in the workspace."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from crackscout_edge.arrays import Floats
from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.parallel import map_in_order, usable_cores
from crackscout_edge.progress import Progress, no_progress
from crackscout_edge.selection.categories import categorise
from crackscout_edge.selection.duplicates import Content, Pair, nominate
from crackscout_edge.selection.matching import View, find_transform, positions_allow_repeat
from crackscout_edge.selection.passes import number_passes
from crackscout_edge.selection.ranking import Member, rank_pool
from crackscout_edge.workspace.frames import StoredFrame, find_frames, preview_of
from crackscout_edge.workspace.matches import Matches, load_matches, save_matches
from crackscout_edge.workspace.predictions import Summary
from crackscout_edge.workspace.revisions import current_labels
from crackscout_edge.workspace.workspace import Workspace

_PAIRS_PER_BATCH = 4000  # bounds the keypoints held at once, and the work that an interruption loses


def rank(workspace: Workspace, bundle: Bundle, progress: Progress = no_progress) -> None:
    """Ranks the frames that `bundle` has scored, from scratch, so the order in which they came cannot matter."""
    everything = find_frames(workspace, "family = ? order by frames.id", bundle.family)
    rows = workspace.sql("select frame_id, summary, embedding from predictions where bundle_id = ?", bundle.id)
    predictions = {frame_id: (summary, embedding) for frame_id, summary, embedding in rows}
    scored = [stored for stored in everything if stored.frame.id in predictions]
    if not scored:
        return
    passes = _number_all_passes(everything)
    embeddings = np.array([np.frombuffer(predictions[stored.frame.id][1], "<f4") for stored in scored])
    matches = _confirmed_repeats(workspace, scored, _nominated(workspace, scored, passes, embeddings), progress)

    splits = {frame_id: labelling.split for frame_id, labelling in current_labels(workspace).items()}
    pool = [
        Member(
            frame_id=frame.id,
            doubt=summary.uncertainty,
            content=Content(summary.morphology, summary.hull),
            categories=categorise(frame.capture, frame.tags, frame.looks.brightness),
            has_problems=bool(frame.looks.quality),
            split=splits.get(frame.id),
        )
        for frame in (stored.frame for stored in scored)
        for summary in [Summary.model_validate_json(predictions[frame.id][0])]
    ]
    rankings = rank_pool(pool, embeddings, matches, bundle, workspace.settings)
    workspace.sql_many(
        "insert or replace into rankings select id, ?, ?, ?, ?, ?, ?, ?, ?, ? from frames where id = ?",
        [
            (bundle.id, passes[member.frame_id], *ranking, member.frame_id)
            for member, ranking in zip(pool, rankings, strict=True)
        ],
    )


def _number_all_passes(everything: Sequence[StoredFrame]) -> dict[str, int]:
    shots = defaultdict(list)
    for stored in everything:
        shots[stored.inspection_id].append(stored.shot)
    return {
        shot.frame_id: number
        for visit in shots.values()
        for shot, number in zip(visit, number_passes(visit), strict=True)
    }


def _nominated(
    workspace: Workspace, scored: Sequence[StoredFrame], passes: dict[str, int], embeddings: Floats
) -> list[Pair]:
    members = defaultdict(list)
    for index, stored in sorted(enumerate(scored), key=lambda item: item[1].shot.order):
        if not stored.frame.looks.quality:
            members[stored.inspection_id, passes[stored.frame.id]].append(index)
    return [
        (min(indices[first], indices[second]), max(indices[first], indices[second]))
        for indices in members.values()
        for first, second in sorted(nominate(embeddings[indices], workspace.settings.duplicates))
        if positions_allow_repeat(scored[indices[first]].frame.capture, scored[indices[second]].frame.capture)
    ]


def _confirmed_repeats(
    workspace: Workspace, scored: Sequence[StoredFrame], pairs: Sequence[Pair], progress: Progress
) -> dict[Pair, Floats]:
    ids = {pair: (scored[pair[0]].frame.id, scored[pair[1]].frame.id) for pair in pairs}
    known: Matches = {}
    for inspection_id in {scored[first].inspection_id for first, _ in pairs}:
        known |= load_matches(workspace, inspection_id, "repeat")
    unchecked = [pair for pair in ids.values() if pair not in known]
    for start in range(0, len(unchecked), _PAIRS_PER_BATCH):
        progress("Checking repeats", start, len(unchecked))
        checked = _check(workspace, unchecked[start : start + _PAIRS_PER_BATCH])
        save_matches(workspace, checked, "repeat")
        known |= checked
    return {pair: transform for pair, names in ids.items() if (transform := known[names]) is not None}


def _check(workspace: Workspace, pairs: Sequence[tuple[str, str]]) -> Matches:
    threads = workspace.settings.inference.threads or usable_cores()
    frame_ids = sorted({frame_id for pair in pairs for frame_id in pair})
    previews = (preview_of(workspace, frame_id) for frame_id in frame_ids)
    views = dict(zip(frame_ids, map_in_order(View.of_preview, previews, threads), strict=True))
    transforms = map_in_order(lambda pair: find_transform(views[pair[0]], views[pair[1]]), pairs, threads)
    return dict(zip(pairs, transforms, strict=True))
