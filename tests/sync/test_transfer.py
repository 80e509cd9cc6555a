import errno
import os
import shutil
import zipfile
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crackscout
from crackscout.services.station import receive_through_folder
from crackscout_edge.pipeline.carry_over import survey_inspection
from crackscout_edge.system.errors import BadContentError, CrackscoutError
from crackscout_edge.system.files import sha256
from crackscout_edge.workspace.frames import copy_path, find_frames
from crackscout_edge.workspace.removal import forget
from crackscout_sync.fleet import list_devices, request_original
from crackscout_sync.outbox import Outbox
from crackscout_sync.pacing import LARGEST_WINDOW, SMALLEST_WINDOW, SendWindow
from crackscout_sync.partials import Partials
from tests.sync.conversation import Conversation, joined
from tests.sync.rig import add_photos, assert_same_content, delivered, holdings, label_one


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def device(workspace, tmp_path):
    return joined(workspace, tmp_path / "device")


def candidates(workspace):
    return [row["id"] for row in crackscout.list_frames(workspace) if row["status"] == "candidate"]


def test_cards_go_first_then_labels_then_originals_by_score(workspace, scanned, rng):
    label_one(scanned, rng)
    talk = Conversation(joined(workspace, scanned.root), workspace).finish()
    assert list(dict.fromkeys(chunk.item.kind for chunk, _ in talk.chunks)) == ["card", "revision", "original"]
    assert talk.order("original")[1 : 1 + len(candidates(scanned))] == candidates(scanned)
    assert {row["delivered"] for row in crackscout.list_frames(scanned) if row["status"] == "duplicate"} == {"card"}
    assert Counter(crackscout.status(scanned)["delivered"]) == Counter(
        row["delivered"] for row in crackscout.list_frames(scanned)
    )
    assert list_devices(workspace)[0]["free_bytes"] > 0
    Conversation(scanned, workspace, everything=True).finish()
    assert_same_content(scanned, workspace)


def test_a_better_item_overtakes_and_the_overtaken_one_resumes(workspace, device, rng):
    add_photos(device, 1, 3_000_000, rng)
    talk = Conversation(device, workspace)
    while not talk.order("original"):
        talk.step()
    other_process = crackscout.Workspace(device.root)
    add_photos(other_process, 1, 50_000, rng)
    [large], [urgent] = talk.order("original"), other_process.column("select id from frames where size_bytes < 1e5")
    request_original(other_process, urgent)
    talk.finish()
    assert [chunk.item.id for chunk, _ in talk.chunks][-1] == large
    assert sum(size for chunk, size in talk.chunks if chunk.digest == large) == copy_path(device, large).stat().st_size


def test_a_cut_costs_at_most_one_window(workspace, device, rng):
    add_photos(device, 1, 2_000_000, rng)
    talk = Conversation(device, workspace)
    for _ in range(7):
        talk.step()
    before = len(talk.chunks)
    talk.step(up=lambda _: [])
    lost = sum(size for _, size in talk.chunks[before:])
    talk.cut()
    talk.finish()
    assert (
        sum(size for chunk, size in talk.chunks if chunk.item.kind == "original")
        == device.value("select size_bytes from frames") + lost
    )
    assert_same_content(device, workspace)


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("pair"), np.random.default_rng(1)
    station = crackscout.Workspace(root / "station")
    device = joined(station, root / "device")
    add_photos(device, 3, 40_000, rng)
    label_one(device, rng)
    Conversation(device, station)  # makes the station's keys
    for each in (station, device):
        each.sql("pragma wal_checkpoint(truncate)")
    return root


@settings(max_examples=25)
@given(st.lists(st.sampled_from(["pass", "pass", "pass", "lose", "repeat", "garble", "restart"]), max_size=60))
def test_whatever_the_link_does_all_arrives_and_nothing_is_claimed_early(loaded, tmp_path_factory, mishaps):
    root = shutil.copytree(loaded, tmp_path_factory.mktemp("copy") / "pair")
    device, station = crackscout.Workspace(root / "device"), crackscout.Workspace(root / "station")
    talk, mishaps = Conversation(device, station, everything=True), list(mishaps)

    def link(envelope):
        mishap, (message, data) = mishaps.pop() if mishaps else "pass", envelope
        if mishap == "restart":
            talk.reception = type(talk.reception)(station)
        garbled = message, data[::-1] if message.type == "chunk" else data
        return {"lose": [], "repeat": [envelope] * 2, "garble": [garbled]}.get(mishap, [envelope])

    while mishaps:
        talk.step(link, link)
        assert delivered(device) <= holdings(station)
    talk.finish()
    assert_same_content(device, station)


@given(st.binary(min_size=1, max_size=60), st.lists(st.tuples(st.integers(0, 70), st.integers(0, 30)), max_size=20))
def test_a_partial_file_only_ever_grows_by_the_right_bytes(tmp_path_factory, content, pieces):
    partials, digest, held = Partials(tmp_path_factory.mktemp("partials")), sha256(content), 0
    for offset, length in pieces:
        have, whole = partials.add(digest, len(content), offset, content[offset : offset + length])
        held = min(len(content), max(held, offset + length)) if offset <= held else held
        assert (have, whole) == (held, content if held == len(content) else None)
        if whole:
            break


@given(st.lists(st.floats(0.001, 5), max_size=80))
def test_the_window_stays_in_bounds_and_never_stalls(delays):
    window, now = SendWindow(), 0.0
    for number, delay in enumerate(delays):
        assert window.has_room(now)
        window.sent(number, window.chunk_bytes, now)
        now += delay
        assert window.answered(number, now)
        assert SMALLEST_WINDOW <= window.size <= LARGEST_WINDOW


def test_cards_only_still_honours_a_request_from_the_office(workspace, tmp_path, rng):
    device = joined(workspace, tmp_path / "device", settings="[sync]\noriginals_per_inspection = 0")
    add_photos(device, 3, 1000, rng)
    talk = Conversation(device, workspace).finish()
    assert (len(talk.order("card")), talk.order("original")) == (3, [])
    wanted = request_original(workspace, talk.order("card")[2][:10])
    assert talk.finish().order("original") == [wanted]


def test_top_n_is_not_refilled_and_never_holds_back_a_findings_best_view(workspace, scanned):
    device = joined(workspace, scanned.root, settings="[sync]\noriginals_per_inspection = 2")
    assert Conversation(device, workspace).finish().finish().order("original") == candidates(device)[:2]
    best_views = {finding.best_view.frame_id for finding in survey_inspection(device, 1).findings}
    Conversation(device, workspace).finish()
    assert {item for kind, item in delivered(device) if kind == "original"} == best_views | set(candidates(device)[:2])
    assert len(best_views) > 2


def test_the_daily_budget_holds_across_runs_and_the_rate_limit_within_one(workspace, tmp_path, rng):
    device = joined(
        workspace, tmp_path / "device", settings="[sync]\nmegabytes_per_day = 0.5\nkilobytes_per_second = 20"
    )
    add_photos(device, 5, 200_000, rng)
    talk = Conversation(device, workspace).finish()
    assert sum(size for _, size in talk.chunks) == pytest.approx(5e5, rel=0.12)
    assert talk.now > 0.95 * sum(size for _, size in talk.chunks) / 20_000
    assert Conversation(device, workspace).finish().chunks == []
    assert crackscout.status(device)["sync"]["daily_budget_spent"]


def test_a_full_disk_acknowledges_nothing(workspace, device, rng, monkeypatch):
    add_photos(device, 2, 30_000, rng)
    talk = Conversation(device, workspace)

    def no_space(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", no_space)
        for _ in range(12):
            talk.step()
    assert "No space left" in talk.errors[0]
    assert {kind for kind, _ in delivered(device) | holdings(workspace)} == {"card"}
    talk.finish()
    assert_same_content(device, workspace)


def test_a_station_restored_from_an_old_backup_is_sent_just_what_it_lacks(workspace, device, rng, tmp_path):
    add_photos(device, 2, 1000, rng)
    talk = Conversation(device, workspace).finish()
    crackscout.back_up(workspace, tmp_path / "backup.zip")
    add_photos(device, 3, 1000, rng)
    label_one(device, rng)
    talk.finish()
    restored = crackscout.restore(tmp_path / "backup.zip", tmp_path / "restored")
    talk.reception, talk.chunks = type(talk.reception)(restored), []
    assert len(talk.finish().order("original")) == 3
    assert_same_content(device, restored)


def test_a_damaged_backup_restores_nothing_and_a_good_one_replaces_nothing(scanned, tmp_path):
    crackscout.back_up(scanned, tmp_path / "backup.zip")
    with pytest.raises(CrackscoutError, match="not empty"):
        crackscout.restore(tmp_path / "backup.zip", scanned.root)
    with zipfile.ZipFile(tmp_path / "backup.zip") as archive:
        place = (
            next(member for member in archive.infolist() if member.filename.startswith("frames")).header_offset + 999
        )
    content = bytearray((tmp_path / "backup.zip").read_bytes())
    content[place] ^= 1
    (tmp_path / "backup.zip").write_bytes(content)
    with pytest.raises(BadContentError, match="damaged"):
        crackscout.restore(tmp_path / "backup.zip", tmp_path / "restored")
    assert list(tmp_path.glob("restored*")) == []


def test_a_forgotten_inspection_is_not_received_again(workspace, device, rng):
    add_photos(device, 2, 1000, rng)
    Conversation(device, workspace).finish()
    forget(workspace, 1)
    crackscout.tag_frames(device, find_frames(device), {"element": "pier 1"})
    Conversation(device, workspace).finish()
    assert holdings(workspace) == set()
    assert Outbox(device).refusals() == {"the office has removed this frame on purpose": 2}


def test_tags_and_verdicts_reach_the_office(workspace, scanned):
    device = joined(workspace, scanned.root)
    Conversation(device, workspace).finish()
    crackscout.tag_frames(device, find_frames(device), {"element": "pier 1"})
    row = crackscout.list_findings(device)[0]
    crackscout.review(device, crackscout.find_finding(device, row["id"])[1], state="confirmed", note="damp")
    Conversation(device, workspace).finish()
    [seen] = [found for found in crackscout.list_findings(workspace) if found["state"] == "confirmed"]
    assert (seen["id"], seen["note"], seen["element"]) == (row["id"], "damp", "pier 1")
    assert seen["length"] == pytest.approx(row["length"], rel=0.05)


def test_a_tag_corrected_while_its_card_travels_still_arrives(workspace, device, rng, tmp_path):
    add_photos(device, 1, 1000, rng)
    for element in ("pier 1", "pier 2"):
        crackscout.tag_frames(device, find_frames(device), {"element": element})
        crackscout.sync_through_folder(device, tmp_path)
        receive_through_folder(workspace, tmp_path)
    assert [row["tags"] for row in crackscout.list_frames(workspace)] == [{"element": "pier 2"}]


def test_a_usb_drive_carries_the_same_exchange(workspace, device, rng, tmp_path):
    drive = tmp_path / "drive"
    drive.mkdir()
    add_photos(device, 3, 600_000, rng, site="Secret Viaduct")
    label_one(device, rng)
    assert crackscout.sync_through_folder(device, drive).on_drive == 10
    assert delivered(device) == set()
    assert not any(b"Viaduct" in letter.read_bytes() for letter in drive.rglob("*.letter"))
    damaged = max(drive.rglob("3-*.letter"))
    damaged.write_bytes(damaged.read_bytes()[:400_000])
    assert receive_through_folder(workspace, drive) == {"card": 3, "revision": 1, "original": 2, "survey": 3}
    assert crackscout.sync_through_folder(device, drive).on_drive == 1
    receive_through_folder(workspace, drive)
    assert crackscout.sync_through_folder(device, drive).on_drive == 0
    assert_same_content(device, workspace)


@pytest.mark.parametrize(("bits_per_second", "round_trip_s"), [(1e6, 0.3), (64e3, 0.3), (2e7, 0.1), (1e6, 1.2)])
def test_the_window_fills_a_link_without_a_long_queue(bits_per_second, round_trip_s):
    window, now, free_at, answers, busy_s, longest_queue_s = SendWindow(), 0.0, 0.0, [], 0.0, 0.0
    while now < 120:
        while window.has_room(now):
            sending_s = 8 * window.chunk_bytes / bits_per_second
            longest_queue_s, free_at, busy_s = (
                max(longest_queue_s, free_at - now),
                max(free_at, now) + sending_s,
                busy_s + sending_s,
            )
            window.sent(free_at, window.chunk_bytes, now)
            answers.append(free_at)
        now = answers[0] + round_trip_s
        window.answered(answers.pop(0), now)
    assert busy_s / free_at > 0.9
    assert longest_queue_s < 2
