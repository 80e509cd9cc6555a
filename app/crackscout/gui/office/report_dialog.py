"""The dialog that fills in a report's details, previews it and issues it, or writes the findings in another format."""

from datetime import datetime
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QCheckBox, QDialog, QLineEdit, QPlainTextEdit, QPushButton, QWidget
from shiboken6 import isValid

from crackscout import InspectionRow, ReportDetails, set_report_details
from crackscout.gui import dialogs, jobs
from crackscout.gui.session import Session
from crackscout.gui.widgets import STRETCH, button, choice, column, form, message, offer, row, set_text, text
from crackscout.parsing import parse_date
from crackscout.phrases import count, describe_export, describe_visit
from crackscout_edge.ingest.sources import read_file

_FORMATS = {
    "pdf": "PDF report",
    "html": "HTML report",
    "dxf": "Crack map (DXF)",
    "quantities": "Element quantities (CSV)",
    "csv": "Findings (CSV)",
    "geojson": "Findings (GeoJSON)",
    "kml": "Findings (KML)",
}
_OF_SURFACES = "dxf", "quantities"
_LINES = "company", "client", "structure_number", "inspector"


@cache
def _drafts() -> TemporaryDirectory[str]:
    """Returns a private folder that goes when the app ends."""
    return TemporaryDirectory(prefix="crackscout-drafts-", ignore_cleanup_errors=True)


class ReportDialog(QDialog):
    """Edits a report's details. They are kept however it is closed, as they may be pages of an engineer's words."""

    def __init__(
        self, session: Session, parent: QWidget, visit: InspectionRow, details: ReportDetails, unreviewed: int
    ) -> None:
        super().__init__(parent)
        self._session, self._visit, self._unreviewed = session, visit, unreviewed
        self._saved: dict[str, Any] = dict(details)
        self.lines = {name: QLineEdit(self._saved.get(name, ""), maxLength=300) for name in _LINES}
        self.texts = {
            name: QPlainTextEdit(self._saved.get(name, ""), tabChangesFocus=True)
            for name in ("summary", "recommendations")
        }
        self._logo, self.remarks = text("Set" if "logo" in details else "None", "muted"), message(2)
        self.confirmed_only, self.format = QCheckBox("Confirmed findings only"), choice([], self._show, "Format")
        self.confirmed_only.setChecked(True)
        self.confirmed_only.toggled.connect(self._show)
        lacking = _OF_SURFACES if visit["family"] == "road" else ()
        offer(self.format, [(words, kind) for kind, words in _FORMATS.items() if kind not in lacking])
        self.preview_button, self.issue_button = (
            button("Preview a draft", self._preview),
            button("", self._issue, "primary"),
        )
        self.issue_button.setMinimumWidth(100)
        logo_buttons = button("Choose…", self._choose_logo), button("Remove", partial(self._set_logo, None))
        typed = {name.replace("_", " ").capitalize(): field for name, field in (self.lines | self.texts).items()}
        fields = form({"Logo": row(self._logo, *logo_buttons, STRETCH), **typed})
        actions = row(
            self.format,
            self.confirmed_only,
            STRETCH,
            button("Close", self.reject),
            self.preview_button,
            self.issue_button,
        )
        self.setLayout(column(fields, self.remarks, actions, margin=16, grow=fields))
        for target in self.findChildren(QPushButton):  # Enter in a field must press none of them
            target.setAutoDefault(False)
        self.setWindowTitle(f"Report: {describe_visit(visit)}")
        self.resize(900, 620)
        self.finished.connect(self._save)
        self.finished.connect(self.deleteLater)
        self._show()

    @property
    def _is_report(self) -> bool:
        return self.format.currentData() in ("pdf", "html")

    def _show(self) -> None:
        self.preview_button.setEnabled(self._is_report)
        self.issue_button.setText("Issue…" if self._is_report else "Save…")
        set_text(
            self.remarks,
            *((self._fate_of_unreviewed, "danger") if self._unreviewed else ("Every finding is reviewed.", "good")),
        )

    @property
    def _fate_of_unreviewed(self) -> str:
        fate = "left out" if self.confirmed_only.isChecked() else "included, marked as model output"
        return f"{count(self._unreviewed, 'finding')} that nobody has reviewed will be {fate}."

    def _typed(self) -> Any:
        typed = {name: line.text() for name, line in self.lines.items()}
        typed |= {name: field.toPlainText() for name, field in self.texts.items()}
        return {name: words for name, words in typed.items() if words != self._saved.get(name, "")}

    def _save(self) -> None:
        if changes := self._typed():
            self._session.write(partial(set_report_details, self._session.workspace, self._visit["id"], changes))

    def _choose_logo(self) -> None:
        if file := dialogs.file_to_open(self, "Choose the logo", "Pictures (*.png *.jpg *.jpeg)"):
            self._set_logo(file)

    def _set_logo(self, file: Path | None) -> None:
        workspace, number, label = self._session.workspace, self._visit["id"], self._logo
        self._session.writes.run(
            lambda: set_report_details(workspace, number, {"logo": read_file(file) if file else b""}),
            lambda _: label.setText(file.name if file else "None") if isValid(label) else None,
        )

    def _preview(self) -> None:
        self._write(Path(_drafts().name) / f"draft-{datetime.now():%H%M%S}.{self.format.currentData()}", draft=True)

    def _issue(self) -> None:
        if (
            self._is_report
            and self._unreviewed
            and not dialogs.agrees(self, "Issue the report", f"{self._fate_of_unreviewed} Issue it all the same?")
        ):
            return
        kind = self.format.currentData()
        stem = "report" if self._is_report else {"dxf": "crack-map", "quantities": kind}.get(kind, "findings")
        name = f"{stem}-{self._visit['date']}.{'csv' if kind == 'quantities' else kind}"
        if out := dialogs.file_to_save(self, _FORMATS[kind], name):
            self._write(out, draft=False)
            self.accept()

    def _write(self, out: Path, *, draft: bool) -> None:
        """Records what is typed, and only if that succeeds writes the file."""
        session, visit, changes = self._session, self._visit, self._typed()
        options: dict[str, Any] = {
            "site": visit["site"],
            "date": parse_date(visit["date"]),
            "confirmed_only": self.confirmed_only.isChecked(),
            "replace": True,  # the file dialog has asked
        }
        job = jobs.call("export_findings", self.format.currentData(), out, draft=draft, with_progress=True, **options)

        def tell(number: int | None) -> None:
            session.report("The draft is ready." if draft else describe_export(out, number))
            if draft:
                QDesktopServices.openUrl(QUrl.fromLocalFile(out))

        def export(_: None) -> None:
            self._saved |= changes
            session.chores.run("Writing the report", job, tell)

        session.writes.run(partial(set_report_details, session.workspace, visit["id"], changes), export)
