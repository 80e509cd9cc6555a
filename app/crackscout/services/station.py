"""The station service: a broker, the reception of devices, and scoring and training in the background."""

from __future__ import annotations

import logging
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

from crackscout.phrases import describe_items
from crackscout.services.backoff import Backoff
from crackscout.services.scorer import Scorer
from crackscout.services.training_supervisor import TrainingSupervisor
from crackscout_edge.system.errors import LinkError
from crackscout_edge.system.files import read_text
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_edge.workspace.workspace import Workspace
from crackscout_sync import mosquitto, store
from crackscout_sync.addresses import DEFAULT_PORT, EVERY_INTERFACE, Address
from crackscout_sync.broker import embedded_broker
from crackscout_sync.courier import answer_letters
from crackscout_sync.identity import STATION_LOGIN, Identity
from crackscout_sync.link import Link, Login
from crackscout_sync.messages import DOWN, UP
from crackscout_sync.reception import Reception

_REPORT_EVERY_S = 5.0
_FAST_TRANSFER_GAP_S = 0.3
_log = logging.getLogger(__name__)


class Station:
    """Serves from entering to leaving the `with` block. Given a `broker`, it dials out and embeds none."""

    def __init__(self, workspace: Workspace, *, listen: str | None = None, broker: str | None = None) -> None:
        self._workspace, self._embedded = workspace, broker is None
        self.address = Address.parse(broker or listen or f"{EVERY_INTERFACE}:{DEFAULT_PORT}")
        self.scorer, self.trainer, self.connected = Scorer(workspace), TrainingSupervisor(workspace), threading.Event()
        self._stop, self._parts = threading.Event(), ExitStack()
        self._thread = threading.Thread(target=self._serve, name="reception", daemon=True)

    def __enter__(self) -> Station:
        with ExitStack() as parts:
            if self._embedded:
                self.address = parts.enter_context(embedded_broker(self._workspace, self.address))
            else:
                folder = mosquitto.write_configuration(self._workspace, self.address.port)
                _log.info("Mosquitto's configuration is in %s.", folder)
            store.save_listening_address(self._workspace, str(self.address))
            parts.enter_context(self.scorer)
            parts.enter_context(self.trainer)
            self._thread.start()
            self._parts = parts.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join(60)  # it may be storing an item, or in the middle of a login
        self._parts.close()

    def wait(self) -> None:
        """Waits until the service fails."""
        while self._thread.is_alive():
            self._thread.join(0.5)  # a plain join would not hear Ctrl-C on Windows

    def _serve(self) -> None:
        identity, reception, backoff = Identity.of(self._workspace), Reception(self._workspace), Backoff(self._stop)
        login = Login(STATION_LOGIN, identity.password, read_text(identity.certificate_path), UP + "+")
        while not self._stop.is_set():
            try:
                with closing(Link.to_first([self.address.from_this_machine()], login)) as link:
                    _log.info("The station is ready on %s.", self.address)
                    self.connected.set()
                    backoff.succeeded()
                    self._receive(link, reception)
            except LinkError as error:
                self.connected.clear()
                backoff.failed(error)

    def _receive(self, link: Link, reception: Reception) -> None:
        reported, reported_at = Counter(reception.received), time.monotonic()
        while not self._stop.is_set():
            for topic, sealed in link.receive(0.2):
                device, originals = topic.removeprefix(UP), reception.received["original"]
                if answer := reception.answer_sealed(device, sealed):
                    link.send(DOWN + device, answer)
                if reception.received["original"] > originals:
                    self.scorer.give_way(_FAST_TRANSFER_GAP_S)
            if time.monotonic() - reported_at > _REPORT_EVERY_S and (news := reception.received - reported):
                _log.info("Received %s.", describe_items(news))
                reported, reported_at = Counter(reception.received), time.monotonic()


def receive_through_folder(workspace: Workspace, folder: Path | str, progress: Progress = no_progress) -> Counter[str]:
    """Stores what devices left on a USB drive, answers them on it, and ranks. Returns what arrived, by kind."""
    received = answer_letters(Path(folder), workspace, progress)
    with Scorer(workspace) as scorer:
        scorer.wait()
    return received
