"""A device's side of the conversation. It is fed messages and a clock, and knows no transport."""

import secrets
import shutil
import time
from collections import Counter
from collections.abc import Iterator

from crackscout_edge.system.errors import LinkError
from crackscout_edge.workspace import deliveries
from crackscout_edge.workspace.bundles import current_bundle_ids
from crackscout_edge.workspace.workspace import Workspace
from crackscout_sync import store
from crackscout_sync.enrolment import Enrolment
from crackscout_sync.installer import Installer
from crackscout_sync.limits import MAX_LIST_LENGTH
from crackscout_sync.messages import Ack, DeviceReport, Envelope, Fetch, Hello, Piece, Welcome
from crackscout_sync.outbox import Outbox
from crackscout_sync.pacing import SendWindow
from crackscout_sync.uploader import Uploader

_HELLO_EVERY_S, _FIRST_HELLO_EVERY_S = 5.0, 1.5
_SILENCE_S = 15.0
_COUNTING_SHARE = 0.02  # of the time during a transfer, which matters only in a huge workspace


def hello(workspace: Workspace, backlog: store.Backlog, session: str, *, with_receipts: bool) -> Hello:
    """Returns the message that opens a session, and that then tells the station how this device is doing."""
    report = DeviceReport(
        models=current_bundle_ids(workspace),
        assigned=store.obeyed_assignments(workspace),
        waiting_items=sum(backlog.items.values()),
        waiting_bytes=backlog.size_bytes,
        free_bytes=shutil.disk_usage(workspace.root).free,
        health=store.health(workspace),
    )
    receipts = list(deliveries.highest_receipts(workspace).items()) if with_receipts else []
    return Hello(session=session, report=report, receipts=dict(receipts[: 4 * MAX_LIST_LENGTH]))


def apply_welcome(welcome: Welcome, outbox: Outbox, installer: Installer) -> None:
    """Takes up what the station has lost, what it asks for, and the bundles that it assigns."""
    if welcome.lost:
        deliveries.mark_lost(outbox.workspace, welcome.lost)
    if welcome.wanted:
        store.add_requests(outbox.workspace, welcome.wanted)
    installer.consider(welcome.assignments)


class DeviceSession:
    """Raises LinkError when anything is lost or late. A new session then resumes from what both sides have stored."""

    def __init__(self, outbox: Outbox, enrolment: Enrolment, now: float) -> None:
        self._outbox, self._id = outbox, secrets.token_hex(8)
        self.installer = Installer(outbox.workspace, enrolment)
        limit = None if outbox.everything else outbox.workspace.settings.sync.kilobytes_per_second
        self._up, self._down = (SendWindow(limit and limit * 1000) for _ in range(2))
        self._uploader: Uploader | None = None
        self._epoch = ""
        self._heard_at, self._hello_due = now, now
        self._unanswered_hellos = 0
        self._fetching: str | None = None
        self._fetch_offset = 0
        self._fetch_size: int | None = None
        self._backlog, self._count_due = store.Backlog({}, 0), now
        self._counted_version: object = None
        self.delivered: Counter[str] = Counter()
        self.acknowledged_bytes = self.fetched_bytes = self.expected_items = 0

    @property
    def is_welcome(self) -> bool:
        return self._uploader is not None

    @property
    def is_idle(self) -> bool:
        return bool(self._uploader and self._uploader.is_idle and self._down.is_empty and not self.installer.wanted)

    @property
    def is_answered(self) -> bool:
        return self._unanswered_hellos == 0 and self._hello_due > 0

    def report_now(self) -> None:
        self._hello_due = 0

    def outgoing(self, now: float) -> Iterator[Envelope]:
        if now - self._heard_at > _SILENCE_S:
            raise LinkError(
                "the link has gone silent" if self.is_welcome else "the broker is up, but the station does not answer"
            )
        if now >= self._hello_due:
            self._hello_due = now + (_HELLO_EVERY_S if self.is_welcome else _FIRST_HELLO_EVERY_S)
            self._unanswered_hellos = self._unanswered_hellos + 1 if self.is_welcome else 1
            self._count_backlog(now)
            yield hello(self._outbox.workspace, self._backlog, self._id, with_receipts=not self.is_welcome), b""
        if self._uploader:
            yield from self._fetches(now)
            while chunk := self._uploader.next_chunk(now):
                yield chunk

    def receive(self, envelope: Envelope, now: float) -> None:
        message, data = envelope
        if message.session != self._id:
            return
        self._heard_at = now
        if isinstance(message, Welcome | Ack) and self._epoch not in ("", message.epoch):
            raise LinkError("the station has restarted")  # perhaps from a backup, so compare receipts again
        if isinstance(message, Welcome):
            self._welcome(message, now)
        elif isinstance(message, Ack) and self._uploader:
            before = self._up.in_flight
            self.delivered[message.item.kind] += self._uploader.answer(message, now)
            self.acknowledged_bytes += before - self._up.in_flight
        elif isinstance(message, Piece):
            if self._down.answered((message.bundle_id, message.offset), now) is None or not self.installer.take(
                message, data
            ):
                raise LinkError("a piece of a bundle was lost or damaged on the way")
            self.fetched_bytes += len(data)
            if message.bundle_id == self._fetching:
                self._fetch_size = message.size

    def close(self) -> None:
        if self._uploader:
            self._uploader.save_count()

    def _count_backlog(self, now: float) -> None:
        version, started = self._outbox.version(), time.thread_time()
        if version != self._counted_version and (now >= self._count_due or self.is_idle):
            self._backlog, self._counted_version = self._outbox.backlog(), version
            self._count_due = now + (time.thread_time() - started) / _COUNTING_SHARE
            self.expected_items = self.delivered.total() + sum(self._backlog.items.values())

    def _welcome(self, welcome: Welcome, now: float) -> None:
        self._unanswered_hellos = max(0, self._unanswered_hellos - 1)
        apply_welcome(welcome, self._outbox, self.installer)
        if self._uploader is None:
            self._epoch, self._hello_due = welcome.epoch, now + _HELLO_EVERY_S
            self._uploader = Uploader(self._outbox, self._id, dict(welcome.partial), self._up)
        self._uploader.reconsider()

    def _fetches(self, now: float) -> Iterator[Envelope]:
        wanted = self.installer.wanted
        if wanted != self._fetching:
            self._fetching, self._fetch_size = wanted, None
            self._fetch_offset = self.installer.held_bytes(wanted) if wanted else 0
        while (
            wanted and self._down.has_room(now) and (self._fetch_size is None or self._fetch_offset < self._fetch_size)
        ):
            length = self._down.chunk_bytes
            self._down.sent((wanted, self._fetch_offset), length, now)
            yield Fetch(session=self._id, bundle_id=wanted, offset=self._fetch_offset, length=length), b""
            self._fetch_offset += length
