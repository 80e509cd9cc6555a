"""Fetching what the frame on show holds, one frame at a time and only once the crew has paused on it."""

from collections import OrderedDict
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from crackscout.gui.state.frame_summary import FrameSummary, summarise
from crackscout.gui.worker import Worker

_PAUSE_MS, _KEPT_FRAMES = 250, 100


class SummaryLoader(QObject):
    """Loads and keeps frames' summaries.

    A frame's second look takes a core for a second or two, so paging through a flight must not start one each.
    """

    arrived = Signal()

    def __init__(self, parent: QObject, worker: Worker) -> None:
        super().__init__(parent)
        self._worker = worker
        self._wanted: tuple[str, object] | None = None
        self._asked: tuple[str, object] | None = None  # so that a frame that fails is not tried for ever
        self._kept: OrderedDict[str, tuple[object, FrameSummary]] = OrderedDict()
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self._ask)
        worker.changed.connect(self._pause.start)

    def summary_of(self, frame_id: str | None) -> FrameSummary | None:
        """Returns the latest that is known, even while a newer one is on its way."""
        return self._kept[frame_id][1] if frame_id and frame_id in self._kept else None

    def want(self, frame_id: str, version: object) -> None:
        """Asks for a frame's summary, unless it has one of this `version`."""
        if self._wanted != (frame_id, version):
            self._wanted = frame_id, version
            self._pause.start()

    def rest(self) -> None:
        self._wanted = None

    def _ask(self) -> None:
        if self._wanted in (None, self._asked) or self._worker.is_busy:
            return
        assert self._wanted
        frame_id, version = self._asked = self._wanted
        if frame_id not in self._kept or self._kept[frame_id][0] != version:
            self._worker.run("Measuring", partial(summarise, frame_id), partial(self._keep, version))

    def _keep(self, version: object, summary: FrameSummary) -> None:
        self._kept[summary.frame_id] = version, summary
        self._kept.move_to_end(summary.frame_id)
        if len(self._kept) > _KEPT_FRAMES:
            self._kept.popitem(last=False)
        self.arrived.emit()
