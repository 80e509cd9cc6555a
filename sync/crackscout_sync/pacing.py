"""How much may be on its way at once. No I/O and no clock of its own."""

from collections import deque
from collections.abc import Hashable
from typing import NamedTuple

from crackscout_sync.limits import MAX_CHUNK_BYTES

SMALLEST_WINDOW, LARGEST_WINDOW = 16 << 10, 4 << 20
_SMALLEST_CHUNK = 4 << 10  # or headers would take a tenth of the link
_QUEUE_DELAY_S = 0.5  # enough queued to keep the link busy, and so little that a new card need not wait


class _Sent(NamedTuple):
    key: Hashable
    size: int
    at: float


class SendWindow:
    """Grows while answers come as fast as on an empty link, and shrinks when they queue."""

    def __init__(self, bytes_per_second: float | None = None) -> None:
        self.size = SMALLEST_WINDOW
        self.in_flight = 0
        self._sent: deque[_Sent] = deque()
        self._quickest_s = float("inf")
        self._rate_limit, self._next_send_at = bytes_per_second, 0.0

    @property
    def chunk_bytes(self) -> int:
        return min(
            max(self.size // 8, _SMALLEST_CHUNK), MAX_CHUNK_BYTES, max(1024, int(self._rate_limit or self.size) // 4)
        )

    def has_room(self, now: float) -> bool:
        return self.in_flight + self.chunk_bytes <= self.size and now >= self._next_send_at

    def sent(self, key: Hashable, size: int, now: float) -> None:
        self._sent.append(_Sent(key, size, now))
        self.in_flight += size
        if self._rate_limit:
            self._next_send_at = max(self._next_send_at, now - 0.1) + size / self._rate_limit

    def answered(self, key: Hashable, now: float) -> int | None:
        """Returns the size of what was answered, or None if something before it was lost."""
        if not self._sent or self._sent[0].key != key:
            return None
        _, size, sent_at = self._sent.popleft()
        self.in_flight -= size
        self._quickest_s = min(self._quickest_s, now - sent_at)
        change = size // 2 if now - sent_at < self._quickest_s + _QUEUE_DELAY_S else -size // 4
        self.size = min(max(self.size + change, SMALLEST_WINDOW), LARGEST_WINDOW)
        return size

    @property
    def is_empty(self) -> bool:
        return not self._sent
