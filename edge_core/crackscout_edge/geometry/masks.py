"""An instance's pixels, kept as a COCO run-length code of its own bounding window."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import cv2
import numpy as np
from pycocotools import mask as rle
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt

from crackscout_edge.geometry.arrays import Bools, Box, Floats, Image, Ints


class Mask(BaseModel):
    model_config = ConfigDict(frozen=True)

    left: NonNegativeInt
    top: NonNegativeInt
    width: PositiveInt
    height: PositiveInt
    counts: str = Field(pattern="^[0-o]*[0-O]$")

    @classmethod
    def from_pixels(cls, pixels: Bools | Image, left: int = 0, top: int = 0) -> Mask | None:
        """Returns the mask of the set pixels of a window whose corner lies at (left, top); None if none is set."""
        window = np.asarray(pixels, bool).view(np.uint8)
        x, y, width, height = cv2.boundingRect(window)
        if width == 0:
            return None
        counts = rle.encode(np.asfortranarray(window[y : y + height, x : x + width]))["counts"]
        return cls(left=left + x, top=top + y, width=width, height=height, counts=counts.decode())

    @classmethod
    def from_points(cls, xs: Ints, ys: Ints) -> Mask:
        """Builds it from distinct pixels, at a cost that follows their number and not the size of their window."""
        left, top = int(xs.min()), int(ys.min())
        width, height = int(xs.max()) + 1 - left, int(ys.max()) + 1 - top
        counts = run_length_code(xs - left, ys - top, width, height)
        return cls(left=left, top=top, width=width, height=height, counts=counts)

    @classmethod
    def union(cls, masks: Sequence[Mask]) -> Mask:
        if len(masks) == 1:
            return masks[0]
        return cls.from_spans(np.vstack([mask.spans() for mask in masks]))

    @classmethod
    def from_spans(cls, spans: Ints) -> Mask:
        """Builds it from rows of (x, top, bottom), which may overlap."""
        spans = _covered(spans, spans[:0])
        (left, top, _), (right, _, bottom) = spans.min(axis=0).tolist(), spans.max(axis=0).tolist()
        width, height = right + 1 - left, bottom - top
        edges = ((spans[:, :1] - left) * height + spans[:, 1:] - top).ravel()
        edges, repeats = np.unique(edges, return_counts=True)  # a run goes on from one column's foot to the next's head
        return cls(left=left, top=top, width=width, height=height, counts=_code(edges[repeats == 1], width, height))

    @classmethod
    def from_polygons(cls, polygons: Iterable[Floats], width: int, height: int) -> Mask | None:
        """Rasterises (n, 2) outlines as COCO does, so that areas agree with other tools."""
        outlines = [np.clip(points, 0, [width, height]) for points in polygons if len(points) >= 3]
        if not outlines:
            return None
        corner = np.vstack(outlines).min(axis=0).astype(int)
        right, bottom = np.ceil(np.vstack(outlines).max(axis=0) - corner).astype(int).clip(1).tolist()
        codes = rle.frPyObjects([(points - corner).ravel().tolist() for points in outlines], bottom, right)
        return cls.from_pixels(np.ascontiguousarray(rle.decode(rle.merge(codes))), *corner.tolist())

    @property
    def xyxy(self) -> Box:
        return self.left, self.top, self.left + self.width, self.top + self.height

    @property
    def area(self) -> int:
        return int(self._runs()[1::2].sum())

    @property
    def is_whole(self) -> bool:
        """For masks from outside: whether the code fills its window exactly."""
        runs = self._runs()
        return bool(runs.min() >= 0 and sum(runs.tolist()) == self.width * self.height)

    def lies_within(self, width: int, height: int) -> bool:
        """Whether a mask from outside is whole, has a pixel, and has a window that fits the frame."""
        return self.is_whole and self.area > 0 and self.left + self.width <= width and self.top + self.height <= height

    def pixels(self) -> Bools:
        runs = self._runs()
        return np.ascontiguousarray(np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(self.width, self.height).T)

    def points(self) -> Ints:
        """Returns the (x, y) of each pixel, in the frame."""
        runs = self._runs()
        lengths, gaps_before = runs[1::2], np.cumsum(runs[0::2])
        places = np.arange(lengths.sum()) + np.repeat(gaps_before[: len(lengths)], lengths)
        columns, rows = np.divmod(places, self.height)
        return np.array([columns + self.left, rows + self.top]).T  # numpy is several times slower along rows of two

    def spans(self) -> Ints:
        """Returns (x, top, bottom) for each vertical run of pixels. An area has far fewer of them than of pixels."""
        edges = np.cumsum(self._runs())
        starts, ends = edges[: len(edges) // 2 * 2].reshape(-1, 2).T
        starts, ends = starts[ends > starts], ends[ends > starts]
        columns = (ends - 1) // self.height - starts // self.height + 1
        run = np.repeat(np.arange(len(starts)), columns)
        xs = starts[run] // self.height + np.arange(len(run)) - (np.cumsum(columns) - columns)[run]
        ys = (np.column_stack([starts, ends])[run] - (xs * self.height)[:, None]).clip(0, self.height)
        return np.column_stack([xs + self.left, ys + self.top])

    def without(self, other: Mask) -> Mask | None:
        """Returns the pixels that the other lacks, or None if there are none."""
        return Mask.from_spans(spans) if len(spans := _covered(self.spans(), other.spans())) else None

    def _runs(self) -> Ints:
        """Returns the lengths of alternately clear and set runs.

        pycocotools would only decode the whole, nearly empty, window.
        """
        codes = np.frombuffer(self.counts.encode(), np.uint8).astype(np.int64) - ord("0")
        ends = np.flatnonzero(codes < 32)  # five bits to a character, low first; the sixth says that more follow
        starts = np.r_[0, ends[:-1] + 1]
        shifts = 5 * (np.arange(len(codes)) - np.repeat(starts, ends + 1 - starts))
        codes[ends] -= 32 * (codes[ends] >= 16)  # the last character carries the sign
        runs: Ints = np.add.reduceat(np.where(codes < 0, codes, codes & 31) << shifts, starts)
        # From the fourth on, they are differences.
        runs[1::2], runs[2::2] = np.cumsum(runs[1::2]), np.cumsum(runs[2::2])
        return runs

    def paint(self, canvas: Image, value: int = 1) -> None:
        xs, ys = self.points().T
        canvas[ys, xs] = value


def run_length_code(xs: Ints, ys: Ints, width: int, height: int) -> str:
    places = np.sort(xs * height + ys)
    breaks = np.flatnonzero(np.diff(places) > 1)
    edges = np.column_stack([places[np.r_[0, breaks + 1]], places[np.r_[breaks, -1]] + 1]).ravel()
    return _code(edges, width, height)


def _covered(added: Ints, removed: Ints) -> Ints:
    """Returns the spans of what lies in any of the `added` and in none of the `removed`."""
    spans = np.vstack([added, removed])
    weights = np.where(np.arange(len(spans)) < len(added), 1, -len(added))
    stride = spans[:, 2].max() + 1
    places, which = np.unique((spans[:, :1] * stride + spans[:, 1:]).ravel(), return_inverse=True)
    is_inside = np.bincount(which, np.outer(weights, [1, -1]).ravel()).cumsum() > 0
    xs, ys = np.divmod(places[np.diff(is_inside, prepend=False)].reshape(-1, 2), stride)
    return np.column_stack([xs[:, 0], ys])


def _code(edges: Ints, width: int, height: int) -> str:
    """Returns the run-length code of a window, from where its set runs start and end."""
    runs = np.diff(np.r_[0, edges, width * height]).tolist()
    code = rle.frPyObjects({"size": [height, width], "counts": runs if runs[-1] else runs[:-1]}, height, width)
    return str(code["counts"].decode())
