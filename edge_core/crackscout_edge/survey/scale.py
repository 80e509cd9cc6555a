"""From pixels to millimetres, only where a real scale is known. Height above take-off is never one."""

import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.geometry.homography import area_ratio
from crackscout_edge.ingest.frame import Frame
from crackscout_edge.ingest.sensors import sensor_diagonal_px
from crackscout_edge.system.errors import CrackscoutError

NARROWEST_PX = 0.25  # below this a width is given only as "narrower than"
RESOLVED_PX = 1.5  # below this a width's interval is too wide to hold against a limit
_FULL_FRAME_DIAGONAL_MM = 43.27
_STEEPEST_SLANT_DEG = 65
_NUMBER_COUNTS = {"mm_per_px": 1, "standoff_m": 1, "focal_35mm": 1, "target_width_mm": 1, "known_line": 5}
CONTROL_TAG = "control_points_"  # followed by the name of their set; each is "x y" in the frame and "x y" in mm
SURFACE_TAG = "surface scale"  # never a person's, whose tags have no spaces
FROM_CONTROL_POINTS = "rectangle on the map"


@dataclass(frozen=True)
class Scale:
    """How a frame's pixels become millimetres, and how sure that is."""

    to_mm: Floats  # a homography from frame pixels to the surface
    source: str
    spread: tuple[float, float]  # the least and most that a true size may be, as multiples of the computed one

    def mm_per_px(self, points: Floats) -> Floats:
        return np.sqrt(area_ratio(points, self.to_mm))


def check_tags(tags: Mapping[str, str]) -> None:
    """Refuses a tag of scale whose value cannot be used."""
    for name in tags.keys() & _NUMBER_COUNTS.keys():
        if _numbers(tags, name) is None:
            example = "'x1 y1 x2 y2 millimetres'" if name == "known_line" else "a number above zero, such as 2.5"
            raise CrackscoutError(f"the tag {name} must be {example}, not {tags[name]!r}")
    if re.search(r"\s[1-9]\d{0,2},\d{3}\s*$", tags.get("known_line", "")):
        raise CrackscoutError("the comma in known_line's length may mark thousands or decimals; write it with none")
    if tags.get("face", "vertical").casefold() not in ("vertical", "horizontal"):
        raise CrackscoutError(f"the tag face must be vertical or horizontal, not {tags['face']!r}")
    if SURFACE_TAG in tags:
        raise CrackscoutError(f"no tag may be called {SURFACE_TAG!r}")
    if wrong := {name for name in tags if name.startswith(CONTROL_TAG)} - control_points(tags).keys():
        raise CrackscoutError(f"the tag {min(wrong)} must hold four numbers for each point")


def control_points(tags: Mapping[str, str]) -> dict[str, Floats]:
    """Returns, by the name of their tag, rows of a point in the frame and its true place in millimetres."""
    found = {}
    for name in (name for name in tags if name.startswith(CONTROL_TAG)):
        with suppress(ValueError):
            if (np.abs(rows := np.array(tags[name].split(), float).reshape(-1, 4)) <= 1e7).all():
                found[name] = rows
    return found


def as_tag(scale: Scale) -> str:
    """Returns a surface's scale as the `SURFACE_TAG` of a frame that is about to be measured."""
    entries = [float(f"{entry:.5g}") for entry in scale.to_mm.ravel()]
    return json.dumps([entries, scale.source, np.round(scale.spread, 3).tolist()])


def _numbers(tags: Mapping[str, str], name: str) -> list[float] | None:
    try:
        values = [float(word.replace(",", ".")) for word in tags.get(name, "").split()]
    except ValueError:
        return None
    usable = len(values) == _NUMBER_COUNTS[name] and all(map(math.isfinite, values)) and values[-1] > 0
    return values if usable and (len(values) == 1 or values[:2] != values[2:4]) else None


def stated_number(tags: Mapping[str, str], name: str) -> float | None:
    return values[0] if (values := _numbers(tags, name)) else None


def focal_px(frame: Frame) -> float | None:
    """Returns the focal length in the frame's pixels, from its tag or else its camera."""
    capture, stated = frame.capture, stated_number(frame.tags, "focal_35mm")
    # Apple's equivalent focal length already includes the digital zoom; other makers' does not.
    zoom = 1 if stated or (capture.camera or "").startswith("Apple") else max(1, capture.digital_zoom or 1)
    focal_35mm = stated or capture.focal_35mm
    size = frame.stats.width, frame.stats.height
    diagonal_px = math.hypot(*size) if stated else sensor_diagonal_px(capture.camera, *size)
    return focal_35mm and focal_35mm * zoom * diagonal_px / _FULL_FRAME_DIAGONAL_MM


def scale_of(frame: Frame) -> Scale | None:
    """Returns a frame's scale, if it has one. What a person stated outranks the range finder."""
    if SURFACE_TAG in frame.tags:
        entries, source, spread = json.loads(frame.tags[SURFACE_TAG])
        return Scale(np.reshape(entries, (3, 3)), source, tuple(spread))
    if line := _numbers(frame.tags, "known_line"):
        length_px = math.dist(line[:2], line[2:4])
        error = 0.02 + 2 / length_px  # each end is placed to about a pixel
        return Scale(np.diag([line[4] / length_px, line[4] / length_px, 1]), "known line", (1 - error, 1 + error))
    if stated := stated_number(frame.tags, "mm_per_px"):
        return Scale(np.diag([stated, stated, 1]), "stated mm/px", (1, 1))
    standoff, focal = stated_number(frame.tags, "standoff_m"), focal_px(frame)
    # How much more slant could enlarge a size. Sideways slant is never known, so 20 degrees are always allowed for.
    slant_error = 1.15 if frame.capture.pitch_deg is None else 2.0 if slant_of(frame) is None else 1.06
    if not focal or is_too_slanted(frame, slant := slant_of(frame) or 0.0, focal):
        return None
    if standoff:
        return Scale(_onto_surface(frame, focal, 1000 * standoff, slant), "stated stand-off", (0.9, 1.1 * slant_error))
    if frame.capture.range_m:
        square_on_mm = 1000 * frame.capture.range_m * math.cos(slant)
        return Scale(_onto_surface(frame, focal, square_on_mm, slant), "range finder", (0.96, 1.04 * slant_error))
    return None


def why_no_scale(frame: Frame) -> str | None:
    if scale_of(frame):
        return None
    if not (stated_number(frame.tags, "standoff_m") or frame.capture.range_m):
        return "no distance or scale is given"
    return "the view is too slanted" if focal_px(frame) else "the focal length is unknown"


def looks_at_a_level_face(frame: Frame) -> bool:
    """Whether a frame shows a deck or a soffit, by its tag or else its gimbal."""
    face = frame.tags.get("face", "").casefold()
    return face == "horizontal" or (not face and abs(frame.capture.pitch_deg or 0) >= 60)


def slant_of(frame: Frame) -> float | None:
    """Returns how far the camera looks above the surface's normal, in radians, where the gimbal tells."""
    pitch, face = frame.capture.pitch_deg, frame.tags.get("face", "").casefold()
    if pitch is None:
        return None
    if face == "vertical" or (not face and abs(pitch) <= 30):
        return math.radians(pitch)
    if looks_at_a_level_face(frame):
        return math.radians(pitch - math.copysign(90, pitch))
    return None  # it may be a wall or a deck, and either is seen at 30 to 60 degrees


def is_too_slanted(frame: Frame, slant: float, focal: float) -> bool:
    top_ray_deg = math.degrees(math.atan2(frame.stats.height / 2, focal))
    return abs(math.degrees(slant)) > min(_STEEPEST_SLANT_DEG, 85 - top_ray_deg)


def _onto_surface(frame: Frame, focal: float, square_on_mm: float, slant: float) -> Floats:
    rays = np.array([[1, 0, -frame.stats.width / 2], [0, 1, -frame.stats.height / 2], [0, 0, focal]])
    cos, sin = math.cos(slant), math.sin(slant)
    return np.diag([square_on_mm, square_on_mm, 1]) @ np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]]) @ rays


def finest_width_mm(frame: Frame) -> float | None:
    """Returns the narrowest crack that can be measured at the frame's centre."""
    scale, centre = scale_of(frame), np.array([[frame.stats.width / 2, frame.stats.height / 2]])
    return RESOLVED_PX * float(scale.mm_per_px(centre)[0]) if scale else None
