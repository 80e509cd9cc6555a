"""Video files: their clips in order, their frames, and where and when each was taken."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import av
from dateutil.parser import isoparse

from crackscout_edge.ingest.capture import Capture
from crackscout_edge.ingest.pixels import MAX_PIXELS
from crackscout_edge.ingest.sampling import Moment
from crackscout_edge.ingest.tracks.formats import TRACK_SUFFIXES, find_clock_offset, read_track, second_on
from crackscout_edge.ingest.tracks.srt import track_of_cues
from crackscout_edge.ingest.tracks.track import Track, placed
from crackscout_edge.system.errors import BadContentError, CrackscoutError

_GOPRO_CHAPTER = re.compile(r"G[HXP](\d\d)(\d{4})|GOPR()(\d{4})", re.IGNORECASE)
# A playlist that poses as a video could name any other file, or any address.
_ONLY_VIDEO = {"format_whitelist": "mov,mp4,avi,matroska,mpegts", "protocol_whitelist": "file"}
_JOIN_S = 2.0


@dataclass
class Clip:
    path: Path
    duration: float
    started_at: datetime | None  # by the camera's clock
    track: Track | None
    continues: bool = False  # the recording of the clip before
    start_on_track: float = 0.0

    @classmethod
    def open(cls, path: Path, track: Track | None) -> Clip:
        """With no `track`, it takes the file of the same name beside it, or else its own subtitles."""
        try:
            with av.open(str(path), options=_ONLY_VIDEO, metadata_errors="replace") as container:
                video = container.streams.video[0]
                if video.width * video.height > MAX_PIXELS:
                    raise BadContentError(f"its frames are over the limit of {MAX_PIXELS // 10**6} MP")
                duration, written = (container.duration or 0) / av.time_base, container.metadata.get("creation_time")
                track = track or _beside(path) or _subtitles(container)
        except (av.FFmpegError, IndexError) as error:
            raise BadContentError("it is not a video, or was cut off before the camera could finish it") from error
        created = None
        with suppress(ValueError):  # cameras write their own clock here, and call it UTC
            created = isoparse(written or "").replace(tzinfo=None)
        return cls(
            path,
            duration,
            (track and track.started_at) or (created if created and created.year > 1980 else None),
            track,
        )

    def moments(self) -> Iterator[Moment]:
        """Raises BadContentError where the file is damaged, after all that came before."""
        try:
            with av.open(str(self.path), options=_ONLY_VIDEO, metadata_errors="replace") as container:
                video = container.streams.video[0]
                video.thread_type, first = "AUTO", None
                for number, picture in enumerate(container.decode(video)):
                    second = number / float(video.average_rate or 30) if picture.pts is None else picture.time
                    first = second if first is None else first
                    yield Moment(second - first, picture, self.capture_at(second - first))
        except av.FFmpegError as error:
            raise BadContentError(f"it is damaged part of the way through ({error.strerror})") from error

    def capture_at(self, second: float) -> Capture:
        capture = Capture(captured_at=self.started_at and self.started_at + timedelta(seconds=second))
        return placed(capture, self.track.at(self.start_on_track + second)) if self.track else capture


def recording_order(path: Path) -> tuple[str, str]:
    """GoPro puts the chapter before the recording's number."""
    found = _GOPRO_CHAPTER.fullmatch(path.stem)
    return str(path.parent), f"{found[2] or found[4]} {found[1] or '00'}" if found else path.name.casefold()


def line_up(clips: Sequence[Clip], clock_offset_s: float | None) -> None:
    """Join the clips of one recording, and place each on its track."""
    stated = [clip.started_at for clip in clips]
    for index, clip in enumerate(clips):
        before = clips[index - 1] if index else None
        if before and before.started_at and clip.started_at:
            end = before.started_at + timedelta(seconds=before.duration)
            if clip.started_at == stated[index - 1]:  # chapters may all bear the recording's start
                clip.started_at = end
            clip.continues = abs((clip.started_at - end).total_seconds()) < _JOIN_S
        elif before:
            clip.continues = clip.track is before.track is not None
        if clip.track and before and clip.track is before.track and (clip.continues or clip.track.clock == "video"):
            clip.start_on_track = before.start_on_track + before.duration
        elif clip.track:
            clip.start_on_track = _start_on_track(clip, clip.track, clock_offset_s)


def _start_on_track(clip: Clip, track: Track, clock_offset_s: float | None) -> float:
    if track.clock == "video" or clip.started_at is None:  # then they are taken to start together
        return (0 if track.clock == "video" else track.seconds[0]) - (clock_offset_s or 0)
    if clock_offset_s is not None:
        return second_on(track, clip.started_at) - clock_offset_s
    # Cameras differ in whether a file's time is its start or its end, and the track can tell which.
    length, problems = timedelta(seconds=clip.duration), []
    for start in (clip.started_at, clip.started_at - length):
        try:
            on_track = second_on(track, start) - find_clock_offset(
                track, [start + length * share for share in (0, 0.5, 1)]
            )
        except CrackscoutError as error:
            problems.append(error)
            continue
        if track.covers(on_track + 0.1 * clip.duration) and track.covers(on_track + 0.9 * clip.duration):
            clip.started_at = start
            return on_track
    if problems:
        raise CrackscoutError(f"for {clip.path.name}, {problems[0]}")
    return second_on(track, clip.started_at) - find_clock_offset(
        track, [clip.started_at, clip.started_at + length / 2, clip.started_at + length]
    )


def _beside(video: Path) -> Track | None:
    files = {
        file.suffix.lower(): file for file in video.parent.iterdir() if file.stem.casefold() == video.stem.casefold()
    }
    return next((read_track(files[suffix]) for suffix in TRACK_SUFFIXES if suffix in files), None)


def _subtitles(container: av.container.InputContainer) -> Track | None:
    if not container.streams.subtitles:
        return None
    packets = container.demux(stream := container.streams.subtitles[0])
    tick = float(stream.time_base or 0)
    try:
        return track_of_cues(
            (cue.pts * tick, bytes(cue).decode(errors="replace")) for cue in packets if cue.pts is not None
        )
    except BadContentError:  # they are ordinary subtitles
        return None
