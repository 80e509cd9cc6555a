"""Giving a label that returns from another tool what its format could not carry. Edits always win."""

from collections.abc import Sequence

import cv2
import numpy as np

from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.geometry.arrays import Box
from crackscout_edge.geometry.masks import Mask
from crackscout_edge.inference.classes import Classes
from crackscout_edge.inference.prediction import paint_segments
from crackscout_edge.labels.label import Label

_ROUNDING_PX = 0.75  # more than a format's rounding to whole pixels, and less than a move by one


def restore_lost_parts(returned: Label, sent: Label, classes: Classes, width: int, height: int) -> Label:
    """Returns `sent` if nothing was edited. Otherwise the edits, with the untouched annotations as they went out."""
    if returned.annotations == sent.annotations:
        return sent
    if returned.route == "mask" and all(item.name in classes.mask_names for item in returned.annotations):
        kept, new = _compare_pixels(returned, sent, classes, width, height)
    else:
        kept, new = _compare_instances(returned, sent, width, height)
    if not new and len(kept) == len(sent.annotations):
        return sent
    checked = sent.checked
    if checked is not None:  # whoever drew outside the checked regions has looked there, but maybe nowhere else
        checked = (*checked, *(item.xyxy for item in new if not any(_holds(box, item.xyxy) for box in checked)))
    route = sent.route if not new else "dual" if kept and returned.route != sent.route else returned.route
    edited = sent.model_copy(update={"route": route, "annotations": (*kept, *new), "checked": checked})
    return edited.in_terms_of(classes)  # it now checks the classes that were drawn, too


def overlay(offered: Label, stored: Label, classes: Classes, width: int, height: int) -> Label:
    """Returns a stored label as a dataset changes it. The classes that the dataset does not check stay as they are."""
    own = tuple(item for item in stored.annotations if offered.checks(item.name))
    others = tuple(item for item in stored.annotations if not offered.checks(item.name))
    before = stored.model_copy(update={"annotations": own})
    if (label := restore_lost_parts(offered, before, classes, width, height)) == before:
        label = stored
    elif others:
        route = label.route if label.route == stored.route else "dual"
        label = label.model_copy(update={"route": route, "annotations": (*others, *label.annotations)})
    if label.classes is None or offered.classes is None:
        return label
    widened = label.checking((*label.classes, *offered.classes), classes)
    return label if set(widened.classes or ()) == set(label.classes) else widened


def rectangles_as_boxes(returned: Label, sent: Label) -> Label:
    """Undoes the disguise of boxes in a format that has only polygons."""
    if all(item.mask for item in sent.annotations):
        return returned
    drawn = [item.mask for item in sent.annotations if item.mask]

    def undisguised(item: Annotation) -> Annotation:
        filled = item.mask and item.mask.area == item.mask.width * item.mask.height
        return item.model_copy(update={"mask": None}) if filled and item.mask not in drawn else item

    return returned.model_copy(update={"annotations": tuple(map(undisguised, returned.annotations))})


def _compare_instances(
    returned: Label, sent: Label, width: int, height: int
) -> tuple[list[Annotation], list[Annotation]]:
    """Returns the annotations of `sent` that came back untouched, and those that are new or changed."""
    waiting, kept, unmatched, new = list(sent.annotations), [], [], []

    def take(item: Annotation, candidates: Sequence[Annotation]) -> Annotation | None:
        alike = (other for other in candidates if _same_shape(item, other, width, height))
        if found := min(alike, key=lambda other: _box_distance(item, other, width, height), default=None):
            waiting.remove(found)
        return found

    for item in returned.annotations:
        if found := take(item, [other for other in waiting if other.name == item.name]):
            kept.append(found)
        else:
            unmatched.append(item)
    for item in unmatched:  # a box that only changed its class keeps its mask
        found = take(item, waiting)
        new.append(found.model_copy(update={"name": item.name}) if found else item)
    return kept, new


def _same_shape(returned: Annotation, sent: Annotation, width: int, height: int) -> bool:
    if not returned.mask:
        return _box_distance(returned, sent, width, height) <= _ROUNDING_PX
    return sent.mask is not None and _same_pixels(returned.mask, sent.mask)


def _same_pixels(returned: Mask, sent: Mask) -> bool:
    """Whether two masks cover the same pixels.

    A stored mask's window need not be tight, so equal pixels may have unequal codes.
    """
    return _holds(sent.xyxy, returned.xyxy) and np.array_equal(returned.points(), sent.points())


def _box_distance(one: Annotation, other: Annotation, width: int, height: int) -> float:
    sides = zip(one.xyxy, other.xyxy, (width, height, width, height), strict=True)
    return max(abs(min(max(mine, 0), limit) - min(max(theirs, 0), limit)) for mine, theirs, limit in sides)


def _holds(outer: Box, inner: Box) -> bool:
    return outer[0] <= inner[0] and outer[1] <= inner[1] and inner[2] <= outer[2] and inner[3] <= outer[3]


def _compare_pixels(
    returned: Label, sent: Label, classes: Classes, width: int, height: int
) -> tuple[list[Annotation], list[Annotation]]:
    """Does what `_compare_instances` does for an index map, which has no instances and shows no boxes."""
    before, after = (paint_segments(label.annotations, classes, width, height) for label in (sent, returned))
    changed = cv2.dilate((before != after).view(np.uint8), np.ones((3, 3), np.uint8))  # what touches a mask extends it

    def is_untouched(item: Annotation) -> bool:
        if not classes.segment_id(item.name):
            return True
        if item.mask:
            xs, ys = item.mask.points().T
            return not changed[ys, xs].any()
        return not changed[boxes.window(item.xyxy)].any()

    kept = [item for item in sent.annotations if is_untouched(item)]
    unexplained = paint_segments(kept, classes, width, height) != after
    new = [item for item in returned.annotations if item.mask and unexplained[tuple(item.mask.points().T[::-1])].any()]
    return kept, new
