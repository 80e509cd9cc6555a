"""Edits that give findings outlines: adding, redrawing, merging and splitting."""

from collections.abc import Sequence

import numpy as np

from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.annotation import Annotation, drawn_along
from crackscout_edge.geometry.arrays import Box
from crackscout_edge.geometry.homography import in_pixels, move
from crackscout_edge.geometry.mask_parts import stretches_beyond
from crackscout_edge.geometry.masks import Mask
from crackscout_edge.pipeline.drawn_shapes import draw_shape
from crackscout_edge.pipeline.review import editing, random_id, say
from crackscout_edge.survey.finding import Finding
from crackscout_edge.survey.packing import STATION, shape_key
from crackscout_edge.survey.statements import Anchor, FindingValues, Seen, standing, strongest_state
from crackscout_edge.survey.survey import Survey
from crackscout_edge.survey.views import OverlapGraph
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.workspace import findings, revisions
from crackscout_edge.workspace.added_classes import classes_of
from crackscout_edge.workspace.frame_findings import outlines_of_frame
from crackscout_edge.workspace.frames import StoredFrame, find_frames
from crackscout_edge.workspace.matches import load_registrations
from crackscout_edge.workspace.workspace import Workspace


def merge_findings(workspace: Workspace, kept: Finding, absorbed: Finding, author: str | None = None) -> None:
    """Joins two findings of one inspection. Their notes are joined, and the wider gauged width stands."""
    with editing(workspace, kept.id, absorbed.id) as (first, second):
        if first.finding.id == second.finding.id:
            raise CrackscoutError("a finding cannot be merged with itself")
        if first.inspection_id != second.inspection_id:
            raise CrackscoutError("the two findings belong to different inspections")
        if first.finding.kind != second.finding.kind:
            raise CrackscoutError(f"a {first.finding.name} and a {second.finding.name} cannot be one defect")
        one, other = first.finding, second.finding
        values: FindingValues = {"outlines": (*_anchors(workspace, first.seen), *_anchors(workspace, second.seen))}
        if one.state != other.state:
            values["state"] = strongest_state((one.state, other.state))
        if other.note:
            values["note"] = "\n".join(filter(None, (one.note, other.note)))
        if other.gauged_width_mm:
            values["gauged_width_mm"] = max(one.gauged_width_mm or 0, other.gauged_width_mm)
        others = (*one.other_ids, other.id, *other.other_ids)
        say(workspace, one.id, values, first.seen + second.seen, author, others)
        say(workspace, other.id, {"outlines": ()}, second.seen, author)
        _release_outlines(workspace, (*one.other_ids, *other.other_ids), first.seen + second.seen, author)


def split_finding(workspace: Workspace, survey: Survey, finding: Finding, xyxy: Box, author: str | None = None) -> str:
    """Makes a new finding of what lies inside a box, drawn on the best view. Returns its id."""
    with editing(workspace, finding.id) as (current,):
        best_id, anchors = finding.best_view.frame_id, _anchors(workspace, current.seen)
        frames = find_frames(workspace, frame_ids={best_id, *(anchor.frame_id for anchor in anchors)})
        sizes = {item.frame.id: (item.frame.stats.width, item.frame.stats.height) for item in frames}
        routes = OverlapGraph(load_registrations(workspace, survey.inspection_id)).towards(best_id)
        inside: list[Anchor] = []
        outside: list[Anchor] = []
        for anchor in anchors:
            mask, name, route = anchor.shape.mask, anchor.shape.name, routes.get(anchor.frame_id)
            points = mask.points() if mask else np.reshape(anchor.shape.xyxy, (1, 2, 2)).mean(axis=1)
            boxed = np.zeros(len(points), bool)
            if route is not None:
                moved = move(points, in_pixels(route, sizes[anchor.frame_id], sizes[best_id]))
                boxed = boxes.contain(np.array([xyxy]), moved)[0]
            for side, chosen in ((inside, boxed), (outside, ~boxed)):
                if chosen.any():
                    shape = Annotation.of_mask(name, Mask.from_points(*points[chosen].T)) if mask else anchor.shape
                    side.append(anchor.model_copy(update={"shape": shape}))
        if not inside or not outside:
            raise CrackscoutError("the box must hold some of the finding, but not all of it")
        # Findings with the very same outline are one, so the split would join where it was meant to part.
        own_ids = {current.finding.id, *current.finding.other_ids}
        for outlines in revisions.outlines_in(workspace, {anchor.frame_id for anchor in anchors}).values():
            for outline in outlines:
                if outline.finding_id not in own_ids and outline.anchor in (*inside, *outside):
                    raise CrackscoutError(f"one of the two parts is already finding {outline.finding_id}")
        say(workspace, current.finding.id, {"outlines": tuple(outside)}, (), author)
        _release_outlines(workspace, current.finding.other_ids, current.seen, author)
        part: FindingValues = {"outlines": tuple(inside)}
        if current.finding.state != "unreviewed":
            part["state"] = current.finding.state
        return say(workspace, random_id(workspace), part, (), author)


def add_finding(
    workspace: Workspace,
    stored: StoredFrame,
    name: str,
    points: Sequence[tuple[float, float]],
    author: str | None = None,
) -> str:
    """Adds a defect that the model missed: a crack along the points, or anything else in the box around them."""
    return add_outline(workspace, stored, draw_shape(workspace, stored, name, points), author)


def add_outline(workspace: Workspace, stored: StoredFrame, shape: Annotation, author: str | None = None) -> str:
    """Adds a defect that the model missed, from its mask or box in a frame. Returns its id."""
    anchors = (_drawn_in(workspace, stored, shape),)
    with editing(workspace):
        return say(workspace, random_id(workspace), {"outlines": anchors, "state": "confirmed"}, (), author)


def redraw_finding(
    workspace: Workspace, finding: Finding, stored: StoredFrame, shape: Annotation, author: str | None = None
) -> None:
    """Gives a finding another outline in one frame, and that outline's class. Its id and review stay.

    What the model saw of it and the outline leaves out, or takes for another class, becomes a rejected finding.
    """
    drawn = _drawn_in(workspace, stored, shape)
    kind = classes_of(workspace, stored.inspection.family).kind_of(name := drawn.shape.name)
    with editing(workspace, finding.id) as ((inspection_id, finding, seen),):
        if stored.inspection_id != inspection_id:
            raise CrackscoutError("that frame belongs to another inspection than the finding")
        own_ids = {finding.id, *finding.other_ids}
        others = {view.frame_id for view in seen if kind == finding.kind} - {drawn.frame_id}
        elsewhere = [
            anchor.model_copy(update={"shape": anchor.shape.model_copy(update={"name": name})})
            for frame_id, outlines in revisions.outlines_in(workspace, others).items()
            for owner, anchor, _ in outlines
            if frame_id in others and owner in own_ids
        ]
        wrong = _anchors(workspace, seen) if kind != finding.kind else _left_out(workspace, finding, drawn)
        say(workspace, finding.id, {"outlines": (drawn, *elsewhere)}, (), author)
        _release_outlines(workspace, finding.other_ids, seen, author)
        if wrong and any(view.probability is not None for view in seen):  # or else the model would bring it back
            say(workspace, random_id(workspace), {"outlines": tuple(wrong), "state": "rejected"}, (), author)


def _left_out(workspace: Workspace, finding: Finding, drawn: Anchor) -> list[Anchor]:
    """Returns the stretches of a crack that its new outline in a frame no longer follows."""
    before, after = outlines_of_frame(workspace, drawn.frame_id).get(finding.id), drawn.shape.mask
    rest = (
        stretches_beyond(before.mask, [after]) if finding.kind == "crack" and before and before.mask and after else None
    )
    return (
        [Anchor(frame_id=drawn.frame_id, shape=Annotation.of_mask(finding.name, rest), by_model=True)] if rest else []
    )


def _drawn_in(workspace: Workspace, stored: StoredFrame, shape: Annotation) -> Anchor:
    name, stats = classes_of(workspace, stored.inspection.family).canonical(shape.name), stored.frame.stats
    if not shape.lies_within(stats.width, stats.height):
        raise CrackscoutError(f"the outline must lie inside the frame's {stats.width}x{stats.height} pixels")
    xyxy = shape.mask.xyxy if shape.mask else shape.xyxy
    return Anchor(frame_id=stored.frame.id, shape=Annotation(name=name, xyxy=xyxy, mask=shape.mask))


def reject_detection(workspace: Workspace, frame_id: str, detection: Annotation, author: str | None = None) -> None:
    """Rejects a detection in one frame, and what lies mostly on it in others. It needs no survey."""
    from crackscout_edge.pipeline.second_look import impression_of  # with ONNX Runtime, which other edits do not need

    shape = Annotation(name=detection.name, xyxy=detection.xyxy, mask=detection.mask)
    impression = impression_of(workspace, frame_id, shape)
    anchors = (Anchor(frame_id=frame_id, shape=shape, by_model=True, impression=impression),)
    with editing(workspace):
        say(workspace, random_id(workspace), {"outlines": anchors, "state": "rejected"}, (), author)


def shape_of(workspace: Workspace, seen: Seen) -> Anchor:
    """Returns a view's outline. That of a sighting which the current model no longer has is drawn along its line."""
    if known := findings.shapes_of(workspace, [seen.key]).get(seen.key):
        return Anchor(frame_id=seen.frame_id, shape=known[0], by_model=known[1])
    stats = find_frames(workspace, frame_id=seen.frame_id)[0].frame.stats
    shape = drawn_along(seen.name, seen.paths(), stats.width, stats.height)
    return Anchor(frame_id=seen.frame_id, shape=shape or Annotation(name=seen.name, xyxy=seen.xyxy))


def _anchors(workspace: Workspace, seen: Sequence[Seen]) -> list[Anchor]:
    """Returns the outlines of a finding's views, less the model's where a person's has taken their place."""
    outlines = revisions.outlines_in(workspace, {part.frame_id for part in seen})
    drawn = {shape_key(key, item.anchor.shape) for key, items in outlines.items() for item in items}
    redrawn = {part.frame_id for part in seen if part.key in drawn}

    def is_displaced(part: Seen) -> bool:
        is_hardly_counted = 2 * len(part.stations) <= part.all_stations * STATION.itemsize
        return part.frame_id in redrawn and part.key not in drawn and is_hardly_counted

    return [shape_of(workspace, part) for part in seen if not is_displaced(part)]


def _release_outlines(workspace: Workspace, ids: Sequence[str], seen: tuple[Seen, ...], author: str | None) -> None:
    """Empties these ids' outlines, which would hold a finding together, or apart, against its new ones."""
    for finding_id, statements in revisions.finding_statements(workspace, ids).items():
        if any(word.values["outlines"] for word in standing(statements, "outlines")[:1]):
            say(workspace, finding_id, {"outlines": ()}, seen, author)
