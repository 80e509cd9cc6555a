"""Cutting the outbox into chunks. The order is read again between chunks, so a better item overtakes."""

import logging
import time
from collections import deque
from dataclasses import dataclass

from crackscout_edge.system.errors import BadContentError, LinkError
from crackscout_edge.system.files import sha256
from crackscout_sync import store
from crackscout_sync.messages import Ack, Chunk, Envelope, Item
from crackscout_sync.outbox import Outbox
from crackscout_sync.pacing import SendWindow

_QUEUE_LENGTH = 2000
_REREAD_AFTER_S = 0.3
_HEADER_BYTES = 450  # counted, or a run of tiny items would flood a slow link
_COUNT_EVERY_BYTES = 256 << 10
_log = logging.getLogger(__name__)


@dataclass
class _Open:
    item: Item
    digest: str
    content: bytes


def record_answer(outbox: Outbox, ack: Ack) -> bool:
    """Records an acknowledgement, and returns whether the station has settled the item."""
    if ack.receipt is not None and (ack.problem or not _has_changed(outbox, ack)):
        outbox.settle(ack.item, (ack.epoch, ack.receipt), ack.problem)
        if ack.problem:
            _log.warning(
                "The station refused the %s of frame %.12s: %s.", ack.item.kind, ack.item.frame_id, ack.problem
            )
    return ack.receipt is not None


def _has_changed(outbox: Outbox, ack: Ack) -> bool:
    """Whether the item changed while it travelled, and so is still owed."""
    try:
        return ack.item.can_change and sha256(outbox.content_of(ack.item)) != ack.digest
    except BadContentError:
        return False


class Uploader:
    """One session's uploads. `offsets` starts as what the station says it already has."""

    def __init__(self, outbox: Outbox, session: str, offsets: dict[str, int], window: SendWindow) -> None:
        self._outbox, self._session, self._offsets, self._window = outbox, session, offsets, window
        self._queue: deque[Item] = deque()
        self._awaited: set[Item] = set()  # wholly sent, not yet settled
        self._open: _Open | None = None
        self._read_at, self._stale = 0.0, True
        self._read_version: object = None  # the database's, which only others' writes change
        self._outbox_version: object = None
        self._reread_after_s = _REREAD_AFTER_S
        self._allowance, self._uncounted = 0.0, 0

    @property
    def is_idle(self) -> bool:
        return self._window.is_empty and not self._queue and not self._stale and self._read_version == self._version()

    def reconsider(self) -> None:
        """Has the order read again, unless nothing has changed since it last was."""
        self._stale = self._stale or self._outbox_version != self._outbox.version()

    def next_chunk(self, now: float) -> Envelope | None:
        if not self._window.has_room(now) or not (current := self._most_important(now)):
            return None
        size = len(current.content)
        offset = min(self._offsets.get(current.digest, 0), size)
        data = current.content[offset : offset + self._window.chunk_bytes]
        self._offsets[current.digest] = offset + len(data)
        self._window.sent((current.digest, offset), len(data) + _HEADER_BYTES, now)
        self._spend(len(data) + _HEADER_BYTES)
        if offset + len(data) == size:
            self._awaited.add(self._queue.popleft())
            self._stale = self._stale or not self._queue
        return Chunk(session=self._session, item=current.item, digest=current.digest, size=size, offset=offset), data

    def answer(self, ack: Ack, now: float) -> bool:
        """Takes an acknowledgement, and returns whether it delivered an item. Raises if the two sides disagree."""
        size = self._window.answered((ack.digest, ack.offset), now)
        news = ack.item in self._awaited or ack.item in self._queue
        if news and record_answer(self._outbox, ack):
            self._offsets.pop(ack.digest, None)
            if ack.item in self._awaited:
                self._awaited.remove(ack.item)
            else:  # the station had it already
                self._queue.remove(ack.item)
            self._stale = self._stale or not self._queue or ack.item.can_change
        elif ack.problem and ack.receipt is None:
            raise LinkError(f"the station cannot take more now: {ack.problem}")
        if size is None or (ack.receipt is None and ack.have < ack.offset + size - _HEADER_BYTES):
            raise LinkError("a chunk was lost on the way")
        return news and ack.receipt is not None and not ack.problem

    def save_count(self) -> None:
        if self._uncounted:
            store.add_bytes_sent(self._outbox.workspace, self._uncounted)
            self._uncounted = 0

    def _most_important(self, now: float) -> _Open | None:
        changed = self._stale or self._read_version != self._version()
        if changed and (now - self._read_at > self._reread_after_s or (self._stale and not self._queue)):
            self._reread(now)
        while self._queue:
            item = self._queue[0]
            if self._open and self._open.item == item:
                return self._open
            try:
                content = self._outbox.content_of(item)
                self._open = _Open(item, sha256(content) if item.can_change else item.id, content)
            except BadContentError as error:
                _log.warning("Cannot send the %s of frame %.12s: %s.", item.kind, item.frame_id, error)
                self._outbox.settle(self._queue.popleft(), None, str(error))
                self._stale = True
        self._open = None
        return None

    def _reread(self, now: float) -> None:
        self.save_count()
        self._read_at, self._read_version, self._stale = now, self._version(), False
        self._outbox_version, self._allowance = self._outbox.version(), self._outbox.allowance()
        started = time.thread_time()
        owed = self._outbox.owed(_QUEUE_LENGTH + len(self._awaited))
        self._reread_after_s = max(_REREAD_AFTER_S, 10 * (time.thread_time() - started))  # for a huge workspace
        self._queue = deque(item for item in owed if item not in self._awaited)

    def _spend(self, size: int) -> None:
        self._uncounted += size
        if self._allowance > 0 >= self._allowance - size:
            self._stale, self._read_at = True, float("-inf")
        elif self._uncounted > _COUNT_EVERY_BYTES and self._allowance < float("inf"):
            self.save_count()
        self._allowance -= size

    def _version(self) -> object:
        return self._outbox.workspace.data_version()
