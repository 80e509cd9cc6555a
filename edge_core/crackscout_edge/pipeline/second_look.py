"""The second look at a frame, taken while it is decoded for measuring, or else as its device reported it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.geometry.arrays import Image
from crackscout_edge.inference.classes import Classes
from crackscout_edge.inference.prediction import Detection
from crackscout_edge.inference.second_look.appearance import Impression
from crackscout_edge.inference.second_look.areas import find_areas
from crackscout_edge.inference.second_look.boxes import look_at_box
from crackscout_edge.inference.second_look.heads import Heads
from crackscout_edge.inference.second_look.lines import look_at_line
from crackscout_edge.ingest.frame import Frame
from crackscout_edge.survey.frame_survey import AreaLook, FrameSurvey, Look, StoredTrace
from crackscout_edge.survey.packing import shape_key
from crackscout_edge.survey.sightings import Sighting
from crackscout_edge.survey.zones import outside_ignored_zones
from crackscout_edge.system.files import sha256
from crackscout_edge.workspace.added_classes import classes_of
from crackscout_edge.workspace.bundles import current_heads
from crackscout_edge.workspace.frames import resolve_frame
from crackscout_edge.workspace.pixels import Pixels
from crackscout_edge.workspace.surveyed_frames import area_look_at
from crackscout_edge.workspace.workspace import Workspace

AnyLook = TypeVar("AnyLook", Look, AreaLook)


def look_at(
    sighting: Sighting,
    shape: Annotation,
    known: Sequence[Mapping[int, StoredTrace]],
    pixels: Pixels,
    heads: Heads | None,
    areas: AreaLook | None,
) -> Look | None:
    """Returns the device's look or the stored one, unless other heads took it and the original is here."""
    if areas and sighting.key in areas.appearances and sighting.probability is not None:  # the second look found it
        return Look(basis="", impression=Impression(sighting.probability, areas.appearances[sighting.key]))
    if not heads or sighting.probability is None or not (head := heads.head_for(sighting.kind)):
        return None
    basis = f"{head.id} {sighting.probability}"
    earlier = (traces[sighting.key].look for traces in known if sighting.key in traces)
    best = _best_of(earlier, basis)
    if (best and best.basis == basis) or not pixels.is_original:  # a preview is too coarse to judge a hairline by
        return best
    return Look(basis=basis, impression=_impression(pixels.best, shape, sighting.kind, sighting.probability, heads))


def impression_of(workspace: Workspace, frame_id: str, shape: Annotation) -> Impression | None:
    """Returns the impression of a defect that a person has pointed at. It takes the detector to be undecided."""
    stored = resolve_frame(workspace, frame_id)
    heads, pixels = current_heads(workspace, stored.inspection.family), Pixels(workspace, stored)
    kind = classes_of(workspace, stored.inspection.family).kind_of(shape.name)
    if not heads or not heads.head_for(kind) or not pixels.is_original:
        return None
    fits = shape.lies_within(stored.frame.stats.width, stored.frame.stats.height)
    return _impression(pixels.best, shape, kind, 0.5, heads) if fits else None


def _impression(image: Image, shape: Annotation, kind: str, probability: float, heads: Heads) -> Impression:
    if kind in heads.lines:
        return look_at_line(image, shape, probability, heads.lines[kind])
    return look_at_box(image, shape, kind, probability, heads.boxes[kind])


def look_for_areas(
    workspace: Workspace,
    frame: Frame,
    received: Sequence[FrameSurvey],
    pixels: Pixels,
    heads: Heads | None,
    classes: Classes,
) -> AreaLook | None:
    """Returns a frame's area defects, by the same rule as `look_at`."""
    if not heads or not heads.areas or frame.capture.thermal:
        return None
    names = [name for name in heads.areas.patches if name in classes.areas]
    in_use = [heads.areas.region.id, *((name, heads.areas.patches[name].id) for name in names)]
    basis = sha256(repr(in_use).encode())[:16]
    best = _best_of([*(survey.areas for survey in received), area_look_at(workspace, frame.id)], basis)
    if (best and best.basis == basis) or not pixels.is_original:
        return best
    found = [(item, appearance) for item, appearance in find_areas(pixels.best, heads.areas) if item.name in names]
    appearances = {shape_key(frame.id, item): appearance for item, appearance in found}
    return AreaLook(basis=basis, detections=tuple(item for item, _ in found), appearances=appearances)


def areas_in(workspace: Workspace, frame: Frame) -> list[Detection]:
    """Returns the area defects that were stored when the frame was last measured."""
    look = area_look_at(workspace, frame.id)
    return outside_ignored_zones(frame, look.detections if look else ())


def _best_of(looks: Iterable[AnyLook | None], basis: str) -> AnyLook | None:
    return max(filter(None, looks), key=lambda look: look.basis == basis, default=None)
