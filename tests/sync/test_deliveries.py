"""What counts as delivered, and to whom."""

import re

import numpy as np

import crackscout
from crackscout_edge.pipeline.memory_card import check_card
from crackscout_edge.workspace import quota
from crackscout_edge.workspace.removal import what_would_go
from crackscout_sync import store
from crackscout_sync.outbox import Outbox
from tests.counting import statements_of
from tests.sync.conversation import Conversation, joined
from tests.sync.rig import add_photos, assert_same_content, holdings, label_one


def originals_at_office(device, card):
    """The count, as each part of the program gives it."""
    rows = list(crackscout.list_frames(device))
    return {
        sum(row["delivered"] == "original" for row in rows),
        sum(crackscout.frame_details(device, row["id"]).delivered == "original" for row in rows),
        crackscout.status(device)["delivered"]["original"],
        check_card(device, card).at_office,
        len(rows) - what_would_go(device, 1)["not_sent_on"],
    }


def test_what_an_earlier_station_received_is_not_delivered_to_the_next(workspace, tmp_path):
    device = joined(workspace, tmp_path / "device")
    card = add_photos(device, 2, 1000, np.random.default_rng(0))
    Conversation(device, workspace, everything=True).finish()
    assert originals_at_office(device, card) == {2}
    joined(crackscout.Workspace(tmp_path / "other"), device.root)
    assert originals_at_office(device, card) == {0}
    quota.make_room(device, 1, 0)
    assert Outbox(device, everything=True).backlog().items == {"card": 2, "original": 2}


def restored_after_sync_all(station, device, tmp_path):
    crackscout.back_up(station, tmp_path / "backup.zip")
    Conversation(device, station, everything=True).finish()
    return crackscout.restore(tmp_path / "backup.zip", tmp_path / "restored")


def test_a_default_sync_gives_a_restored_station_all_that_it_once_had(workspace, scanned, tmp_path):
    device = joined(workspace, scanned.root, settings="[sync]\noriginals_per_inspection = 1")
    label_one(device, np.random.default_rng(0))
    restored = restored_after_sync_all(workspace, device, tmp_path)
    talk = Conversation(device, restored)
    talk.step()
    assert crackscout.status(device)["delivered"] == {"none": 14, "card": 0, "original": 0}
    assert not quota.make_room(device, 1, 0)  # not even a duplicate goes while it is owed
    talk.finish()
    assert holdings(restored) == holdings(workspace)
    assert_same_content(device, restored)


def test_an_original_that_both_sides_have_lost_is_reported(workspace, tmp_path):
    device = joined(workspace, tmp_path / "device")
    add_photos(device, 2, 1000, np.random.default_rng(0))
    restored = restored_after_sync_all(workspace, device, tmp_path)
    quota.make_room(device, 1, 0)
    Conversation(device, restored).finish()
    assert [("restored" in reason, count) for reason, count in Outbox(device).refusals().items()] == [(True, 2)]


def test_an_idle_session_neither_counts_its_outbox_nor_writes(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(store, "timestamp_now", lambda: "2026-06-30T12:00:00+00:00")
    device = joined(workspace, tmp_path / "device")
    add_photos(device, 2, 1000, np.random.default_rng(0))
    talk = Conversation(device, workspace).finish()

    def wait(hellos):
        for _ in range(10 * hellos):
            talk.step()
            store.save_station_contact(device, 0)

    wait(2)
    changes = device.change_count(), workspace.change_count()
    with statements_of(device) as statements:
        wait(4)
    assert not [text for text in statements if "from frames" in text]
    assert (device.change_count(), workspace.change_count()) == changes

    label_one(device, np.random.default_rng(0))
    wait(2)
    assert workspace.value("select count(*) from revisions") == 1
    assert store.devices(workspace)[0].report.waiting_items == 0


def test_the_outbox_is_counted_without_reading_the_whole_of_a_table(workspace, scanned):
    device = joined(workspace, scanned.root)
    with statements_of(device) as statements:
        assert Outbox(device).backlog().items["card"] == 14
    plan = [step for *_, step in device.sql(f"explain query plan {statements[-1]}")]
    steps = [step for step in plan if re.match(r"(SCAN|SEARCH) (frames|deliveries)\b", step)]
    assert steps
    assert not [step for step in steps if "INDEX" not in step and "PRIMARY KEY" not in step]
