"""The compact forms in which centre lines are stored and sent."""

from typing import Annotated

import numpy as np
import xxhash
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from crackscout_edge.geometry.annotation import Annotation

STATION = np.dtype([("xy", "<f4", 2), ("step", "<f2", 2), ("widths", "<f2", 3)])
POINT = np.dtype(("<u2", 2))
_KEY_BITS = 53  # what any JSON reader holds exactly
_FARTHEST_PX = 1e6


def _check_stations(content: bytes) -> bytes:
    if not content:  # as in most views of a finding, since each stretch counts in only one
        return content
    table = np.frombuffer(content, STATION)
    if not (np.abs(table["xy"]) < _FARTHEST_PX).all() or not np.isfinite(table["step"]).all():
        raise ValueError("a station lies nowhere")
    if np.isinf(table["widths"]).any() or (table["widths"] < 0).any():
        raise ValueError("a width is impossible")
    return content


def _check_points(content: bytes) -> bytes:
    if len(content) % POINT.itemsize:
        raise ValueError("a line ends in the middle of a point")
    return content


Stations = Annotated[bytes, AfterValidator(_check_stations)]
Points = Annotated[bytes, AfterValidator(_check_points)]
Key = Annotated[int, Field(ge=0, lt=1 << _KEY_BITS)]
FindingId = Annotated[str, Field(pattern="^[0-9a-f]{8}$")]


class Packed(BaseModel):
    """A record whose bytes are written as URL-safe base64."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, ser_json_bytes="base64", val_json_bytes="base64")


def shape_key(frame_id: str, shape: Annotation) -> int:
    """Names a shape in a frame by its content, so that every workspace gives it the same name."""
    outline = (*shape.mask.xyxy, shape.mask.counts) if shape.mask else tuple(map(float, shape.xyxy))
    return xxhash.xxh3_64_intdigest(repr((frame_id, shape.name, outline)).encode()) >> (64 - _KEY_BITS)
