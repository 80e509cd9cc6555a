"""When and where each clip was filmed, as real cameras leave that to be worked out."""

from datetime import date, datetime, timedelta
from fractions import Fraction

import pytest

import crackscout
from crackscout_edge.ingest.recordings import line_up, recording_order
from crackscout_edge.ingest.sources import find_media
from crackscout_edge.ingest.tracks.formats import read_track
from crackscout_edge.ingest.video import Clip
from crackscout_edge.system.errors import CrackscoutError
from crackscout_models.synthetic.drive import write_gpx
from tests.commands import invoke
from tests.filming import clip

ANDROID = {"com.android.version": "14"}


def made(time, **tags):
    return {"creation_time": f"2026-05-12T{time}Z", **tags}


def drive(folder, start="07:59:00", seconds=200):
    """Its latitude, in ten-thousandths north of 47.5, is the seconds since 08:00 UTC."""
    first, eight = datetime.fromisoformat(f"2026-05-12T{start}"), datetime(2026, 5, 12, 8)
    moments = [first + timedelta(seconds=second) for second in range(0, seconds + 1, 10)]
    return write_gpx(
        folder / "drive.gpx", *((f"{at}Z", 47.5 + (at - eight).total_seconds() / 1e4, 9.25) for at in moments)
    )


def local_log(folder):
    rows = "".join(f"2026-05-12 10:00:{second:02},{47.5 + second / 1e4},9.25\n" for second in range(60))
    (folder / "log.csv").write_text("datetime,lat,lon\n" + rows)
    return folder / "log.csv"


def lined_up(folder, track=None, offset=None, speed=None):
    fixes = track and read_track(track)
    clips = [Clip.open(path, fixes, speed) for path in sorted(find_media([folder]), key=recording_order)]
    line_up(clips, offset)
    return {item.path.relative_to(folder).as_posix(): item for item in clips}


def along(item, second=0):
    lat = item.capture_at(second).lat
    return lat and round((lat - 47.5) * 1e4, 1)


@pytest.mark.parametrize(
    ("name", "tags", "start"),
    [
        ("VID_20260512_100000.mp4", made("08:00:21") | ANDROID, "10:00:00+02:00"),
        ("PXL_20260512_080000123.mp4", made("08:00:20"), "08:00:00+00:00"),
        ("renamed.mp4", made("08:00:20") | ANDROID, "08:00:00+00:00"),
        ("renamed.mp4", made("08:00:20") | {"com.samsung.android.utc_offset": "+0200"}, "10:00:00+02:00"),
        (
            "IMG_0042.mov",
            made("09:30:00") | {"com.apple.quicktime.creationdate": "2026-05-12T01:00:00-0700"},
            "01:00:00-07:00",
        ),
        ("P0010001.mp4", made("10:00:00", date="Tue, 12 May 2026 10:00:00 +0200"), "10:00:00+02:00"),
        ("DJI_20260512133000_0003_V.mp4", made("08:00:00"), "13:30:00+05:30"),
        ("2026_0512_100000_001F.mp4", made("10:00:20"), "10:00:00"),
        ("FILE260512-100000F.mp4", {}, "10:00:00"),
        ("NO20260512-100000-000123.mp4", {"creation_time": "1970-01-01T00:00:09Z"}, "10:00:00"),
        ("C0001.mp4", made("08:00:00"), "08:00:00+00:00"),
    ],
)
def test_a_clip_starts_when_it_was_filmed_whatever_its_camera_wrote(tmp_path, name, tags, start):
    clip(tmp_path / name, 20, tags)
    placed = lined_up(tmp_path, drive(tmp_path))[name]
    assert (placed.started_at.isoformat(), along(placed), along(placed, 20)) == (f"2026-05-12T{start}", 0, 20)


def test_a_time_that_may_be_start_or_end_is_settled_by_the_track_or_said_to_be_in_doubt(tmp_path):
    clip(tmp_path / "a.mp4", 20, made("10:00:20"))
    settled = lined_up(tmp_path, drive(tmp_path, "08:00:00", 20))["a.mp4"]
    assert (along(settled), [note for note in settled.notes if "2:00 ahead" not in note]) == (0, [])
    doubted = lined_up(tmp_path, drive(tmp_path))["a.mp4"]
    assert (along(doubted), "if it is its end" in doubted.notes[0]) == (20, True)
    assert along(lined_up(tmp_path, drive(tmp_path), 7200 + 20)["a.mp4"]) == 0


@pytest.mark.parametrize("tags", [made("08:00:10"), made("08:00:14") | ANDROID, made("10:00:10")])
def test_a_clip_in_utc_finds_its_place_in_a_log_of_local_time(tmp_path, tags):
    clip(tmp_path / "a.mp4", 4, tags)
    placed = lined_up(tmp_path, local_log(tmp_path))["a.mp4"]
    assert (along(placed), f"{placed.started_at:%T}") == (10, "10:00:10")


def test_the_offset_for_a_cameras_photos_also_fits_its_zoned_video(tmp_path):
    clip(tmp_path / "DJI_20260512100005_0001_D.mp4", 4, made("08:00:05"))
    assert [along(*lined_up(tmp_path, drive(tmp_path), offset).values()) for offset in (7205, 5)] == [0, 0]


@pytest.mark.parametrize(
    "names",
    [
        ("20260512_100000_NF", "20260512_100010_NF", "20260512_100000_NR", "20260512_100010_NR"),
        ("front/0001", "front/0002", "rear/0001", "rear/0002"),
        ("REC001_CH1", "REC002_CH1", "REC001_CH2", "REC002_CH2"),
    ],
)
def test_cameras_that_filmed_at_once_are_at_the_same_place(tmp_path, names):
    for number, name in enumerate(names):
        clip(tmp_path / f"{name}.mp4", 10, made(f"10:00:{number % 2}0"))
    clips = lined_up(tmp_path, drive(tmp_path))
    assert [along(clips[f"{name}.mp4"]) for name in names] == [0, 10, 0, 10]
    assert len({item.camera for item in clips.values()}) == (1 if "CH" in names[0] else 2)


def test_parts_that_bear_one_time_follow_each_other(tmp_path):
    for name, seconds in ("part1", 10), ("part2", 10), ("part10", 4):
        clip(tmp_path / f"{name}.mp4", seconds, made("10:00:00"))
    assert [(along(item), item.continues) for item in lined_up(tmp_path, drive(tmp_path)).values()] == [
        (0, False),
        (10, True),
        (20, True),
    ]


def test_clips_with_no_time_take_the_tracks_and_say_so(tmp_path):
    for name in ("F1", "F2", "R1", "R2"):
        clip(tmp_path / f"{name}.mp4", 10)
    clips = lined_up(tmp_path, drive(tmp_path, "08:00:00")).values()
    assert [(along(item), item.started_at.second) for item in clips] == [(0, 0), (10, 10)] * 2
    assert all("start together" in item.notes[0] for item in clips)


def test_a_clip_of_another_day_costs_the_others_nothing(tmp_path):
    clip(tmp_path / "20260511_100000.mp4")
    with pytest.raises(CrackscoutError, match="--clock-offset"):
        lined_up(tmp_path, drive(tmp_path))
    clip(tmp_path / "20260512_100000.mp4")
    old, new = lined_up(tmp_path, drive(tmp_path)).values()
    assert (along(old), along(new), "does not cover" in old.notes[-1]) == (None, 0, True)


@pytest.mark.parametrize(
    ("captured", "given", "passed"), [("0.2", None, 40), ("16", None, 0.5), ("2.2", None, 4), ("", 5, 20)]
)
def test_a_time_lapse_covers_the_time_that_it_took(tmp_path, captured, given, passed):
    clip(tmp_path / "a.mp4", 4, made("08:00:00") | ({"com.android.capture.fps": captured} if captured else {}))
    placed = lined_up(tmp_path, drive(tmp_path, "08:00:00"), speed=given)["a.mp4"]
    assert (along(placed, 4), (placed.capture_at(4).captured_at - placed.started_at).total_seconds()) == (
        passed,
        passed,
    )


NMEA = "".join(f"[1778580000000]$GPRMC,0800{n:02},A,4730.{6 * n:03},N,00915.0,E,0,0,120526,,,A\n" for n in range(5))


@pytest.mark.parametrize(
    ("video", "sidecar", "text"),
    [
        ("20260512_100000_NF.mp4", "20260512_100000_N.gps", NMEA),
        ("Normal/20260512100000.mp4", "203gps/20260512100000.gpx", NMEA),
        ("20200101_000000.mp4", "20200101_000000.LOG", NMEA),
        (
            "DCIM/100video/20260512100000_3.mp4",
            "gps/20260512.dat",
            "#\n" + "".join(f"202605121000{n:02},4730.{6 * n:03},N,00915.0,E,20.0,420.0\n" for n in range(5)),
        ),
    ],
)
def test_a_video_finds_the_track_that_its_camera_wrote(tmp_path, video, sidecar, text):
    clip(tmp_path / video, 4)
    (tmp_path / sidecar).parent.mkdir(exist_ok=True)
    (tmp_path / sidecar).write_text(text)
    assert along(lined_up(tmp_path)[video], 3) == 3


def test_captions_beside_a_video_do_not_keep_it_from_being_scanned(tmp_path):
    clip(tmp_path / "a.mp4").with_suffix(".srt").write_text("1\n00:00:00,000 --> 00:00:01,000\nThe north pier\n")
    [opened] = lined_up(tmp_path).values()
    assert (opened.track, "holds no flight data" in opened.notes[0]) == (None, True)


def test_subtitles_still_give_the_start_and_lens_when_a_track_gives_the_position(tmp_path):
    clip(tmp_path / "a.mp4", 1).with_suffix(".SRT").write_text(
        "1\n00:00:00,000 --> 00:00:01,000\n2026-05-12 10:00:07\n"
        "[focal_len : 240] [dzoom_ratio: 20000, delta:0] [latitude: 11.0] [longitude: 11.0]\n"
    )
    [placed] = lined_up(tmp_path, drive(tmp_path)).values()
    assert (along(placed), placed.capture_at(0).focal_35mm, placed.capture_at(0).digital_zoom) == (7, 24, 2)


@pytest.mark.parametrize(
    ("name", "size", "thermal"),
    [
        ("DJI_20260512100000_0003_T", (64, 48), True),
        ("DJI_0003_THRM", (64, 48), True),
        ("IRX_0003", (64, 48), True),
        ("boson", (640, 512), True),
        ("DJI_20260512100000_0003_V", (64, 48), False),
        ("2026_0512_100000_R", (64, 48), False),
    ],
)
def test_a_thermal_clip_is_known_by_its_name_or_size(tmp_path, name, size, thermal):
    assert Clip.open(clip(tmp_path / f"{name}.mp4", 1, size=size), None).capture_at(0).thermal == thermal


def test_a_clip_whose_tags_are_in_a_code_page_is_read(tmp_path):
    path = clip(tmp_path / "a.mp4", tags=made("08:00:02", title="Bruecke"))
    path.write_bytes(path.read_bytes().replace(b"Bruecke", "Brücke ".encode("cp1252")))
    assert len(list(Clip.open(path, None).pictures())) == 4


def test_a_phones_squeezed_evening_clip_is_stored_stretched_on_its_local_day_and_place(workspace, tmp_path):
    tags = {"creation_time": "2026-05-13T01:30:02Z", "location": "+44.1200-121.3000/"} | ANDROID
    done = invoke(
        "scan", clip(tmp_path / "a.mp4", tags=tags, aspect=Fraction(4, 3), size=(72, 54)), "-w", workspace.root
    )
    [row] = crackscout.list_frames(workspace)
    assert [row[name] for name in ("date", "lat", "lon", "width", "height")] == [
        str(date(2026, 5, 12)),
        44.12,
        -121.3,
        96,
        54,
    ]
    assert "Note: a.mp4: it has one position" in done.stderr
