"""Which stored frames show the same piece of surface. Each pair is checked once, and each pass looked through once."""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import xxhash

from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.selection.duplicates import Pair, nominate, nominate_across
from crackscout_edge.selection.matching import PreviewKeypoints, find_transform, positions_allow_repeat
from crackscout_edge.system.parallel import map_in_order, usable_cores
from crackscout_edge.system.progress import Progress
from crackscout_edge.system.settings import DuplicateSettings
from crackscout_edge.workspace.frames import StoredFrame, preview_of
from crackscout_edge.workspace.matches import Matches, load_matches, save_matches
from crackscout_edge.workspace.repeats import REPEAT, load_repeats, save_repeats
from crackscout_edge.workspace.workspace import Workspace

_PAIRS_PER_BATCH = 4000  # bounds the keypoints held at once, and the work that an interruption loses


@dataclass(frozen=True)
class _Group:
    """Frames among which repeats are looked for: a pass, or an inspection that several devices flew."""

    members: list[int]
    fingerprint: str  # of all that its repeats depend on
    nominate: Callable[[], set[Pair]]


def find_repeats(
    workspace: Workspace,
    frames: Sequence[StoredFrame],
    passes: Sequence[Sequence[int]],
    embeddings: Floats,
    labelled: Container[str],
    progress: Progress,
) -> dict[Pair, Floats]:
    """Finds one inspection's repeats. `passes` holds places in `frames`; transforms go from lower to higher.

    Two `labelled` frames are not compared, since both stay. A label is never taken away, so what is stored holds.
    """
    if workspace.settings.duplicates.rule == "off":
        return {}
    groups, number = list(_groups(frames, passes, embeddings, workspace.settings.duplicates)), frames[0].inspection_id
    found = load_repeats(workspace, number)
    if changed := [group for group in groups if group.fingerprint not in found]:
        found |= _look_through(workspace, frames, changed, labelled, progress)
        save_repeats(workspace, number, {group.fingerprint: found[group.fingerprint] for group in groups})
    is_labelled = [stored.frame.id in labelled for stored in frames]
    return {
        (group.members[first], group.members[second]): transform
        for group in groups
        for repeats in [found[group.fingerprint]]
        for (first, second), transform in zip(repeats["pair"].tolist(), repeats["transform"], strict=True)
        if not (is_labelled[group.members[first]] and is_labelled[group.members[second]])
    }


def _groups(
    frames: Sequence[StoredFrame], passes: Sequence[Sequence[int]], embeddings: Floats, settings: DuplicateSettings
) -> Iterator[_Group]:
    def group(members: list[int], kind: str, search: Callable[[], set[Pair]]) -> _Group:
        digest = xxhash.xxh3_128(f"{kind} {settings.rule} {settings.nominees} {settings.max_cosine_distance}".encode())
        digest.update("".join(frames[index].frame.id for index in members).encode())
        digest.update(np.array([frames[index].frame.capture.lat for index in members], float).tobytes())
        digest.update(embeddings[members].tobytes())
        return _Group(members, digest.hexdigest(), search)

    usable = [
        members for run in passes if (members := [index for index in run if not frames[index].frame.stats.quality])
    ]
    for members in usable:
        yield group(members, "pass", partial(nominate, embeddings[members], settings))
    everyone = [index for members in usable for index in members]
    origins, devices = np.unique([frames[index].origin for index in everyone], return_inverse=True)
    if len(origins) > 1:
        yield group(everyone, "fleet", partial(nominate_across, embeddings[everyone], devices, settings))


def _look_through(
    workspace: Workspace,
    frames: Sequence[StoredFrame],
    groups: Sequence[_Group],
    labelled: Container[str],
    progress: Progress,
) -> dict[str, Floats]:
    nominated: dict[str, dict[Pair, tuple[str, str]]] = {group.fingerprint: {} for group in groups}
    for group in groups:
        for pair in sorted(group.nominate()):
            first, second = sorted(pair, key=group.members.__getitem__)
            one, other = frames[group.members[first]].frame, frames[group.members[second]].frame
            if one.id in labelled and other.id in labelled:
                continue
            if one.capture.thermal == other.capture.thermal and positions_allow_repeat(one.capture, other.capture):
                nominated[group.fingerprint][first, second] = one.id, other.id
    pairs = [names for within in nominated.values() for names in within.values()]
    known: Matches = dict.fromkeys(pairs, np.eye(3))
    if workspace.settings.duplicates.rule == "geometry":
        known = _matches(workspace, frames[0].inspection_id, pairs, progress)
    return {
        key: np.array([(pair, known[names]) for pair, names in within.items() if known[names] is not None], REPEAT)
        for key, within in nominated.items()
    }


def _matches(workspace: Workspace, inspection_id: int, pairs: Sequence[tuple[str, str]], progress: Progress) -> Matches:
    known = load_matches(workspace, inspection_id, "repeat")
    unchecked = [pair for pair in pairs if pair not in known]
    for start in range(0, len(unchecked), _PAIRS_PER_BATCH):
        progress("Checking repeats", start, len(unchecked))
        checked = _check(workspace, unchecked[start : start + _PAIRS_PER_BATCH])
        save_matches(workspace, checked, "repeat")
        known |= checked
    return known


def _check(workspace: Workspace, pairs: Sequence[tuple[str, str]]) -> Matches:
    threads = workspace.settings.inference.threads or usable_cores()
    frame_ids = sorted({frame_id for pair in pairs for frame_id in pair})
    previews = (preview_of(workspace, frame_id) for frame_id in frame_ids)
    views = dict(zip(frame_ids, map_in_order(PreviewKeypoints.of, previews, threads), strict=True))
    transforms = map_in_order(lambda pair: find_transform(views[pair[0]], views[pair[1]]), pairs, threads)
    return dict(zip(pairs, transforms, strict=True))
