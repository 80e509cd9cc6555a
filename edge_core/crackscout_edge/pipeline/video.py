"""From video files to stored, scored frames."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from crackscout_edge.ingest.frame import Frame, describe_image
from crackscout_edge.ingest.pixels import decode
from crackscout_edge.ingest.recordings import line_up, recording_order
from crackscout_edge.ingest.sampling import Sampler, TimedPicture
from crackscout_edge.ingest.sources import shown_path
from crackscout_edge.ingest.tracks.track import Track
from crackscout_edge.ingest.video import Clip
from crackscout_edge.ingest.zones import ignored_zones
from crackscout_edge.pipeline.scan import Commit, Scanner
from crackscout_edge.roads.ground import USUAL_STEP_M, ground_of
from crackscout_edge.system.errors import BadContentError
from crackscout_edge.system.files import sha256
from crackscout_edge.system.parallel import map_in_order
from crackscout_edge.system.progress import Progress
from crackscout_edge.workspace import sources
from crackscout_edge.workspace.sources import SourceFile


def scan_videos(
    scanner: Scanner,
    paths: Sequence[Path],
    track: Track | None,
    clock_offset_s: float | None,
    progress: Progress,
    time_lapse: float | None = None,
) -> None:
    """Samples, stores and scores the videos' frames. Each is named VIDEO/STEM_MILLISECOND.jpg."""
    clips = []
    for path in sorted(paths, key=recording_order):
        try:
            clips.append(Clip.open(path, track, time_lapse))
        except BadContentError as error:
            scanner.report.unreadable[shown_path(path)] = str(error)
    line_up(clips, clock_offset_s)

    def prepare(chosen: tuple[Clip, TimedPicture]) -> Commit:
        clip, timed = chosen
        name = shown_path(clip.path / f"{clip.path.stem}_{round(1000 * timed.second):08}.jpg")
        return scanner.prepare_picture(timed.as_jpeg(), name, clip.completed(timed))

    for recording in _recordings(clips):
        # Decoding is most of the work, so a recording that was scanned with all the same inputs is passed over.
        inputs = [(SourceFile.of(clip.path), clip) for clip in recording]
        described = repr((inputs, scanner.options, scanner.workspace.settings.video))
        names, problems = [shown_path(clip.path) for clip in recording], len(scanner.report.unreadable)
        if stored := sources.recognise_recording(scanner.workspace, described, names):
            scanner.report.seen_before += stored
            continue
        for commit in map_in_order(prepare, _sample(scanner, recording, progress), scanner.model.threads):
            commit()
        if problems == len(scanner.report.unreadable):
            sources.remember_recording(scanner.workspace, described, names)
    scanner.report.notes += _notes_of(clips)


def _notes_of(clips: Sequence[Clip]) -> list[str]:
    """Returns each note once, after the clips that it is about."""
    names = defaultdict(list)
    for clip in clips:
        for note in clip.notes:
            names[note].append(shown_path(Path(clip.path.name)))
    return [f"{first}{f' and {len(rest)} more' if rest else ''}: {note}" for note, (first, *rest) in names.items()]


def _recordings(clips: Sequence[Clip]) -> list[list[Clip]]:
    recordings: list[list[Clip]] = []
    for clip in clips:
        if not clip.continues:
            recordings.append([])
        recordings[-1].append(clip)
    return recordings


def sampler_for(scanner: Scanner, first: TimedPicture) -> Sampler:
    """Returns a sampler for the pictures that begin with `first`. A vehicle's are taken by distance."""
    tags, step_m = dict(scanner.options.tags), None
    if scanner.model.design.family == "road":
        stats, capture = describe_image(decode(content := first.as_jpeg()))[0], first.capture
        frame = Frame(id=sha256(content), path="", size_bytes=len(content), stats=stats, capture=capture, tags=tags)
        is_flown = capture.relative_alt_m is not None
        step_m = ground.step_m if (ground := ground_of(frame)) else None if is_flown else USUAL_STEP_M
    return Sampler(scanner.workspace.settings.video, ignored_zones(tags), step_m)


def _sample(scanner: Scanner, recording: Sequence[Clip], progress: Progress) -> Iterator[tuple[Clip, TimedPicture]]:
    sampler: Sampler | None = None
    starts = [sum(clip.duration for clip in recording[:index]) for index in range(len(recording))]

    def located(timed: TimedPicture) -> tuple[Clip, TimedPicture]:
        """Finds the picture's own clip, since a frame may be decided only once the next clip has begun."""
        start, clip = next(pair for pair in zip(starts[::-1], recording[::-1], strict=True) if pair[0] <= timed.second)
        return clip, replace(timed, second=timed.second - start)

    for start, clip in zip(starts, recording, strict=True):
        try:
            for timed in clip.pictures():
                progress(f"Seconds of {shown_path(Path(clip.path.name))}", int(timed.second), int(clip.duration) + 1)
                sampler = sampler or sampler_for(scanner, timed)
                yield from map(located, sampler.take(replace(timed, second=start + timed.second)))
        except BadContentError as error:
            scanner.report.unreadable[shown_path(clip.path)] = str(error)
    yield from map(located, sampler.finish() if sampler else ())
