"""What one frame shows, in the crew's words. It is worked out in a worker, as it may need the second look."""

from typing import NamedTuple

import crackscout
from crackscout import Annotation, FrameDetails, FrameFinding
from crackscout.gui.state.findings import shown_state
from crackscout.gui.worker_process import Context
from crackscout_edge.reports.units import exact_width_words, size_words, width_words


class FindingSummary(NamedTuple):
    shape: Annotation
    state: str  # the finding's, or else "doubtful" or "outvoted"
    title: str = ""  # its class, and its severity or what speaks against it
    sizes: str = ""
    caption: str = ""  # on the picture

    @property
    def is_doubtful(self) -> bool:
        return self.state in ("doubtful", "outvoted")

    @property
    def is_rejected(self) -> bool:
        return self.state == "rejected"


class FrameSummary(NamedTuple):
    frame_id: str
    found: list[FindingSummary]  # the widest first
    why_in_pixels: str | None


def summarise(frame_id: str, context: Context) -> FrameSummary:
    found = crackscout.findings_in_frame(context.workspace, frame_id)
    reasons = (item.finding.why_in_pixels for item in found if item.finding.is_reported)
    return FrameSummary(frame_id, list(map(_in_words, found)), next(filter(None, reasons), None))


def awaiting_second_look(details: FrameDetails) -> list[FindingSummary]:
    """Returns a frame's detections, set apart as the doubtful are, since nothing has spoken for them yet."""
    return [
        FindingSummary(item, "rejected" if is_rejected else "doubtful")
        for item, is_rejected in zip(details.detections, details.rejected, strict=True)
    ]


def _in_words(item: FrameFinding) -> FindingSummary:
    finding, units, measures = item.finding, item.units, item.finding.measures
    state = shown_state(finding)
    title = " ".join(filter(None, [finding.severity if finding.is_reported else state, finding.name]))
    title, size = title[0].upper() + title[1:], size_words(finding, units)
    if measures.length is None:
        return FindingSummary(item.shape, state, title, size, finding.name)
    title, gauged = f"{title}, {size} long", finding.gauged_width_mm
    if not (gauged or measures.max_width):
        return FindingSummary(item.shape, state, title, "Its width is not measured", finding.name)
    words = (
        f"{exact_width_words(gauged, units)} (gauged)"
        if gauged
        else width_words(measures.max_width, measures.unit, units)
    )
    width, bracket, rest = words.partition(" (")
    return FindingSummary(
        item.shape,
        state,
        title,
        f"{width} wide{bracket}{rest}" if bracket else width,
        width.replace("narrower than", "<"),
    )
