"""From a file's bytes to all that a model and the pixels say about it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from crackscout_edge.inference.model import Model
from crackscout_edge.inference.prediction import Prediction
from crackscout_edge.ingest.frame import ImageStats, describe_image
from crackscout_edge.ingest.pixels import decode, read_header
from crackscout_edge.ingest.zones import Zones
from crackscout_edge.system.parallel import Budget
from crackscout_edge.workspace.predictions import Summary

_PIXELS_IN_FLIGHT = Budget(100_000_000)  # however many cores there are, decoded frames stay well under 1 GB
_EVERYWHERE: Zones = ((0, 0, 1, 1),)


class FrameInput(NamedTuple):
    content: bytes
    thermal: bool
    ignored: Zones


@dataclass(frozen=True)
class Analysis:
    stats: ImageStats
    preview: bytes
    scored: tuple[Prediction, Summary] | None


def analyse(model: Model | None, frame_input: FrameInput) -> Analysis:
    """Decodes and measures a frame, and scores it if given a model."""
    with _PIXELS_IN_FLIGHT.take(read_header(frame_input.content).pixel_count):
        image = decode(frame_input.content)
        analysis = Analysis(*describe_image(image, thermal=frame_input.thermal), None)
        if model is None:
            return analysis
        # The models know visible light alone, so all that they give a thermal frame is its embedding.
        prediction = model.predict(image, _EVERYWHERE if frame_input.thermal else frame_input.ignored)
        return replace(analysis, scored=(prediction, Summary.of(prediction)))
