"""A card is safe to format only if formatting it would lose nothing."""

import os
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

import crackscout
from crackscout_edge.pipeline import scan
from crackscout_edge.system.files import sha256
from crackscout_edge.workspace.frames import copy_path
from tests.commands import posix_only, run
from tests.sync.conversation import Conversation, joined
from tests.sync.rig import add_photos, assert_same_content


@pytest.fixture
def sd(workspace, tmp_path):
    """A card of two photos, both scanned."""
    photos = tmp_path / "sd/DCIM/100MEDIA"
    shutil.move(add_photos(workspace, 2, 300_000, np.random.default_rng(0)), photos)
    crackscout.scan(workspace, photos)
    assert crackscout.check_card(workspace, tmp_path / "sd").safe_to_format
    return tmp_path / "sd"


def put(path, content=b"something"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def change_a_byte(path, place=100_000):
    """Its name, size and time stay the same."""
    status, content = path.stat(), bytearray(path.read_bytes())
    content[place] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def test_what_cameras_and_systems_leave_on_a_card_is_no_loss(workspace, sd):
    for name in (
        "MISC/GIS/dji.gis",
        "MISC/FC3582.db",
        "MISC/IDX/idx00",
        "MISC/THM/100/DJI_0001.THM",
        "DCIM/100MEDIA/._0.jpg",
        "DCIM/CANONMSC/M0100.CTG",
        "System Volume Information/IndexerVolumeGuid",
        ".fseventsd/0001",
    ):
        put(sd / name)
    (sd / "LOST.DIR").mkdir()
    assert crackscout.check_card(workspace, sd).safe_to_format


@pytest.mark.parametrize(
    "name",
    [
        ".pier/1.jpg",
        "Thumbs/1.jpg",
        "DCIM/100MEDIA/.1.jpg",
        "DCIM/101MEDIA/1.jpg",
        "DCIM/100MEDIA/Timestamp.MRK",
        "MISC/1.jpg",
        "notes.db",
        "older job/workspace.sqlite",
    ],
)
def test_any_other_file_forbids_it_whichever_folder_of_the_card_is_named(workspace, sd, name):
    put(sd / name)
    for folder in (sd, sd / "DCIM/100MEDIA"):
        report = crackscout.check_card(workspace, folder)
        assert (report.safe_to_format, report.not_kept) == (False, [str(sd / name)])


@posix_only
def test_a_linked_folder_is_not_passed_over(workspace, sd, tmp_path):
    (sd / "more").symlink_to(put(tmp_path / "elsewhere/1.jpg").parent, target_is_directory=True)
    assert crackscout.check_card(workspace, sd).not_kept == [str(sd / "more")]


def test_a_workspace_on_the_card_is_no_copy(sd):
    crackscout.scan(on_card := crackscout.Workspace(sd / "workspace"), sd)
    for folder in (sd, sd / "DCIM"):
        assert not crackscout.check_card(on_card, folder).safe_to_format
    assert "workspace is on" in run("status", "--card", sd, "-w", on_card.root).stdout


def test_a_folder_of_a_mounted_card_stands_for_the_whole_card(workspace, sd, monkeypatch):
    (sd / "DCIM").rename(sd / "Photos")
    put(sd / "Other/1.jpg")
    mount = SimpleNamespace(mountpoint=str(sd), fstype="exfat", opts="rw")
    monkeypatch.setattr("psutil.disk_partitions", lambda all: [mount])
    assert crackscout.check_card(workspace, sd / "Photos").not_kept == [str(sd / "Other/1.jpg")]


def test_another_photo_of_the_same_name_size_and_time_is_neither_safe_nor_skipped(workspace, sd):
    change_a_byte(photo := sd / "DCIM/100MEDIA/0.jpg")
    assert crackscout.check_card(workspace, sd).not_kept == [str(photo)]
    report = crackscout.scan(workspace, sd)
    assert (report.scored, report.seen_before) == (1, 1)
    assert crackscout.check_card(workspace, sd).safe_to_format


def test_a_card_is_known_by_its_content_wherever_it_is_mounted(workspace, sd):
    assert crackscout.check_card(workspace, sd.rename(sd.with_name("sd1"))).safe_to_format


def test_a_rescan_reads_no_photo_whole(workspace, sd, monkeypatch):
    monkeypatch.setattr(scan, "read_photo", lambda path: pytest.fail(f"{path} was read"))
    assert crackscout.scan(workspace, sd).seen_before == 2


@pytest.mark.parametrize("damage", [change_a_byte, os.remove])
@pytest.mark.parametrize("is_checked_first", [True, False])
def test_a_damaged_copy_is_not_safe_until_a_rescan_has_repaired_it(workspace, sd, damage, is_checked_first):
    photo = sd / "DCIM/100MEDIA/0.jpg"
    damage(copy := copy_path(workspace, sha256(photo.read_bytes())))
    if is_checked_first:
        report = crackscout.check_card(workspace, sd)
        assert (report.safe_to_format, report.damaged) == (False, [str(photo)])
    report = crackscout.scan(workspace, sd)
    assert copy.read_bytes() == photo.read_bytes()
    assert report.repaired == [str(photo)]
    assert crackscout.check_card(workspace, sd).safe_to_format


def test_decay_that_the_file_system_never_noticed_is_repaired_once_it_has_been_found(workspace, sd, monkeypatch):
    monkeypatch.setattr("crackscout_edge.workspace.sources.fingerprint", lambda path: "the same")
    crackscout.scan(workspace, sd)
    change_a_byte(copy_path(workspace, sha256((sd / "DCIM/100MEDIA/0.jpg").read_bytes())))
    assert not crackscout.check_card(workspace, sd).safe_to_format
    assert len(crackscout.scan(workspace, sd).repaired) == 1


def test_a_repaired_original_goes_to_the_office_after_all(workspace, sd, tmp_path):
    device = joined(station := crackscout.Workspace(tmp_path / "station"), workspace.root)
    change_a_byte(copy_path(device, sha256((sd / "DCIM/100MEDIA/0.jpg").read_bytes())))
    Conversation(device, station, everything=True).finish()
    crackscout.scan(device, sd)
    Conversation(device, station, everything=True).finish()
    assert_same_content(device, station)
