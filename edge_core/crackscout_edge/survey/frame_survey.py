"""What a device worked out about one frame, so that its station gets the same findings without the original."""

from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field, NonNegativeInt

from crackscout_edge.inference.prediction import Detection
from crackscout_edge.inference.second_look.appearance import Appearance, Impression
from crackscout_edge.survey.packing import FindingId, Key, Packed, Stations
from crackscout_edge.survey.statements import Place
from crackscout_edge.system.files import Digest

_MOST_ITEMS, _LONGEST_BASIS = 20_000, 64


def _check_invertible(transform: tuple[float, ...]) -> tuple[float, ...]:
    if not np.linalg.cond(np.reshape(transform, (3, 3))) < 1e9:
        raise ValueError("a transform flattens the frame")
    return transform


class Look(Packed):
    """What the second look said of a sighting."""

    basis: str = Field(
        max_length=_LONGEST_BASIS
    )  # names the heads, and the detector's probability that they were given
    impression: Impression


class StoredTrace(Packed):
    stations: Stations
    branches: NonNegativeInt
    method: int  # the version of the tracing
    from_original: bool  # otherwise it has no widths
    look: Look | None = None


class AreaLook(Packed):
    """The area defects that the second look found in a frame."""

    basis: str = Field(max_length=_LONGEST_BASIS)  # names the heads, and the classes that were looked for
    detections: tuple[Detection, ...] = Field(max_length=_MOST_ITEMS)
    appearances: dict[Key, Appearance] = Field(max_length=_MOST_ITEMS)


class Match(Packed):
    """How this frame lies on another whose id sorts after its own."""

    other: Digest
    transform: Annotated[tuple[float, ...], Field(min_length=9, max_length=9), AfterValidator(_check_invertible)]
    working_px: int = Field(ge=64, le=100_000)


class FrameSurvey(Packed):
    frame_id: Digest
    inspection: int  # the sender's number for it: frames that share one have been matched among themselves
    bundle_id: Digest | None
    detections: tuple[Detection, ...] = Field(max_length=_MOST_ITEMS)
    traces: dict[Key, StoredTrace] = Field(max_length=_MOST_ITEMS)
    matches: tuple[Match, ...] = Field(max_length=_MOST_ITEMS)
    marks: tuple[tuple[FindingId, Place], ...] = Field(max_length=_MOST_ITEMS)
    areas: AreaLook | None = None
