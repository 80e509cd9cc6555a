"""The findings' first step: each changed frame's sightings, traced and measured."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.inference.classes import Classes
from crackscout_edge.inference.model import Model
from crackscout_edge.inference.prediction import Detection
from crackscout_edge.inference.second_look.heads import Heads
from crackscout_edge.ingest.frame import Frame
from crackscout_edge.pipeline.registrations import store_keypoints
from crackscout_edge.pipeline.rescore import rescore
from crackscout_edge.pipeline.second_look import look_at, look_for_areas
from crackscout_edge.roads.ground import ground_of
from crackscout_edge.survey.frame_survey import AreaLook, FrameSurvey, StoredTrace
from crackscout_edge.survey.method import METHOD
from crackscout_edge.survey.sightings import Sighting, list_sightings, pack_trace, unpack_trace
from crackscout_edge.survey.tracing import Trace, trace_crack
from crackscout_edge.survey.zones import outside_ignored_zones
from crackscout_edge.system.files import sha256
from crackscout_edge.system.parallel import map_in_order, usable_cores
from crackscout_edge.system.progress import Progress
from crackscout_edge.system.severity import ALLIGATOR
from crackscout_edge.workspace import bundles, marks, surveyed_frames
from crackscout_edge.workspace.frames import StoredFrame, find_frames, original_path
from crackscout_edge.workspace.keypoints import keypoint_sources
from crackscout_edge.workspace.pixels import Pixels, decoding_threads
from crackscout_edge.workspace.predictions import current_detections, is_scored
from crackscout_edge.workspace.revisions import outlines_in, standing_labels
from crackscout_edge.workspace.sightings import save_sightings
from crackscout_edge.workspace.surveyed_frames import Stale
from crackscout_edge.workspace.workspace import Workspace


def score_stale_frames(workspace: Workspace, family: str, stale: Stale, progress: Progress) -> bool:
    """Scores the originals that the current bundle has not seen, as after Ctrl-C or a rollback. False if none."""
    if not (bundle_id := bundles.current_bundle_ids(workspace).get(family)):
        return False
    waiting = [
        stored
        for stored in find_frames(workspace, frame_ids=stale.frame_ids, family=family, has_original=True)
        if not is_scored(workspace, stored.frame.id, bundle_id) and original_path(workspace, stored).exists()
    ]
    if waiting:
        model = Model(bundles.load_bundle(workspace, bundle_id), workspace.settings.inference)
        for done, _ in enumerate(rescore(workspace, model, waiting), 1):
            progress("Scoring stored frames", done, len(waiting))
    return bool(waiting)


def detections_in(workspace: Workspace, frame: Frame) -> tuple[str | None, list[Detection]]:
    """Returns the bundle that speaks for a frame and its detections. A zone may be newer than a device's word."""
    if not (word := current_detections(workspace, frame.id)):
        return None, []
    return word.bundle_id, outside_ignored_zones(frame, word.detections)


def measure_stale_frames(
    workspace: Workspace,
    inspection_id: int,
    frames: Mapping[str, StoredFrame],
    stale: Stale,
    classes: Classes,
    family: str,
    progress: Progress,
) -> None:
    """Stores the sightings of each stale frame whose detections, label, outlines or pixels have really changed."""
    with workspace.writing():
        for frame_id in stale.frame_ids - frames.keys():  # it has moved to another inspection
            surveyed_frames.settle_frame(workspace, inspection_id, frame_id, stale)
    heads = bundles.current_heads(workspace, family)
    waiting = [frames[frame_id] for frame_id in sorted(stale.frame_ids & frames.keys())]
    # Frames share one pool for their sightings, so that a much cracked frame is not left to one core.
    with ThreadPoolExecutor(workspace.settings.inference.threads or usable_cores()) as pool:
        measurer = _Measurer(workspace, inspection_id, stale, classes, heads, pool, has_neighbours=len(frames) > 1)
        for done, measured in enumerate(map_in_order(measurer.measure, waiting, decoding_threads(workspace)), 1):
            with workspace.writing():
                measurer.commit(waiting[done - 1], measured)
            progress("Measuring", done, len(waiting))


def sight_frame(
    workspace: Workspace, stored: StoredFrame, classes: Classes
) -> tuple[list[tuple[Sighting, Annotation]], list[Detection]]:
    """Returns a frame's traced sightings with their shapes, and its detections and area defects. Stores nothing."""
    heads, stale = bundles.current_heads(workspace, stored.inspection.family), Stale({stored.frame.id}, 0)
    with ThreadPoolExecutor(workspace.settings.inference.threads or usable_cores()) as pool:
        measurer = _Measurer(workspace, stored.inspection_id, stale, classes, heads, pool, has_neighbours=False)
        measured = measurer.measure(stored, even_if_unchanged=True)
    sighted = [
        (
            replace(
                sighting,
                trace=unpack_trace(trace.stations, trace.branches),
                from_original=trace.from_original,
                impression=trace.look.impression if trace.look else None,
            ),
            shape,
        )
        for sighting, shape, trace in measured.found or ()
    ]
    return sighted, measured.detections


class _Measured(NamedTuple):
    found: list[tuple[Sighting, Annotation, StoredTrace]] | None  # None if the stored ones still hold
    fingerprint: str
    bundle_id: str | None
    detections: list[Detection]
    areas: AreaLook | None
    received: list[FrameSurvey]
    is_missing: bool  # its original


class _Measurer:
    def __init__(
        self,
        workspace: Workspace,
        inspection_id: int,
        stale: Stale,
        classes: Classes,
        heads: Heads | None,
        pool: Executor,
        *,
        has_neighbours: bool,
    ) -> None:
        self._workspace, self._stale, self._classes, self._has_neighbours = workspace, stale, classes, has_neighbours
        self._heads, self._pool = heads, pool
        self._labels = standing_labels(workspace, frame_ids=stale.frame_ids)
        self._outlines = outlines_in(workspace, stale.frame_ids)
        self._fingerprints = surveyed_frames.fingerprints(workspace, inspection_id)
        self._keypoints = keypoint_sources(workspace, inspection_id)
        self._current_bundles = bundles.current_bundle_ids(workspace)

    def measure(self, stored: StoredFrame, *, even_if_unchanged: bool = False) -> _Measured:
        """Does a frame's slow work, on any thread."""
        workspace, frame, pixels = self._workspace, stored.frame, Pixels(self._workspace, stored)
        bundle_id, detections = detections_in(workspace, frame)
        label_id, labelling = self._labels.get(frame.id, (None, None))
        size = frame.stats.width, frame.stats.height
        outlines = [item for item in self._outlines.get(frame.id, ()) if item.anchor.shape.lies_within(*size)]
        received = surveyed_frames.received_for(workspace, frame.id)
        sent = {key: trace for survey in received for key, trace in survey.traces.items()}
        inputs = METHOD, stored.inspection_id, self._classes, frame.stats, pixels.may_have_original, bundle_id, label_id
        areas = look_for_areas(workspace, frame, received, pixels, self._heads, self._classes) if bundle_id else None
        detections += outside_ignored_zones(frame, areas.detections if areas else ())
        looks = self._heads and self._heads.id, areas and areas.basis
        fingerprint, found = sha256(repr((inputs, ground_of(frame), looks, detections, outlines, sent)).encode()), None
        if even_if_unchanged or fingerprint != self._fingerprints.get(frame.id):
            known = sent, surveyed_frames.traces_in(workspace, frame.id)
            listed = list_sightings(
                frame.id, detections, labelling.label if labelling else None, outlines, self._classes
            )

            def measure_one(item: tuple[Sighting, Annotation]) -> tuple[Sighting, Annotation, StoredTrace]:
                look = look_at(*item, known, pixels, self._heads, areas)
                return *item, _trace(*item, known, pixels, frame).model_copy(update={"look": look})

            measured = self._pool.map(measure_one, listed)
            is_matched_by_features = not (received or frame.capture.thermal or ground_of(frame))
            if self._has_neighbours and is_matched_by_features:  # while it is decoded
                store_keypoints(workspace, frame.id, pixels, self._keypoints.get(frame.id))
            found = list(measured)
        return _Measured(found, fingerprint, bundle_id, detections, areas, received, pixels.is_missing)

    def commit(self, stored: StoredFrame, measured: _Measured) -> None:
        workspace, frame = self._workspace, stored.frame
        found, fingerprint, bundle_id, _, areas, received, is_missing = measured
        if found is not None:
            is_current = bundle_id == self._current_bundles.get(stored.inspection.family)
            is_whole = is_current and all(trace.from_original for *_, trace in found)
            save_sightings(workspace, frame.id, found)
            surveyed_frames.save_area_look(workspace, frame.id, areas)
            lacks_original = is_missing and not is_whole
            surveyed_frames.save_surveyed(workspace, frame.id, fingerprint, bundle_id, lacks_original)
        surveyed_frames.settle_frame(workspace, stored.inspection_id, frame.id, self._stale)
        if received:
            marks.adopt(workspace, frame.id, received[-1].marks)
            surveyed_frames.owe_surveys_again(workspace, [frame.id])


def _trace(
    sighting: Sighting, shape: Annotation, known: Sequence[Mapping[int, StoredTrace]], pixels: Pixels, frame: Frame
) -> StoredTrace:
    """Returns the device's trace or the stored one, unless a better can be made. A spoilt frame gives no widths."""
    if not shape.mask or sighting.kind != "crack" or sighting.name == ALLIGATOR:
        return StoredTrace(stations=pack_trace(Trace.empty()), branches=0, method=METHOD, from_original=True)
    earlier = (traces[sighting.key] for traces in known if sighting.key in traces)
    best = max(earlier, key=lambda trace: (trace.from_original, trace.method == METHOD), default=None)
    if best and ((best.from_original and best.method == METHOD) or not pixels.is_original):
        return best
    has_original = pixels.is_original
    trace = trace_crack(shape.mask, pixels.grey if has_original and not frame.stats.quality else None)
    return StoredTrace(stations=pack_trace(trace), branches=trace.branches, method=METHOD, from_original=has_original)
