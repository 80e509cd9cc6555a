"""Real processes and both real brokers."""

import socket
import ssl
from contextlib import closing, suppress

import numpy as np
import pytest

import crackscout
from crackscout_edge.system.errors import CrackscoutError, LinkError
from crackscout_sync.addresses import Address
from crackscout_sync.device import hello
from crackscout_sync.enrolment import enrolment_of
from crackscout_sync.link import Link, Login
from crackscout_sync.messages import DOWN, UP, seal
from crackscout_sync.outbox import Outbox
from tests.commands import free_port, posix_only, run, run_json, wait_until
from tests.sync.rig import BROKERS, MOSQUITTO, Rig, add_photos, assert_same_content, survive_faults


@pytest.fixture(params=BROKERS)
def rig(request, tmp_path):
    if request.param == "mosquitto" and not MOSQUITTO:
        pytest.skip("Mosquitto is not installed")
    with Rig(tmp_path, request.param) as running:
        yield running


def connect(rig, enrolment, **changes):
    login = {"name": enrolment.device, "password": enrolment.password, "topic": DOWN + enrolment.device} | changes
    return closing(Link(Address("127.0.0.1", rig.port), Login(certificate=enrolment.certificate, **login)))


def greet(link, device, name):
    link.send(
        UP + name,
        seal(
            enrolment_of(device).message_key,
            UP + name,
            (hello(device, Outbox(device).backlog(), "0" * 16, with_receipts=False), b""),
        ),
    )


def test_cuts_and_kills_lose_nothing_and_claim_nothing(rig):
    assert len(survive_faults(rig, 6, seed=0)) == len(rig.processes) + 1


def test_strangers_and_devices_out_of_place_are_refused_and_harm_nobody(rig):
    one, other = rig.device("one"), rig.device("other", free_port(), rig.port)  # its first address is dead
    enrolment = enrolment_of(one)
    for wrong in ({"password": "guess"}, {"password": ""}, {"name": "nobody"}, {"name": "other"}, {"name": "station"}):
        with pytest.raises(LinkError, match="refused the login"), connect(rig, enrolment, **wrong):
            pass

    with connect(rig, enrolment) as link:
        greet(link, other, "other")  # even with the other's key, the topic is not this login's
        link.send(UP + "one", b"rubbish")
        greet(link, one, "one")
        wait_until(lambda: link.receive(0.1))
        assert rig.station.column("select name from devices where last_contact") == ["one"]
        assert "Refused a message from 'one': it is not sealed" in rig.log
        with pytest.raises(LinkError, match="cut"):  # noqa: PT012
            link.send(UP + "one", bytes(2_000_000))
            wait_until(lambda: link.receive(0.1))

    add_photos(other, 3, 400_000, np.random.default_rng(0))
    overheard = []
    with suppress(LinkError), connect(rig, enrolment, topic=DOWN + "other") as spy:  # Mosquitto lets it subscribe
        crackscout.sync(other)
        overheard = [message for _ in range(5) for message in spy.receive(0.05)]
    crackscout.sync(other, everything=True)
    assert overheard == []
    assert_same_content(other, rig.station)
    assert not any(secret in rig.log for secret in (enrolment.secret, enrolment.password))


def test_revoking_takes_effect_on_an_open_connection(rig):
    device = rig.device("drone")
    with connect(rig, enrolment_of(device)) as link:
        run("revoke", "drone", "-w", rig.station.root)
        greet(link, device, "drone")
        wait_until(lambda: "Refused 'drone' the topic" in rig.log or "the device is revoked" in rig.log)
    [listed] = run_json("fleet", "-w", rig.station.root)
    assert (listed["revoked"], listed["last_contact"]) == (True, None)


def test_a_failed_connection_says_which_step_failed(workspace, tmp_path):
    device, impostor = crackscout.Workspace(tmp_path / "device"), crackscout.Workspace(tmp_path / "impostor")
    with crackscout.Station(impostor, listen="127.0.0.1:0") as station:
        crackscout.enrol(
            workspace, "drone", tmp_path / "drone.json", [f"127.0.0.1:{free_port()}", str(station.address)]
        )
        crackscout.join(device, tmp_path / "drone.json")
        with pytest.raises(
            LinkError, match=r"the connection failed.*; at .*TLS failed, since the server is not the station"
        ):
            crackscout.sync(device)
        with (
            pytest.raises(CrackscoutError, match="address already in use"),
            crackscout.Station(workspace, listen=str(station.address)),
        ):
            pass
        context = ssl.create_default_context(cafile=impostor.root / "station/tls.crt")
        context.check_hostname = False
        with context.wrap_socket(socket.create_connection(station.address)) as connection:
            assert ssl.cert_time_to_seconds(connection.getpeercert()["notBefore"]) < 0  # a Jetson may boot in 1970


@posix_only
def test_secrets_are_readable_by_their_owner_only(workspace, tmp_path):
    crackscout.enrol(workspace, "drone", tmp_path / "drone.json")
    crackscout.back_up(workspace, tmp_path / "backup.zip")
    secret_files = [*tmp_path.glob("*.*"), *workspace.root.glob("station/*"), *workspace.root.glob("workspace.sqlite*")]
    assert {path.stat().st_mode & 0o077 for path in secret_files} == {0}
