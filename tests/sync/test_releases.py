from importlib.util import find_spec

import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

import crackscout
from crackscout.services.station import receive_through_folder
from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.workspace import bundles
from crackscout_models.families import current_bundle_id
from crackscout_sync.assignments import Assignment, sign
from crackscout_sync.fleet import pin
from crackscout_sync.messages import Piece, Welcome
from tests.sync.conversation import Conversation, joined
from tests.sync.rig import add_photos, assert_same_content, label_one


@pytest.fixture
def publish(workspace, seed):
    def publish(release, graphs=None):
        lineage = {"release": release, "parent": current_bundle_id(workspace, "bridge")}
        bundle = Bundle.pack(seed.manifest.model_copy(update=lineage), seed.graphs | (graphs or {}), seed.arrays)
        bundles.add_bundle(workspace, bundle)
        bundles.activate(workspace, bundle.id)
        return bundle.id

    return publish


@pytest.fixture
def device(workspace, tmp_path):
    device = joined(workspace, tmp_path / "device")
    current_bundle_id(device, "bridge")
    return device


def model_after_sync(device, station):
    Conversation(device, station).finish()
    return current_bundle_id(device, "bridge")


def test_a_device_gets_the_current_release_and_follows_pins_and_rollbacks(workspace, device, publish, seed):
    first, second = publish(1), publish(2)
    assert model_after_sync(device, workspace) == second
    assert not bundles.has_bundle(device, first)
    crackscout.roll_back(workspace, "bridge")
    assert model_after_sync(device, workspace) == first
    pin(workspace, "drone", seed.id)
    assert model_after_sync(device, workspace) == seed.id
    pin(workspace, "drone", None)
    assert model_after_sync(device, workspace) == first
    assert list(device.root.glob(f"bundles/{first}*")) == [bundles.bundle_path(device, first)]  # no checkpoint


def test_a_download_resumes(workspace, device, publish):
    bundle_id, talk, pieces = publish(1), Conversation(device, workspace), []

    def count(envelope):
        pieces.append(len(envelope[1]))
        return [envelope]

    while current_bundle_id(device, "bridge") != bundle_id:
        for _ in range(6):
            talk.step(down=count)
        talk.cut()
    assert sum(pieces) == bundles.bundle_path(workspace, bundle_id).stat().st_size


def test_a_bundle_that_does_not_run_leaves_the_last_good_one(workspace, device, publish, seed, caplog):
    publish(1, {"region.onnx": seed.graphs["cells.onnx"]})
    assert model_after_sync(device, workspace) == seed.id
    assert "kept the current model" in caplog.text


def test_an_altered_bundle_is_never_parsed(workspace, device, publish, seed, caplog, monkeypatch):
    publish(1)
    talk = Conversation(device, workspace)
    monkeypatch.setattr(Bundle, "parse", lambda _: pytest.fail("it was parsed"))
    while not talk.errors:
        talk.step(down=lambda envelope: [(envelope[0], envelope[1][::-1] if isinstance(envelope[0], Piece) else b"")])
    assert "not the file that the station signed" in caplog.text
    assert current_bundle_id(device, "bridge") == seed.id


def test_forged_misdirected_and_replayed_assignments_are_refused(workspace, device, publish, seed, caplog, tmp_path):
    old, overheard = publish(1), []
    for listener in (device, joined(workspace, tmp_path / "other", "other")):
        Conversation(listener, workspace).step(down=lambda envelope: overheard.extend(envelope[0].assignments) or [])
    model_after_sync(device, workspace)
    new = publish(2)
    model_after_sync(device, workspace)
    forged = sign(Assignment(device="drone", family="bridge", bundle_id=old, sequence=99), Ed25519PrivateKey.generate())

    def inject(envelope):
        assert isinstance(envelope[0], Welcome)
        return [(envelope[0].model_copy(update={"assignments": [*overheard, forged]}), b"")]

    Conversation(device, workspace).step(down=inject)
    assert current_bundle_id(device, "bridge") == new
    for reason in ("replays an older", "meant for another device", "did not sign"):
        assert reason in caplog.text


def test_an_office_passes_frames_up_and_the_trainers_bundles_down(workspace, publish, tmp_path):
    office, rng = joined(workspace, tmp_path / "office", "office"), np.random.default_rng(0)
    device = joined(office, tmp_path / "device")
    add_photos(device, 2, 1000, rng)
    label_one(device, rng)
    release = publish(1)
    Conversation(device, office).finish()
    assert model_after_sync(office, workspace) == model_after_sync(device, office) == release
    Conversation(office, workspace, everything=True).finish()
    assert_same_content(office, workspace)
    assert [each.value("select hops from revisions") for each in (device, office, workspace)] == [0, 1, 2]
    with pytest.raises(CrackscoutError, match="train it there" if find_spec("torch") else "trainer"):
        crackscout.train(office)


def test_a_bundle_travels_by_usb_drive(workspace, device, publish, tmp_path):
    release = publish(1)
    crackscout.sync_through_folder(device, tmp_path)
    receive_through_folder(workspace, tmp_path)
    assert crackscout.sync_through_folder(device, tmp_path).installed == [release]


def test_a_bundle_that_is_damaged_on_the_device_is_fetched_again(workspace, device, publish):
    first = publish(1)
    model_after_sync(device, workspace)
    publish(2)
    model_after_sync(device, workspace)
    bundles.bundle_path(device, first).write_bytes(b"worn out")
    crackscout.roll_back(workspace, "bridge")
    assert model_after_sync(device, workspace) == bundles.load_bundle(device, first).id
