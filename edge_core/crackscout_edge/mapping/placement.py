"""Where a frame lies on a surface.

The adjustment works in view coordinates: from the frame's centre, in half diagonals, with the lens's bend taken out.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.geometry.homography import area_ratio, move

_EDGE = np.linspace(0, 1, 4, endpoint=False)
_RIM = np.column_stack(
    [np.r_[_EDGE, 1 + 0 * _EDGE, 1 - _EDGE, 0 * _EDGE], np.r_[0 * _EDGE, _EDGE, 1 + 0 * _EDGE, 1 - _EDGE]]
)


def centred(shares: Floats, size: tuple[int, int]) -> Floats:
    """Returns points given in shares of a frame as half diagonals from its centre."""
    return (shares - 0.5) * size / (np.hypot(*size) / 2)


def straightened(points: Floats, distortion: float | Floats) -> Floats:
    """Takes the lens's bend out of centred points, by the division model, whose inverse has a closed form too."""
    return points / (1 + distortion * np.square(points).sum(axis=-1, keepdims=True))


@dataclass(frozen=True)
class Placement:
    """One frame's lens and its place on a surface."""

    size: tuple[int, int]
    homography: Floats  # from view coordinates to the surface
    distortion: float  # negative for a barrel
    focal: float  # in half diagonals
    gain: float = 1.0  # that evens its exposure out with its neighbours'

    def to_surface(self, points: Floats) -> Floats:
        """Moves frame pixels onto the surface."""
        return move(straightened(centred(points / self.size, self.size), self.distortion), self.homography)

    def to_frame(self, points: Floats) -> Floats:
        """Moves points of the surface to frame pixels. Those behind the camera land far outside the frame."""
        inverse = np.linalg.inv(self.homography / self.homography[2, 2])
        rays = points @ inverse[:, :2].T + inverse[:, 2]
        view = rays[:, :2] / np.maximum(rays[:, 2:], 1e-9)
        root = np.sqrt(np.maximum(1 - 4 * self.distortion * np.square(view).sum(axis=1, keepdims=True), 0))
        return view / (1 + root) * np.hypot(*self.size) + np.array(self.size) / 2

    @property
    def footprint(self) -> Floats:
        """Points along the frame's edge, on the surface."""
        return self.to_surface(_RIM * self.size)

    @property
    def centre(self) -> Floats:
        return self.homography[:2, 2] / self.homography[2, 2]

    @cached_property
    def pixel(self) -> float:
        """The size on the surface of the frame's central pixel."""
        return float(np.sqrt(area_ratio(np.zeros((1, 2)), self.homography)[0]) / (np.hypot(*self.size) / 2))

    def moved(self, transform: Floats) -> Placement:
        return replace(self, homography=transform @ self.homography)
