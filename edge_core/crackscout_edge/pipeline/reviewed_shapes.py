"""A frame's shapes as the review of its findings has left them, for pre-labels and exports."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple, TypeVar

import numpy as np

from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.geometry.arrays import Bools, Ints
from crackscout_edge.geometry.masks import Mask
from crackscout_edge.pipeline.findings import current_findings
from crackscout_edge.pipeline.outline_edits import shape_of
from crackscout_edge.pipeline.second_look import areas_in
from crackscout_edge.system.progress import Progress
from crackscout_edge.workspace import findings
from crackscout_edge.workspace.bundles import current_heads
from crackscout_edge.workspace.frames import StoredFrame
from crackscout_edge.workspace.revisions import outlines_in
from crackscout_edge.workspace.workspace import Workspace

Shape = TypeVar("Shape", bound=Annotation)

_NEAR_PX = 3.0  # two models' masks of one line differ by this much
_REMNANT = 0.1  # of a shape: less than this left over is only the fringe of what was rejected


class Reviewed(NamedTuple):
    rejected: list[Annotation]
    added: list[Annotation]  # people's own outlines, and confirmed defects that the model no longer finds

    def without_rejected(self, shape: Shape) -> Shape | None:
        """Returns what is left of a shape. One detection may hold a rejected joint and a real crack."""
        near = [item for item in self.rejected if item.name == shape.name and _touch(item, shape)]
        if not shape.mask:
            return None if any(boxes.iou(np.array(item.xyxy), np.array(shape.xyxy)) > 0.5 for item in near) else shape
        if not near:
            return shape
        points = shape.mask.points()
        left = points[~np.any([_lie_on(points, item) for item in near], axis=0)]
        if len(left) == len(points) or len(left) < _REMNANT * len(points):
            return shape if len(left) == len(points) else None
        mask = Mask.from_points(*left.T)
        return shape.model_copy(update={"mask": mask, "xyxy": tuple(map(float, mask.xyxy))})

    def missing_from(self, shapes: Sequence[Annotation]) -> list[Annotation]:
        """Returns the added shapes that none of these already shows."""

        def is_shown(item: Annotation) -> bool:
            near = [shape for shape in shapes if shape.name == item.name and _touch(item, shape)]
            if not item.mask:
                return any(boxes.iou(np.array(item.xyxy), np.array(shape.xyxy)) > 0.5 for shape in near)
            return bool(near) and np.any([_lie_on(item.mask.points(), shape) for shape in near], axis=0).mean() > 0.9

        return [item for item in self.added if not is_shown(item)]

    def applied_to(self, shapes: Sequence[Annotation]) -> tuple[Annotation, ...]:
        kept = [left for shape in shapes if (left := self.without_rejected(shape))]
        return *kept, *self.missing_from(kept)


def reviewed_in(workspace: Workspace, frames: Iterable[StoredFrame], progress: Progress) -> Mapping[str, Reviewed]:
    """Returns, by frame, what people have rejected and added in it, also by speaking of another view of it."""

    def read(stored: StoredFrame) -> Reviewed:
        outlined = findings.outlined_in(workspace, stored.frame.id)
        gone = [shape_of(workspace, seen).shape for seen in findings.confirmed_but_gone(workspace, stored.frame.id)]
        added = [item.shape for item in outlined if item.state != "rejected"]
        return Reviewed([item.shape for item in outlined if item.state == "rejected"], added + gone)

    has_statements = cache(partial(findings.has_statements, workspace))
    return _read_each(workspace, (item for item in frames if has_statements(item.inspection_id)), read, progress)


def second_look_in(
    workspace: Workspace, frames: Iterable[StoredFrame], progress: Progress, *, with_doubtful: bool = False
) -> Mapping[str, Reviewed]:
    """Returns, by frame, what the second look takes from its detections, and the area defects that it adds."""

    def read(stored: StoredFrame) -> Reviewed:
        doubtful = [] if with_doubtful else findings.doubtful_in(workspace, stored.inspection_id, stored.frame.id)
        masks = {item.mask for item in doubtful}  # an area defect is never cut up, and too large to compare by pixels
        return Reviewed(doubtful, [item for item in areas_in(workspace, stored.frame) if item.mask not in masks])

    heads_of = cache(partial(current_heads, workspace))
    return _read_each(workspace, (item for item in frames if heads_of(item.inspection.family)), read, progress)


def _read_each(
    workspace: Workspace, frames: Iterable[StoredFrame], read: Callable[[StoredFrame], Reviewed], progress: Progress
) -> Mapping[str, Reviewed]:
    """Reads these frames, with each inspection's findings brought up to date once. Any other frame has nothing."""
    found, inspection_of = defaultdict[str, Reviewed](lambda: Reviewed([], [])), attrgetter("inspection_id")
    for inspection_id, own in groupby(sorted(frames, key=inspection_of), inspection_of):
        with current_findings(workspace, inspection_id, progress):
            found |= {stored.frame.id: read(stored) for stored in own}
    return found


def _touch(one: Annotation, other: Annotation) -> bool:
    return bool(boxes.intersection(np.array(one.xyxy), np.array(other.xyxy)) > 0)


def _lie_on(points: Ints, shape: Annotation) -> Bools:
    if not shape.mask:
        return boxes.contain(np.array([shape.xyxy]), points)[0]
    from scipy.spatial import KDTree  # slow to import, and most frames have nothing rejected

    return np.isfinite(KDTree(shape.mask.points()).query(points, distance_upper_bound=_NEAR_PX)[0])


def rejected_so_far(workspace: Workspace, frame_id: str) -> Reviewed:
    """Returns a frame's rejected shapes at once, without waiting for its findings to be brought up to date."""
    stored = findings.outlined_in(workspace, frame_id)
    grouped = [item.shape for item in stored if item.is_outline]
    outlines = outlines_in(workspace, [frame_id])[frame_id]
    waiting = [item.anchor.shape for item in outlines if item.is_rejection and item.anchor.shape not in grouped]
    return Reviewed([item.shape for item in stored if item.state == "rejected"] + waiting, [])
