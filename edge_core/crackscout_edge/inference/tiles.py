"""Cutting a frame into overlapping tiles whose cores cover it exactly once."""

from dataclasses import dataclass
from itertools import product

import cv2

from crackscout_edge.geometry.arrays import Image

ALIGNMENT = 32  # the trunk's largest stride: tiles on this grid see the same cells as one huge tile would


@dataclass(frozen=True)
class Span:
    start: int
    core_start: int
    core_stop: int
    stop: int

    def core_in_tile(self, stride: int) -> slice:
        return slice((self.core_start - self.start) // stride, (self.core_stop - self.start) // stride)

    def core_in_frame(self, stride: int) -> slice:
        return slice(self.core_start // stride, self.core_stop // stride)


@dataclass(frozen=True)
class Tile:
    rows: Span
    columns: Span

    def cut(self, image: Image) -> Image:
        """Returns the tile as RGBA: ONNX Runtime's fast INT8 convolution needs a multiple of four channels."""
        pixels = cv2.cvtColor(
            image[self.rows.start : self.rows.stop, self.columns.start : self.columns.stop], cv2.COLOR_RGB2RGBA
        )
        below, right = max(0, self.rows.stop - image.shape[0]), max(0, self.columns.stop - image.shape[1])
        return cv2.copyMakeBorder(pixels, 0, below, 0, right, cv2.BORDER_REFLECT) if below or right else pixels


def aligned(length: int) -> int:
    return -(-length // ALIGNMENT) * ALIGNMENT


def plan_tiles(width: int, height: int, tile_px: int, halo_px: int) -> list[Tile]:
    return [Tile(*spans) for spans in product(_spans(height, tile_px, halo_px), _spans(width, tile_px, halo_px))]


def _spans(length: int, tile_px: int, halo_px: int) -> list[Span]:
    length = aligned(length)
    count = -(-length // tile_px)
    core = aligned(-(-length // count))
    return [
        Span(max(0, start - halo_px), start, min(length, start + core), min(length, start + core + halo_px))
        for start in range(0, length, core)
    ]
