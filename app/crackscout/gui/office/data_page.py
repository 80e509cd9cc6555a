"""Labels in and out, issued reports, and the workspace as a whole."""

from datetime import date
from functools import partial
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices

import crackscout
from crackscout.gui import dialogs, jobs
from crackscout.gui.page import FamilyPage
from crackscout.gui.session import Session
from crackscout.gui.table import Table
from crackscout.gui.widgets import STRETCH, button, card, choice, column, offer, row, text
from crackscout.parsing import parse_date
from crackscout.phrases import count, describe_backup, describe_backup_gap, describe_import, describe_visit

_FORMATS = {"COCO": "coco", "YOLO": "yolo", "Pascal VOC": "voc", "labelme": "labelme", "Mask PNGs": "masks"}
_SPLITS = {
    "Keep the dataset's own split": None,
    "Use for training": "train",
    "Use for judging new models": "val",
    "Use for testing": "test",
}


class DataPage(FamilyPage):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.split, self.format = choice(_SPLITS, lambda: None, "Split"), choice(_FORMATS, lambda: None, "Format")
        self.frames, self.reports = choice([], lambda: None, "Frames"), Table("Number", "Site", "Date", "Issued")
        self.reports.doubleClicked.connect(self._open_report)
        imports = card(
            "Import labels",
            text("COCO, YOLO, VOC, labelme or mask PNGs, also as CVAT and Label Studio hand them out.", "muted"),
            row(
                self.families,
                self.split,
                button("Import a folder…", self._import_folder),
                button("Import a file…", self._import_file),
                STRETCH,
            ),
        )
        exports = card(
            "Export frames",
            text("Each frame goes with its label or, where it has none, what the model found.", "muted"),
            row(self.frames, self.format, button("Export…", self._export), grow=self.frames),
        )
        whole = card(
            "Workspace",
            text(str(self.workspace.root), "muted"),
            row(
                button("Back up…", self._back_up),
                button("Restore a backup…", self._restore),
                button("Open another…", self._open),
                STRETCH,
            ),
            STRETCH,
        )
        reports = card("Issued reports", self.reports, row(button("Open", self._open_report), STRETCH))
        below = row(whole, reports)
        self.setLayout(column(imports, exports, below, margin=10, grow=below))
        session.overview_changed.connect(self._offer_frames)

    def refresh(self) -> None:
        self.session.reads.run(lambda: crackscout.list_reports(self.workspace), self._take, "reports")

    def _take(self, reports: list[crackscout.IssuedReport]) -> None:
        self.reports.fill(
            {
                item["file"]: (item["number"], item["site"], item["date"], item["issued_at"][:10])
                for item in reports[::-1]
            }
        )

    def _open_report(self) -> None:
        for file in self.reports.chosen:
            QDesktopServices.openUrl(QUrl.fromLocalFile(file))

    def _offer_frames(self) -> None:
        visits = (describe_visit(item) for item in self.session.inspections)
        offer(self.frames, [("The frames that await a label", None), *((visit, visit) for visit in visits)])

    def _import_folder(self) -> None:
        self._import(dialogs.folder(self, "Choose the dataset's folder"))

    def _import_file(self) -> None:
        self._import(dialogs.file_to_open(self, "Choose the dataset", "Datasets (*.zip *.json)"))

    def _import(self, dataset: Path | None) -> None:
        if dataset:
            job = jobs.call(
                "import_labels", dataset, model=self.family, split=_SPLITS[self.split.currentText()], with_progress=True
            )
            self.session.chores.run(
                "Importing",
                job,
                lambda report: self.session.report(
                    " ".join(describe_import(report)) + "".join(f" Note: {note}." for note in report.notes)
                ),
            )

    def _export(self) -> None:
        if out := dialogs.folder(self, "Choose an empty folder"):
            kind = _FORMATS[self.format.currentText()]
            job = jobs.call("export_queue", kind, out, family=self.family, with_progress=True)
            if visit := self.frames.currentData():
                site, _, day = visit.rpartition(", ")
                job = jobs.call("export_frames", kind, out, site=site, date=parse_date(day), with_progress=True)
            self.session.chores.run(
                "Exporting", job, lambda frames: self.session.report(f"Wrote {count(frames, 'frame')} to {out}.")
            )

    def _back_up(self) -> None:
        if file := dialogs.file_to_save(self, "Save the backup", f"crackscout-{date.today()}.zip"):
            job = jobs.call("back_up", file, with_progress=True)
            self.session.chores.run("Backing up", job, lambda _: self._report_backup(file))

    def _report_backup(self, file: Path) -> None:
        def tell(in_place: int) -> None:
            words = describe_backup(file)
            if in_place:  # as a problem, which stays until it has been read
                self.session.problem.emit(f"{words} {describe_backup_gap(in_place)}")
            else:
                self.session.report(words)

        self.session.reads.run(partial(crackscout.count_scanned_in_place, self.workspace), tell)

    def _restore(self) -> None:
        file = dialogs.file_to_open(self, "Choose the backup", "Backups (*.zip)")
        if file and (folder := dialogs.folder(self, "Choose an empty folder to restore into")):
            self.session.chores.run(
                "Restoring",
                partial(jobs.restore, file, folder),
                lambda root: self.session.workspace_wanted.emit(root, False),
            )

    def _open(self) -> None:
        if folder := dialogs.folder(self, "Choose a workspace, or an empty folder for a new one"):
            self.session.workspace_wanted.emit(folder, False)
