"""Connected regions of the segmenter's map, found from the few cells that are not surely background."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from crackscout_edge.geometry.arrays import Bools, Box, Floats, Ints
from crackscout_edge.inference.manifest import RegionRule

CELL = 4  # the segmenter predicts CELL x CELL pixels from one feature vector


@dataclass(frozen=True)
class CellMap:
    """A probability map that is zero outside the listed cells."""

    width: int
    height: int
    rows: Ints
    columns: Ints
    probability: Floats  # cell x segment class x CELL * CELL
    from_coarser: Bools | None = None  # the cells that a coarser scale has added to, if any

    @classmethod
    def from_dense(cls, probability: Floats, floor: float) -> CellMap:
        """Converts a class x height x width map whose sides are multiples of CELL."""
        count, height, width = probability.shape
        cells = probability.reshape(count, height // CELL, CELL, width // CELL, CELL).transpose(1, 3, 0, 2, 4)
        cells = cells.reshape(height // CELL, width // CELL, count, CELL * CELL)
        rows, columns = np.nonzero((cells > floor).any(axis=(2, 3)))
        return cls(width, height, rows, columns, cells[rows, columns])

    def to_dense(self) -> Floats:
        """Returns the class x height x width map."""
        down, across, count = -(-self.height // CELL), -(-self.width // CELL), self.probability.shape[1]
        dense = np.zeros((count, down, CELL, across, CELL), np.float32)
        inside = (self.rows < down) & (self.columns < across)  # a tile's padding has cells too
        dense[:, self.rows[inside], :, self.columns[inside]] = self.probability[inside].reshape(-1, count, CELL, CELL)
        return dense.reshape(count, down * CELL, across * CELL)[:, : self.height, : self.width]


@dataclass(frozen=True)
class Region:
    segment_id: int
    xs: Ints
    ys: Ints
    mean_probability: float
    cells: Ints  # for each pixel, its cell's place in the CellMap

    @property
    def xyxy(self) -> Box:
        return int(self.xs.min()), int(self.ys.min()), int(self.xs.max()) + 1, int(self.ys.max()) + 1

    def is_sure(self, rule: RegionRule) -> bool:
        return self.mean_probability >= rule.sure_from or len(self.xs) >= (rule.sure_pixels or np.inf)


def find_regions(cell_map: CellMap, rule: RegionRule) -> list[Region]:
    class_count = cell_map.probability.shape[1]
    return [region for index in range(class_count) for region in _regions_of_class(cell_map, index, rule)]


def _regions_of_class(cell_map: CellMap, index: int, rule: RegionRule) -> list[Region]:
    probability = cell_map.probability[:, index]
    cell, offset = np.nonzero(probability > rule.pixel)
    if len(cell) < rule.min_pixels:
        return []
    linking = probability.max(axis=1) > min(rule.link, rule.pixel)
    grid = np.zeros((-(-cell_map.height // CELL), -(-cell_map.width // CELL)), np.uint8)
    grid[cell_map.rows[linking], cell_map.columns[linking]] = 1
    _, numbered = cv2.connectedComponents(grid)

    rows, columns = cell_map.rows[cell], cell_map.columns[cell]
    xs, ys, numbers = columns * CELL + offset % CELL, rows * CELL + offset // CELL, numbered[rows, columns]
    values = probability[cell, offset]
    order = np.argsort(numbers, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1)
    return [
        Region(index + 1, xs[group], ys[group], float(values[group].mean()), cell[group])
        for group in groups
        if len(group) >= rule.min_pixels
    ]
