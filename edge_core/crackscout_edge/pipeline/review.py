"""What an engineer can do to findings. Each step appends a revision, which sync carries to the office."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from pydantic import ValidationError

from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.geometry.arrays import Box
from crackscout_edge.geometry.homography import move
from crackscout_edge.geometry.masks import Mask
from crackscout_edge.pipeline.finding_ids import new_id
from crackscout_edge.pipeline.findings import classes_of
from crackscout_edge.survey.finding import Finding
from crackscout_edge.survey.survey import Survey
from crackscout_edge.survey.verdict import Anchor, Verdict
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.system.settings import first_problem
from crackscout_edge.workspace import revisions
from crackscout_edge.workspace.frames import StoredFrame
from crackscout_edge.workspace.workspace import Workspace

_DRAWN_WIDTH_PX = 7


def review(workspace: Workspace, finding: Finding, author: str | None = None, **changes: Any) -> None:
    """Set any of state, note, gauged_width_mm and severity."""
    with workspace.writing():
        _record(workspace, finding.best_view.frame.id, _amended(_verdict_of(workspace, finding), changes), author)


def merge_findings(workspace: Workspace, kept: Finding, absorbed: Finding, author: str | None = None) -> None:
    """Nothing that was said is lost: notes are joined, and the wider gauged width stands."""
    if kept.id == absorbed.id:
        raise CrackscoutError("a finding cannot be merged with itself")
    first, second = _verdict_of(workspace, kept), _verdict_of(workspace, absorbed)
    changes = {
        "anchors": first.anchors + second.anchors,
        "state": min(first.state, second.state, key=("confirmed", "unreviewed", "rejected").index),
        "note": "\n".join(filter(None, (first.note, second.note))),
        "gauged_width_mm": max(filter(None, (first.gauged_width_mm, second.gauged_width_mm)), default=None),
        "severity": first.severity or second.severity,
    }
    with workspace.writing():
        _record(workspace, kept.best_view.frame.id, _amended(first, changes), author)
        _record(workspace, absorbed.best_view.frame.id, _amended(second, {"anchors": ()}), author)


def split_finding(workspace: Workspace, survey: Survey, finding: Finding, xyxy: Box, author: str | None = None) -> str:
    """What lies inside a box, drawn on the best view, becomes a new finding. Returns its id."""
    whole, best_id = _verdict_of(workspace, finding), finding.best_view.frame.id
    inside: list[Anchor] = []
    outside: list[Anchor] = []
    for anchor in whole.anchors:
        to_best, mask = survey.views[anchor.frame_id].get(best_id), anchor.shape.mask
        points = mask.points() if mask else np.reshape(anchor.shape.xyxy, (1, 2, 2)).mean(axis=1)
        moved = np.full(points.shape, np.nan) if to_best is None else move(points, to_best)
        boxed = boxes.contain(np.array([xyxy]), moved)[0]
        for side, chosen in ((inside, boxed), (outside, ~boxed)):
            if chosen.any():
                shape = (
                    Annotation.of_mask(anchor.shape.name, Mask.from_points(*points[chosen].T)) if mask else anchor.shape
                )
                side.append(anchor.model_copy(update={"shape": shape}))
    if not inside or not outside:
        raise CrackscoutError("the box must hold some of the finding, but not all of it")
    part = Verdict(finding_id=_unused_id(workspace, finding.id, xyxy), anchors=tuple(inside), state=whole.state)
    with workspace.writing():
        _record(workspace, best_id, _amended(whole, {"anchors": outside}), author)
        _record(workspace, best_id, part, author)
    return part.finding_id


def add_finding(
    workspace: Workspace,
    stored: StoredFrame,
    name: str,
    points: Sequence[tuple[float, float]],
    author: str | None = None,
) -> str:
    """A defect that the model missed: a crack along the points, or anything else in the box around them."""
    classes, stats = classes_of(workspace, stored.inspection.family), stored.frame.stats
    name, corners = classes.canonical(name), np.reshape(points, (-1, 2))
    if len(np.unique(corners, axis=0)) < 2 or not ((corners >= 0) & (corners <= [stats.width, stats.height])).all():
        raise CrackscoutError(
            f"give two or more different points inside the frame's {stats.width}x{stats.height} pixels"
        )
    shape = Annotation(name=name, xyxy=(*corners.min(axis=0), *corners.max(axis=0)))
    if classes.kind_of(name) == "crack":
        ink = np.zeros((stats.height, stats.width), np.uint8)
        cv2.polylines(ink, [corners.astype(np.int32)], False, 1, _DRAWN_WIDTH_PX)
        shape = Annotation.of_mask(name, mask) if (mask := Mask.from_pixels(ink)) else shape
    anchors = (Anchor(frame_id=stored.frame.id, shape=shape),)
    verdict = Verdict(finding_id=_unused_id(workspace, stored.frame.id, shape.xyxy), anchors=anchors, state="confirmed")
    _record(workspace, stored.frame.id, verdict, author)
    return verdict.finding_id


def reject_detection(workspace: Workspace, frame_id: str, detection: Annotation, author: str | None = None) -> None:
    """A crew's word on one frame, which needs no survey. It rejects the finding that the detection is part of."""
    shape = Annotation(name=detection.name, xyxy=detection.xyxy, mask=detection.mask)
    anchors = (Anchor(frame_id=frame_id, shape=shape, by_model=True),)
    verdict = Verdict(finding_id=_unused_id(workspace, frame_id, shape.xyxy), anchors=anchors, state="rejected")
    _record(workspace, frame_id, verdict, author)


def _verdict_of(workspace: Workspace, finding: Finding) -> Verdict:
    """The first verdict pins the finding's outlines as the engineer saw them."""
    standing = revisions.current_verdicts(workspace).get(finding.id)  # it may be newer than the survey
    if standing and standing.verdict.anchors:
        return standing.verdict
    anchors = (
        Anchor(
            frame_id=item.frame.id,
            shape=Annotation(name=item.shape.name, xyxy=item.shape.xyxy, mask=item.shape.mask),
            by_model=item.source == "model",
        )
        for item in finding.defect.sightings
    )
    return finding.verdict or Verdict(finding_id=finding.id, anchors=tuple(anchors), state=finding.state)


def _amended(verdict: Verdict, changes: dict[str, Any]) -> Verdict:
    try:
        return Verdict.model_validate(dict(verdict) | changes)
    except ValidationError as error:
        raise CrackscoutError(first_problem(error)) from error


def _unused_id(workspace: Workspace, *origin: object) -> str:
    return new_id(*origin, workspace.value("select count(*) from revisions"))


def _record(workspace: Workspace, frame_id: str, verdict: Verdict, author: str | None) -> None:
    with workspace.writing():
        earlier = revisions.current_verdicts(workspace).get(verdict.finding_id)
        revisions.write(workspace, frame_id, verdict, earlier.revision_id if earlier else None, author)
