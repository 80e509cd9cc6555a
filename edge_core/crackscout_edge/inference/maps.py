"""Running the trunk over a frame's tiles and joining what it gives."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import cv2
import numpy as np

from crackscout_edge.geometry.arrays import Floats, Image, Ints
from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.inference.manifest import Precision
from crackscout_edge.inference.proposals import CONTEXT_STRIDE
from crackscout_edge.inference.regions import CELL, CellMap
from crackscout_edge.inference.runtime import open_session, open_tile_session
from crackscout_edge.inference.tiles import Tile, aligned, plan_tiles

_CELLS_PER_RUN = 512  # all passes of this many cells fit in a core's cache


def dropout_for(masks: Floats, passes: int) -> Floats:
    """Returns each pass's mask. A single pass runs without dropout, as a plain network would."""
    return masks[:passes] if passes > 1 else np.ones_like(masks[:1])


@dataclass(frozen=True)
class FrameMaps:
    cells: CellMap  # the mean of the passes
    context: Floats  # channel x row x column, like the next two
    dense_logits: Floats
    dense_sides: Floats


class Mapper:
    def __init__(self, bundle: Bundle, *, passes: int, threads: int, precision: Precision | None) -> None:
        self._design = bundle.manifest.design
        self.tile_session = open_tile_session(bundle, precision)
        self._cell_session = open_session(bundle.graphs["cells.onnx"])
        self._dropout = dropout_for(bundle.arrays.cell_dropout, passes)
        self._fine_scale = np.float32(bundle.manifest.fine_scale if self.tile_session.precision == "int8" else 1)
        self._channels = [output.shape[1] for output in self.tile_session.session.get_outputs()[2:]]
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="tile")

    def map_frame(self, image: Image) -> FrameMaps:
        height, width = image.shape[:2]
        grid = aligned(height) // CONTEXT_STRIDE, aligned(width) // CONTEXT_STRIDE
        coarse = [np.empty((channels, *grid), np.float32) for channels in self._channels]
        tiles = plan_tiles(width, height, self._design.tile_px, self._design.halo_px)
        apply = self._pool.map if len(tiles) > 1 else map
        parts = list(apply(lambda tile: self._map_tile(image, tile, coarse), tiles))
        rows, columns, probability = (np.concatenate(part) for part in zip(*parts, strict=True))
        _clear_padding(rows, columns, probability, width, height)
        return FrameMaps(CellMap(width, height, rows, columns, probability), *coarse)

    def with_mirror(self, maps: FrameMaps, image: Image) -> FrameMaps:
        """Returns a frame's maps with the dense head's answer averaged with that for its mirror image."""
        margin = aligned(image.shape[1]) - image.shape[1]  # so that both images' cells coincide
        padded = cv2.copyMakeBorder(image, 0, 0, 0, margin, cv2.BORDER_REFLECT)
        mirrored = self.map_frame(cv2.flip(padded, 1))
        return replace(
            maps,
            dense_logits=(maps.dense_logits + mirrored.dense_logits[..., ::-1]) / 2,
            dense_sides=(maps.dense_sides + mirrored.dense_sides[[2, 1, 0, 3], :, ::-1]) / 2,
        )

    def _map_tile(self, image: Image, tile: Tile, coarse: list[Floats]) -> tuple[Ints, Ints, Floats]:
        fine, excess, *outputs = self.tile_session.session.run(None, {"pixels": tile.cut(image)[None]})
        stride = CONTEXT_STRIDE
        for whole, part in zip(coarse, outputs, strict=True):
            core = part[0, :, tile.rows.core_in_tile(stride), tile.columns.core_in_tile(stride)]
            whole[:, tile.rows.core_in_frame(stride), tile.columns.core_in_frame(stride)] = core

        # `excess` is zero where a pixel is surely background. Only the other cells pay for the dropout passes.
        core_cells = 0, tile.rows.core_in_tile(CELL), tile.columns.core_in_tile(CELL)
        flags = (excess[core_cells] != 0).view(np.uint64)  # eight pixels at a time
        uncertain = np.unique(np.flatnonzero(flags != 0) // flags.shape[2])
        rows, columns = np.divmod(uncertain, flags.shape[1])
        probability = self._mean_of_passes(fine[core_cells][rows, columns] * self._fine_scale)
        return rows + tile.rows.core_start // CELL, columns + tile.columns.core_start // CELL, probability

    def _mean_of_passes(self, features: Floats) -> Floats:
        probability = np.empty((len(features), len(self._design.classes.segments), CELL * CELL), np.float32)
        for start in range(0, len(features), _CELLS_PER_RUN):
            batch = slice(start, start + _CELLS_PER_RUN)
            probability[batch] = self._cell_session.run(None, {"fine": features[batch], "dropout": self._dropout})[0]
        return probability


def _clear_padding(rows: Ints, columns: Ints, probability: Floats, width: int, height: int) -> None:
    border = np.flatnonzero(((rows + 1) * CELL > height) | ((columns + 1) * CELL > width))
    down, across = np.divmod(np.arange(CELL * CELL), CELL)
    inside = (rows[border, None] * CELL + down < height) & (columns[border, None] * CELL + across < width)
    probability[border] *= inside[:, None]
