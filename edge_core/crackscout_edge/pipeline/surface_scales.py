"""Scales that a person gives a whole surface: by a true rectangle on it, or by a line of known length."""

import secrets
from collections.abc import Mapping, Sequence

import numpy as np

from crackscout_edge.mapping.surface import Surface, rectangle_on
from crackscout_edge.pipeline.surfaces import list_surfaces
from crackscout_edge.survey.scale import CONTROL_TAG, FROM_CONTROL_POINTS, as_tag, control_points, scale_of
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.system.progress import Progress
from crackscout_edge.workspace import surfaces
from crackscout_edge.workspace.elements import as_stated
from crackscout_edge.workspace.frames import StoredFrame, find_frames
from crackscout_edge.workspace.tags import tag_frames
from crackscout_edge.workspace.workspace import Workspace


def scale_frames_by_surfaces(
    workspace: Workspace, inspection_id: int, frames: Mapping[str, StoredFrame], progress: Progress
) -> None:
    """Carries what a person has measured to the rest of its surface. A line reaches only frames with no scale."""
    stated, scales = as_stated(workspace, list(frames.values())), dict[str, str]()
    is_measured = any("known_line" in frame.tags or control_points(frame.tags) for frame in stated.values())
    if is_measured and all(item.inspection.has_surfaces for item in frames.values()):
        for surface in list_surfaces(workspace, inspection_id, progress):
            if surface.scale_source == FROM_CONTROL_POINTS:
                scales |= {key: as_tag(surface.scale_in(key)) for key in surface.placements}
            elif any("known_line" in stated[key].tags for key in surface.placements):
                scales |= {
                    key: as_tag(surface.scale_in(key)) for key in surface.placements if not scale_of(stated[key])
                }
    surfaces.save_surface_scales(workspace, frames, scales)


def square_surface(
    workspace: Workspace,
    surface: Surface,
    corners: Sequence[tuple[float, float]] | None,
    width_mm: float = 0,
    height_mm: float | None = None,
) -> None:
    """Squares up and scales a surface, and so its findings, by a true rectangle on it. With None, takes that back.

    The four `corners` are on the surface as it is now, clockwise from the top left. They are kept as frames' tags.
    """
    frames, rows = find_frames(workspace, frame_ids=list(surface.placements)), dict[str, list[float]]()
    if corners is not None:
        points = np.array(corners, float)
        sizes = np.array([width_mm, width_mm if height_mm is None else height_mm])
        if points.shape != (4, 2) or not np.isfinite(points).all() or not ((sizes >= 1) & (sizes <= 1e6)).all():
            raise CrackscoutError("a rectangle needs four corners, and sides of 1 mm to 1 km")
        for point, place in zip(points, rectangle_on(surface, points, width_mm, height_mm), strict=True):
            if not (frame_id := surface.best_frame(point)):
                raise CrackscoutError(f"no photo shows the corner at {point[0]:.0f},{point[1]:.0f}")
            rows.setdefault(frame_id, []).extend([*surface.placements[frame_id].to_frame(point[None])[0], *place])
    name = CONTROL_TAG + secrets.token_hex(2)
    with workspace.writing():
        for stored in frames:
            tags = dict.fromkeys(control_points(stored.frame.tags), "")
            if numbers := rows.get(stored.frame.id):
                tags[name] = " ".join(f"{number:.2f}" for number in numbers)
            tag_frames(workspace, [stored], tags)
