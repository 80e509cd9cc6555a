"""A report's pictures: one of each finding, and the map."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.reports.site_map import draw_map
from crackscout_edge.survey.crops import draw_crop
from crackscout_edge.survey.finding import Finding
from crackscout_edge.survey.survey import Survey
from crackscout_edge.system.parallel import map_in_order
from crackscout_edge.system.progress import Progress
from crackscout_edge.system.settings import Units
from crackscout_edge.workspace.findings import shapes_of
from crackscout_edge.workspace.frames import find_frames
from crackscout_edge.workspace.pixels import Pixels, decoding_threads
from crackscout_edge.workspace.sightings import sightings_with_keys
from crackscout_edge.workspace.workspace import Workspace


class Illustrations(NamedTuple):
    crops: dict[str, bytes]  # JPEG, by finding id
    map: bytes | None  # PNG


def illustrate(workspace: Workspace, survey: Survey, units: Units, progress: Progress) -> Illustrations:
    frames = {stored.frame.id: stored for stored in find_frames(workspace, inspection_id=survey.inspection_id)}
    by_frame = defaultdict(list)
    for finding in (finding for finding in survey.findings if finding.is_reported):
        by_frame[finding.best_view.frame_id].append(finding)

    def draw(frame_id: str) -> dict[str, bytes]:
        image, keys = Pixels(workspace, frames[frame_id]).best, [item.best_view.key for item in by_frame[frame_id]]
        shapes = {key: shape for key, (shape, _) in shapes_of(workspace, keys).items()}
        traces = {stored.sighting.key: stored.sighting.trace for stored in sightings_with_keys(workspace, keys)}
        crops = {}
        for finding in by_frame[frame_id]:
            view, trace = finding.best_view, traces.get(finding.best_view.key)
            shape = shapes.get(view.key) or Annotation(name=finding.name, xyxy=view.xyxy)
            spot = _spot_to_show(finding, *((trace.xy, trace.widths[:, 1]) if trace else (np.zeros((0, 2)),) * 2))
            crops[finding.id] = draw_crop(image, frames[frame_id].frame.stats.width, shape, spot)
        return crops

    crops: dict[str, bytes] = {}
    for done, drawn in enumerate(map_in_order(draw, by_frame, decoding_threads(workspace)), 1):
        crops |= drawn
        progress("Drawing", done, len(by_frame))
    return Illustrations(crops, draw_map(survey, (stored.frame.capture for stored in frames.values()), units))


def _spot_to_show(finding: Finding, stations: Floats, widths: Floats) -> Floats:
    """Returns where the greatest width was measured, or else the widest place in this view, or else its middle."""
    if (at := finding.measures.widest_at) and at.frame_id == finding.best_view.frame_id:
        return np.array([at.x, at.y])
    if not len(stations):
        return np.reshape(finding.best_view.xyxy, (2, 2)).mean(axis=0)
    widest = np.flatnonzero(np.nan_to_num(widths) == np.nan_to_num(widths).max())
    return stations[widest[len(widest) // 2]]
