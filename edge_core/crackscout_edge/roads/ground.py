"""The road as a plane in front of the camera, from a rig's height and pitch or from a lane's marked edges."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.geometry.homography import move
from crackscout_edge.ingest.frame import Frame
from crackscout_edge.ingest.zones import Zones, ignored_zones
from crackscout_edge.survey.scale import focal_px
from crackscout_edge.system.errors import CrackscoutError

USUAL_LANE_M, USUAL_STEP_M = 3.6, 3.0
_MODEL_PX = 384  # the shorter side of the picture that the model sees
_COARSEST_M = 0.15  # of road to one of those pixels; further ahead, nothing is measured
_PITCH_WOBBLE = math.radians(0.4)  # of a vehicle on its springs
_LIMITS = {
    "camera_height_m": (0.1, 200),
    "camera_pitch_deg": (-90, 20),
    "lane_width_m": (0.5, 50),
    "field_of_view_deg": (5, 170),
}


def check_ground_tags(tags: Mapping[str, str]) -> None:
    for name, (low, high) in _LIMITS.items():
        if tags.get(name) and _number(tags, name) is None:
            raise CrackscoutError(f"the tag {name} must be a number from {low} to {high}, not {tags[name]!r}")
    if tags.get("lane_edges") and _lane_edges(tags) is None:
        raise CrackscoutError(
            "the tag lane_edges takes 'x1 y1 x2 y2' in shares of the picture for each edge of the lane; both must run "
            "up the picture, and must not part as they do"
        )


def _numbers(text: str) -> list[float]:
    try:
        return [float(word.replace(",", ".")) for word in text.split()]
    except ValueError:
        return []


def _number(tags: Mapping[str, str], name: str) -> float | None:
    values, (low, high) = _numbers(tags.get(name, "")), _LIMITS[name]
    return values[0] if len(values) == 1 and low <= values[0] <= high else None


def _lane_edges(tags: Mapping[str, str]) -> tuple[float, ...] | None:
    values = _numbers(tags.get("lane_edges", ""))
    if len(values) != 8 or not all(0 <= value <= 1 for value in values):
        return None
    xs, ys = np.reshape(values, (2, 2, 2)).transpose(2, 0, 1)
    if np.abs(np.diff(ys)).min() < 0.02:
        return None
    slopes = np.diff(xs)[:, 0] / np.diff(ys)[:, 0]
    far, near = (float(np.diff(xs[:, 0] + slopes * (y - ys[:, 0]))[0]) for y in (ys.min(), ys.max()))
    return tuple(values) if abs(near) > 0.02 and 0 < far / near < 1.05 else None


@dataclass(frozen=True)
class Ground:
    """Places on it are in metres: to the right of the lane's centre, and ahead of the camera."""

    size: tuple[int, int]
    matrix: tuple[float, ...]  # a homography from frame pixels, whose last row is positive below the horizon
    height_m: float
    lane_m: float
    source: str
    ignored: Zones

    @cached_property
    def from_pixels(self) -> Floats:
        return np.reshape(self.matrix, (3, 3))

    @cached_property
    def to_pixels(self) -> Floats:
        return np.linalg.inv(self.from_pixels)

    def place(self, pixels: Floats) -> Floats:
        """Returns where pixels lie. Those above the last row that shows road are taken to lie on that row."""
        return move(np.maximum(pixels, [-np.inf, self.top_row]), self.from_pixels)

    @cached_property
    def _rows(self) -> tuple[Floats, Floats]:
        """Returns the rows of the picture that show ground, from the bottom up, and how far ahead each one lies."""
        rows = np.linspace(self.size[1], 0, 1 + round(self.size[1] * _MODEL_PX / min(self.size)))
        points = np.column_stack([np.full(len(rows), self.size[0] / 2), rows])
        points = points[points @ self.from_pixels[2, :2] + self.from_pixels[2, 2] > 1e-6]
        return points[:, 1], move(points, self.from_pixels)[:, 1]

    def _last_row(self, coarsest_m: float) -> int:
        return int(np.count_nonzero(np.diff(self._rows[1]) <= coarsest_m))

    @property
    def shows_road(self) -> bool:
        return self._last_row(_COARSEST_M) >= 10

    @cached_property
    def top_row(self) -> float:
        """Returns the row above which a pixel spans over a metre, and soon the horizon."""
        return float(self._rows[0][self._last_row(8 * _COARSEST_M)])

    @cached_property
    def far_m(self) -> float:
        """Returns how far ahead the road is measured."""
        return float(self._rows[1][self._last_row(_COARSEST_M)])

    @cached_property
    def near_m(self) -> float:
        """Returns where the road comes into view, beyond any bonnet that is ignored."""
        bonnets = [top for left, top, right, bottom in self.ignored if left <= 0.5 <= right and bottom > 0.97]
        row = min(bonnets, default=1) * self.size[1]
        return min(float(self.place(np.array([[self.size[0] / 2, row]]))[0, 1]), self.far_m - 0.1)

    @property
    def step_m(self) -> float:
        """Returns how far apart to take frames so that they overlap. Most rigs share one step, and so their frames."""
        sight_m = self.far_m - self.near_m
        return USUAL_STEP_M if 1.7 < sight_m / USUAL_STEP_M < 4 else sight_m / 2

    def shows(self, right_m: float, ahead_m: float) -> bool:
        """Whether a place lies between the sides of the picture."""
        return bool(0.05 < move(np.array([[right_m, ahead_m]]), self.to_pixels)[0, 0] / self.size[0] < 0.95)

    def error_m(self, ahead_m: float) -> float:
        """Returns how far off along the road a place may be, from two pixels and the camera's nodding."""
        rows = self._rows[1]
        pixel_m = float(np.interp(ahead_m, rows[:-1], np.diff(rows)))
        return 2 * pixel_m + _PITCH_WOBBLE * (ahead_m**2 + self.height_m**2) / self.height_m

    def moved_by(self, shift: Floats) -> Floats:
        """Returns the homography to a frame that is taken `shift` further on, in shares of the picture."""
        to_shares, along = np.diag([1 / self.size[0], 1 / self.size[1], 1]), np.eye(3)
        along[:2, 2] = -shift
        return to_shares @ self.to_pixels @ along @ self.from_pixels @ np.linalg.inv(to_shares)

    def shift_of(self, transform: Floats) -> Floats:
        """Undoes `moved_by`, to the millimetre."""
        to_ground = self.from_pixels @ np.diag([*self.size, 1.0])
        along = to_ground @ transform @ np.linalg.inv(to_ground)
        return np.round(-along[:2, 2] / along[2, 2], 3)


def lens_px(frame: Frame) -> float | None:
    """Returns the focal length, from the field of view across the picture if that is stated."""
    degrees = _number(frame.tags, "field_of_view_deg")
    return frame.stats.width / 2 / math.tan(math.radians(degrees / 2)) if degrees else focal_px(frame)


def ground_of(frame: Frame) -> Ground | None:
    """Returns the frame's ground plane. A marked lane outranks a height and pitch."""
    tags, size = frame.tags, (frame.stats.width, frame.stats.height)
    if frame.capture.thermal or not (tags.keys() & {"lane_edges", "camera_height_m"}) or not (focal := lens_px(frame)):
        return None
    mount = tuple((name, tags[name]) for name in ("lane_edges", "ignore", *_LIMITS) if name in tags)
    return _ground(size, focal, mount)


def why_no_ground(frame: Frame) -> str | None:
    if ground_of(frame):
        return None
    if "lane_edges" not in frame.tags and not frame.tags.keys() >= {"camera_height_m", "camera_pitch_deg"}:
        return "no lane is marked, and the camera's height and pitch are not given"
    return "the camera sees no road closely enough" if lens_px(frame) else "the field of view is unknown"


@lru_cache(256)
def _ground(size: tuple[int, int], focal: float, mount: tuple[tuple[str, str], ...]) -> Ground | None:
    tags = dict(mount)
    rays = np.array([[1, 0, -size[0] / 2], [0, 1, -size[1] / 2], [0, 0, focal]]) / focal
    lane_m, height_m = _number(tags, "lane_width_m") or USUAL_LANE_M, _number(tags, "camera_height_m")
    if edges := _lane_edges(tags):
        ends = np.reshape(edges, (4, 2)) * size
        first, second, third, fourth = np.column_stack([ends, np.ones(4)]) @ rays.T
        ahead = np.cross(np.cross(first, second), np.cross(third, fourth))  # where the edges meet
        plane = _plane(ahead * np.sign(ahead[2] - ahead[1])) @ rays
        left, right = np.sort(move(ends, plane)[::2, 0]).tolist()
        height_m, source = lane_m / (right - left), "marked lane"
        plane[0] -= (left + right) / 2 * plane[2]
    elif height_m and (pitch := _number(tags, "camera_pitch_deg")) is not None:
        plane = _plane(np.array([0, math.sin(math.radians(pitch)), math.cos(math.radians(pitch))])) @ rays
        source = "camera height and pitch"
    else:
        return None
    matrix = np.diag([height_m, height_m, 1]) @ plane
    ground = Ground(size, tuple(matrix.ravel().tolist()), height_m, lane_m, source, ignored_zones(tags))
    return ground if ground.shows_road else None


def _plane(ahead: Floats) -> Floats:
    """Returns the road's axes (right, ahead, down) as a camera sees them that is not rolled."""
    ahead = ahead / np.linalg.norm(ahead)
    down = np.array([0, ahead[2], -ahead[1]]) / math.hypot(ahead[1], ahead[2])
    return np.array([np.cross(down, ahead), ahead, down])
