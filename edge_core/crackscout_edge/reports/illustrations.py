"""A report's pictures: one of each finding, and the map."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.reports.site_map import draw_map
from crackscout_edge.survey.crops import draw_crop
from crackscout_edge.survey.finding import Finding
from crackscout_edge.survey.survey import Survey
from crackscout_edge.system.parallel import map_in_order
from crackscout_edge.system.progress import Progress
from crackscout_edge.workspace.findings import outline_of
from crackscout_edge.workspace.frames import find_frames
from crackscout_edge.workspace.pixels import Pixels, decoding_threads
from crackscout_edge.workspace.sightings import sightings_with_keys
from crackscout_edge.workspace.workspace import Workspace


class Illustrations(NamedTuple):
    crops: dict[str, bytes]  # JPEG, by finding id
    map: bytes | None  # PNG


def illustrate(workspace: Workspace, survey: Survey, progress: Progress) -> Illustrations:
    frames = {stored.frame.id: stored for stored in find_frames(workspace, inspection_id=survey.inspection_id)}
    by_frame = defaultdict(list)
    for finding in (finding for finding in survey.findings if finding.is_reported):
        by_frame[finding.best_view.frame_id].append(finding)

    def draw(frame_id: str) -> dict[str, bytes]:
        image, width = Pixels(workspace, frames[frame_id]).best, frames[frame_id].frame.stats.width
        return {
            item.id: draw_crop(image, width, outline_of(workspace, item.name, item.best_view), _spot(workspace, item))
            for item in by_frame[frame_id]
        }

    crops: dict[str, bytes] = {}
    for done, drawn in enumerate(map_in_order(draw, by_frame, decoding_threads(workspace)), 1):
        crops |= drawn
        progress("Drawing", done, len(by_frame))
    return Illustrations(crops, draw_map(survey, (stored.frame.capture for stored in frames.values())))


def _spot(workspace: Workspace, finding: Finding) -> Floats:
    """Returns where the greatest width was measured, or else the widest place in this view, or else its middle."""
    if (at := finding.measures.widest_at) and at.frame_id == finding.best_view.frame_id:
        return np.array([at.x, at.y])
    for stored in sightings_with_keys(workspace, finding.best_view.keys[:1]):
        if len(widths := np.nan_to_num(stored.sighting.trace.widths[:, 1])):
            widest = np.flatnonzero(widths == widths.max())
            return stored.sighting.trace.xy[widest[len(widest) // 2]]
    return np.reshape(finding.best_view.xyxy, (2, 2)).mean(axis=0)
