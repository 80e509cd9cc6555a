"""One video file: its frames, and where and when each was taken."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

import av

from crackscout_edge.ingest.capture import Capture
from crackscout_edge.ingest.file_names import is_named_thermal
from crackscout_edge.ingest.pixels import MAX_PIXELS
from crackscout_edge.ingest.sampling import TimedPicture
from crackscout_edge.ingest.tracks.embedded import embedded_track
from crackscout_edge.ingest.tracks.formats import read_track
from crackscout_edge.ingest.tracks.sidecars import find_sidecars
from crackscout_edge.ingest.tracks.srt import track_of_cues
from crackscout_edge.ingest.tracks.track import POSITION, Telemetry, Track, with_telemetry
from crackscout_edge.ingest.video_tags import find_position, find_speed, find_start
from crackscout_edge.system.errors import BadContentError, describe_failure

# A playlist that poses as a video could name any other file, or any address.
_ONLY_VIDEO = {"format_whitelist": "mov,mp4,avi,matroska,mpegts", "protocol_whitelist": "file"}
_THERMAL_SIZES = ((640, 512), (336, 256))  # no camera for visible light has these
_ONE_POSITION_HOLDS_S = 30


@dataclass
class Clip:
    path: Path
    duration: float  # as it plays
    started_at: datetime | None  # by the camera's clock
    track: Track | None
    own_track: Track | None = None  # the camera's. Where another is given, this still gives the lens and the gimbal
    otherwise_s: float = 0.0  # how much later it starts, if its time is read the other way
    speed: float = 1.0  # the seconds that passed in each second of it
    thermal: bool = False
    camera: str | None = None  # only to tell apart cameras that filmed at once
    position: Telemetry = field(default_factory=dict)  # where it began
    notes: list[str] = field(default_factory=list)  # what was taken for granted
    continues: bool = False  # the recording of the clip before
    start_on_track: float = 0.0

    @classmethod
    def open(cls, path: Path, track: Track | None, speed: float | None = None) -> Clip:
        """Reads a video's header.

        With no `track`, it takes the file that the camera wrote beside it, or else the track in the video.
        """
        notes: list[str] = []
        try:
            with av.open(str(path), options=_ONLY_VIDEO, metadata_errors="replace") as container:
                video, *others = container.streams.video
                if video.width * video.height * _stretch(video) > MAX_PIXELS:
                    raise BadContentError(f"its frames are over the limit of {MAX_PIXELS // 10**6} MP")
                if any(not other.disposition & av.stream.Disposition.attached_pic for other in others):
                    notes.append("it holds several cameras' pictures, and only the first was scanned")
                duration, tags = (container.duration or 0) / av.time_base, video.metadata | container.metadata
                speed = speed or find_speed(tags, float(video.average_rate or 0))
                thermal = is_named_thermal(path) or (video.width, video.height) in _THERMAL_SIZES
                own = _beside(path, [] if track else notes) or _subtitles(container)
                own = own or (None if track else embedded_track(container, path))
        except (av.FFmpegError, ValueError) as error:
            raise BadContentError("it is not a video, or was cut off before the camera could finish it") from error
        start = find_start(tags, path.stem, duration * speed, own.started_at if own else None)
        notes += filter(None, [start.note, *(own.notes if own and (own.clock == "video" or not track) else ())])
        if speed != 1:
            notes.append(f"each second of it was taken to show {speed:.3g} s")
        position = find_position(tags)
        return cls(
            path, duration, start.moment, track or own, own, start.otherwise_s, speed, thermal, None, position, notes
        )

    @property
    def length_s(self) -> float:
        """How long it took to film."""
        return self.duration * self.speed

    def pictures(self) -> Iterator[TimedPicture]:
        """Raises BadContentError where the file is damaged, after all that came before."""
        try:
            with av.open(str(self.path), options=_ONLY_VIDEO, metadata_errors="replace") as container:
                video = container.streams.video[0]
                video.thread_type, first, aspect = "AUTO", None, float(video.sample_aspect_ratio or 1)
                for number, picture in enumerate(container.decode(video)):
                    second = number / float(video.average_rate or 30) if picture.pts is None else picture.time
                    first = second if first is None else first
                    yield TimedPicture(second - first, picture, self.capture_at(second - first), aspect)
        except av.FFmpegError as error:
            raise BadContentError(f"it is damaged part of the way through ({error.strerror})") from error

    def capture_at(self, second: float) -> Capture:
        taken = self.started_at and self.started_at + timedelta(seconds=second * self.speed)
        capture, own, values = Capture(captured_at=taken, camera=self.camera, thermal=self.thermal), self.own_track, {}
        if own and own is not self.track and own.clock == "video":
            values = {name: value for name, value in own.at(second).items() if name not in POSITION}
        if self.track:  # a camera's own track counts the video's seconds, and any other the world's
            pace = 1 if self.track is own and own.clock == "video" else self.speed
            values |= self.track.at(self.start_on_track + second * pace)
        return with_telemetry(capture, values)

    def completed(self, timed: TimedPicture) -> Capture:
        """Returns a sampled picture's capture, with the clip's one position if it is early and has no other.

        The sampler must not see that position, or it would take the camera to stand still.
        """
        is_early = timed.second * self.speed <= _ONE_POSITION_HOLDS_S
        if self.position and is_early and not (self.track and any("lat" in values for values in self.track.values)):
            self.note(f"it has one position, which the frames of its first {_ONE_POSITION_HOLDS_S} s were given")
            return with_telemetry(timed.capture, self.position)
        return timed.capture

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


def _stretch(video: av.VideoStream) -> float:
    aspect = float(video.sample_aspect_ratio or 1)
    return max(aspect, 1 / aspect)


def _beside(video: Path, notes: list[str]) -> Track | None:
    """Reads the track that lies beside a video.

    A file that is no track, such as ordinary captions, must not keep the video from being scanned.
    """
    problems = []
    for file in find_sidecars(video):
        try:
            return read_track(file)
        except (BadContentError, OSError) as error:
            problems.append(f"a file of its name was not used, since {describe_failure(error)}")
    notes += problems[:1]
    return None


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
