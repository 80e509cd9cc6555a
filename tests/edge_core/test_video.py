import json
from pathlib import Path

import numpy as np
import pytest

import crackscout
from crackscout_edge.ingest.recordings import recording_order
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.workspace.frames import copy_path
from crackscout_models.synthetic.drive import write_gpx
from tests.commands import run
from tests.filming import RATE, WIDTH, film, wall_of
from tests.labelled_wall import configured


@pytest.fixture(scope="module")
def wall():
    return wall_of(2400)


def numbers_taken(workspace):
    """Each stored frame's number in its video, in order."""
    rows = sorted(crackscout.list_frames(workspace), key=lambda row: row["path"])
    return [round(int(Path(row["path"]).stem[-8:]) * RATE / 1000) for row in rows], rows


def test_a_hover_gives_one_frame_and_travel_one_for_each_step(workspace, wall, tmp_path):
    hover = 20 + np.random.default_rng(0).uniform(-8, 8, 60)
    crackscout.scan(workspace, film(tmp_path / "a.mp4", wall, hover))
    assert len(numbers_taken(workspace)[0]) == 1
    lefts, other = np.r_[hover, np.arange(20, 1700, 20), hover + 1680], crackscout.Workspace(tmp_path / "other")
    crackscout.scan(other, film(tmp_path / "b.mp4", wall, lefts))
    steps = np.diff(lefts[numbers_taken(other)[0]]) / WIDTH
    assert len(steps) in (6, 7)
    assert steps.max() <= 0.55


def test_the_sharpest_frame_nearby_is_taken_and_a_second_scan_adds_none(workspace, wall, tmp_path):
    (card := tmp_path / "card").mkdir()
    video = film(card / "DJI_0001.MP4", wall, np.arange(0, 900, 10), blurred={n for n in range(90) if n % 4 != 2})
    crackscout.scan(workspace, video)
    numbers, rows = numbers_taken(workspace)
    assert {number % 4 for number in numbers[:-1]} == {2}
    again = crackscout.scan(workspace, video)
    assert (again.scored, again.seen_before) == (0, len(numbers))
    assert crackscout.check_card(workspace, card).not_kept == [str(video)]
    copy_path(workspace, rows[0]["id"]).write_bytes(b"damaged")
    assert crackscout.scan(workspace, video).repaired == [rows[0]["path"]]


def test_a_rigs_bonnet_neither_hides_the_travel_nor_shows_cracks(workspace, wall, tmp_path):
    video = film(tmp_path / "van.mp4", wall, np.arange(0, 1600, 20), bonnet=True)
    run("rig", "Van", "ignore=0 0.4 1 1", "-w", workspace.root)
    workspace = crackscout.Workspace(workspace.root)
    crackscout.scan(workspace, video, rig="van")
    assert len(numbers_taken(workspace)[0]) >= 6
    found = [item for text in workspace.column("select detections from predictions") for item in json.loads(text)]
    assert found
    assert all(item["xyxy"][3] <= 0.4 * 480 for item in found if item["mask"])


def test_clips_of_one_recording_follow_one_track_by_distance(workspace, wall, tmp_path):
    for name, lefts in ("GX020007.MP4", np.arange(400, 800, 10)), ("GX010007.MP4", np.arange(0, 400, 10)):
        film(tmp_path / name, wall, lefts, created="2026-06-01T12:00:01Z")  # by the camera's clock, at UTC+2
    north = [(f"2026-06-01T10:00:{second:02}Z", 47 + second * 10 / 111_195, 8) for second in range(7)]
    workspace = configured(workspace, "[video]\nevery_m = 10")
    crackscout.scan(workspace, tmp_path, track=write_gpx(tmp_path / "drive.gpx", *north))
    numbers, rows = numbers_taken(workspace)
    seconds = [1 + number / RATE + 2 * ("GX02" in row["path"]) for number, row in zip(numbers, rows, strict=True)]
    assert [(row["lat"] - 47) * 111_195 for row in rows] == pytest.approx([10 * second for second in seconds], abs=0.01)
    assert len(rows) in (4, 5)
    assert {row["pass"] for row in rows} == {1}
    ids = {row["id"] for row in rows}
    with pytest.raises(CrackscoutError, match="--clock-offset"):
        crackscout.scan(workspace, tmp_path, track=write_gpx(tmp_path / "other.gpx", ("2026-07-01T10:00:00Z", 47, 8)))
    assert {row["id"] for row in crackscout.list_frames(workspace)} == ids


def test_subtitles_beside_a_video_give_time_place_and_gimbal(workspace, wall, tmp_path):
    film(tmp_path / "DJI_0002.MP4", wall, [0] * 10, rotation=90)
    (tmp_path / "dji_0002.srt").write_text(
        "1\n00:00:00,000 --> 00:00:01,000\n2026-05-27 13:14:22.000\n"
        "[latitude: 53.3] [longitude: 6.4] [rel_alt: 6.0 abs_alt: -2.5] [gb_yaw: -90.0 gb_pitch: -45.0]\n"
    )
    crackscout.scan(workspace, tmp_path)
    [row] = crackscout.list_frames(workspace)
    assert [row[name] for name in ("lat", "lon", "alt_m", "relative_alt_m", "yaw_deg", "pitch_deg")] == [
        53.3,
        6.4,
        -2.5,
        6,
        270,
        -45,
    ]
    assert (row["date"], row["width"], row["height"]) == ("2026-05-27", 480, 640)


def test_what_is_no_video_is_named_and_a_playlist_is_not_followed(workspace, wall, tmp_path):
    real = film(tmp_path / "real.mp4", wall, [0] * 5)
    (tmp_path / "card").mkdir()
    (tmp_path / "card/cut.mp4").write_bytes(real.read_bytes()[:5000])
    (tmp_path / "card/list.avi").write_text(f"ffconcat version 1.0\nfile '{real}'\n")
    report = crackscout.scan(workspace, tmp_path / "card")
    assert (report.scored, [Path(path).name for path in report.unreadable]) == (0, ["cut.mp4", "list.avi"])


def test_gopro_chapters_sort_by_recording():
    names = ["GOPR0007.MP4", "GP010007.MP4", "GX010008.MP4", "GX020008.MP4", "GX010009.MP4"]
    assert [path.name for path in sorted(map(Path, sorted(names)), key=recording_order)] == names


def test_a_real_gopro_video(workspace, data):
    report = crackscout.scan(workspace, data / "cameras/videos")
    rows = list(crackscout.list_frames(workspace))
    assert (not report.unreadable, 1 <= len(rows) < 40) == (True, True)
    assert {(row["date"], row["width"]) for row in rows} == {("2017-04-17", 854)}
