"""Labelled frames, and the random crops of them that the network trains on."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias

import cv2
import numpy as np
from numpy.random import Generator

from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.annotation import split_instances
from crackscout_edge.geometry.arrays import Bools, Floats, Image, Ints
from crackscout_edge.inference.classes import Classes
from crackscout_edge.inference.prediction import paint_segments
from crackscout_edge.labels.label import Label
from crackscout_models.synthetic.camera import photograph
from crackscout_models.synthetic.noise import log_uniform, pick

UNKNOWN = 255  # a pixel that carries no loss
_MIN_BOX_SIDE_PX = 3
_MIN_BOX_SHARE = 0.15


@dataclass(frozen=True)
class Sample:
    image: Image
    segments: Image  # segment ids, or UNKNOWN
    boxed: Image  # 1 where every defect has its box
    xyxy: Floats = field(default_factory=lambda: np.zeros((0, 4), np.float32))
    class_ids: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    cracked_somewhere: bool = False  # the only label of a tile that was just sorted into "cracked"
    unchecked_segments: tuple[int, ...] = ()  # ids of the classes that its label is silent on
    unchecked_classes: tuple[int, ...] = ()
    unchecked_at: Image | None = None  # for each pixel, bit n - 1 is set if the label is silent there on class n too

    def checked_classes(self, rows: Ints, columns: Ints, count: int) -> Bools:
        """Returns pixel x class: whether the label speaks of each class at these pixels."""
        checked = np.tile([number not in self.unchecked_classes for number in range(1, count + 1)], (len(rows), 1))
        if self.unchecked_at is not None:
            checked &= ~np.unpackbits(self.unchecked_at[rows, columns][:, None], 1, count, "little").view(bool)
        return checked

    def rearranged(self, move: Callable[[Image], Image], xyxy: Floats) -> Sample:
        """Returns it with `move` applied to its pixels and to all that is said of them, and with these boxes."""
        image, segments, boxed = (np.ascontiguousarray(move(part)) for part in (self.image, self.segments, self.boxed))
        unchecked_at = None if self.unchecked_at is None else np.ascontiguousarray(move(self.unchecked_at))
        return replace(self, image=image, segments=segments, boxed=boxed, unchecked_at=unchecked_at, xyxy=xyxy)

    def transposed(self) -> Sample:
        return self.rearranged(lambda plane: plane.swapaxes(0, 1), np.ascontiguousarray(self.xyxy[:, [1, 0, 3, 2]]))


Source: TypeAlias = Callable[[Generator, int], Sample]  # draws a square sample of the given side


@dataclass(frozen=True)
class Scene:
    """A whole labelled frame, ready to be cropped many times."""

    image: Image
    segments: Image
    boxed: Image
    xyxy: Floats
    class_ids: Ints
    outlines: list[Floats | None]  # a mask's outline gives a tight box after any turn or crop
    turnable: bool
    unchecked_segments: tuple[int, ...] = ()
    unchecked_classes: tuple[int, ...] = ()

    @classmethod
    def from_label(cls, image: Image, label: Label, classes: Classes) -> Scene:
        """Converts a label. One of boxes teaches the detector, one of masks the segmenter, "nothing here" both."""
        height, width = image.shape[:2]
        checked = label.checked_pixels(width, height)
        segments = paint_segments(label.annotations, classes, width, height)
        segments[checked == 0] = UNKNOWN
        if not label.teaches_segmenter:
            segments[:] = UNKNOWN
        for item in label.annotations:
            if item.mask is None:
                left, top, right, bottom = np.rint(item.xyxy).astype(int).clip(0).tolist()
                segments[top:bottom, left:right] = UNKNOWN
        has_boxes = label.teaches_detector(classes)
        instances = label.annotations if has_boxes else ()
        outlines = [
            _outline(item.mask.pixels().view(np.uint8)) + item.mask.xyxy[:2] if item.mask else None
            for item in instances
        ]
        return cls(
            image=image,
            segments=segments,
            boxed=checked if has_boxes else np.zeros_like(checked),
            xyxy=np.array([item.xyxy for item in instances], np.float32).reshape(-1, 4),
            class_ids=np.array([classes.defect_id(item.name) for item in instances], np.int64),
            outlines=outlines,
            turnable=classes.turnable,
            unchecked_segments=tuple(n for n, name in enumerate(classes.segments, 1) if not label.checks(name)),
            unchecked_classes=tuple(n for n, kind in enumerate(classes.defects, 1) if not label.checks(kind.name)),
        )

    @cached_property
    def defect_points(self) -> Floats:
        """Returns the (x, y) of some pixels of its masks, and the middles of its boxes."""
        drawn = np.argwhere(is_defect(self.segments[::4, ::4]))[:, ::-1] * 4
        return np.vstack([drawn, (self.xyxy[:, :2] + self.xyxy[:, 2:]) / 2])

    @property
    def is_blank(self) -> bool:
        """Whether none of its pixels carries a loss."""
        return not self.boxed.any() and bool((self.segments == UNKNOWN).all())

    def resized(self, scale: float) -> Scene:
        size = round(self.image.shape[1] * scale), round(self.image.shape[0] * scale)
        return replace(
            self,
            image=cv2.resize(self.image, size, interpolation=cv2.INTER_AREA),
            segments=cv2.resize(self.segments, size, interpolation=cv2.INTER_NEAREST_EXACT),
            boxed=cv2.resize(self.boxed, size, interpolation=cv2.INTER_NEAREST_EXACT),
            xyxy=self.xyxy * scale,
            outlines=[None if outline is None else outline * scale for outline in self.outlines],
        )

    def excerpts(self, rng: Generator, side: int, count: int) -> list[Scene]:
        """Returns windows that stand in for a frame too large to keep in memory, two in three on a defect."""
        size = np.array(self.image.shape[1::-1])
        if size.prod() <= 2 * side**2:
            return [self]
        known = (self.segments[::4, ::4] != UNKNOWN) | (self.boxed[::4, ::4] > 0)
        checked, defects = np.argwhere(known)[:, ::-1] * 4, self.defect_points
        windows = []
        for number in range(min(count, 2 * size.prod() // side**2) if len(checked) else 0):
            centre = rng.choice(defects if len(defects) and number % 3 < 2 else checked)
            corner = np.clip(centre - rng.uniform(0.25, 0.75, 2) * side, 0, (size - side).clip(0)).astype(int)
            window = slice(corner[1], corner[1] + side), slice(corner[0], corner[0] + side)
            near = np.flatnonzero(boxes.intersection(self.xyxy, np.r_[corner, corner + side]) > 0)
            outlines = [None if (outline := self.outlines[index]) is None else outline - corner for index in near]
            image, segments, boxed = (plane[window].copy() for plane in (self.image, self.segments, self.boxed))
            xyxy = self.xyxy[near] - np.tile(corner, 2)
            unchecked = self.unchecked_segments, self.unchecked_classes
            windows.append(
                Scene(image, segments, boxed, xyxy, self.class_ids[near], outlines, self.turnable, *unchecked)
            )
        return windows

    def crop(self, rng: Generator, side: int, scale: float, *, on_defect: bool = False) -> Sample:
        warp = self._random_warp(rng, side, scale, on_defect)
        image = self.image
        if scale < 0.6:  # without this, bilinear sampling would break thin cracks into dots
            image = cv2.GaussianBlur(image, (0, 0), 0.35 / scale)
        moved = [self._move_box(index, warp, side) for index in range(len(self.xyxy))]
        kept = [index for index, box in enumerate(moved) if box is not None]
        size, nearest = (side, side), cv2.INTER_NEAREST
        return Sample(
            image=cv2.warpAffine(image, warp, size, borderMode=cv2.BORDER_CONSTANT, borderValue=(128, 128, 128)),
            segments=cv2.warpAffine(self.segments, warp, size, flags=nearest, borderValue=(UNKNOWN,)),
            boxed=cv2.warpAffine(self.boxed, warp, size, flags=nearest),
            xyxy=np.array([moved[index] for index in kept], np.float32).reshape(-1, 4),
            class_ids=self.class_ids[kept],
            unchecked_segments=self.unchecked_segments,
            unchecked_classes=self.unchecked_classes,
        )

    def _random_warp(self, rng: Generator, side: int, scale: float, on_defect: bool) -> Floats:
        angle = 0.0
        if self.turnable:
            freely = all(outline is not None for outline in self.outlines) and rng.random() < 0.3
            angle = rng.uniform(0, 2 * np.pi) if freely else rng.integers(4) * np.pi / 2
        mirror = [rng.choice([-1, 1]), -1 if rng.random() < 0.25 else 1]
        stretch = np.exp(rng.normal(0, 0.07) * np.array([1, -1]))
        linear = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * mirror * stretch * scale
        size = np.array(self.image.shape[1::-1])
        half = np.minimum(side / 2 / scale, size / 2)
        centre = rng.uniform(half, size - half + 1e-6)
        if on_defect and len(self.defect_points):
            centre = np.clip(rng.choice(self.defect_points) + rng.uniform(-0.7, 0.7, 2) * half, half, size - half)
        return np.column_stack([linear, side / 2 - linear @ centre])

    def _move_box(self, index: int, warp: Floats, side: int) -> Floats | None:
        outline = self.outlines[index]
        points = (self.xyxy[index].reshape(2, 2) - 0.5 if outline is None else outline) @ warp[:, :2].T + warp[:, 2]
        if outline is not None:
            points = points[((points >= 0) & (points < side)).all(axis=1)]
            if len(points) < 12:
                return None
        whole = np.concatenate([points.min(axis=0), points.max(axis=0)]) + 0.5
        box = boxes.clip(whole, side, side)
        enough = (box[2:] - box[:2]).min() >= _MIN_BOX_SIDE_PX and boxes.area(box) >= _MIN_BOX_SHARE * boxes.area(whole)
        return box if enough else None


def is_defect(segments: Image) -> Bools:
    return (segments > 0) & (segments != UNKNOWN)


def _outline(pixels: Image) -> Floats:
    contours, _ = cv2.findContours(pixels, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return np.vstack(contours)[:, 0].astype(np.float32)


def drawn_sample(image: Image, mask: Image) -> Sample:
    """Returns a sample of a family's first class, where each connected run of the mask is one instance."""
    instances = split_instances("", (mask == 1).view(np.uint8))
    xyxy = np.array([item.xyxy for item in instances], np.float32).reshape(-1, 4)
    xyxy = xyxy[(xyxy[:, 2:] - xyxy[:, :2]).max(axis=1) > 8]
    return Sample(image, mask, np.ones_like(mask), xyxy, np.ones(len(xyxy), np.int64))


def crops_of(
    scenes: Sequence[Scene], scales: tuple[float, float], strength: float = 1.0, on_defect: float = 0.0
) -> Source:
    def draw(rng: Generator, side: int) -> Sample:
        scene, scale = pick(rng, scenes), log_uniform(rng, *scales)
        sample = scene.crop(rng, side, scale, on_defect=bool(on_defect) and rng.random() < on_defect)
        sample.image[:] = photograph(rng, sample.image, strength)
        return sample

    return draw


def mixture(shares: Sequence[tuple[Source, float]]) -> Source:
    weights = np.array([share for _, share in shares])

    def draw(rng: Generator, side: int) -> Sample:
        return shares[rng.choice(len(shares), p=weights / weights.sum())][0](rng, side)

    return draw
