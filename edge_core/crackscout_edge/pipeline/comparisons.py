"""The findings' third step: holding changed frames, and the frames around them, against their other views."""

from collections.abc import Mapping
from functools import lru_cache

from crackscout_edge.inference.classes import Classes
from crackscout_edge.pipeline.road_tracking import ground_comparer, grounds_of
from crackscout_edge.pipeline.second_look import areas_in
from crackscout_edge.pipeline.sightings import detections_in
from crackscout_edge.survey.comparison import Checked, FrameSightings, ViewComparison, compare_frame
from crackscout_edge.survey.views import OverlapGraph
from crackscout_edge.system.parallel import map_in_order, usable_cores
from crackscout_edge.system.progress import Progress
from crackscout_edge.workspace import surveyed_frames
from crackscout_edge.workspace.frames import StoredFrame
from crackscout_edge.workspace.matches import load_registrations
from crackscout_edge.workspace.revisions import current_labels
from crackscout_edge.workspace.sightings import save_comparisons, sightings_in
from crackscout_edge.workspace.workspace import Workspace

_FRAMES_IN_MEMORY = 1000  # several rows of a flight, which are compared in the order taken


def compare_changed_frames(
    workspace: Workspace, inspection_id: int, frames: Mapping[str, StoredFrame], classes: Classes, progress: Progress
) -> None:
    views = OverlapGraph(registered := load_registrations(workspace, inspection_id))
    around = views.around(surveyed_frames.needing(workspace, inspection_id, "neighbours"))
    surveyed_frames.set_need(workspace, around, "comparison")
    waiting = frames.keys() & surveyed_frames.needing(workspace, inspection_id, "comparison")
    labels = current_labels(workspace, frame_ids=views.around(waiting))
    scored = surveyed_frames.scored_frames(workspace, inspection_id)

    @lru_cache(_FRAMES_IN_MEMORY)
    def load(frame_id: str) -> FrameSightings:
        frame, labelling = frames[frame_id].frame, labels.get(frame_id)
        checked = None
        if labelling:
            detections = detections_in(workspace, frame)[1] + areas_in(workspace, frame)
            checked = Checked(labelling.label, detections, frame, classes)
        sightings = (stored.sighting for stored in sightings_in(workspace, frame_id))
        return FrameSightings(frame, sightings, checked, frame_id in scored)

    grounds = grounds_of(frames.values())
    compare_on_ground = ground_comparer(grounds, registered, load)

    def compare(frame_id: str) -> tuple[str, dict[int, ViewComparison]]:
        if not (own := load(frame_id)).layers:
            return frame_id, {}
        if frame_id in grounds:
            return frame_id, compare_on_ground(frame_id)
        return frame_id, compare_frame(own, [(load(other), view) for other, view in views.of(frame_id).items()])

    in_order = sorted(waiting, key=lambda frame_id: frames[frame_id].shot)
    for done, result in enumerate(map_in_order(compare, in_order, usable_cores()), 1):
        save_comparisons(workspace, *result)
        progress("Comparing views", done, len(in_order))
