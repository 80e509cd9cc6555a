"""Giving a rig's frames their ground plane from one picture of a lane."""

import math
from collections.abc import Sequence

import numpy as np

from crackscout_edge.geometry.arrays import Box
from crackscout_edge.pipeline.road_tracking import plan_of, runs_of
from crackscout_edge.roads.drive import steps_by_position
from crackscout_edge.roads.ground import USUAL_LANE_M, ground_of, lens_px, why_no_ground
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.workspace.frames import StoredFrame, find_frames, resolve_frame
from crackscout_edge.workspace.tags import checked_tags, tag_frames, with_tags
from crackscout_edge.workspace.workspace import Workspace

_MOUNT_TAGS = ("camera_height_m", "camera_pitch_deg", "ignore")
_FIRST_GUESS_DEG = 80.0
_PAIRS, _FEWEST_PAIRS, _SHORTEST_STEP_M = 150, 12, 0.5


def mark_lane(
    workspace: Workspace,
    frame_id: str,
    edges: Sequence[Box],
    *,
    width_m: float = USUAL_LANE_M,
    field_of_view_deg: float | None = None,
) -> dict[str, str]:
    """Tags an inspection's frames from one camera with the lane that one of them shows, and returns those tags.

    `edges` are two lines, in that frame's pixels, along a straight and level lane. A field of view that is neither
    given nor known is worked out from how fast the road passes in a drive that has positions.
    """
    marked = resolve_frame(workspace, frame_id)
    shares = np.divide(edges, 2 * [marked.frame.stats.width, marked.frame.stats.height]).ravel()
    tags = {"lane_edges": " ".join(f"{share:.4f}" for share in shares), "lane_width_m": f"{width_m:g}"}
    tags |= {} if field_of_view_deg is None else {"field_of_view_deg": f"{field_of_view_deg:g}"}
    checked_tags(workspace, tags)
    frames = [
        item for item in find_frames(workspace, inspection_id=marked.inspection_id) if _mount(item) == _mount(marked)
    ]
    if field_of_view_deg is None and not lens_px(marked.frame):
        tags["field_of_view_deg"] = f"{_field_of_view(workspace, marked, frames, tags):.1f}"
    if problem := why_no_ground(marked.frame.model_copy(update={"tags": with_tags(marked.frame.tags, tags)})):
        raise CrackscoutError(f"by those lines {problem}; draw them along the two edges of the lane")
    tag_frames(workspace, frames, tags)
    return tags


def _mount(stored: StoredFrame) -> object:
    frame = stored.frame
    return (
        stored.origin,
        frame.capture.camera,
        frame.stats.width,
        frame.stats.height,
        [*map(frame.tags.get, _MOUNT_TAGS)],
    )


def _field_of_view(
    workspace: Workspace, marked: StoredFrame, frames: Sequence[StoredFrame], tags: dict[str, str]
) -> float:
    """Works out the lens from the drive: sizes along the road grow with the focal length, and the fixes tell them."""
    pairs = [
        (run[number], run[number + 1], step_m)
        for run in runs_of(frames, {})
        if (steps := steps_by_position([item.shot for item in run]))
        for number, (step_m, error_m) in enumerate(zip(*steps, strict=True))
        if step_m > max(_SHORTEST_STEP_M, 2 * error_m)
    ]
    pairs, degrees, half_width = pairs[:: 1 + len(pairs) // _PAIRS], _FIRST_GUESS_DEG, marked.frame.stats.width / 2
    for _ in range(2):
        guess = with_tags(marked.frame.tags, tags | {"field_of_view_deg": str(degrees)})
        if not (ground := ground_of(marked.frame.model_copy(update={"tags": guess}))):
            break
        ratios = np.array(
            [
                step_m / move[1]
                for first, second, step_m in pairs
                if (
                    move := plan_of(workspace, first.frame.id, ground).shift_to(
                        plan_of(workspace, second.frame.id, ground), step_m / 3, 3 * step_m
                    )
                )
            ]
        )
        if len(ratios) < _FEWEST_PAIRS:
            break
        # Distances ahead go with the length of the ray to the horizon.
        focal = half_width / math.tan(math.radians(degrees / 2))
        rise = marked.frame.stats.height / 2 + ground.from_pixels[2, 2] / (ground.from_pixels[2, 1] or 1e-9)
        if not (squared := (focal**2 + rise**2) * np.median(ratios) ** 2 - rise**2) > 0:
            break
        degrees = 2 * math.degrees(math.atan(half_width / math.sqrt(squared)))
    else:
        return degrees
    raise CrackscoutError("the camera's field of view cannot be worked out from this drive; give it in degrees")
