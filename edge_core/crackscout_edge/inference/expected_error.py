"""How much centre line the model is likely to have wrong in a frame, and where. It costs no further pass."""

import cv2
import numpy as np

from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.inference.regions import CELL, CellMap

_PART_PX = 1024  # about as much as a person checks at once
_POWER, _LENGTH_PX = 0.7, 2.6  # fitted to the wrong length on bridge decks
_AROUND = np.ones((3, 3), np.uint8)


def cell_errors(cells: CellMap) -> Floats:
    """Returns the wrong length to expect in each cell, in pixels.

    It is high where a cell may hold a line and nothing beside it surely does. So the vague rim of a plain crack,
    which is most of a frame's entropy, counts for nothing.
    """
    own = cells.probability.max(axis=(1, 2), initial=0)
    grid = np.zeros((cells.rows.max(initial=0) + 1, cells.columns.max(initial=0) + 1), np.float32)
    grid[cells.rows, cells.columns] = own
    nearby = np.asarray(cv2.dilate(grid, _AROUND))[cells.rows, cells.columns]
    errors: Floats = _LENGTH_PX * (own * (1 - nearby).clip(0)) ** _POWER
    # A wide crack has one probability all over, and would count by its area.
    return errors if cells.from_coarser is None else errors * ~cells.from_coarser


def expected_errors(cells: CellMap) -> Floats:
    """Returns the wrong length to expect in each part of a grid over the frame, as a share of the frame's side."""
    down, across = grid_of(cells.width, cells.height)
    rows = np.minimum(CELL * cells.rows * down // cells.height, down - 1)
    columns = np.minimum(CELL * cells.columns * across // cells.width, across - 1)
    lengths = np.bincount(rows * across + columns, cell_errors(cells), down * across)
    shares: Floats = lengths.reshape(down, across) / np.sqrt(cells.width * cells.height)
    return shares


def grid_of(width: int, height: int) -> tuple[int, int]:
    """Returns the numbers of rows and columns of a frame's parts."""
    return max(1, round(height / _PART_PX)), max(1, round(width / _PART_PX))
