"""Scoring the stored frames that a family's current bundle has not seen."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

from crackscout_edge.inference.model import Model
from crackscout_edge.ingest.zones import ignored_zones
from crackscout_edge.pipeline.analysis import Analysis, FrameInput, analyse
from crackscout_edge.system.errors import BadContentError, CrackscoutError
from crackscout_edge.system.parallel import map_in_order
from crackscout_edge.workspace import frames
from crackscout_edge.workspace.frames import StoredFrame
from crackscout_edge.workspace.predictions import save_prediction
from crackscout_edge.workspace.workspace import Workspace

# From frames, or why each could not be read, to the results in the same order.
Analyser: TypeAlias = Callable[[Iterable[FrameInput | BadContentError]], Iterator[Analysis | BadContentError]]
_Result = tuple[StoredFrame, Analysis | BadContentError]

_BURST_S = 0.2
_log = logging.getLogger(__name__)


def analyse_or_refuse(model: Model, frame_input: FrameInput | BadContentError) -> Analysis | BadContentError:
    try:
        return frame_input if isinstance(frame_input, BadContentError) else analyse(model, frame_input)
    except BadContentError as error:
        return error


def rescore(
    workspace: Workspace, model: Model, waiting: list[StoredFrame], analyser: Analyser | None = None
) -> Iterator[tuple[StoredFrame, bool]]:
    """Yields each frame and whether it could be scored, here or by `analyser`. Stopping early loses nothing."""

    def read(stored: StoredFrame) -> FrameInput | BadContentError:
        try:
            frame = stored.frame
            return FrameInput(frames.read_original(workspace, stored), frame.capture.thermal, ignored_zones(frame.tags))
        except CrackscoutError as error:
            return BadContentError(str(error))

    if analyser and waiting:
        results = analyser(map(read, waiting))
    else:
        results = map_in_order(lambda stored: analyse_or_refuse(model, read(stored)), waiting, model.threads)
    for burst in _in_bursts(zip(waiting, results, strict=True)):
        with workspace.writing():
            outcomes = [(stored, _save(workspace, model, stored, analysis)) for stored, analysis in burst]
        yield from outcomes


def _in_bursts(results: Iterable[_Result]) -> Iterator[list[_Result]]:
    """Yields what came within a moment together, since a commit takes as long as scoring a small frame."""
    burst, due = [], time.monotonic()
    for result in results:
        burst.append(result)
        if time.monotonic() >= due:
            yield burst
            burst, due = [], time.monotonic() + _BURST_S
    if burst:
        yield burst


def _save(workspace: Workspace, model: Model, stored: StoredFrame, analysis: Analysis | BadContentError) -> bool:
    if isinstance(analysis, BadContentError):
        _log.warning("Cannot score %r: %s.", stored.frame.path, analysis)
        return False
    if analysis.scored and (now := frames.find_frame(workspace, stored.frame.id)):
        frame = now.frame.model_copy(update={"stats": analysis.stats})  # those on a card were only the sender's
        frames.save_frame(workspace, frame, now.inspection, now.storage, now.origin, analysis.preview)
        save_prediction(workspace, frame.id, model.bundle.id, *analysis.scored)
    return True
