"""What changed since the site's previous inspection, with each place before and after."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from crackscout import Change, Comparison, InspectionRow, Workspace, before_and_after
from crackscout.gui import jobs
from crackscout.gui.canvas import Canvas
from crackscout.gui.pictures import Picture
from crackscout.gui.session import Session
from crackscout.gui.table import Table
from crackscout.gui.widgets import button, column, message, row, set_text
from crackscout.parsing import parse_date
from crackscout.phrases import as_statement
from crackscout_edge.reports.change_rows import size_change_words, width_change_words
from crackscout_edge.reports.units import tally_words
from crackscout_edge.system.settings import Units


class ChangesPane(QWidget):
    finding_wanted = Signal(str)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._changes = session, dict[str, Change]()
        self._comparison: Comparison | None = None
        self._visit: object = None
        self.table = Table("Id", "Class", "Change", "Length or area", "Width", "Element", on_choice=self._show_chosen)
        self.table.setSelectionMode(Table.SelectionMode.SingleSelection)
        self.canvas, self.tally, self.caption = Canvas(), message(), message()
        self.open_button = button("Review it", self._open, "primary")
        self.table.doubleClicked.connect(self.open_button.click)
        below = row(self.caption, self.open_button, grow=self.caption)
        self.setLayout(layout := column(self.tally, self.table, below, self.canvas, grow=self.canvas))
        layout.setStretchFactor(self.table, 1)

    def compare(self, visit: InspectionRow, *, anew: bool) -> None:
        """Compares an inspection with the one before, which also carries its verdicts over. Once, unless `anew`."""
        if anew or (visit["id"], visit["frames"]) != self._visit:
            if (visit["id"], visit["frames"]) != self._visit:
                self._take(None)
            self._visit = visit["id"], visit["frames"]
            job = jobs.call("compare_visits", site=visit["site"], date=parse_date(visit["date"]), with_progress=True)
            self._session.surveying.run("Comparing with the previous visit", job, self._take)

    def _take(self, comparison: Comparison | None) -> None:
        self._comparison, self._changes = (
            comparison,
            {each.id: each for each in comparison.changes} if comparison else {},
        )
        self.table.fill(
            {
                key: (
                    *(key, each.finding.name, each.kind, size_change_words(each, comparison.units_of(each))),
                    *(width_change_words(each.width, each.unit, comparison.units_of(each)), each.finding.element),
                )
                for key, each in self._changes.items()
                if comparison
            }
        )
        tally = tally_words(each.kind for each in self._changes.values()) if self._changes else "no findings"
        set_text(
            self.tally,
            *((f"Since {comparison.previous.day}: {tally}.", "") if comparison else ("Comparing…", "muted")),
        )
        if self._changes and not self.table.chosen:
            self.table.selectRow(0)
        self._show_chosen()

    def _show_chosen(self) -> None:
        change = next((self._changes[key] for key in self.table.chosen), None)
        self.open_button.setEnabled(bool(change and change.later))
        self.canvas.show_picture(None)
        self.caption.clear()
        if change and (comparison := self._comparison):
            units, sides = comparison.units_of(change), f"Left: {comparison.previous.day}. Right: now. "
            self.caption.setText(sides * bool(change.views) + as_statement(change.reason or change.kind))
            self._session.decoding.run(partial(_picture, self._session.workspace, change, units), self._offer, "change")

    def _offer(self, picture: Picture | None) -> None:
        if picture and picture.frame_id in self.table.chosen:
            self.canvas.show_picture(picture)

    def _open(self) -> None:
        for key in self.table.chosen:
            self.finding_wanted.emit(self._changes[key].finding.id)


def _picture(workspace: Workspace, change: Change, units: Units) -> Picture | None:
    image = before_and_after(workspace, change, units)
    return None if image is None else Picture.of(change.id, (image.shape[1], image.shape[0]), image, None)
