"""Passing over pictures evenly when a stream is faster than the work on it."""

_HEADROOM = 1.25
_MEMORY = 0.05  # the weight of the newest timing


class FrameDropper:
    """A full queue would drop pictures in bursts, and a burst is a stretch of road that nobody sees."""

    def __init__(self) -> None:
        self._work_s = self._due = 0.0
        self.dropped = 0

    def admits(self, second: float) -> bool:
        if second < self._due:
            self.dropped += 1
            return False
        interval = _HEADROOM * self._work_s
        self._due = max(self._due, second - interval) + interval
        return True

    def note_work(self, seconds: float) -> None:
        self._work_s += _MEMORY * (seconds - self._work_s)
