"""A simulated drive along the drawn road, with a stop, a nodding camera and noisy fixes."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path

import av
import cv2
import numpy as np

from crackscout_edge.geometry.arrays import Floats, Image
from crackscout_edge.geometry.geodesy import moved_by
from crackscout_models.synthetic.ink import overlay, ramp
from crackscout_models.synthetic.noise import field, wave
from crackscout_models.synthetic.roadway import (
    BEND_RADIUS_M,
    HALF_WIDTH_M,
    MARGIN_M,
    ORIGIN,
    Defect,
    draw_road,
    place_of,
)

START = datetime(2026, 5, 4, 9)
_GRASS = 82, 108, 56
_BESIDE_M = 2.4  # the plan's right-hand side is mirrored to its left, and no defect lies that far right


@dataclass(frozen=True)
class Drive:
    defects: tuple[Defect, ...] = ()
    length_m: float = 150
    size: tuple[int, int] = (640, 360)
    rate: int = 15
    speed: float = 14
    stop_at_m: float | None = 62
    noise_m: float = 1.5  # of each fix, each way; half of it drifts
    height_m: float = 1.5
    pitch_deg: float = -14
    view_deg: float = 75
    pixel_m: float = 0.02  # of the drawing
    is_reversed: bool = False
    seed: int = 0
    starts_after_s: int = 0

    @property
    def tags(self) -> dict[str, str]:
        values = self.height_m, self.pitch_deg, self.view_deg
        return dict(zip(("camera_height_m", "camera_pitch_deg", "field_of_view_deg"), map(str, values), strict=True))

    @cached_property
    def chainages(self) -> Floats:
        """The chainage of each picture. The vehicle brakes and pulls away at 2.5 m/s², and stands for four seconds."""
        at, standing = [-8.0], 4 * self.rate
        while at[-1] < self.length_m:
            to_stop = np.inf if self.stop_at_m is None else abs(at[-1] - self.stop_at_m)
            is_standing = to_stop < 0.05 and (standing := standing - 1) > 0
            at.append(at[-1] + (0 if is_standing else min(self.speed, max(0.5, (5 * to_stop) ** 0.5)) / self.rate))
        return self.length_m - np.array(at) if self.is_reversed else np.array(at)

    @cached_property
    def plan(self) -> Image:
        return draw_road(np.random.default_rng(self.seed), self.length_m, self.pixel_m, self.defects)

    def to_picture(self, number: int) -> Floats:
        """Returns the homography from (right, chainage), which is good for the 20 m ahead."""
        at_m, sign = self.chainages[number], -1 if self.is_reversed else 1
        pitch = np.radians(self.pitch_deg + 0.25 * np.sin(at_m * 0.8) + 0.15 * np.sin(at_m * 2.1))
        focal, sway = self.size[0] / 2 / np.tan(np.radians(self.view_deg / 2)), 0.12 * np.sin(at_m / 14)
        lens = np.array([[focal, 0, self.size[0] / 2], [0, focal, self.size[1] / 2], [0, 0, 1]])
        tilt = np.array([[1, 0, 0], [0, np.sin(pitch), np.cos(pitch)], [0, np.cos(pitch), -np.sin(pitch)]])
        bend = np.array([[1, sign * 4 / BEND_RADIUS_M, 0], [0, 1, 0], [0, 0, self.height_m]])
        return np.asarray(lens @ tilt @ bend @ np.array([[sign, 0, -sway], [0, sign, -sign * at_m], [0, 0, 1]]))

    def plan_to_picture(self, number: int, left_m: float = HALF_WIDTH_M) -> Floats:
        """Returns the homography from the pixels of a plan that reaches `left_m` to the left of the lane's middle."""
        to_metres = [[self.pixel_m, 0, -left_m], [0, -self.pixel_m, self.length_m + MARGIN_M], [0, 0, 1]]
        return self.to_picture(number) @ np.array(to_metres)

    def picture(self, number: int) -> Image:
        view = self.plan_to_picture(number, HALF_WIDTH_M + _BESIDE_M)
        image = cv2.warpPerspective(self._countryside, view, self.size, borderMode=cv2.BORDER_REPLICATE)
        # Far off, one pixel spans many of the plan's, whose grain would sparkle. Trees hide the road from there on.
        far = self.to_picture(number) @ [0, self.chainages[number] + (-70 if self.is_reversed else 70), 1]
        if (rows := int(far[1] / far[2])) > 0:
            image[:rows] = self._skyline[-rows:]
        return image

    @cached_property
    def _countryside(self) -> Image:
        """The plan, with the oncoming lane and a verge on its left."""
        wider = np.hstack([self.plan[::-1, : -1 - round(_BESIDE_M / self.pixel_m) : -1], self.plan])
        wider[:, [0, -1]] = _GRASS
        return wider

    @cached_property
    def _skyline(self) -> Image:
        rng, (width, height) = np.random.default_rng(self.seed), self.size
        sky = np.linspace([70, 125, 205], [205, 222, 238], height, dtype=np.float32)[:, None].repeat(width, axis=1)
        leaves = field(rng, height, width, 5) + field(rng, height, width, 18)
        tops = height * (0.94 + 0.012 * wave(rng, width, 60) + 0.004 * wave(rng, width, 12))
        trees = np.exp(0.1 * leaves)[..., None] * [70, 96, 70]
        overlay(sky, trees, ramp(np.arange(height)[:, None] - tops + 2 * leaves, 2))
        return sky.clip(0, 255).astype(np.uint8)

    def film(self, folder: Path) -> Path:
        """Writes drive.mp4, and drive.gpx with a fix a second."""
        folder.mkdir(parents=True, exist_ok=True)
        start = START + timedelta(seconds=self.starts_after_s)
        with av.open(str(folder / "drive.mp4"), "w") as container:
            container.metadata["creation_time"] = f"{start.isoformat()}Z"
            stream = container.add_stream("h264", self.rate, width=self.size[0], height=self.size[1])
            stream.options = {"crf": "21", "preset": "veryfast"}
            for number in range(len(self.chainages)):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(self.picture(number), "rgb24")))
            container.mux(stream.encode())
        rng, drift, fixes = np.random.default_rng(self.seed), np.zeros(2), []
        last, step = self.chainages[-1], self.chainages[-1] - self.chainages[-2]
        for second, at_m in enumerate(np.r_[self.chainages, last + step * np.arange(1, self.rate)][:: self.rate]):
            drift = 0.9 * drift + 0.436 * rng.standard_normal(2)
            error = self.noise_m * (drift + rng.standard_normal(2)) / 2**0.5
            fixes.append(
                (f"{(start + timedelta(seconds=second)).isoformat()}Z", *moved_by(ORIGIN, *place_of(at_m) + error))
            )
        write_gpx(folder / "drive.gpx", *fixes)
        return folder


PRACTICE_DRIVE = Drive(
    defects=(
        Defect("transverse crack", 14, 14.1, -1.3, 1.3),
        Defect("longitudinal crack", 27, 36, 0.82, 0.88),
        Defect("patch", 57, 59.5, -1.4, -0.2),
        Defect("longitudinal crack", 66, 77, -0.88, -0.82),
        Defect("alligator crack", 84, 93, 0.25, 1.45),
        Defect("pothole", 107, 107.8, 0.5, 1.2),
        Defect("alligator crack", 114, 122, -1.45, -0.25),
        Defect("pothole", 127, 127.8, -1.1, -0.4),
        Defect("transverse crack", 134, 134.1, -1.2, 1.2),
        Defect("pothole", 141, 141.9, 0.4, 1.2),
    ),
    size=(1280, 720),
    rate=12,
    stop_at_m=None,
    pixel_m=0.014,
)


def write_gpx(path: Path, *points: tuple[str, float, float]) -> Path:
    """Writes a track from (ISO time, latitude, longitude)."""
    body = "".join(
        f'<trkpt lat="{lat}" lon="{lon}"><ele>400</ele><time>{time}</time></trkpt>' for time, lat, lon in points
    )
    path.write_text(f'<gpx xmlns="http://www.topografix.com/GPX/1/1"><trk><trkseg>{body}</trkseg></trk></gpx>')
    return path
