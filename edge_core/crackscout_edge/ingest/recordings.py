"""Which clips follow one another, which were filmed at once, and where each lies on its track."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta, timezone
from itertools import groupby, pairwise
from pathlib import Path

from crackscout_edge.ingest.sources import shown_path
from crackscout_edge.ingest.tracks.clocks import SeveralZonesError, describe_offset, find_clock_offset, second_on
from crackscout_edge.ingest.tracks.track import Track, moment_of, seconds_of
from crackscout_edge.ingest.video import Clip
from crackscout_edge.system.errors import CrackscoutError

_GOPRO_CHAPTER = re.compile(r"G[HXP](\d\d)(\d{4})|GOPR()(\d{4})", re.IGNORECASE)
_JOIN_S = 2.0


def camera_of(path: Path) -> tuple[str, str]:
    """Returns what the clips of one camera share: their folder, and their names without the numbers."""
    letters = re.sub(r"[\W\d_]+", " ", path.stem).strip().upper()
    return str(path.parent), "GOPRO" if _GOPRO_CHAPTER.fullmatch(path.stem) else letters


def recording_order(path: Path) -> tuple[tuple[str, str], str]:
    """Sorts by camera, and then as filmed. GoPro puts the chapter before the recording's number."""
    found = _GOPRO_CHAPTER.fullmatch(path.stem)
    name = f"{found[2] or found[4]} {found[1] or '00'}" if found else path.name.casefold()
    return camera_of(path), re.sub(r"\d+", lambda number: number[0].zfill(20), name)


def line_up(clips: Sequence[Clip], clock_offset_s: float | None) -> None:
    """Places clips, which are in `recording_order`, on their tracks, and joins those of one recording.

    Raises CrackscoutError if a track that was given fits none of them.
    """
    cameras = [list(group) for _, group in groupby(clips, lambda clip: camera_of(clip.path))]
    for camera in cameras:
        _time_chapters(camera)
    _place_without_clocks(cameras, clock_offset_s or 0)
    misfits, fitted = [], False
    for camera in cameras:
        for _, group in groupby(filter(_has_both_clocks, camera), lambda clip: (id(clip.track), _is_zoned(clip))):
            problem = _place_by_clock(run := list(group), clock_offset_s)
            if run[0].track is not run[0].own_track:
                fitted |= problem is None
                misfits += [f"for {run[0].path.name}, {problem}"] if problem else []
            for clip in run if problem else ():
                clip.track = None
                clip.note(f"it has no positions, since {problem}")
        for before, clip in pairwise(camera):
            clip.continues = _follows(before, clip)
    if misfits and not fitted:
        raise CrackscoutError(misfits[0])
    _name_cameras(cameras)


def _time_chapters(camera: Sequence[Clip]) -> None:
    """Gives each chapter of a recording its own start.

    The chapters of a recording may all bear its start. So do two cameras' clips, but those also end together.
    """
    for start, group in groupby(camera, lambda clip: clip.started_at):
        first, *later = list(group)
        if start is None or not later:
            continue
        is_gopro = bool(_GOPRO_CHAPTER.fullmatch(first.path.stem))
        are_chapters = is_gopro or later[-1].duration < 0.9 * first.duration
        for before, clip in pairwise([first, *later]):
            if are_chapters:
                clip.started_at = start = start + timedelta(seconds=before.length_s)
                clip.otherwise_s = before.otherwise_s = 0
            if not is_gopro:
                taken = "to follow it" if are_chapters else "for another camera's"
                clip.note(f"it bears the time of the clip before, and was taken {taken}")


def _is_zoned(clip: Clip) -> bool:
    return bool(clip.started_at and clip.started_at.tzinfo)


def _has_both_clocks(clip: Clip) -> bool:
    return bool(clip.started_at and clip.track and clip.track.clock != "video")


def _place_without_clocks(cameras: Sequence[Sequence[Clip]], offset_s: float) -> None:
    """Places the clips that share no clock with their track.

    The first clip is taken to start with the track, and the others to follow. A camera that
    filmed for as long as the one before it filmed beside it.
    """
    began = ended = 0.0
    earliest = min((seconds_of(clip.started_at) for camera in cameras for clip in camera if clip.started_at), default=0)
    for camera in cameras:
        loose = [clip for clip in camera if clip.track and not _has_both_clocks(clip)]
        length = sum(clip.length_s for clip in loose if clip.track is not clip.own_track)
        began = second = began if abs(length - (ended - began)) < _JOIN_S else ended
        ended = began + length
        for clip in loose:
            if clip.track is clip.own_track:
                _start_with_track(clip, -offset_s)
                continue
            _start_with_track(clip, (seconds_of(clip.started_at) - earliest if clip.started_at else second) - offset_s)
            second += clip.length_s
            if clip.track and abs(clip.track.span_s - length) > _JOIN_S:
                clip.note("it shares no clock with the track, so both were taken to start together; see --clock-offset")


def _start_with_track(clip: Clip, later_s: float) -> None:
    assert clip.track
    clip.start_on_track = later_s + (0 if clip.track.clock == "video" else clip.track.seconds[0])
    if clip.track.clock != "video":
        clip.started_at = moment_of(clip.start_on_track, clip.track.clock)
    elif clip.track.started_at and clip.track is not clip.own_track:
        clip.started_at = clip.track.started_at + timedelta(seconds=clip.start_on_track)


def _place_by_clock(run: Sequence[Clip], clock_offset_s: float | None) -> CrackscoutError | None:
    """Places one camera's clips on one track, or returns why they do not fit it.

    Cameras differ in whether a file's time is its start or its end, and the track can often tell which.
    """
    track, readings, problems = run[0].track, [], []
    assert track
    for share in (0, 1) if any(clip.otherwise_s for clip in run) else (0,):
        starts = [clip.started_at + timedelta(seconds=share * clip.otherwise_s) for clip in run if clip.started_at]
        try:
            offset = _offset(track, run, starts, clock_offset_s)
        except CrackscoutError as error:
            problems.append(error)
            continue
        on_track = [second_on(track, start) - offset for start in starts]
        covered = sum(
            track.covers(second + part * clip.length_s)
            for second, clip in zip(on_track, run, strict=True)
            for part in (0.1, 0.5, 0.9)
        )
        readings.append((covered, starts, on_track, offset))
    if not readings or (problems and isinstance(problems[0], SeveralZonesError)):
        if track is run[0].own_track and abs(track.span_s - run[0].length_s) < _JOIN_S + 0.05 * track.span_s:
            _start_with_track(run[0], 0)  # the camera's clock was never set, but its own track is just as long
            return None
        return problems[0]
    covered, starts, on_track, offset = readings[0] if clock_offset_s is not None else max(readings, key=lambda r: r[0])
    is_in_doubt = clock_offset_s is None and len(readings) == 2 and readings[0][0] == readings[1][0]
    for clip, start, second in zip(run, starts, on_track, strict=True):
        clip.started_at, clip.start_on_track = _with_zone(start, track, offset, clock_offset_s), second
        if is_in_doubt and track is not clip.own_track and not _GOPRO_CHAPTER.fullmatch(clip.path.stem):
            clip.note("its time was taken for its start; if it is its end, add its length to --clock-offset")
        if offset and clock_offset_s is None:
            clip.note(describe_offset(offset))
        if not all(track.covers(second + part * clip.length_s) for part in (0.1, 0.9)):
            clip.note("the track does not cover all of it, and frames beyond that have no position")
        elif track is clip.own_track and track.span_s > 3 * clip.length_s + 10 and abs(second - track.seconds[0]) < 3:
            clip.note("its track runs far longer than it does; if it is a time-lapse, give --time-lapse")
    return None


def _offset(track: Track, run: Sequence[Clip], starts: Sequence[datetime], given_s: float | None) -> float:
    moments = [
        start + timedelta(seconds=part * clip.length_s)
        for start, clip in zip(starts, run, strict=True)
        for part in (0, 0.5, 1)
    ]
    if given_s is None:
        return find_clock_offset(track, moments, may_be_utc=bool(run[0].otherwise_s))
    # The offset that a camera's photos need includes its zone, which its videos may already know.
    zone = starts[0].utcoffset() if track.clock == "utc" else None
    offsets = sorted((given_s, given_s - (zone.total_seconds() if zone else 0)), key=abs)
    return next(
        (offset for offset in offsets if any(track.covers(second_on(track, at) - offset) for at in moments)), given_s
    )


def _with_zone(start: datetime, track: Track, offset_s: float, given_s: float | None) -> datetime:
    """Returns a start that the track has shown to be in UTC as that, or as local time where the track gives it."""
    if given_s is not None:
        return start
    if track.clock == "camera" and offset_s:
        return start.replace(tzinfo=timezone.utc).astimezone(timezone(timedelta(seconds=-offset_s)))
    if track.clock == "utc" and not offset_s and not start.tzinfo:
        return start.replace(tzinfo=timezone.utc)
    return start


def _follows(before: Clip, clip: Clip) -> bool:
    if before.started_at and clip.started_at:
        return abs(seconds_of(clip.started_at) - seconds_of(before.started_at) - before.length_s) < _JOIN_S
    return clip.track is before.track is not None


def _name_cameras(cameras: Sequence[Sequence[Clip]]) -> None:
    """Names those that filmed at the same time as another, so that each has passes of its own."""
    middles = sorted(
        (seconds_of(clip.started_at) + clip.length_s / 2, clip.length_s / 2, number)
        for number, camera in enumerate(cameras)
        for clip in camera
        if clip.started_at
    )
    for (middle, half, one), (next_middle, next_half, other) in pairwise(middles):
        if one != other and next_middle - middle < max(half, next_half):
            for clip in (*cameras[one], *cameras[other]):
                clip.camera = f"{shown_path(Path(clip.path.parent.name))} {camera_of(clip.path)[1]}".strip()
