"""Where the findings lie, drawn from positions alone, so that it needs no network."""

import math
from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from crackscout_edge.geometry.arrays import Floats, Image
from crackscout_edge.geometry.geodesy import east_north_m
from crackscout_edge.ingest.capture import Capture
from crackscout_edge.reports import drawing
from crackscout_edge.survey.finding import Finding
from crackscout_edge.system.settings import Units

_WIDTH, _TALLEST, _MARGIN = 1400, 760, 70
_NUMBERED_UP_TO = 80
_TRACK = 185, 192, 202


def draw_site_map(findings: Sequence[Finding], captures: Iterable[Capture], units: Units) -> bytes | None:
    """Returns a PNG of the findings from above, or from the side of a face. None if none has a position."""
    placed = [(number, finding, finding.position) for number, finding in enumerate(findings, 1) if finding.position]
    if not placed:
        return None
    origin = placed[0][2][:2]
    spots = np.array([(*east_north_m(origin, at[:2]), math.nan if at.alt_m is None else at.alt_m) for *_, at in placed])
    cameras = np.array(
        [
            (*east_north_m(origin, (at.lat, at.lon)), math.nan if at.alt_m is None else at.alt_m)
            for at in captures
            if at.lat is not None and at.lon is not None
        ]
    )
    projection, title = _choose_view(cameras, spots)
    spots, cameras = (np.nan_to_num(points) @ projection for points in (spots, cameras))

    everything = np.vstack([spots, cameras])
    span = np.maximum(np.ptp(everything, axis=0), 1.0)
    zoom = min((_WIDTH - 2 * _MARGIN) / span[0], (_TALLEST - 3 * _MARGIN) / span[1])
    sheet = np.full((max(320, int(span[1] * zoom) + 3 * _MARGIN), _WIDTH, 3), (246, 247, 249), np.uint8)
    middle = (everything.min(axis=0) + everything.max(axis=0)) / 2

    def on_sheet(points: Floats) -> list[list[int]]:
        return ((points - middle) * [zoom, -zoom] + np.array(sheet.shape[1::-1]) / 2).astype(int).tolist()

    for point in on_sheet(cameras):
        cv2.circle(sheet, point, 4, _TRACK, -1, cv2.LINE_AA)
    for (_, finding, _), (x, y) in reversed(list(zip(placed, on_sheet(spots), strict=True))):
        cv2.circle(sheet, (x, y), 8, drawing.STATE_COLOURS[finding.condition_state], -1, cv2.LINE_AA)
    numbered: list[tuple[int, int]] = []
    for (number, *_), (x, y) in zip(placed[:_NUMBERED_UP_TO], on_sheet(spots), strict=False):
        if all(abs(x - left) > 34 or abs(y - top) > 20 for left, top in numbered):  # in a crowd, the first is named
            numbered.append((x, y))
            _write(sheet, str(number), x + 11, y - 6)
    _write(sheet, f"{title}. Grey dots are the camera.", 20, 34)
    drawing.draw_scale_bar(sheet, 1000 / zoom, "mm", units, 30)
    return drawing.as_png(sheet)


def _choose_view(cameras: Floats, spots: Floats) -> tuple[Floats, str]:
    ground = cameras[:, :2] - cameras[:, :2].mean(axis=0)
    across, along = np.linalg.eigh(ground.T @ ground)[1].T
    if not np.isnan(np.r_[cameras[:, 2], spots[:, 2]]).any() and np.ptp(cameras[:, 2]) > max(
        1, np.ptp(ground @ across)
    ):
        along = along if along[np.abs(along).argmax()] > 0 else -along
        bearing = math.degrees(math.atan2(*along)) % 360
        return np.array([[along[0], 0], [along[1], 0], [0, 1]]), f"From the side; to the right is bearing {bearing:.0f}"
    return np.eye(3, 2), "From above; north is up"


def _write(sheet: Image, text: str, x: int, y: int) -> None:
    cv2.putText(sheet, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.7, drawing.INK, 1, cv2.LINE_AA)
