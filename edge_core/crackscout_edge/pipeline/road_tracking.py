"""The findings' second and third steps for road frames that have a ground plane.

Their features seldom match, as the road streams past and the scenery does not. So each is laid on its neighbours
by how far the vehicle has moved, and sightings are joined by their places on the ground.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

import cv2
import numpy as np

from crackscout_edge.ingest.frame import PREVIEW_PX, Frame
from crackscout_edge.ingest.pixels import decode
from crackscout_edge.roads.drive import may_overlap, split_into_runs, steps_by_position
from crackscout_edge.roads.ground import Ground, ground_of
from crackscout_edge.roads.measures import on_ground
from crackscout_edge.roads.odometry import PlanView
from crackscout_edge.roads.tracking import NO_SHIFT, Footprint, Shift, matching, overlapping
from crackscout_edge.survey.comparison import JOIN, FrameSightings, ViewComparison, compare_frame
from crackscout_edge.survey.description import views_in_order
from crackscout_edge.survey.finding import Finding
from crackscout_edge.survey.identity import Identified
from crackscout_edge.survey.views import Registration
from crackscout_edge.system.files import sha256
from crackscout_edge.system.parallel import map_in_order, usable_cores
from crackscout_edge.system.progress import Progress
from crackscout_edge.workspace import matches
from crackscout_edge.workspace.frames import StoredFrame, preview_of
from crackscout_edge.workspace.moves import Move, Pair, load_moves, save_moves
from crackscout_edge.workspace.workspace import Workspace

_BY_POSITION_PX = 64  # as a registration's working size, it says that no picture confirmed it
_PAIRS_PER_BATCH = 200  # the work that an interruption loses
_MOST_NEIGHBOURS = 5  # ahead of a frame
_FRAMES_IN_MEMORY = 64


def grounds_of(frames: Iterable[StoredFrame]) -> dict[str, Ground]:
    """Returns the ground plane of each road frame that has one."""
    roads = (item.frame for item in frames if item.inspection.family == "road")
    return {frame.id: ground for frame in roads if (ground := ground_of(frame))}


def runs_of(frames: Sequence[StoredFrame], grounds: Mapping[str, Ground]) -> list[list[StoredFrame]]:
    runs = split_into_runs([item.shot for item in frames], [grounds.get(item.frame.id) for item in frames])
    return [[frames[index] for index in run] for run in runs]


def road_basis(frames: Mapping[str, StoredFrame], grounds: Mapping[str, Ground]) -> list[object]:
    """Returns what a road's registrations rest on beside the pictures."""
    return [(item.shot, grounds.get(key)) for key, item in frames.items() if item.inspection.family == "road"]


def between_neighbours(
    registered: Mapping[Pair, Registration], taken: Sequence[StoredFrame]
) -> dict[Pair, Registration]:
    """Leaves out the matches of road frames that cannot overlap, as one zebra crossing looks much like the next."""
    order = {item.frame.id: (place, item.shot) for place, item in enumerate(taken) if item.inspection.family == "road"}
    return {
        (first, second): found
        for (first, second), found in registered.items()
        if first not in order
        or may_overlap(order[first][1], order[second][1], abs(order[first][0] - order[second][0]) - 1)
    }


def register_drive(
    workspace: Workspace, frames: Mapping[str, StoredFrame], grounds: Mapping[str, Ground], progress: Progress
) -> dict[Pair, Registration]:
    """Lays each frame on the next few of its run. Only previews are read, so a station gets what its device did."""
    registered = {}
    for run in runs_of([frames[frame_id] for frame_id in grounds], grounds):
        ids, ground = [item.frame.id for item in run], grounds[run[0].frame.id]
        steps, sight_m = _steps(workspace, run, ground, progress), 2 * ground.far_m - ground.near_m
        for start, first in enumerate(ids):
            total = NO_SHIFT
            for step, second in zip(steps[start:], ids[start + 1 : start + 1 + _MOST_NEIGHBOURS], strict=False):
                if step is None or abs((total := total.then(step)).ahead_m) > sight_m:
                    break
                shift = np.array((total if first < second else total.reversed())[:2])
                working_px = PREVIEW_PX if total.is_seen else _BY_POSITION_PX
                registered[min(first, second), max(first, second)] = Registration(ground.moved_by(shift), working_px)
    return registered


def plan_of(workspace: Workspace, frame_id: str, ground: Ground) -> PlanView:
    return PlanView(cv2.cvtColor(decode(preview_of(workspace, frame_id)), cv2.COLOR_RGB2GRAY), ground)


def _steps(workspace: Workspace, run: Sequence[StoredFrame], ground: Ground, progress: Progress) -> list[Shift | None]:
    """Returns the shift from each frame to the next: as their pictures show it, or else as their positions do."""
    by_position, pairs = steps_by_position([item.shot for item in run]), list(pairwise(item.frame.id for item in run))
    # Limits in whole metres, so that a pair is not looked at again whenever a later fix nudges them.
    limits = np.tile([-2.0, 1e3], (len(pairs), 1))
    if by_position:
        limits = np.column_stack([np.floor(by_position[0] - by_position[1]), np.ceil(np.add(*by_position))])
    names = {pair: sha256(repr((ground, own)).encode())[:16] for pair, own in zip(pairs, limits.tolist(), strict=True)}
    known = load_moves(workspace, names)

    plan = lru_cache(8)(lambda frame_id: plan_of(workspace, frame_id, ground))

    def look(number: int) -> Move:
        first, second = pairs[number]
        return plan(first).shift_to(plan(second), *limits[number])

    waiting = [number for number, pair in enumerate(pairs) if pair not in known]
    for start in range(0, len(waiting), _PAIRS_PER_BATCH):
        batch = waiting[start : start + _PAIRS_PER_BATCH]
        found = dict(zip((pairs[n] for n in batch), map_in_order(look, batch, usable_cores()), strict=True))
        save_moves(workspace, found, names)
        known |= found
        progress("Following the road", start + len(batch), len(waiting))
    rough = [Shift(0, step, False) for step in by_position[0].round(1).tolist()] if by_position else [None] * len(pairs)
    return [
        guess if (move := known[pair]) is None else Shift(*move, True) for pair, guess in zip(pairs, rough, strict=True)
    ]


def shifts_of(registered: Mapping[Pair, Registration], grounds: Mapping[str, Ground]) -> dict[str, dict[str, Shift]]:
    """Returns, for each frame that `grounds` holds, where the frames that overlap it were taken."""
    shifts: dict[str, dict[str, Shift]] = defaultdict(dict)
    for (first, second), found in registered.items():
        if ground := grounds.get(first) or grounds.get(second):
            right_m, ahead_m = ground.shift_of(found.transform).tolist()
            shifts[first][second] = Shift(right_m, ahead_m, found.working_px != _BY_POSITION_PX)
            shifts[second][first] = shifts[first][second].reversed()
    return shifts


def ground_comparer(
    grounds: Mapping[str, Ground], registered: Mapping[Pair, Registration], load: Callable[[str], FrameSightings]
) -> Callable[[str], dict[int, ViewComparison]]:
    """Returns a function that holds a frame against its own label and outlines, and joins it to those it overlaps."""
    shifts = shifts_of(registered, grounds)

    @lru_cache(_FRAMES_IN_MEMORY)
    def footprints(frame_id: str) -> list[Footprint]:
        sightings = (item for layer in load(frame_id).layers for item in layer.sightings)
        return [found for item in sightings if (found := Footprint.of(item, grounds[frame_id]))]

    def compare(frame_id: str) -> dict[int, ViewComparison]:
        comparisons, own = compare_frame(load(frame_id), []), footprints(frame_id)
        joined = [(own[first], own[second]) for first, second in overlapping(own)]
        for other_id, shift in shifts.get(frame_id, {}).items():
            others = footprints(other_id)
            pairs = matching(own, others, shift, grounds[frame_id])
            joined += [(own[first], others[second].moved(shift)) for first, second in pairs]
        for one, other in joined:
            known = comparisons[one.sighting.key]
            join = np.array([(other.sighting.key, 1, one.share_on(other))], JOIN)
            comparisons[one.sighting.key] = replace(known, joins=np.sort(np.concatenate([known.joins, join])))
        return comparisons

    return compare


def ground_measurer(
    workspace: Workspace, inspection_id: int, frames: Iterable[StoredFrame]
) -> Callable[[Finding, Identified, Mapping[str, Frame]], Finding]:
    """Returns a function that gives a finding in these frames its measures on the ground, if they have one."""
    grounds = grounds_of(frames)
    shifts = shifts_of(matches.load_registrations(workspace, inspection_id), grounds) if grounds else {}

    def measured(finding: Finding, found: Identified, frames: Mapping[str, Frame]) -> Finding:
        if finding.best_view.frame_id not in grounds:
            return finding
        return on_ground(finding, views_in_order(found.defect, frames), grounds, shifts, found.values.get("width_at"))

    return measured
