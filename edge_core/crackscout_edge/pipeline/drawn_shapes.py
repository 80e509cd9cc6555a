"""A defect's shape from a few points that a person gives on a frame."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

import numpy as np

from crackscout_edge.geometry.annotation import Annotation, drawn_along
from crackscout_edge.geometry.arrays import Box, Floats, Image
from crackscout_edge.geometry.masks import Mask
from crackscout_edge.ingest.pixels import decode
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.workspace.added_classes import classes_of
from crackscout_edge.workspace.bundles import current_heads
from crackscout_edge.workspace.frames import StoredFrame, read_original
from crackscout_edge.workspace.workspace import Workspace

DrawingMethod = Literal["line", "trace", "box", "polygon", "area"]
_LEAST_POINTS: dict[DrawingMethod, int] = {"line": 2, "trace": 2, "box": 2, "polygon": 3, "area": 1}


def draw_shape(
    workspace: Workspace,
    stored: StoredFrame,
    name: str,
    points: Sequence[tuple[float, float]],
    method: DrawingMethod | None = None,
    within: Box | None = None,
) -> Annotation:
    """Returns a shape from points: by default a line for a crack, and a box for anything else.

    "trace" follows a crack from each point to the next. "area" outlines what lies at one point, or fills the box
    around several. A point's area is looked for `within` a part of the frame, if one is given.
    Those two methods read the frame's original.
    """
    classes, stats = classes_of(workspace, stored.inspection.family), stored.frame.stats
    name, corners, size = classes.canonical(name), np.reshape(points, (-1, 2)), (stats.width, stats.height)
    method = method or ("line" if classes.kind_of(name) == "crack" else "box")
    if method not in _LEAST_POINTS:
        raise CrackscoutError(f"a shape is drawn as {', '.join(_LEAST_POINTS)}, not {method}")
    if len(np.unique(corners, axis=0)) < _LEAST_POINTS[method] or not ((corners >= 0) & (corners <= size)).all():
        raise CrackscoutError(
            f"give {_LEAST_POINTS[method]} or more different points inside the frame's {size[0]}x{size[1]} pixels"
        )
    box = Annotation(name=name, xyxy=(*corners.min(axis=0), *corners.max(axis=0)))
    if method in ("line", "box"):
        return (method == "line" and drawn_along(name, [corners], *size)) or box
    if method == "polygon":
        mask = Mask.from_polygons([corners], *size)
    else:
        image = decode(read_original(workspace, stored))
        mask = (
            _traced(image, corners) if method == "trace" else _outlined(workspace, stored, name, image, corners, within)
        )
    if not mask:
        raise CrackscoutError(f"those points outline nothing as {'an' if method == 'area' else 'a'} {method}")
    return Annotation.of_mask(name, mask)


def _traced(image: Image, points: Floats) -> Mask | None:
    from crackscout_edge.labels.tracer import trace_crack  # slow to import, as is the outliner

    parts = [mask for start, end in pairwise(points.tolist()) if (mask := trace_crack(image, start, end))]
    return Mask.union(parts) if parts else None


def _outlined(
    workspace: Workspace, stored: StoredFrame, name: str, image: Image, points: Floats, within: Box | None
) -> Mask | None:
    from crackscout_edge.labels.outliner import outline_area

    heads = current_heads(workspace, stored.inspection.family)
    return outline_area(image, points, heads.areas.patches.get(name) if heads and heads.areas else None, within)
