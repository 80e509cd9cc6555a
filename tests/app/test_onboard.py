import json
import random
import shutil
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest

import crackscout
from crackscout_edge.ingest.live.frame_dropping import FrameDropper
from crackscout_edge.ingest.live.position import PositionFeed
from crackscout_edge.labels.label import Label
from crackscout_edge.system.files import sha256
from crackscout_edge.workspace import deliveries, quota
from crackscout_edge.workspace.frames import copy_path
from crackscout_sync.fleet import list_devices
from tests.commands import PATIENCE_S, free_port, posix_only, run, running, wait_until
from tests.filming import film, wall_of
from tests.senders import autopilot, rtsp_camera


def frame_count(workspace):
    return workspace.value("select count(*) from frames")


@contextmanager
def in_background(call, *arguments, **options):
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(call, *arguments, stop=stop, **options)
        try:
            yield future
        finally:
            stop.set()
    future.result()


def test_a_watched_folder_waits_for_a_half_copied_file(workspace, flight, tmp_path):
    (folder := tmp_path / "incoming").mkdir()
    content = flight[2].path.read_bytes()
    (folder / "slow.jpg").write_bytes(content[: len(content) // 2])
    with in_background(crackscout.watch, workspace, folder, site="Pier") as watching:
        shutil.copy(flight[1].path, folder / "whole.jpg")
        wait_until(lambda: frame_count(workspace) == 1)
        (folder / "slow.jpg").write_bytes(content)
        wait_until(lambda: frame_count(workspace) == 2)
    assert (watching.result().scored, watching.result().unreadable) == (2, {})
    assert all(row["score"] is not None for row in crackscout.list_frames(workspace))


@pytest.fixture(scope="module")
def moving_wall(tmp_path_factory):
    video = film(tmp_path_factory.mktemp("stream") / "wall.avi", wall_of(2400), np.tile(np.arange(0, 1700, 25), 3))
    return f"filesrc location={video} ! avidemux"


def test_rtsp_with_mavlink_gives_placed_frames_and_reconnects(workspace, moving_wall):
    video_port, position_port, pipeline = free_port(), free_port(), f"{moving_wall} ! rtpmp4vpay config-interval=1"
    camera, position = f"rtsp://crew:secret@127.0.0.1:{video_port}/camera", f"mavlink:udpin:127.0.0.1:{position_port}"
    with autopilot(position_port), in_background(crackscout.record, workspace, camera, position=position):
        for _ in range(2):
            with rtsp_camera(video_port, pipeline):
                before = frame_count(workspace)
                wait_until(lambda: frame_count(workspace) >= before + 3)  # noqa: B023
    rows = sorted(crackscout.list_frames(workspace), key=lambda row: row["captured_at"])
    assert "secret" not in json.dumps(rows)
    assert [rows[-1][name] for name in ("lat", "relative_alt_m", "yaw_deg", "pitch_deg")] == pytest.approx(
        [47, 12, 120, -45], abs=0.01
    )
    assert rows[-1]["lon"] > rows[2]["lon"] > 8


def test_a_gstreamer_pipeline_is_a_camera(workspace):
    if not shutil.which("gst-launch-1.0"):
        pytest.skip("GStreamer is not installed")
    with in_background(
        crackscout.record, workspace, "gst:videotestsrc is-live=true ! video/x-raw,width=320,height=240"
    ):
        wait_until(lambda: frame_count(workspace))
    assert {(row["width"], row["path"].partition("/")[0]) for row in crackscout.list_frames(workspace)} == {
        (320, "GStreamer")
    }


def test_nmea_is_heard_from_a_receiver_and_goes_stale():
    with (
        socket.create_server(("127.0.0.1", 0)) as receiver,
        PositionFeed(f"nmea:socket://127.0.0.1:{receiver.getsockname()[1]}") as feed,
    ):
        for lat in (4730.0, 4745.0):  # the second time after a break
            with receiver.accept()[0] as line:
                sentence = f"\xff\r\n$GPGGA,120000,{lat},N,00815.0,E,1,06,1.7,47.5,M,46.0,M,,\r\n".encode("latin-1")
                expected = {"lat": 47 + lat % 100 / 60, "lon": 8.25, "alt_m": 47.5}
                wait_until(lambda: line.sendall(sentence) or feed.at(time.monotonic()) == expected)  # noqa: B023
        assert feed.at(time.monotonic() + 3) == {}


def test_thinning_is_even_and_counted():
    dropper, admitted = FrameDropper(), []
    for number in range(3000):
        if dropper.admits(number / 30):
            admitted.append(number)
            dropper.note_work(0.1 + 0.02 * (-1) ** len(admitted))
    assert set(np.diff(admitted[100:])) == {3, 4}
    assert dropper.dropped == 3000 - len(admitted)


def test_a_quota_frees_the_delivered_and_then_duplicates_and_nothing_else(scanned):
    rows = list(crackscout.list_frames(scanned))
    delivered, labelled, *_ = (row["id"] for row in rows if row["status"] == "candidate")
    urgent, *repeats = (row["id"] for row in rows if row["status"] == "duplicate")
    deliveries.set_station(scanned, "station")
    for frame_id in (delivered, labelled):
        deliveries.record_receipt(scanned, "original", frame_id, frame_id, ("e", 1), None)
    crackscout.save_label(scanned, crackscout.resolve_frame(scanned, labelled), Label(route="box"))
    crackscout.tag_frames(scanned, [crackscout.resolve_frame(scanned, urgent)], {"urgent": "yes"})

    def freed():
        return {row["id"] for row in rows if not copy_path(scanned, row["id"]).exists()}

    assert quota.make_room(scanned, quota.bytes_over(scanned, 1, 0) - 10, 0)
    assert freed() == {delivered}
    assert not quota.make_room(scanned, 1, 0)
    assert freed() == {delivered, *repeats} == set(scanned.column("select id from frames where storage = 'none'"))


@posix_only
def test_onboard_stops_capturing_when_full_and_goes_on_once_it_has_delivered(workspace, card, tmp_path, monkeypatch):
    config, port, device = tmp_path / "onboard.toml", free_port(), crackscout.Workspace(tmp_path / "device")
    crackscout.enrol(workspace, "drone", tmp_path / "drone.enrolment", [f"127.0.0.1:{port}"])
    config.write_text(
        f"source = '{card}'\nworkspace = 'device'\nenrolment = 'drone.enrolment'\nsite = 'Pier'\n"
        "quota_gb = 0.0011\nleast_free_gb = 0\n[tags]\nstandoff_m = 3\n[inference]\npasses = 4"
    )
    faults = [
        check
        for line in run("doctor", config, "--json", check=False).stdout.splitlines()
        if not (check := json.loads(line))["ok"]
    ]
    assert [(fault["name"], "join FILE" in fault["remedy"]) for fault in faults] == [("link", True)]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0crackscout-test-{port}")
        systemd.settimeout(PATIENCE_S)
        monkeypatch.setenv("NOTIFY_SOCKET", f"@crackscout-test-{port}")
        with running("onboard", config) as service:
            assert [systemd.recv(999), systemd.recv(999)] == [b"READY=1", b"WATCHDOG=1"]
            wait_until(lambda: b"quota is full" in systemd.recv(999))
            assert 0 < frame_count(device) < 14
            with crackscout.Station(workspace, listen=f"127.0.0.1:{port}"):
                wait_until(lambda: frame_count(workspace) == 14)
                assert list_devices(workspace)[0]["health"]["thinned"] == 0
                assert run("doctor", config).stdout.count("ok ") == 6
                service.send_signal(signal.SIGTERM)
                assert service.wait(PATIENCE_S) == 0
    assert {row["tags"]["standoff_m"] for row in crackscout.list_frames(workspace)} == {"3"}


def kill_again_and_again(folder, pictures, kills, seed=0):
    """Returns the workspace, after checking at each kill that all that was stored is still whole."""
    (incoming := folder / "incoming").mkdir()
    (folder / "onboard.toml").write_text("source = 'incoming'\nworkspace = 'device'\nleast_free_gb = 0")
    workspace, rng, stored, arrived = crackscout.Workspace(folder / "device"), random.Random(seed), set(), 0
    for _ in range(kills):
        while arrived < len(stored) + 25:  # so that it is always busy
            arrived += 1
            (incoming / f"{arrived:05}.jpg").write_bytes(rng.choice(pictures).read_bytes() + str(arrived).encode())
        with running("onboard", folder / "onboard.toml"):
            if rng.random() < 0.85:  # otherwise it is killed while it starts
                wait_until(lambda: frame_count(workspace) > len(stored))  # noqa: B023
            time.sleep(rng.uniform(0, 0.4))
        now = set(workspace.column("select id from frames"))
        assert now >= stored
        assert all(sha256(copy_path(workspace, frame_id).read_bytes()) == frame_id for frame_id in now - stored)
        assert (workspace.value("pragma integrity_check"), workspace.column("pragma foreign_key_check")) == ("ok", [])
        stored = now
    with running("onboard", folder / "onboard.toml"):
        wait_until(lambda: frame_count(workspace) == arrived and not crackscout.status(workspace)["unscored"])
    return workspace


def test_kills_at_random_moments_lose_no_stored_frame(flight, tmp_path):
    workspace = kill_again_and_again(tmp_path, [frame.path for frame in flight], 3)
    assert all(check.ok for check in crackscout.diagnose(workspace))
