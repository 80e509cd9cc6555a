"""A frame's uncertainty map."""

from typing import NamedTuple

from crackscout_edge.geometry.arrays import Floats, Ints


class UncertaintyMap(NamedTuple):
    cells: Ints  # (column, row) of those that are not surely background
    bits: Floats
    cell_px: float
