"""Where the findings lie, drawn from positions alone, so that it needs no network."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from crackscout_edge.geometry.arrays import Floats, Image
from crackscout_edge.geometry.geodesy import east_north_m
from crackscout_edge.ingest.capture import Capture
from crackscout_edge.survey.survey import Survey
from crackscout_edge.system.settings import Units

_WIDTH, _TALLEST, _MARGIN = 1400, 760, 70
_NUMBERED_UP_TO = 80
_INK, _TRACK, _CONFIRMED, _UNREVIEWED = (40, 48, 60), (185, 192, 202), (190, 40, 30), (225, 150, 20)
_METRES_PER_FOOT = 0.3048


def draw_map(survey: Survey, captures: Iterable[Capture]) -> bytes | None:
    """From above; or from the side, where the flight covered a face. None if no finding has a position."""
    listed = [finding for finding in survey.findings if finding.state != "rejected"]
    placed = [(number, finding, finding.position) for number, finding in enumerate(listed, 1) if finding.position]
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
        cv2.circle(sheet, (x, y), 8, _CONFIRMED if finding.state == "confirmed" else _UNREVIEWED, -1, cv2.LINE_AA)
    numbered: list[tuple[int, int]] = []
    for (number, *_), (x, y) in zip(placed[:_NUMBERED_UP_TO], on_sheet(spots), strict=False):
        if all(abs(x - left) > 34 or abs(y - top) > 20 for left, top in numbered):  # in a crowd, the widest is named
            numbered.append((x, y))
            _write(sheet, str(number), x + 11, y - 6)
    _write(sheet, title, 20, 34)
    _draw_key(sheet, zoom, survey.report_units)
    return cv2.imencode(".png", sheet[..., ::-1])[1].tobytes()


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


def _draw_key(sheet: Image, pixels_per_metre: float, units: Units) -> None:
    name, metres = ("ft", _METRES_PER_FOOT) if units == "us" else ("m", 1)
    room = 250 / pixels_per_metre / metres
    bar = max(
        step * 10 ** math.floor(math.log10(room))
        for step in (1, 2, 5)
        if step * 10 ** math.floor(math.log10(room)) <= room
    )
    base, end = sheet.shape[0] - 28, 20 + int(bar * metres * pixels_per_metre)
    cv2.line(sheet, (20, base), (end, base), _INK, 3)
    _write(sheet, f"{bar:g} {name}", end + 12, base + 7)
    for left, colour, meaning in (
        (850, _CONFIRMED, "confirmed"),
        (1030, _UNREVIEWED, "not reviewed"),
        (1240, _TRACK, "camera"),
    ):
        cv2.circle(sheet, (left, base), 8, colour, -1, cv2.LINE_AA)
        _write(sheet, meaning, left + 16, base + 7)


def _write(sheet: Image, text: str, x: int, y: int) -> None:
    cv2.putText(sheet, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.7, _INK, 1, cv2.LINE_AA)
