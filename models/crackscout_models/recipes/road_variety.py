"""More variety than a few dozen filmed scenes hold: turned frames, transplanted defects and drawn cracks."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.arrays import Floats, Image
from crackscout_models.synthetic.camera import photograph
from crackscout_models.synthetic.cracks import draw_any_crack
from crackscout_models.synthetic.lookalikes import shadow
from crackscout_models.synthetic.noise import log_uniform, pick
from crackscout_models.training.samples import Sample, Scene, Source

LONGITUDINAL, TRANSVERSE, POTHOLE, PATCH = 1, 2, 4, 5
Cutout = tuple[Image, int]  # pixels with a rim of road around the box, and the class; 0 for sound road
_RIM = 0.3


def cut_out(image: Image, xyxy: Floats, class_id: int) -> Cutout:
    sides = xyxy[2:] - xyxy[:2]
    size = np.maximum(sides * (1 + 2 * _RIM), 8).astype(int).tolist()
    return cv2.getRectSubPix(image, size, ((xyxy[:2] + xyxy[2:]) / 2).tolist()), class_id


def varied_crops(scenes: Sequence[Scene], potholes: Sequence[Cutout]) -> Source:
    def of_class(class_id: int) -> list[Cutout]:
        return [
            cut_out(scene.image, box, class_id) for scene in scenes for box in scene.xyxy[scene.class_ids == class_id]
        ]

    # Sound road is pasted too, or the seam of a paste would be all that the network learns.
    plain = np.array([230.0, 300, 280, 350])
    sound = [cut_out(scene.image, plain, 0) for scene in scenes if not boxes.intersection(scene.xyxy, plain).any()]
    stocks = [of_class(POTHOLE), potholes, of_class(PATCH), sound]

    def draw(rng: Generator, side: int) -> Sample:
        sample = pick(rng, scenes).crop(rng, side, log_uniform(rng, 0.6, 1.0))
        sample = _turned(sample) if rng.random() < 0.25 else sample
        sample = replace(sample, image=sample.image.astype(np.float32))
        for _ in range(rng.choice([0, 1, 2, 3], p=[0.35, 0.3, 0.2, 0.15])):
            sample = _pasted(rng, sample, pick(rng, stocks[rng.choice(4, p=[0.4, 0.15, 0.12, 0.33])]))
        sample = _with_drawn_crack(rng, sample) if rng.random() < 0.3 else sample
        if rng.random() < 0.12:
            shadow(rng, sample.image)
        return replace(sample, image=photograph(rng, sample.image, 0.8))

    return draw


def _turned(sample: Sample) -> Sample:
    """Across the diagonal, a longitudinal crack is a transverse one. A slanting one could be either, so it stays."""
    sides, directed = sample.xyxy[:, 2:] - sample.xyxy[:, :2], sample.class_ids <= TRANSVERSE
    if (sides.max(axis=1) < 1.8 * sides.min(axis=1))[directed].any():
        return sample
    image, segments, boxed = (plane.swapaxes(0, 1).copy() for plane in (sample.image, sample.segments, sample.boxed))
    class_ids = np.where(directed, LONGITUDINAL + TRANSVERSE - sample.class_ids, sample.class_ids)
    return Sample(image, segments, boxed, np.ascontiguousarray(sample.xyxy[:, [1, 0, 3, 2]]), class_ids)


def _free_window(rng: Generator, sample: Sample, width: int, height: int) -> tuple[slice, slice] | None:
    for _ in range(4):
        left, top = rng.integers(0, np.array(sample.boxed.shape[::-1]) - [width, height] + 1).tolist()
        if not boxes.intersection(sample.xyxy, np.array([left, top, left + width, top + height])).any():
            return slice(top, top + height), slice(left, left + width)
    return None


def _with_box(sample: Sample, xyxy: Floats, class_id: int) -> Sample:
    xyxy = np.vstack([sample.xyxy, xyxy]).astype(np.float32)
    return replace(sample, xyxy=xyxy, class_ids=np.append(sample.class_ids, class_id))


def _pasted(rng: Generator, sample: Sample, cutout: Cutout) -> Sample:
    pixels, class_id = np.rot90(cutout[0], int(rng.integers(4))), cutout[1]
    longest = log_uniform(rng, *((90, 240) if class_id == PATCH else (24, 110)))
    shape = np.array(pixels.shape[1::-1]) / max(pixels.shape[:2]) * rng.uniform(0.8, 1.2, 2)
    width, height = np.maximum(shape * longest, 14).astype(int).tolist()
    if not (window := _free_window(rng, sample, width, height)):
        return sample
    patch, road = cv2.resize(pixels, (width, height)).astype(np.float32), sample.image[window]
    inset = _RIM / (1 + 2 * _RIM)
    across, down = (np.clip((0.5 - np.abs(np.linspace(-0.5, 0.5, count))) / inset, 0, 1) for count in (width, height))
    cover = np.outer(down, across)
    road += cover[..., None] * (
        patch * np.median(road[cover < 0.5], axis=0) / (np.median(patch[cover < 0.5], axis=0) + 1) - road
    )
    corners = np.array([[inset], [1 - inset]]) * [width, height] + [window[1].start, window[0].start]
    return _with_box(sample, corners.ravel(), class_id) if class_id else sample


def _with_drawn_crack(rng: Generator, sample: Sample) -> Sample:
    """With its mask, since the box labels teach the segmenter nothing about this camera."""
    class_id, length = pick(rng, (LONGITUDINAL, TRANSVERSE)), int(rng.uniform(60, len(sample.image)))
    across = int(length * rng.uniform(0.15, 0.4)) + 16
    if not (window := _free_window(rng, sample, *((across, length) if class_id == LONGITUDINAL else (length, across)))):
        return sample
    road = sample.image[window].copy()
    mask = draw_any_crack(rng, road, heading=(np.pi / 2 if class_id == LONGITUDINAL else 0) + rng.normal(0, 0.15))
    left, top, width, height = cv2.boundingRect(mask)
    if max(width, height) < 40 or (height < 1.5 * width if class_id == LONGITUDINAL else width < 1.5 * height):
        return sample
    sample.image[window], sample.segments[window] = road, mask
    corner = np.array([window[1].start + left, window[0].start + top])
    return _with_box(
        sample, np.r_[corner - 2, corner + np.array([width, height]) + 2].clip(0, len(sample.image)), class_id
    )
