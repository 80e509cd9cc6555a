"""Where frames belong: the bar that describes the next import, and the dialog that corrects frames already in."""

from collections.abc import Sequence
from datetime import date
from functools import partial
from typing import Any

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QDialog, QSizePolicy, QWidget

from crackscout import SEED_FAMILIES, CrackscoutError, recent_tags, remember_tags
from crackscout.gui.session import Session
from crackscout.gui.state.placement import Placement, PlacementEdit
from crackscout.gui.widgets import STRETCH, button, choice, column, form, message, offer, row, set_text, text
from crackscout.phrases import as_statement, count

_USUAL = {
    "element": ("deck", "soffit", "girder", "pier", "abutment", "parapet", "bearing", "carriageway"),
    "surface": ("cast concrete", "grooved concrete", "painted", "masonry", "asphalt"),
}
_RECENT_DAYS = 8


def _field(name: str, hint: str) -> QComboBox:
    box = QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
    box.setAccessibleName(name.capitalize())
    box.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    if editor := box.lineEdit():
        editor.setPlaceholderText(hint)
    return box


def _offer_known(session: Session, fields: dict[str, QComboBox], recent: dict[str, list[str]]) -> None:
    latest_first = session.inspections
    known = {
        "site": [item["site"] for item in latest_first],
        "date": [str(date.today()), *(item["date"] for item in latest_first[:_RECENT_DAYS])],
        **{key: [*recent.get(key, ()), *usual] for key, usual in _USUAL.items()},
    }
    for name, box in fields.items():
        offer(box, [(value, value) for value in dict.fromkeys(known[name])])


def _typed(fields: dict[str, QComboBox]) -> dict[str, str]:
    return {name: box.currentText().strip() for name, box in fields.items()}


class ImportBar(QWidget):
    """Describes the frames that are added next. Nothing in it can reach a frame that is already in."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        hints = {"site": "Site", "date": "Date: as taken", "element": "Element", "surface": "Surface"}
        self.fields = {name: _field(name, hint) for name, hint in hints.items()}
        self.family = choice([], lambda: None, "Family")
        self.fields["site"].currentTextChanged.connect(self._follow_site)
        self.rig = choice([], lambda: None, "Rig")
        caption = text("New frames:", "muted", wrap=False)
        caption.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Preferred)
        self.setLayout(row(caption, *self.fields.values(), self.family, self.rig))
        self._offer_rigs()
        self._family_of: dict[str, str] = {}
        session.overview_changed.connect(self._follow_overview)

    def showEvent(self, _: QShowEvent) -> None:
        self._offer_rigs()  # the Road screen may have saved one

    def scan_options(self) -> dict[str, Any]:
        placement = Placement.parse({name: value for name, value in _typed(self.fields).items() if value})
        self._session.write(partial(remember_tags, self._session.workspace, placement.tags))
        # Naming the usual family would move frames of another one that are on the same card.
        family = self.family.currentData() if self.family.currentIndex() > 0 else None
        return placement._asdict() | {"model": family, "rig": self.rig.currentData()}

    def _offer_rigs(self) -> None:
        offer(self.rig, [("No rig", None), *((name, name) for name in self._session.workspace.settings.rigs)])
        self.rig.setVisible(self.rig.count() > 1)

    def _follow_overview(self) -> None:
        if not (overview := (session := self._session).overview):
            return
        self._family_of = {item["site"].casefold(): item["family"] for item in overview["inspections"]}
        families = dict.fromkeys([*SEED_FAMILIES, *overview["models"]])
        offer(self.family, [(name.capitalize(), name) for name in families])
        session.reads.run(
            partial(recent_tags, session.workspace), partial(_offer_known, session, self.fields), "recent tags"
        )

    def _follow_site(self, site: str) -> None:
        """Chooses a known site's family, and locks it."""
        if family := self._family_of.get(site.strip().casefold()):
            self.family.setCurrentIndex(self.family.findData(family))
        self.family.setEnabled(family is None)


def edit_frames(session: Session, parent: QWidget, frame_ids: Sequence[str]) -> None:
    """Reads where the frames are now, and then opens the dialog that corrects them."""
    if not frame_ids:
        raise CrackscoutError("choose some frames first")
    session.writes.run(  # behind the writes, so that it starts from every edit made so far
        partial(PlacementEdit.read, session.workspace, frame_ids), lambda edit: EditDialog(session, parent, edit).open()
    )


class EditDialog(QDialog):
    """Corrects frames. It is made anew from their own values, and saves only the fields that were changed."""

    def __init__(self, session: Session, parent: QWidget, edit: PlacementEdit) -> None:
        super().__init__(parent)
        self._session, self._edit, self._frames = session, edit, count(len(edit.frame_ids), "frame")
        self.setWindowTitle(f"Edit {self._frames}")
        self.fields = {
            name: _field(name, "Several: each keeps its own" if value is None else "")
            for name, value in edit.shared.items()
        }
        _offer_known(session, self.fields, edit.recent_tags)
        self.summary, self._save_button = message(3), button("Save", self._save, "primary")
        for name, box in self.fields.items():
            box.setEditText(edit.shared[name] or "")
            box.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
            box.editTextChanged.connect(self._show_changes)
        boxes = form({box.accessibleName(): box for box in self.fields.values()})
        actions = row(STRETCH, button("Cancel", self.reject), self._save_button)
        self.setLayout(column(text(self.windowTitle(), "heading"), boxes, self.summary, actions, margin=16))
        self._save_button.setDefault(True)
        self.setMinimumWidth(460)
        self.finished.connect(self.deleteLater)
        self._show_changes()

    def _show_changes(self) -> None:
        changes = self._edit.changes(_typed(self.fields))
        words = ", ".join(
            f"{name} becomes {value}" if value else f"{name} is removed" for name, value in changes.items()
        )
        set_text(
            self.summary,
            f"Only this changes: {words}." if changes else "Nothing is changed yet.",
            "" if changes else "muted",
        )
        self._save_button.setEnabled(bool(changes))

    def _save(self) -> None:
        try:
            placement = Placement.parse(self._edit.changes(_typed(self.fields)))
        except CrackscoutError as error:  # the status bar is behind this dialog
            set_text(self.summary, as_statement(str(error)), "danger")
            return
        self._session.write(partial(self._edit.save, self._session.workspace, placement), f"Updated {self._frames}.")
        self.accept()
