"""Verdicts on findings as training scenes, in which only the pixels that a person spoke of carry a loss."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.geometry.arrays import Image
from crackscout_edge.inference.classes import Classes
from crackscout_edge.inference.prediction import paint_segments
from crackscout_edge.labels.label import Label
from crackscout_edge.pipeline.training_verdicts import FrameVerdicts
from crackscout_models.training.samples import UNKNOWN, Scene

_RIM, _NEAR = np.ones((5, 5), np.uint8), np.ones((9, 9), np.uint8)


def verdict_scenes(image: Image, verdicts: FrameVerdicts, classes: Classes) -> list[Scene]:
    """Returns a scene of a frame's real defects, and one for each class of which something was rejected."""
    real, scenes = [*verdicts.drawn, *verdicts.confirmed], []
    drawn, confirmed = (_painted(shapes, image, classes) for shapes in (verdicts.drawn, verdicts.confirmed))
    if real:
        segments = np.select([drawn > 0, _cores(confirmed)], [drawn, confirmed], UNKNOWN).astype(np.uint8)
        scenes.append(_scene(image, segments, real, classes, is_real=True))
    near_real = cv2.dilate(np.maximum(drawn, confirmed), _NEAR) > 0  # where two verdicts disagree, the defect stands
    for name in sorted({shape.name for shape in verdicts.rejected}):
        rejected = [shape for shape in verdicts.rejected if shape.name == name]
        is_false = (cv2.dilate(_painted(rejected, image, classes), _RIM) > 0) & ~near_real
        scenes.append(_scene(image, np.where(is_false, 0, UNKNOWN).astype(np.uint8), rejected, classes, is_real=False))
    return scenes


def _painted(shapes: Sequence[Annotation], image: Image, classes: Classes) -> Image:
    return paint_segments(shapes, classes, image.shape[1], image.shape[0])


def _cores(segments: Image) -> Image:
    """Returns the masks without their rims, which nobody checks when they confirm a finding."""
    depth = cv2.distanceTransform(segments, cv2.DIST_L2, 3)
    return (depth > 0) & (depth >= 0.6 * cv2.dilate(depth, _RIM))


def _scene(image: Image, segments: Image, shapes: Sequence[Annotation], classes: Classes, *, is_real: bool) -> Scene:
    """Shapes that have only a box teach the detector, inside that box. A line's box holds too much else."""
    boxed = [shape for shape in shapes if not shape.mask or classes.defects[classes.defect_id(shape.name) - 1].directed]
    label = Label(route="box", annotations=boxed if is_real else (), checked=tuple(shape.xyxy for shape in boxed))
    scene = Scene.from_label(image, label.checking((shape.name for shape in shapes), classes), classes)
    return replace(scene, segments=segments)
