"""The device's sync service: one session after another, for as long as it is wanted."""

import logging
import secrets
import threading
import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from crackscout.services.backoff import Backoff
from crackscout.services.scorer import Scorer
from crackscout_edge.system.errors import BadContentError, LinkError
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_edge.workspace import deliveries
from crackscout_edge.workspace.workspace import Workspace
from crackscout_sync import courier, store
from crackscout_sync.addresses import Address
from crackscout_sync.device import DeviceSession, hello
from crackscout_sync.enrolment import Enrolment, enrolment_of
from crackscout_sync.link import Link, Login
from crackscout_sync.messages import DOWN, UP, seal, unseal
from crackscout_sync.outbox import Outbox

_ATTEMPTS_WHEN_ONCE = 5
_NOTE_EVERY_S, _ANSWER_WITHIN_S = 2.0, 8.0
_log = logging.getLogger(__name__)


@dataclass
class SyncReport:
    delivered: Counter[str] = field(default_factory=Counter)  # by kind
    installed: list[str] = field(default_factory=list)
    on_drive: int = 0


def sync(
    workspace: Workspace,
    *,
    once: bool = True,
    everything: bool = False,
    stop: threading.Event | None = None,
    progress: Progress = no_progress,
) -> SyncReport:
    """Sends what is owed and installs new models. With `once` it ends when done, and raises if there is no link."""
    enrolment, stop = enrolment_of(workspace), stop or threading.Event()
    outbox, backoff = _open_outbox(workspace, everything), Backoff(stop)
    with Scorer(workspace) as scorer:
        service = _Service(outbox, enrolment, scorer, stop, progress)
        while not stop.is_set():
            try:
                service.connect_and_talk(backoff, once)
                break
            except LinkError as error:
                if once and (not service.has_been_welcome or backoff.failures >= _ATTEMPTS_WHEN_ONCE):
                    raise LinkError(f"cannot sync: {error}") from error
                backoff.failed(error)
    return service.report


def sync_through_folder(
    workspace: Workspace, folder: Path | str, *, everything: bool = False, progress: Progress = no_progress
) -> SyncReport:
    """Reads the station's answers from a USB drive, then leaves on it what is still owed."""
    enrolment, outbox = enrolment_of(workspace), _open_outbox(workspace, everything)
    delivered, installed = courier.collect_answers(Path(folder), outbox, enrolment)
    with Scorer(workspace) as scorer:
        scorer.wait()
    return SyncReport(+delivered, installed, courier.leave_letters(Path(folder), outbox, enrolment, progress))


def greet_station(workspace: Workspace, enrolment: Enrolment) -> Address:
    """Returns the address where the station itself answers, not only its broker. Nothing is delivered."""
    key, up, down = enrolment.message_key, UP + enrolment.device, DOWN + enrolment.device
    with closing(Link.to_first([Address.parse(text) for text in enrolment.addresses], _login(enrolment))) as link:
        greeting = hello(workspace, Outbox(workspace).backlog(), secrets.token_hex(8), with_receipts=False)
        link.send(up, seal(key, up, (greeting, b"")))
        deadline = time.monotonic() + _ANSWER_WITHIN_S
        while time.monotonic() < deadline:
            for _, sealed in link.receive(0.1):
                unseal(key, down, sealed)
                return link.address
    raise LinkError("the broker is up, but the station does not answer")


def _login(enrolment: Enrolment) -> Login:
    return Login(enrolment.device, enrolment.password, enrolment.certificate, DOWN + enrolment.device)


def _open_outbox(workspace: Workspace, everything: bool) -> Outbox:
    outbox = Outbox(workspace, everything)
    if everything:
        deliveries.retry_refused(workspace)
    return outbox


class _Service:
    def __init__(
        self, outbox: Outbox, enrolment: Enrolment, scorer: Scorer, stop: threading.Event, progress: Progress
    ) -> None:
        self._outbox, self._enrolment, self._scorer = outbox, enrolment, scorer
        self._stop, self._progress = stop, progress
        self._addresses = [Address.parse(text) for text in enrolment.addresses]
        self._changed_at = time.monotonic()  # when the scorer last got new work from this side
        self.report, self.has_been_welcome = SyncReport(), False

    def connect_and_talk(self, backoff: Backoff, once: bool) -> None:
        enrolment = self._enrolment
        with closing(Link.to_first(self._addresses, _login(enrolment))) as link:
            self._addresses.sort(key=lambda address: address != link.address)
            session = DeviceSession(self._outbox, enrolment, time.monotonic())
            try:
                self._talk(link, session, once)
            finally:
                session.close()
                self.report.delivered += session.delivered
                self.report.installed += session.installer.installed
                self.has_been_welcome |= session.is_welcome
                if session.is_welcome and (session.acknowledged_bytes or session.is_idle or session.fetched_bytes):
                    backoff.succeeded()

    def _talk(self, link: Link, session: DeviceSession, once: bool) -> None:
        key, up, down = self._enrolment.message_key, UP + self._enrolment.device, DOWN + self._enrolment.device
        noted_at, noted_bytes, installs = time.monotonic(), 0, 0
        reported_after = None
        while not self._stop.is_set():
            for envelope in session.outgoing(time.monotonic()):
                link.send(up, seal(key, up, envelope))
            for _, sealed in link.receive(0.02 if not session.is_idle else 0.1):
                try:
                    session.receive(unseal(key, down, sealed), time.monotonic())
                except BadContentError as error:
                    _log.warning("Refused a message: %s.", error)
            now = time.monotonic()
            if len(session.installer.installed) > installs:
                installs, self._changed_at = len(session.installer.installed), now
            if session.is_welcome and now - noted_at > _NOTE_EVERY_S:
                self._note(session, (session.acknowledged_bytes - noted_bytes) / (now - noted_at))
                noted_at, noted_bytes = now, session.acknowledged_bytes
            if once and self._scorer.has_caught_up_with(self._changed_at) and session.is_idle:
                # A last hello tells the office that nothing is left, and fetches its last wishes.
                if reported_after != (work_done := (session.delivered.total(), installs)):
                    reported_after = work_done
                    session.report_now()
                elif session.is_answered:
                    self._note(session, 0)
                    return

    def _note(self, session: DeviceSession, bytes_per_second: float) -> None:
        workspace, done = self._outbox.workspace, self.report.delivered.total() + session.delivered.total()
        store.save_station_contact(workspace, 0 if session.is_idle else bytes_per_second)
        self._progress("Sending", done, max(done, session.expected_items + self.report.delivered.total()))
