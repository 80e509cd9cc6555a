"""A station, its broker and devices as real processes, all on loopback."""

import os
import shutil
import signal
import subprocess
import time
from collections import Counter

import numpy as np

import crackscout
from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.ingest.pixels import encode_jpeg
from crackscout_edge.labels.label import Label
from crackscout_edge.workspace.deliveries import station_of
from crackscout_edge.workspace.frames import copy_path
from crackscout_edge.workspace.revisions import Labelling, save_label
from crackscout_sync import mosquitto
from crackscout_sync.outbox import Outbox
from tests.commands import free_port, is_listening, run, start, wait_until
from tests.sync.proxy import Proxy

MOSQUITTO = shutil.which("mosquitto", path=os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"]))
BROKERS = ("embedded", "mosquitto")


def add_photos(workspace, count, size_bytes, rng, **options):
    """Tiny pictures padded to a photo's size, so that the link is measured and not the model."""
    folder = workspace.root.with_name(f"{workspace.root.name}-card") / rng.bytes(4).hex()
    folder.mkdir(parents=True)
    for number in range(count):
        jpeg = encode_jpeg(rng.integers(100, 200, (48, 48, 3), np.uint8), 80)
        (folder / f"{number}.jpg").write_bytes(jpeg + rng.bytes(size_bytes))
    crackscout.scan(workspace, folder, **options)
    return folder


def label_one(workspace, rng):
    frame_id = rng.choice(workspace.column("select id from frames"))
    box = Annotation(name="crack", xyxy=(0, 0, *rng.uniform(1, 48, 2)))
    save_label(workspace, str(frame_id), Labelling(split="train", label=Label(route="box", annotations=[box])))


def holdings(workspace):
    queries = {
        "card": "select id from frames",
        "original": "select id from frames where storage = 'copy'",
        "revision": "select id from revisions",
        "survey": "select frame_id from surveyed_frames"
        if station_of(workspace)
        else "select frame_id from received_surveys",
    }
    return {(kind, item) for kind, query in queries.items() for item in workspace.column(query)}


def delivered(device):
    return set(device.sql("select kind, item_id from deliveries where refusal is null and receipt is not null"))


def assert_same_content(device, station):
    assert holdings(station) == holdings(device) == delivered(device)
    for frame_id in device.column("select id from frames"):
        assert copy_path(station, frame_id).read_bytes() == copy_path(device, frame_id).read_bytes()
    query = "select content from revisions order by id"
    assert station.column(query) == device.column(query)


class Rig:
    def __init__(self, root, broker):
        self.root, self.broker, self.port = root, broker, free_port()
        self.station = crackscout.Workspace(root / "station")
        self.processes, self._commands, self._proxies = {}, {}, []
        self._log = (root / "log").open("ab")

    def __enter__(self):
        address = f"127.0.0.1:{self.port}"
        if self.broker == "mosquitto":
            folder = mosquitto.write_configuration(self.station, self.port)
            settings = (folder / "mosquitto.conf").read_text()
            (folder / "mosquitto.conf").write_text(
                settings.replace(f"listener {self.port}", f"listener {self.port} 127.0.0.1")
            )
            self.start(
                "broker", lambda: subprocess.Popen([MOSQUITTO, "-c", "mosquitto.conf"], cwd=folder, stderr=self._log)
            )
            wait_until(lambda: is_listening(self.port))
        where = ("--broker", f"mqtts://{address}") if self.broker == "mosquitto" else ("--listen", address)
        self.start("station", lambda: start("station", *where, "-w", self.station.root, log=self._log))
        wait_until(lambda: "The station is ready" in self.log)
        return self

    def __exit__(self, *_):
        for name in self.processes:
            self.kill(name)
        for proxy in self._proxies:
            proxy.close()
        self._log.close()

    @property
    def log(self):
        return (self.root / "log").read_text()

    def start(self, name, command=None):
        self._commands[name] = command or self._commands[name]
        self.processes[name] = self._commands[name]()

    def kill(self, name):
        self.processes[name].kill()
        self.processes[name].wait()

    def proxy(self, bits_per_second=None, round_trip_s=0.0):
        self._proxies.append(Proxy(self.port, bits_per_second, round_trip_s))
        return self._proxies[-1]

    def device(self, name, *ports):
        addresses = [f"127.0.0.1:{port}" for port in ports or [self.port]]
        crackscout.enrol(self.station, name, self.root / f"{name}.json", addresses)
        if mosquitto.refresh_passwords(self.station):
            reloads = self.log.count("Reloading config")
            self.processes["broker"].send_signal(signal.SIGHUP)
            wait_until(lambda: self.log.count("Reloading config") > reloads)
        device = crackscout.Workspace(self.root / name)
        crackscout.join(device, self.root / f"{name}.json")
        return device

    def start_syncing(self, device):
        self.start("device", lambda: start("sync", "-w", device.root, log=self._log))


def survive_faults(rig, count, seed):
    """Cut the link or kill a process `count` times, most of them in mid-transfer. Returns the faults by kind."""
    rng, proxy, faults = np.random.default_rng(seed), rig.proxy(16e6, 0.04), Counter()
    device = rig.device("drone", proxy.port)
    rig.start_syncing(device)
    kinds = ["cut", *rig.processes]
    for number in range(count):
        if Outbox(device).backlog().size_bytes < 2e6:
            add_photos(device, 4, 700_000, rng)
        label_one(device, rng)
        if rng.random() < 0.8:  # otherwise strike at once, into start-up or the handshake
            passed = proxy.bytes_up
            wait_until(lambda passed=passed: proxy.bytes_up > passed + 20_000 or not Outbox(device).owed())
        time.sleep(rng.uniform(0, 0.4))
        kind = kinds[number] if number < len(kinds) else str(rng.choice(kinds))
        proxy.cut() if kind == "cut" else rig.kill(kind)
        assert delivered(device) <= holdings(rig.station), f"after fault {number}, {kind}"
        if kind != "cut":
            rig.start(kind)
        faults[kind] += 1
    label_one(device, rng)  # its arrival shows that the station is up again
    wait_until(lambda: not Outbox(device).owed())
    run("sync", "--all", "-w", device.root)
    assert_same_content(device, rig.station)
    return faults
