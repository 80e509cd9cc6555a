"""Waiting between attempts to reach a broker."""

import logging
import random
import threading

from crackscout_edge.system.errors import LinkError

_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.1, 10.0
_log = logging.getLogger(__name__)


class Backoff:
    def __init__(self, stop: threading.Event) -> None:
        self._stop, self._last_reason = stop, ""
        self.failures = 0

    def succeeded(self) -> None:
        self.failures, self._last_reason = 0, ""

    def failed(self, error: LinkError) -> None:
        if str(error) != self._last_reason:
            _log.warning("No link, and trying again: %s.", error)
        self.failures, self._last_reason = self.failures + 1, str(error)
        # Jitter keeps a fleet from returning all at once.
        self._stop.wait(min(_FIRST_WAIT_S * 2 ** min(self.failures, 10), _LONGEST_WAIT_S) * random.uniform(0.5, 1))
