"""Checking, in a worker, that an inspection's photos leave no hole."""

from functools import partial

from PySide6.QtCore import QObject, Signal

from crackscout import Hole, Surface
from crackscout.gui import jobs
from crackscout.gui.session import Session

_COARSER = 1.5  # a photo whose pixels are this much larger stands in for no other


class CoverageCheck(QObject):
    changed = Signal()

    def __init__(self, parent: QObject, session: Session) -> None:
        super().__init__(parent)
        self._worker = session.surveying
        self._asked: tuple[int, int] | None = None  # an inspection, and how many frames it had
        self._found: dict[Surface, list[Hole]] | None = None
        self._worker.changed.connect(self._notice_a_stop)

    def check(self, inspection_id: int, frames: int) -> None:
        if (inspection_id, frames) != self._asked:
            self._asked, self._found = (inspection_id, frames), None
            job = partial(jobs.find_holes, inspection_id)
            self._worker.run("Checking the coverage", job, partial(self._take, self._asked))

    def _take(self, asked: tuple[int, int], found: dict[Surface, list[Hole]]) -> None:
        if asked == self._asked:
            self._found = found
            self.changed.emit()

    def _notice_a_stop(self) -> None:
        if self._asked and self._found is None and not self._worker.is_busy:
            self.changed.emit()

    def holes_of(self, inspection_id: int | None) -> dict[str, tuple[Surface, Hole]]:
        """Returns the holes that are known so far, each under a name of its own."""
        return {
            f"hole {surface.number}.{place}": (surface, hole)
            for surface, holes in self._found_in(inspection_id).items()
            for place, hole in enumerate(holes)
        }

    def spare_frames(self, inspection_id: int | None) -> set[str]:
        """Returns the flawed frames that need not be taken again, as sound ones about as close leave no hole."""
        return {
            key
            for surface, holes in self._found_in(inspection_id).items()
            if not holes and not surface.is_thermal and len(surface.flawed) < len(surface.placements)
            for key in surface.flawed
            if max(each.pixel for each in surface.placements.values()) < _COARSER * surface.placements[key].pixel
        }

    def _found_in(self, inspection_id: int | None) -> dict[Surface, list[Hole]]:
        return self._found if self._found and self._asked and self._asked[0] == inspection_id else {}

    def verdict_on(self, inspection_id: int) -> tuple[str, str]:
        """Returns words for an inspection with no known hole, and their role."""
        if not self._asked or self._asked[0] != inspection_id:
            return "", "good"
        if self._found is None:
            return "Checking the coverage…" if self._worker.is_busy else "The coverage was not checked.", "muted"
        faces = [(surface.element, surface.is_thermal) for surface in self._found]
        if len(faces) > len(set(faces)):  # a gap that cuts a face in two looks like this too
            return f"The photos join up to {len(faces):,} separate maps, each without a hole.", "muted"
        return "The coverage has no hole.", "good"
