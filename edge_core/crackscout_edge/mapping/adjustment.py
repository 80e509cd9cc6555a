"""Adjusting all the frames of a surface together, so that errors do not pile up along a row.

Each frame has a homography, and each lens a distortion and a focal length. Tie points hold the frames to one another.
Two weak priors then square the whole up: that each frame is a real camera's view of a plane, and that it faces the
plane as its gimbal says, or else squarely.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import expm
from scipy.sparse import coo_array, diags_array
from scipy.sparse.linalg import splu

from crackscout_edge.geometry.arrays import Bools, Floats, Ints
from crackscout_edge.mapping.placement import straightened

_SHAPE_ERROR = 0.02  # of a view's shear and stretch, against a real camera's
_DISTORTION_ERROR, _MOST_DISTORTION = 0.05, 0.3
_DAMPING = 0.01  # nothing else fixes the whole surface's place, turn and size
_NUDGE, _SETTLED = 1e-6, 2e-4
_UNKNOWNS = 10  # that a frame depends on: eight of its own, and its lens's two


@dataclass
class Block:
    """A block, as photogrammetry calls it: frames that may share a surface, with the unknowns as they now stand."""

    homographies: Floats  # frame x 3 x 3, from view coordinates to the surface
    lens: Ints  # each frame's
    facing: Floats  # frame x 2: how far the surface is expected to recede to the right and downwards, as sines
    facing_error: Floats
    lenses: Floats  # lens x 2: distortion, and the logarithm of the focal length in half diagonals
    lens_prior: Floats  # lens x 2: that logarithm as it is expected, and its error
    pairs: Ints  # link x 2 frames
    ties: Floats  # link x 2 frames x tie x 2, in half diagonals from the centre
    tie_errors: Floats  # each link's

    def view_points(self, links: Ints, end: int) -> Floats:
        return straightened(self.ties[links, end], self.lenses[self.lens[self.pairs[links, end]], 0, None, None])

    def misfits(self, links: Ints) -> Floats:
        """Returns how far apart each link's ties lie at the median, in half diagonals."""
        moved = _project(self._relative(links), self.view_points(links, 0))[0]
        return np.median(np.linalg.norm(moved - self.view_points(links, 1), axis=2), axis=1)

    def axes(self, frames: Ints) -> Floats:
        """Returns the surface's two axes as each camera sees them."""
        return surface_axes(self.homographies[frames], np.exp(self.lenses[self.lens[frames], 1]))

    def adjust(self, frames: Ints, links: Ints, *, with_lenses: bool, rounds: int) -> None:
        """Moves these frames to fit these links, by Gauss-Newton with Cauchy weights. Other frames stay put."""
        place = np.full(len(self.homographies), -1)
        place[frames] = np.arange(len(frames))
        own = np.where(place[:, None] < 0, -1, 8 * place[:, None] + np.arange(8))
        shared = np.where(with_lenses, 8 * len(frames) + 2 * self.lens[:, None] + np.arange(2), -1)
        columns, size = np.hstack([own, shared]), 8 * len(frames) + self.lenses.size
        lens_weights = np.column_stack([np.full(len(self.lenses), _DISTORTION_ERROR), self.lens_prior[:, 1]]) ** -2
        for number in range(rounds):
            terms = [
                (*self._tie_terms(links, tolerance=max(3, 30 / 2**number)), columns[self.pairs[links]].reshape(-1, 20)),
                (*self._camera_terms(frames), columns[frames]),
            ]
            matrices, gradients = zip(*(_normal_equations(*term, size) for term in terms), strict=True)
            strayed = lens_weights * (self.lenses - self.lens_prior[:, :1] * [0, 1]) * with_lenses
            matrix = sum(matrices) + diags_array(np.r_[np.full(8 * len(frames), _DAMPING), lens_weights.ravel()])
            solver = splu(matrix.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
            step = -solver.solve(sum(gradients) + np.r_[np.zeros(8 * len(frames)), strayed.ravel()])
            step /= max(1, np.abs(step[: 8 * len(frames)].reshape(-1, 8)[:, 6:]).max() / 0.2)  # perspective, by degrees
            # The exponential keeps a step exact that moves the whole surface, however far a frame is from its middle.
            moved = self.homographies[frames] @ expm(_as_matrices(step[: 8 * len(frames)].reshape(-1, 8)))
            self.homographies[frames] = moved / moved[:, 2:, 2:]
            self.lenses += step[8 * len(frames) :].reshape(-1, 2)
            self.lenses[:, 0] = self.lenses[:, 0].clip(-_MOST_DISTORTION, _MOST_DISTORTION / 3)
            if np.abs(step).max() < _SETTLED:
                break

    def _relative(self, links: Ints) -> Floats:
        first, second = self.pairs[links].T
        return np.linalg.solve(self.homographies[second], self.homographies[first])

    def _tie_terms(self, links: Ints, tolerance: float) -> tuple[Floats, Floats]:
        """Returns each link's weighted residuals in its second frame, and their derivatives by both frames."""
        relative, start, end = self._relative(links), self.view_points(links, 0), self.view_points(links, 1)
        moved, depth = _project(relative, start)
        # link x tie x 2 x 3: how the moved point follows its homogeneous coordinates, in the second and the first frame
        near = np.concatenate([np.broadcast_to(np.eye(2), (*moved.shape, 2)), -moved[..., None]], axis=3)
        far = near @ relative[:, None] / depth[..., None]
        bend_first, bend_second = (_bend(points, self.ties[links, end]) for end, points in enumerate((start, end)))
        derivatives = np.zeros((*moved.shape, 2 * _UNKNOWNS))
        derivatives[..., :8] = _by_entries(far, start)
        derivatives[..., 8] = (far[..., :2] @ bend_first[..., None])[..., 0]
        derivatives[..., 10:18], derivatives[..., 18] = -_by_entries(near, moved), -bend_second
        errors, spread = moved - end, self.tie_errors[links, None, None]
        weights = _cauchy(errors / spread, tolerance) / spread
        rows = len(links), 2 * self.ties.shape[2]
        return (errors * weights).reshape(rows), (derivatives * weights[..., None]).reshape(*rows, 20)

    def _camera_terms(self, frames: Ints) -> tuple[Floats, Floats]:
        """Returns how far each frame is from a real camera that faces the surface as expected, with derivatives."""
        nudges = np.vstack([np.zeros(_UNKNOWNS), _NUDGE * np.eye(_UNKNOWNS)])
        homographies = self.homographies[frames, None] @ (np.eye(3) + _as_matrices(nudges[:, :8]))
        axes = surface_axes(homographies, np.exp(self.lenses[self.lens[frames], 1, None] + nudges[:, 9]))
        across, down = axes[..., 0], axes[..., 1]
        shape = np.stack([(across * down).sum(axis=-1), (across**2 - down**2).sum(axis=-1) / 2], axis=-1)
        # By the focal length as expected, since a shorter one would make any perspective cheap.
        normal = np.cross(
            *np.moveaxis(surface_axes(homographies, np.exp(self.lens_prior[self.lens[frames], :1])), -1, 0)
        )
        facing = -normal[..., :2] / np.linalg.norm(normal, axis=-1, keepdims=True) - self.facing[frames, None]
        shape, facing = shape / _SHAPE_ERROR, facing / self.facing_error[frames, None]
        errors = np.concatenate([part * _cauchy(part[:, :1], 4) for part in (shape, facing)], axis=2)
        return errors[:, 0], (errors[:, 1:] - errors[:, :1]).transpose(0, 2, 1) / _NUDGE


def surface_axes(homographies: Floats, focals: Floats) -> Floats:
    """Returns the surface's x and y as columns in camera coordinates: for a real camera, square unit vectors."""
    axes = np.linalg.inv(homographies / homographies[..., 2:, 2:])[..., :2].copy()
    axes[..., 2, :] *= focals[..., None]
    return axes / np.sqrt(np.square(axes).sum(axis=(-2, -1), keepdims=True) / 2)


def _project(transforms: Floats, points: Floats) -> tuple[Floats, Floats]:
    rays = points @ transforms[:, :, :2].transpose(0, 2, 1) + transforms[:, None, :, 2]
    return rays[..., :2] / rays[..., 2:], rays[..., 2:]


def _bend(view: Floats, distorted: Floats) -> Floats:
    """Returns how view points move with the lens's distortion."""
    return -view * np.linalg.norm(view, axis=-1, keepdims=True) * np.linalg.norm(distorted, axis=-1, keepdims=True)


def _by_entries(sensitivity: Floats, points: Floats) -> Floats:
    """Returns derivatives by the first eight entries of a small matrix that is applied to the points."""
    homogeneous = np.concatenate([points, np.ones_like(points[..., :1])], axis=-1)
    return (sensitivity[..., None] * homogeneous[..., None, None, :]).reshape(*points.shape, 9)[..., :8]


def _as_matrices(entries: Floats) -> Floats:
    return np.pad(entries, ((0, 0), (0, 1))).reshape(-1, 3, 3)


def _cauchy(errors: Floats, tolerance: float) -> Floats:
    return 1 / np.sqrt(1 + np.square(errors).sum(axis=-1, keepdims=True) / tolerance**2)


def _normal_equations(errors: Floats, derivatives: Floats, columns: Ints, size: int) -> tuple[coo_array, Floats]:
    """Sums up blocks of residuals, each of which depends on its own `columns`. A column of -1 is held fixed."""
    is_free: Bools = columns >= 0
    transposed, both = derivatives.transpose(0, 2, 1), is_free[:, :, None] & is_free[:, None]
    places = (np.broadcast_to(each, both.shape)[both] for each in (columns[:, :, None], columns[:, None]))
    gradient = np.bincount(columns[is_free], (transposed @ errors[..., None])[..., 0][is_free], size)
    return coo_array(((transposed @ derivatives)[both], tuple(places)), (size, size)), gradient
