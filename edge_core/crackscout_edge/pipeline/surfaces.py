"""An inspection's surfaces: matching its frames, laying them out, and stitching their pictures."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial

import cv2

from crackscout_edge.geometry.arrays import Box, Image
from crackscout_edge.ingest.capture import Capture
from crackscout_edge.ingest.frame import PREVIEW_PX, Frame
from crackscout_edge.ingest.pixels import decode, shrink
from crackscout_edge.mapping.correlation import correlated_links
from crackscout_edge.mapping.layout import CameraPrior, lay_out
from crackscout_edge.mapping.links import Pair, TiePoints, nearby_pairs, unjoined, within_reach
from crackscout_edge.mapping.mosaic import evenly_exposed, stitch
from crackscout_edge.mapping.surface import Surface, as_taken, square_up
from crackscout_edge.pipeline.registrations import (
    ensure_keypoints,
    groups_of,
    likely_pairs,
    match_pairs,
    registered_by_devices,
)
from crackscout_edge.survey.elements import element_key
from crackscout_edge.survey.method import METHOD
from crackscout_edge.survey.registration import ties_of
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.system.files import sha256
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_edge.workspace import matches, surfaces, surveyed_frames
from crackscout_edge.workspace.elements import as_stated
from crackscout_edge.workspace.frames import StoredFrame, find_frames, preview_of
from crackscout_edge.workspace.pixels import FramePictures, decoding_threads
from crackscout_edge.workspace.workspace import Workspace

_DEVICE_STRENGTH = 50  # a device sends its matches without their keypoints
_THUMBNAIL_PX = 48
MOST_PICTURE_PIXELS = 100_000_000


def list_surfaces(workspace: Workspace, inspection_id: int, progress: Progress = no_progress) -> list[Surface]:
    """Returns an inspection's surfaces, element by element. Every frame is on one. It waits for no findings."""
    stored = sorted(find_frames(workspace, inspection_id=inspection_id), key=lambda item: item.shot)
    if stored and not stored[0].inspection.has_surfaces:
        raise CrackscoutError("a road is reported by section, and has no surfaces or elements")
    frames = as_stated(workspace, stored)
    viewpoints = {key: CameraPrior.of(frame) for key, frame in frames.items()}
    received = surveyed_frames.received_matches(workspace, inspection_id)
    inputs = [(_face_of(item.frame), item.frame.capture, item.storage) for item in stored]
    fingerprint = sha256(repr((METHOD, viewpoints, inputs, sorted(received.items()))).encode())
    if (layouts := surfaces.load_layouts(workspace, inspection_id, fingerprint)) is None:
        links, layouts, placed = _links(workspace, inspection_id, stored, received, progress), [], 0
        for placements, pairs in lay_out(viewpoints, links) if stored else ():
            if pairs:
                thumbnails = (_grey_preview(workspace, key, _THUMBNAIL_PX) for key in placements)
                placements = evenly_exposed(placements, {pair: links[pair] for pair in pairs}, thumbnails)
            layouts.append(placements)
            progress("Laying out", placed := placed + len(placements), len(stored))
        taken = {key: place for place, key in enumerate(frames)}
        layouts.sort(key=lambda layout: (_face_of(frames[first := next(iter(layout))]), taken[first]))
        surfaces.save_layouts(workspace, inspection_id, fingerprint, layouts)
    return [square_up(number, layout, frames) for number, layout in enumerate(layouts, 1)]


def lone_surfaces(workspace: Workspace, inspection_id: int) -> list[Surface]:
    """Returns each frame as a surface by itself, just as it was taken, to picture findings that are on no map."""
    frames = as_stated(workspace, find_frames(workspace, inspection_id=inspection_id))
    return [as_taken(number, frame) for number, frame in enumerate(frames.values(), 1)]


def _face_of(frame: Frame) -> tuple[str, bool]:
    """Returns what the frames of one surface have in common."""
    return element_key(frame.tags.get("element")), frame.capture.thermal


def _grey_preview(workspace: Workspace, frame_id: str, longest_side: int) -> Image:
    preview = decode(preview_of(workspace, frame_id), PREVIEW_PX // longest_side)
    return shrink(cv2.cvtColor(preview, cv2.COLOR_RGB2GRAY), longest_side)


def _links(
    workspace: Workspace,
    inspection_id: int,
    stored: Sequence[StoredFrame],
    received: Mapping[str, tuple[int, str]],
    progress: Progress,
) -> dict[Pair, TiePoints]:
    """Matches the pairs that positions and keypoints suggest. The findings have tried most of them already."""
    frames, pairs, links = {item.frame.id: item.frame for item in stored}, set[Pair](), {}
    captures = {key: frame.capture for key, frame in frames.items()}
    for is_thermal in False, True:
        own = [item for item in stored if item.frame.capture.thermal == is_thermal]
        groups = groups_of(own, {} if is_thermal else received)
        for pair, found in registered_by_devices(groups, received).items():
            if (ties := ties_of(found.transform)) is not None:
                links[pair] = TiePoints(ties, _DEVICE_STRENGTH)
        if len(set(groups.values())) > 1:
            ensure_keypoints(workspace, inspection_id, own, progress)
            nearby = nearby_pairs({key: captures[key] for key in groups})
            pairs |= likely_pairs(workspace, groups) | {pair for pair in nearby if groups[pair[0]] != groups[pair[1]]}
    pairs = {pair for pair in pairs if _face_of(frames[pair[0]]) == _face_of(frames[pair[1]])}
    match_pairs(workspace, pairs, matches.load_matches(workspace, inspection_id, "survey"), progress)
    links |= {
        pair: TiePoints(*found) for pair, found in matches.load_ties(workspace, inspection_id).items() if pair in pairs
    }
    alike = {pair: link for pair, link in links.items() if _face_of(frames[pair[0]]) == _face_of(frames[pair[1]])}
    links, by_lens = within_reach(alike, captures), defaultdict(list)
    for pair in unjoined(
        nearby_pairs(captures | {key: Capture() for key in frames if frames[key].stats.quality}), links
    ):
        first, second = ((_face_of(frames[end]), *CameraPrior.of(frames[end])[:3]) for end in pair)
        if first == second:
            by_lens[first].append(pair)
    for (_, size, *_), apart in by_lens.items():
        links |= correlated_links(
            apart, captures, size, partial(_grey_preview, workspace, longest_side=PREVIEW_PX // 2)
        )
    return links


def draw_surface(workspace: Workspace, surface: Surface, width_px: int, xyxy: Box | None = None) -> Image:
    """Returns a surface's stitched RGB picture, that many pixels wide: all of it, or a box of it."""
    left, top, right, bottom = box = xyxy or (0, 0, *surface.size)
    if not (left < right and top < bottom and 0 < width_px**2 * (bottom - top) / (right - left) <= MOST_PICTURE_PIXELS):
        raise CrackscoutError(f"a picture needs a box that is not empty, and at most {MOST_PICTURE_PIXELS:,} pixels")
    return stitch(surface, box, width_px, FramePictures(workspace).read, decoding_threads(workspace))
