"""The heads that tell a road's defects from their look-alikes: fitted to proposals whose truth is known."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.inference.model import Model
from crackscout_edge.inference.prediction import Detection
from crackscout_edge.inference.second_look.boxes import box_features
from crackscout_models.recipes.road import training_samples
from crackscout_models.recipes.road_data import RoadFrames
from crackscout_models.road_classes import CLASSES, CRACK_SEGMENT
from crackscout_models.training.samples import Sample

_LEAST_PROBABILITY = 0.02  # on its own training frames a detector's mistakes are only faint proposals
_ON_A_DEFECT, _OFF_ANY = 0.5, 0.02  # shares of a box; one in between is left out
_CRACK_PIXELS = 60
_DRAWN_SAMPLES, _DRAWN_SIDE_PX = 500, 384
_KINDS = np.array([CLASSES.kind_of(kind.name) for kind in CLASSES.defects])


class BoxExample(NamedTuple):
    source: str
    kind: str
    features: Floats
    is_real: bool


def is_real_box(found: Detection, frame: Sample) -> bool | None:
    """Whether a detection lies on a labelled defect of its kind. None if that is unclear, or was not checked."""
    kind, box = CLASSES.kind_of(found.name), np.array(found.xyxy)
    same = frame.xyxy[_KINDS[frame.class_ids - 1] == kind]
    shared = boxes.intersection(same, box)
    left, top, right, bottom = box.astype(int).tolist()
    cracked = np.count_nonzero(frame.segments[top:bottom, left:right] == CRACK_SEGMENT) * (kind == "crack")
    if shared.sum() > _ON_A_DEFECT * boxes.area(box) or cracked > _CRACK_PIXELS:
        return True
    rows, columns = np.array([(top + bottom - 1) // 2]), np.array([(left + right - 1) // 2])
    is_checked = (
        frame.boxed[rows, columns].all() and frame.checked_classes(rows, columns, len(_KINDS))[0, kind == _KINDS].all()
    )
    return False if is_checked and not cracked and shared.sum() < _OFF_ANY * boxes.area(box) else None


def _examples_in(model: Model, source: str, frame: Sample, *, with_rejected: bool) -> Iterator[BoxExample]:
    """Yields each detection, or `with_rejected` only the likeliest real and false proposal of each kind."""
    prediction, taken = model.predict(frame.image), set()
    for found in prediction.detections + prediction.rejected * with_rejected:
        kind, is_real = CLASSES.kind_of(found.name), is_real_box(found, frame)
        if is_real is not None and found.probability >= _LEAST_PROBABILITY and (kind, is_real) not in taken:
            taken |= {(kind, is_real)} if with_rejected else set()
            yield BoxExample(source, kind, box_features(frame.image, found, kind, found.probability), is_real)


def training_examples(rng: Generator, model: Model, frames: RoadFrames) -> Iterator[BoxExample]:
    draw = training_samples(frames)
    for source, samples in {
        "motorbike": frames.boxed[::2],
        "van": frames.masked,
        "on foot": frames.potholes,
        "windscreen": [street.frame for street in frames.streets] + frames.scenery,
        "drawn": (draw(rng, _DRAWN_SIDE_PX) for _ in range(_DRAWN_SAMPLES)),
    }.items():
        for frame in samples:
            yield from _examples_in(model, source, frame, with_rejected=True)


def held_out_examples(model: Model, frames: dict[str, list[Sample]]) -> Iterator[BoxExample]:
    for source, samples in frames.items():
        for frame in samples:
            yield from _examples_in(model, source, frame, with_rejected=False)
