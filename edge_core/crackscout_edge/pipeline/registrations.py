"""The findings' second step: which frames of an inspection overlap, and how."""

from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import pairwise

import numpy as np
from pydantic import TypeAdapter

from crackscout_edge.ingest.frame import PREVIEW_PX
from crackscout_edge.mapping.links import Pair
from crackscout_edge.pipeline.road_tracking import between_neighbours, grounds_of, register_drive, road_basis
from crackscout_edge.survey.frame_survey import Match
from crackscout_edge.survey.neighbours import NEIGHBOURS, WORD, likely_neighbours, words_of
from crackscout_edge.survey.registration import WORKING_PX, Features, Join, register
from crackscout_edge.survey.views import Registration
from crackscout_edge.system.files import sha256
from crackscout_edge.system.parallel import map_in_order, usable_cores
from crackscout_edge.system.progress import Progress
from crackscout_edge.workspace import matches, surveyed_frames
from crackscout_edge.workspace.findings import dissolve_frame
from crackscout_edge.workspace.frames import StoredFrame
from crackscout_edge.workspace.keypoints import freed_keypoints, keypoint_sources, load_keypoints, save_keypoints
from crackscout_edge.workspace.pixels import Pixels, decoding_threads
from crackscout_edge.workspace.workspace import Workspace

_PAIRS_PER_BATCH = 200  # the work that an interruption loses
_MATCHES = TypeAdapter(tuple[Match, ...])


def register_frames(
    workspace: Workspace, inspection_id: int, frames: Mapping[str, StoredFrame], progress: Progress
) -> None:
    """Stores the inspection's registrations. A device's own are taken as they are, as it had the originals."""
    grounds = grounds_of(frames.values())
    visible = [item for item in frames.values() if not (item.frame.capture.thermal or item.frame.id in grounds)]
    visible.sort(key=lambda item: item.shot)
    received = surveyed_frames.received_matches(workspace, inspection_id)
    groups = groups_of(visible, received)
    sources = ensure_keypoints(workspace, inspection_id, visible, progress) if len(set(groups.values())) > 1 else {}
    fingerprint = sha256(
        repr((groups, sorted(sources.items()), sorted(received.items()), road_basis(frames, grounds))).encode()
    )
    if fingerprint == matches.registered_as(workspace, inspection_id):
        return
    registered = _register(workspace, inspection_id, groups, sources, progress) if sources else {}
    registered |= registered_by_devices(groups, received)
    registered = between_neighbours(registered, visible) | register_drive(workspace, frames, grounds, progress)
    with workspace.writing():
        changed = matches.save_registrations(workspace, inspection_id, registered, fingerprint)
        surveyed_frames.set_need(workspace, frames.keys() & {end for pair in changed for end in pair}, "neighbours")
        for frame_id in grounds.keys() & {end for pair in changed for end in pair}:  # their measures rest on it
            dissolve_frame(workspace, frame_id)
        surveyed_frames.owe_surveys_again(workspace, {first for first, _ in changed})


def groups_of(frames: Iterable[StoredFrame], received: Mapping[str, tuple[int, str]]) -> dict[str, str]:
    """Returns a name for each frame, which it shares only with those that its device has matched it with."""
    return {
        item.frame.id: f"{item.origin} {received[item.frame.id][0]}" if item.frame.id in received else item.frame.id
        for item in frames
    }


def registered_by_devices(
    groups: Mapping[str, str], received: Mapping[str, tuple[int, str]]
) -> dict[Pair, Registration]:
    return {
        (first, match.other): Registration(np.reshape(match.transform, (3, 3)), match.working_px)
        for first, (_, text) in received.items()
        for match in _MATCHES.validate_json(text)
        if first < match.other and groups.get(first, 0) == groups.get(match.other)
    }


def ensure_keypoints(
    workspace: Workspace, inspection_id: int, frames: Sequence[StoredFrame], progress: Progress
) -> dict[str, bool]:
    """Finds the keypoints that these frames lack. Returns, for each, whether they are from its original."""
    known = keypoint_sources(workspace, inspection_id)
    waiting = [
        item for item in frames if item.frame.id not in known or (item.storage != "none" and not known[item.frame.id])
    ]

    def find(stored: StoredFrame) -> None:
        store_keypoints(workspace, stored.frame.id, Pixels(workspace, stored), known.get(stored.frame.id))

    for done, _ in enumerate(map_in_order(find, waiting, decoding_threads(workspace)), 1):
        progress("Looking for overlaps", done, len(waiting))
    known = keypoint_sources(workspace, inspection_id) if waiting else known
    return {item.frame.id: known[item.frame.id] for item in frames}


def likely_pairs(workspace: Workspace, groups: Mapping[str, str], most: int = NEIGHBOURS) -> set[Pair]:
    """Pairs each frame with the next in `groups` and with its likely neighbours, unless they are of one group."""
    ids = sorted(groups)
    words = [np.frombuffer(load_keypoints(workspace, frame_id, "words"), WORD) for frame_id in ids]
    numbers = np.unique([groups[frame_id] for frame_id in ids], return_inverse=True)[1]
    pairs = {(ids[first], ids[second]) for first, second in likely_neighbours(words, numbers, most)}
    return pairs | {(min(pair), max(pair)) for pair in pairwise(groups) if groups[pair[0]] != groups[pair[1]]}


def match_pairs(workspace: Workspace, pairs: Set[Pair], known: matches.Matches, progress: Progress) -> matches.Matches:
    """Registers and stores those pairs that are not `known` yet. Returns all that are known then."""

    def check(pair: Pair) -> Join | None:
        return register(*(Features.from_bytes(load_keypoints(workspace, end, "features")) for end in pair))

    unchecked, known = sorted(pairs - known.keys()), dict(known)
    for start in range(0, len(unchecked), _PAIRS_PER_BATCH):
        batch = unchecked[start : start + _PAIRS_PER_BATCH]
        matches.save_joins(
            workspace, joins := dict(zip(batch, map_in_order(check, batch, usable_cores()), strict=True))
        )
        known |= {pair: join.transform if join else None for pair, join in joins.items()}
        progress("Joining frames", start + len(batch), len(unchecked))
    return known


def _register(
    workspace: Workspace, inspection_id: int, groups: Mapping[str, str], sources: Mapping[str, bool], progress: Progress
) -> dict[Pair, Registration]:
    """Registers each frame to the next one taken and to its likely neighbours. `groups` is in the order taken."""
    known, freed = matches.load_matches(workspace, inspection_id, "survey"), freed_keypoints(workspace)
    pairs = likely_pairs(workspace, groups)
    pairs |= {pair for pair in known if freed.intersection(pair) and groups.keys() >= set(pair)}
    known = match_pairs(workspace, pairs, known, progress)
    return {
        pair: Registration(transform, WORKING_PX if sources[pair[0]] and sources[pair[1]] else PREVIEW_PX)
        for pair in pairs
        if (transform := known[pair]) is not None
    }


def store_keypoints(workspace: Workspace, frame_id: str, pixels: Pixels, from_original: bool | None) -> None:
    """Finds and stores a frame's keypoints, unless the stored ones, if it has any, are as good as can be had."""
    if from_original is None or (not from_original and pixels.is_original):
        features = Features.of(pixels.grey)
        packed = words_of(features.descriptors).tobytes(), features.to_bytes()
        save_keypoints(workspace, frame_id, pixels.is_original, *packed)
