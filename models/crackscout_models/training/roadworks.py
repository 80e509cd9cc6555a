"""More variety than a few dozen filmed scenes hold: transplanted and drawn defects, among drawn look-alikes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import cv2
import numpy as np
from numpy.random import Generator

from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.arrays import Image
from crackscout_models.road_classes import (
    ALLIGATOR,
    CRACK_SEGMENT,
    LONGITUDINAL,
    PATCH,
    POTHOLE,
    POTHOLE_SEGMENT,
    TRANSVERSE,
)
from crackscout_models.synthetic import pavement
from crackscout_models.synthetic.cracks import draw_any_crack
from crackscout_models.synthetic.ink import overlay
from crackscout_models.synthetic.noise import log_uniform, pick
from crackscout_models.synthetic.potholes import draw_pothole
from crackscout_models.training.samples import UNKNOWN, Sample

Window: TypeAlias = tuple[slice, slice]
RIM = 0.25  # of a box's sides: the road around it that is transplanted with it


@dataclass(frozen=True)
class Stock:
    """Pieces of other pictures, to transplant and to fill what is drawn."""

    potholes: list[list[Image]]  # by source, each with its rim
    patches: list[Image]
    sound: list[Image]
    rubble: list[Image]
    skies: list[Image]


class Roadworks:
    """Adds defects and look-alikes to a sample, where `road` is 1 and no defect lies yet."""

    def __init__(self, rng: Generator, stock: Stock, sample: Sample, road: Image, squash: float, size: float) -> None:
        """`squash` is how tall a circle on the road looks beside its width; `size` scales all that is added."""
        self.sample = replace(sample, image=sample.image.astype(np.float32))
        self._rng, self._stock, self._road, self._squash, self._size = rng, stock, road.copy(), squash, size

    def add(self, count: int, chances: dict[Callable[[Roadworks], None], float]) -> Sample:
        shares = np.array([*chances.values()])
        for kind in self._rng.choice(len(chances), count, p=shares / shares.sum()):
            [*chances][kind](self)
        return self.sample

    def real_pothole(self) -> None:
        source = self._stock.potholes[self._rng.choice(3, p=[0.6, 0.3, 0.1])]
        piece = pick(self._rng, source)
        self._transplant(piece, POTHOLE, (26, 200), widest_px=2 * max(piece.shape))

    def real_patch(self) -> None:
        if self._stock.patches:
            self._transplant(pick(self._rng, self._stock.patches), PATCH, (70, 240))

    def sound_road(self) -> None:
        """Transplants sound asphalt, or the seam of a transplant would be all that the network learns."""
        self._transplant(pick(self._rng, self._stock.sound), 0, (26, 200))

    def drawn_pothole(self) -> None:
        if window := self._window((26, 280)):
            rubble, sky = pick(self._rng, self._stock.rubble), pick(self._rng, self._stock.skies)
            self._label(window, POTHOLE, draw_pothole(self._rng, self.sample.image[window], rubble, sky))

    def drawn_patch(self) -> None:
        if window := self._window((45, 230), spread=0.6):
            mask = pavement.draw_patch(self._rng, self.sample.image[window], pick(self._rng, self._stock.sound))
            self._label(window, PATCH, mask)

    def drawn_alligator(self) -> None:
        if window := self._window((90, 230), spread=0.4):
            self._label(window, ALLIGATOR, pavement.draw_alligator(self._rng, self.sample.image[window], self._squash))

    def drawn_crack(self) -> None:
        rng = self._rng
        length, is_along = round(rng.uniform(70, 260) * min(self._size, 1)), rng.random() < 0.45
        across = round(length * rng.uniform(0.12, 0.35)) + 12
        if window := self._free_window(*((across, length) if is_along else (length, across))):
            road = self.sample.image[window].copy()
            mask = draw_any_crack(rng, road, heading=is_along * np.pi / 2 + rng.normal(0, 0.15))
            _, _, width, height = cv2.boundingRect(mask)
            if max(width, height) >= 36 and (height > 1.5 * width if is_along else width > 1.5 * height):
                self.sample.image[window] = road
                self._label(window, LONGITUDINAL if is_along else TRANSVERSE, mask, margin_px=4)

    def lookalike(self) -> None:
        draw = pick(self._rng, [pavement.manhole, pavement.stain, pavement.stain, pavement.marking, pavement.tar_line])
        sizes = {pavement.manhole: (24, 130), pavement.tar_line: (90, 250)}.get(draw, (26, 190))
        if window := self._window(sizes, spread=0.15 if draw is pavement.manhole else 0.5):
            draw(self._rng, self.sample.image[window])

    def _window(self, widths_px: tuple[int, int], spread: float = 0.25, widest_px: int = 400) -> Window | None:
        width = np.clip(log_uniform(self._rng, *widths_px) * self._size, 20, min(widest_px, len(self._road)))
        return self._free_window(round(width), max(11, round(width * self._squash * self._rng.lognormal(0, spread))))

    def _free_window(self, width: int, height: int) -> Window | None:
        room = np.array(self._road.shape[::-1]) - [width, height]
        for left, top in self._rng.integers(0, room + 1, (10, 2)).tolist() if room.min() >= 0 else ():
            window, box = np.s_[top : top + height, left : left + width], [left, top, left + width, top + height]
            if self._road[window].mean() > 0.9 and not boxes.intersection(self.sample.xyxy, np.array(box)).any():
                self._road[window] = 0
                return window
        return None

    def _transplant(self, piece: Image, class_id: int, widths_px: tuple[int, int], widest_px: int = 400) -> None:
        rng = self._rng
        if not (window := self._window(widths_px, widest_px=widest_px)):
            return
        road = self.sample.image[window]
        height, width = road.shape[:2]
        piece = np.rot90(piece, int(rng.choice([0, 0, 0, 1, 2, 3])))[:, :: rng.choice([-1, 1])]
        method = cv2.INTER_AREA if piece.shape[1] > width else cv2.INTER_CUBIC
        pixels = cv2.resize(piece, (width, height), interpolation=method).astype(np.float32)
        inset = RIM / (1 + 2 * RIM)
        across, down = (np.abs(np.linspace(-1, 1, count, dtype=np.float32)) ** 3 for count in (width, height))
        cover = np.clip((1 - np.cbrt(down[:, None] + across)) / (1.6 * inset), 0, 1)
        rim = (cover < 0.5).view(np.uint8)
        own, there = (np.array(cv2.mean(part, rim)[:3], np.float32) + 1 for part in (pixels, road))
        overlay(road, there * ((pixels + 1) / own).clip(0.01) ** np.float32(rng.uniform(0.9, 1.7)), cover)
        if class_id:
            mask = np.zeros((height, width), np.uint8)
            mask[round(inset * height) : -round(inset * height), round(inset * width) : -round(inset * width)] = 1
            self._label(window, class_id, mask)
            self.sample.segments[window] = UNKNOWN

    def _label(self, window: Window, class_id: int, mask: Image, margin_px: int = 1) -> None:
        sample, (left, top, width, height) = self.sample, cv2.boundingRect(mask)
        if min(width, height) < 3:
            return
        assert sample.unchecked_at is not None
        sample.segments[window] = mask * {POTHOLE: POTHOLE_SEGMENT, PATCH: 0}.get(class_id, CRACK_SEGMENT)
        sample.unchecked_at[window] = 0
        left, top = left + window[1].start, top + window[0].start
        box = np.array([left, top, left + width, top + height]) + np.array([-1, -1, 1, 1]) * margin_px
        xyxy = np.vstack([sample.xyxy, box.clip(0, len(sample.image))]).astype(np.float32)
        self.sample = replace(sample, xyxy=xyxy, class_ids=np.append(sample.class_ids, class_id))
