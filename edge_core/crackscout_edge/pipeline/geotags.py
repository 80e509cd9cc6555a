"""Giving photos their positions from a track."""

from collections.abc import Iterable

from crackscout_edge.ingest.tracks.formats import find_clock_offset, second_on
from crackscout_edge.ingest.tracks.track import Track, Values, placed
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.workspace.frame_edits import edit_frames
from crackscout_edge.workspace.frames import StoredFrame
from crackscout_edge.workspace.workspace import Workspace


def geotag(workspace: Workspace, frames: Iterable[StoredFrame], track: Track, clock_offset_s: float | None) -> int:
    """The number that now have a position from it. The files themselves are not changed."""
    wanting = [
        (stored, capture.captured_at)
        for stored in frames
        if (capture := stored.frame.capture).captured_at and (capture.lat is None or capture.from_track)
    ]
    if not wanting:
        return 0
    if track.clock == "video":
        raise CrackscoutError("the track counts seconds from its start, and photos need one with dates and times")
    if clock_offset_s is None:
        clock_offset_s = find_clock_offset(track, [moment for _, moment in wanting])
    with workspace.writing():
        return sum(
            place(workspace, stored, track.at(second_on(track, moment) - clock_offset_s)) for stored, moment in wanting
        )


def place(workspace: Workspace, stored: StoredFrame, values: Values) -> bool:
    if (capture := placed(stored.frame.capture, values)) != stored.frame.capture:
        edit_frames(workspace, {stored.frame.id: {"capture": capture}})
    return capture.from_track
