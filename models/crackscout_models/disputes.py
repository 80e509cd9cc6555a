"""The places where two models disagree, and the scores that follow once someone has said what is there."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator
from pydantic import BaseModel, ConfigDict

from crackscout_edge.geometry.annotation import Annotation, split_instances
from crackscout_edge.geometry.arrays import Ints
from crackscout_edge.geometry.masks import Mask
from crackscout_edge.geometry.skeleton import skeleton_of
from crackscout_edge.inference.manifest import Design
from crackscout_edge.inference.prediction import Detection
from crackscout_models import metrics

_SHORTEST_PX = 20  # a shorter stretch is only where one model ends a crack that both have
_SHOWN_PX = 320  # of a longer stretch, so that a hairline can be seen


class Disagreement(BaseModel):
    """Something that only one of the two models marks."""

    model_config = ConfigDict(frozen=True)

    frame_id: str
    shape: Annotation  # a stretch of centre line, or a box
    kind: str
    by_new: bool
    is_whole: bool  # the other model misses the detection altogether
    length_px: float  # in a sample, all the length that it stands for


def find_disagreements(
    frame_id: str, current: Sequence[Detection], new: Sequence[Detection], design: Design
) -> tuple[list[Disagreement], float]:
    """Returns where two models' detections in a frame differ, and the length on which they agree."""
    found, agreed = [], 0.0
    for by_new, own, others in (False, current, new), (True, new, current):
        for item in own:
            kind, rivals = design.classes.kind_of(item.name), [other for other in others if other.name == item.name]
            is_line = item.mask and kind == "crack" and design.regions_absorb_boxes
            shared, parts = _stretches(item, rivals) if is_line else _whole_box(item, rivals)
            agreed += shared / 2
            is_whole = shared < metrics.FOUND_FROM * (shared + sum(length for _, length in parts))
            for place, (shape, length) in enumerate(sorted(parts, key=lambda part: -part[1])):
                about = {"kind": kind, "by_new": by_new, "is_whole": is_whole and not place, "length_px": length}
                found.append(Disagreement(frame_id=frame_id, shape=shape, **about))
    return found, agreed


def _whole_box(item: Annotation, rivals: Sequence[Annotation]) -> tuple[float, list[tuple[Annotation, float]]]:
    box, (left, top, right, bottom) = Annotation(name=item.name, xyxy=item.xyxy), item.xyxy
    length = max(right - left, bottom - top, 1)
    return (0, [(box, length)]) if metrics.is_missed(box, rivals) else (length, [])


def _stretches(item: Annotation, rivals: Sequence[Annotation]) -> tuple[float, list[tuple[Annotation, float]]]:
    """Returns how much of a line lies on the rivals' masks, and each stretch that does not, with its length."""
    from scipy.spatial import KDTree  # slow to import, and listing the models needs none of it

    assert item.mask is not None
    line = np.argwhere(skeleton_of(item.mask.pixels()))[:, ::-1] + [item.mask.left, item.mask.top]
    marked = np.vstack([np.zeros((0, 2)), *(other.mask.points() for other in rivals if other.mask)])
    reach = metrics.CENTRE_LINE_TOLERANCE_PX + 0.01
    alone = line[np.isinf(KDTree(marked).query(line, distance_upper_bound=reach)[0])]
    parts = [(_middle_of(item.name, points), float(len(points))) for points in _connected(alone)]
    return len(line) - len(alone), [part for part in parts if part[1] >= _SHORTEST_PX]


def _connected(points: Ints) -> Iterator[Ints]:
    if len(points):
        pieces = split_instances("", Mask.from_points(*points.T).pixels().view(np.uint8))
        yield from (piece.mask.points() + points.min(axis=0) for piece in pieces if piece.mask)


def _middle_of(name: str, points: Ints) -> Annotation:
    middle = points[np.abs(points - np.median(points, axis=0)).sum(axis=1).argmin()]
    return Annotation.of_mask(name, Mask.from_points(*points[np.abs(points - middle).max(axis=1) <= _SHOWN_PX // 2].T))


def sample_of(found: Sequence[Disagreement], count: int, rng: Generator) -> list[Disagreement]:
    """Draws up to `count`, the long ones more likely, in an order that says nothing of who marked them.

    This is priority sampling: each then stands for a length such that sums over the sample are unbiased.
    """
    priority = np.array([item.length_px for item in found]) / (1 - rng.random(len(found)))
    order = np.argsort(-priority)
    least = float(priority[order[count]]) if len(found) > count else 0.0
    chosen = (found[index] for index in rng.permutation(order[:count]))
    return [item.model_copy(update={"length_px": max(item.length_px, least)}) for item in chosen]


def judged_scores(judged: Sequence[tuple[Disagreement, bool]], agreed_px: float, *, of_new: bool) -> dict[str, float]:
    """Scores one of the models by whether each place is a real defect. What both mark counts as real."""
    found = sum(item.length_px for item, is_real in judged if is_real and item.by_new == of_new)
    wrong = [(item, is_real) for item, is_real in judged if is_real != (item.by_new == of_new)]
    missed = Counter(item.kind for item, is_real in wrong if is_real and item.is_whole)
    right = agreed_px + found
    return {
        "judged_iou": round(right / max(right + sum(item.length_px for item, _ in wrong), 1), 4),
        "places_right": len(judged) - len(wrong),
        "false_findings": sum(item.is_whole for item, is_real in wrong if not is_real),
        **{f"missed {kind}": missed[kind] for kind in sorted({item.kind for item, _ in judged})},
    }
