"""Giving photos their positions from a track."""

from collections.abc import Iterable

from crackscout_edge.ingest.tracks.clocks import describe_offset, find_clock_offset, second_on
from crackscout_edge.ingest.tracks.track import Telemetry, Track, with_telemetry
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.workspace.frame_edits import edit_frames
from crackscout_edge.workspace.frames import StoredFrame
from crackscout_edge.workspace.workspace import Workspace


def geotag(
    workspace: Workspace, frames: Iterable[StoredFrame], track: Track, clock_offset_s: float | None
) -> tuple[int, list[str]]:
    """Returns how many now have a position from it, and notes on that. The files themselves are not changed."""
    wanting = [
        (stored, capture.captured_at)
        for stored in frames
        if (capture := stored.frame.capture).captured_at and (capture.lat is None or capture.from_track)
    ]
    if not wanting:
        return 0, []
    if track.clock == "video":
        raise CrackscoutError("the track counts seconds from its start, and photos need one with dates and times")
    offset = find_clock_offset(track, [moment for _, moment in wanting]) if clock_offset_s is None else clock_offset_s
    notes = [f"for the photos, {describe_offset(offset)}"] if offset and clock_offset_s is None else []
    fixes = [(stored, track.at(second_on(track, moment) - offset)) for stored, moment in wanting]
    count = place(workspace, fixes)
    if count < len(wanting):
        notes.append(f"the track has no position at the time of {len(wanting) - count:,} of the photos")
    return count, notes


def place(workspace: Workspace, fixes: Iterable[tuple[StoredFrame, Telemetry]]) -> int:
    """Gives each frame its values from a track, and returns how many now have a position from one."""
    captures = [(stored.frame, with_telemetry(stored.frame.capture, values)) for stored, values in fixes]
    edit_frames(workspace, {frame.id: {"capture": new} for frame, new in captures if new != frame.capture})
    return sum(new.from_track for _, new in captures)
