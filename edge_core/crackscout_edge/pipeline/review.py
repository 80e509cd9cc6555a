"""What an engineer can do to findings. Each step appends a statement, which sync carries to the office."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, cast

import numpy as np
from pydantic import ValidationError
from typing_extensions import Unpack

from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.annotation import Annotation, drawn_along
from crackscout_edge.geometry.arrays import Box
from crackscout_edge.geometry.homography import in_pixels, move
from crackscout_edge.geometry.masks import Mask
from crackscout_edge.pipeline.findings import current_findings
from crackscout_edge.survey.finding import Finding
from crackscout_edge.survey.statements import Anchor, FindingEdit, FindingValues, Review, Seen, standing, succession
from crackscout_edge.survey.survey import Survey
from crackscout_edge.survey.views import Views
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.system.settings import first_problem
from crackscout_edge.workspace import findings, marks, revisions
from crackscout_edge.workspace.added_classes import classes_of
from crackscout_edge.workspace.frames import StoredFrame, find_frames
from crackscout_edge.workspace.matches import load_registrations
from crackscout_edge.workspace.workspace import Workspace


class Located(NamedTuple):
    inspection_id: int
    finding: Finding
    seen: tuple[Seen, ...]


def locate_finding(workspace: Workspace, finding_id: str) -> Located:
    """Returns the finding that has this id now, or has taken it over."""
    finding_id, found = finding_id.strip().lower(), []
    for inspection_id in findings.inspections_with_id(workspace, finding_id):
        with current_findings(workspace, inspection_id):
            if stored := findings.load_finding(workspace, inspection_id, finding_id):
                found.append(Located(inspection_id, *stored))
    if not found:
        raise CrackscoutError(f"no finding has the id {finding_id!r}; `crackscout findings` lists them")
    home = marks.homes_of(workspace, [finding_id]).get(finding_id) if len(found) > 1 else None
    return max(found, key=lambda current: current.inspection_id == home)


@contextmanager
def _editing(workspace: Workspace, *subjects: Finding) -> Iterator[list[Located]]:
    """Yields the findings as they are now, which may be newer than the caller's, inside one transaction."""
    with findings.findings_lock(workspace):
        current = [locate_finding(workspace, finding.id) for finding in subjects]
        with workspace.writing():
            yield current


def review(workspace: Workspace, finding: Finding, author: str | None = None, **changes: Unpack[Review]) -> None:
    """Sets any of a finding's state, note, gauged_width_mm and severity. No other field changes, and no measure."""
    if unknown := changes.keys() - Review.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
    if not changes:
        return
    with _editing(workspace, finding) as (current,):
        _say(
            workspace, current.finding.id, cast(FindingValues, changes), current.seen, author, current.finding.other_ids
        )


def merge_findings(workspace: Workspace, kept: Finding, absorbed: Finding, author: str | None = None) -> None:
    """Joins two findings of one inspection. Their notes are joined, and the wider gauged width stands."""
    with _editing(workspace, kept, absorbed) as (first, second):
        if first.finding.id == second.finding.id:
            raise CrackscoutError("a finding cannot be merged with itself")
        if first.inspection_id != second.inspection_id:
            raise CrackscoutError("the two findings belong to different inspections")
        if first.finding.kind != second.finding.kind:
            raise CrackscoutError(f"a {first.finding.name} and a {second.finding.name} cannot be one defect")
        one, other = first.finding, second.finding
        values: FindingValues = {"outlines": (*_anchors(workspace, first.seen), *_anchors(workspace, second.seen))}
        if one.state != other.state:
            values["state"] = min(one.state, other.state, key=("confirmed", "unreviewed", "rejected").index)
        if other.note:
            values["note"] = "\n".join(filter(None, (one.note, other.note)))
        if other.gauged_width_mm:
            values["gauged_width_mm"] = max(one.gauged_width_mm or 0, other.gauged_width_mm)
        others = (*one.other_ids, other.id, *other.other_ids)
        _say(workspace, one.id, values, first.seen + second.seen, author, others)
        _say(workspace, other.id, {"outlines": ()}, second.seen, author)
        _release_outlines(workspace, (*one.other_ids, *other.other_ids), first.seen + second.seen, author)


def split_finding(workspace: Workspace, survey: Survey, finding: Finding, xyxy: Box, author: str | None = None) -> str:
    """Makes a new finding of what lies inside a box, drawn on the best view. Returns its id."""
    with _editing(workspace, finding) as (current,):
        best_id, anchors = finding.best_view.frame_id, _anchors(workspace, current.seen)
        frames = find_frames(workspace, frame_ids={best_id, *(anchor.frame_id for anchor in anchors)})
        sizes = {item.frame.id: (item.frame.stats.width, item.frame.stats.height) for item in frames}
        routes = Views(load_registrations(workspace, survey.inspection_id)).towards(best_id)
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
        _say(workspace, current.finding.id, {"outlines": tuple(outside)}, (), author)
        _release_outlines(workspace, current.finding.other_ids, current.seen, author)
        part: FindingValues = {"outlines": tuple(inside)}
        if current.finding.state != "unreviewed":
            part["state"] = current.finding.state
        return _say(workspace, _random_id(workspace), part, (), author)


def add_finding(
    workspace: Workspace,
    stored: StoredFrame,
    name: str,
    points: Sequence[tuple[float, float]],
    author: str | None = None,
) -> str:
    """Adds a defect that the model missed: a crack along the points, or anything else in the box around them."""
    classes, stats = classes_of(workspace, stored.inspection.family), stored.frame.stats
    name, corners = classes.canonical(name), np.reshape(points, (-1, 2))
    if len(np.unique(corners, axis=0)) < 2 or not ((corners >= 0) & (corners <= [stats.width, stats.height])).all():
        raise CrackscoutError(
            f"give two or more different points inside the frame's {stats.width}x{stats.height} pixels"
        )
    shape = Annotation(name=name, xyxy=(*corners.min(axis=0), *corners.max(axis=0)))
    if classes.kind_of(name) == "crack":
        shape = drawn_along(name, [corners], stats.width, stats.height) or shape
    anchors = (Anchor(frame_id=stored.frame.id, shape=shape),)
    return _say(workspace, _random_id(workspace), {"outlines": anchors, "state": "confirmed"}, (), author)


def reject_detection(workspace: Workspace, frame_id: str, detection: Annotation, author: str | None = None) -> None:
    """Rejects a detection in one frame, and what lies mostly on it in others. It needs no survey."""
    shape = Annotation(name=detection.name, xyxy=detection.xyxy, mask=detection.mask)
    anchors = (Anchor(frame_id=frame_id, shape=shape, by_model=True),)
    _say(workspace, _random_id(workspace), {"outlines": anchors, "state": "rejected"}, (), author)


def shape_of(workspace: Workspace, seen: Seen) -> Anchor:
    """Returns a view's outline. That of a sighting which the current model no longer has is drawn along its line."""
    if known := findings.shapes_of(workspace, [seen.key]).get(seen.key):
        return Anchor(frame_id=seen.frame_id, shape=known[0], by_model=known[1])
    stats = find_frames(workspace, frame_id=seen.frame_id)[0].frame.stats
    shape = drawn_along(seen.name, seen.paths(), stats.width, stats.height)
    return Anchor(frame_id=seen.frame_id, shape=shape or Annotation(name=seen.name, xyxy=seen.xyxy))


def _anchors(workspace: Workspace, seen: Sequence[Seen]) -> list[Anchor]:
    return [shape_of(workspace, part) for part in seen]


def _release_outlines(workspace: Workspace, ids: Sequence[str], seen: tuple[Seen, ...], author: str | None) -> None:
    """Other ids' outlines would hold a finding together, or apart, against the new ones."""
    for finding_id, statements in revisions.finding_statements(workspace, ids).items():
        if any(word.values["outlines"] for word in standing(statements, "outlines")[:1]):
            _say(workspace, finding_id, {"outlines": ()}, seen, author)


def _random_id(workspace: Workspace) -> str:
    """Two people who add the same thing have each made a statement of their own."""
    while marks.is_issued(workspace, finding_id := secrets.token_hex(4)):
        pass
    return finding_id


def _say(
    workspace: Workspace,
    finding_id: str,
    values: FindingValues,
    seen: tuple[Seen, ...],
    author: str | None,
    other_ids: Sequence[str] = (),
) -> str:
    with workspace.writing():
        earlier = revisions.finding_statements(workspace, [finding_id, *other_ids])
        follows = succession([statement for said in earlier.values() for statement in said], values)
        try:
            edit = FindingEdit(finding_id=finding_id, values=values, seen=seen, **follows)
        except ValidationError as error:
            raise CrackscoutError(first_problem(error).removeprefix("values.")) from error
        revisions.write(workspace, (seen or values["outlines"])[0].frame_id, edit, author)
    return finding_id
