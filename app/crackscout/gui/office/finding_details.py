"""The chosen finding's measures, and the fields that an engineer fills in."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from crackscout import Review
from crackscout.gui.state.finding_list import FindingList
from crackscout.gui.widgets import choice, column, message, offer, row, set_text
from crackscout.parsing import parse_positive
from crackscout.phrases import count
from crackscout_edge.reports.units import MM_PER_INCH


class FindingDetails(QWidget):
    amended = Signal(list, object)  # the ids, and a `Review`
    done_typing = Signal()

    def __init__(self, findings: FindingList) -> None:
        super().__init__()
        self._findings, self._mm_per_unit = findings, 1.0
        self._typing_for: str | None = None
        self.measures, self.note, self.gauged = message(2), QLineEdit(placeholderText="Note"), QLineEdit()
        self.severity = choice([], self._rate, "Severity")
        self.severity.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.severity.setFixedWidth(140)
        self.gauged.setFixedWidth(116)
        self.gauged.setToolTip("A width read from a gauge, which then sets the severity")
        self.note.editingFinished.connect(lambda: self._typed(self.note, lambda words: {"note": words}))
        self.gauged.editingFinished.connect(lambda: self._typed(self.gauged, self._gauge))
        for field in self.note, self.gauged:
            field.returnPressed.connect(self.done_typing)
        self.setLayout(column(self.measures, row(self.gauged, self.severity, self.note, grow=self.note)))

    def show_chosen(self, hint: str) -> None:
        """Shows the chosen findings, or a tool's hint in place of their measures."""
        chosen, rows = self._findings.chosen, self._findings.rows
        one = rows[chosen[0]] if len(chosen) == 1 else None
        if (key := one.id if one else None) != self._typing_for:
            for field in self.note, self.gauged:  # what was being typed belongs to the finding before
                field.editingFinished.emit()
            self._typing_for = key
        several = (
            " ".join(rows[key].measures for key in chosen)
            if len(chosen) == 2
            else f"{count(len(chosen), 'finding')} chosen."
        )
        set_text(
            self.measures, *((f"{hint} Esc cancels.", "danger") if hint else (one.measures if one else several, ""))
        )
        unit, self._mm_per_unit = ("in", MM_PER_INCH) if one and one.units == "us" else ("mm", 1.0)
        self.gauged.setPlaceholderText(f"Gauged, {unit}")
        gauged = f"{one.gauged_width_mm / self._mm_per_unit:.4g}" if one and one.gauged_width_mm else ""
        for field, words in (self.note, one.note if one else ""), (self.gauged, gauged):
            field.setEnabled(one is not None)
            if not field.isModified() and field.text() != words:
                field.setText(words)
        current = rows[self._findings.current] if self._findings.current else None
        names = dict.fromkeys(filter(None, [*current.severities, current.stated_severity]) if current else ())
        offer(self.severity, [("Severity: auto", None), *((name, name) for name in names)])
        self.severity.setCurrentIndex(max(0, self.severity.findData(current and current.stated_severity)))
        self.severity.setEnabled(current is not None)

    def _rate(self) -> None:
        self.amended.emit(self._findings.chosen, {"severity": self.severity.currentData()})

    def _typed(self, field: QLineEdit, changes: Callable[[str], Review]) -> None:
        if field.isModified() and self._typing_for:
            field.setModified(False)
            self.amended.emit([self._typing_for], changes(field.text().strip()))

    def _gauge(self, words: str) -> Review:
        return {"gauged_width_mm": parse_positive(words, "a width") * self._mm_per_unit if words else None}
